#include "base/library.h"

#include <dlfcn.h>

bool library__load(const char *soname, const char *package, const char *const *names, void *members,
		   struct error *error)
{
	void *library = dlopen(soname, RTLD_LAZY);

	for (size_t i = 0; library; i++) {
		void *function;

		if (!names[i])
			return true;
		function = dlsym(library, names[i]);
		if (!function)
			break;
		memcpy((char *)members + i * sizeof(function), &function, sizeof(function));
	}
	return fail(error, "cannot load %s: %s (install the package %s)", soname, dlerror(),
		    package);
}
