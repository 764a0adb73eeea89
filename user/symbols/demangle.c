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

static bool attempt(demangler *method, const char *name, int options, struct output *output)
{
	output->length = 0;
	if (setjmp(output->full))
		return false;
	return method(name, options, append, output) && output->length;
}

char *demangle(const char *name)
{
	struct output output;

	/* Rust's older scheme is also valid C++, so it goes first. */
	if (attempt(rust_demangle_callback, name, DMGL_ANSI, &output) ||
	    attempt(cplus_demangle_v3_callback, name, DMGL_ANSI, &output))
		return alloc__string(output.text);
	return alloc__string(name);
}

char *demangle__signature(const char *name)
{
	/* What follows a dot is a compiler's suffix. */
	AUTO_FREE char *stem = alloc__string(name);
	struct output output;

	stem[strcspn(stem, ".")] = '\0';
	if (attempt(rust_demangle_callback, name, DMGL_ANSI, &output) ||
	    !attempt(cplus_demangle_v3_callback, stem, DMGL_ANSI | DMGL_PARAMS | DMGL_RET_DROP,
		     &output))
		return NULL;
	return alloc__string(output.text);
}
