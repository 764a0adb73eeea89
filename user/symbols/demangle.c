#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#undef ARRAY_SIZE
#include "base/base.h"

/* Back-references let a short name expand without bound. */
#define MAX_DEMANGLED_BYTES 4096

struct output {
	char text[MAX_DEMANGLED_BYTES];
	size_t length;
	jmp_buf full;
};

typedef int demangler(const char *name, int options, demangle_callbackref append, void *context);

static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (length >= sizeof(output->text) - output->length)
		longjmp(output->full, 1);
	memcpy(output->text + output->length, piece, length);
	output->length += length;
	output->text[output->length] = '\0';
}

static bool attempt(demangler *method, const char *name, struct output *output)
{
	output->length = 0;
	if (setjmp(output->full))
		return false;
	return method(name, DMGL_ANSI, append, output) && output->length;
}

char *demangle(const char *name)
{
	struct output output;

	/* Rust's older scheme is also valid C++, so it goes first. */
	if (attempt(rust_demangle_callback, name, &output) ||
	    attempt(cplus_demangle_v3_callback, name, &output))
		return alloc__string(output.text);
	return alloc__string(name);
}
