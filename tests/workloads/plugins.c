/*
 * plugins FUNCTION LIBRARY...: loads each library, calls the function and unloads it again.
 * Prints the function's addresses to stderr.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW);
		void *function = library ? dlsym(library, argv[1]) : NULL;

		if (!function)
			return 1;
		fprintf(stderr, "function at %p\n", function);
		((void (*)(void))function)();
		dlclose(library);
	}
}
