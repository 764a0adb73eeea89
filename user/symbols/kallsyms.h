/* The kernel's function names. */
#pragma once

#include <pthread.h>

#include "base/vec.h"

#define KALLSYMS_HIDDEN \
	"/proc/kallsyms hides its addresses (set kernel.kptr_restrict to 0 or 1, and run as root)"

struct kernel_symbol {
	u64 start;
	u32 name; /* an offset into `names`; 0 marks where code ends */
	u32 module;
};

struct kallsyms {
	const char *path;
	VEC(struct kernel_symbol) symbols;
	VEC(char) names;
	pthread_t thread;
	bool loading;
	bool loaded;
};

struct kernel_function {
	u64 start;
	const char *name;
	const char *module; /* "[ext4]", or NULL */
};

void kallsyms__init(struct kallsyms *kallsyms, const char *path);
void kallsyms__free(struct kallsyms *kallsyms);
/* Starts loading on another thread: the kernel takes about 100 ms to print its symbols. */
void kallsyms__prefetch(struct kallsyms *kallsyms);
/* Whether there are any: kptr_restrict hides their addresses. */
bool kallsyms__available(struct kallsyms *kallsyms);
bool kallsyms__find(struct kallsyms *kallsyms, u64 address, struct kernel_function *function);
