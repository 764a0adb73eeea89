/*
 * diff_faults PARSE SEARCH PRINT takes that many faults in each of those functions. With -DREBUILT
 * the code is elsewhere, and search has the name that an optimiser might give it. -DOVERLOADED
 * makes the first two C++ functions of one name, and -DTIMES=N multiplies the faults.
 */
#include "pages.h"

#ifdef REBUILT
#define PADDING "9000"
#define SEARCH "search.constprop.0"
#else
#define PADDING "16"
#define SEARCH "search"
#endif

#ifndef TIMES
#define TIMES 1
#endif

/* Like touch(), under another name. */
#define TOUCHER(function, name)                                                  \
	void function(volatile char *byte) __asm__(name);                        \
	__asm__(".pushsection .text\n.skip " PADDING ", 0xcc\n.globl " name "\n" \
		".type " name ", @function\n" name ": movb $1, (%rdi)\n"         \
		".size " name ", . - " name "\nret\n.popsection")

#ifdef OVERLOADED
TOUCHER(parse, "_Z4findPc");
TOUCHER(search, "_Z4findli");
#else
TOUCHER(parse, "parse");
TOUCHER(search, SEARCH);
#endif
TOUCHER(print, "print");

int main(int argc, char **argv)
{
	void (*const functions[])(volatile char *) = { parse, search, print };

	for (int i = 0; i < 3 && i + 1 < argc; i++) {
		size_t count = TIMES * strtoul(argv[i + 1], NULL, 10);
		char *memory = map_fresh(count + 1);

		map_code(functions[i]);
		for (size_t page = 0; page < count; page++)
			functions[i](memory + page * PAGE);
	}
	return 0;
}
