/* The functions of the running kernel, as it has patched them. */
#pragma once

#include "profile/profile.h"
#include "symbols/kallsyms.h"
#include "symbols/kcore.h"

#define KERNEL_BITS 64

/* All zeros is ready for use. */
struct kernel_code {
	struct kcore memory;
	struct kallsyms *symbols; /* optional: some that are loaded already */
	struct kallsyms own_symbols;
};

void kernel_code__free(struct kernel_code *kernel);
/* The function around an address. False if there is none, or if its code could not be read. */
bool kernel_code__find(struct kernel_code *kernel, u64 address, struct kernel_function *function);
/* Copies the function that starts at an address into the profile, with its labels; or NULL. */
struct function_code *kernel_code__keep(struct kernel_code *kernel, struct profile *profile,
					u32 object, u64 start);
