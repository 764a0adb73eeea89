/*
 * Asks the running kernel for the function at an address, through a BPF program. Unlike a copy of
 * /proc/kallsyms, this takes no memory and is never behind the modules and BPF programs.
 */
#pragma once

#include "symbols/kallsyms.h"

/* Whether /proc/kallsyms shows its addresses to this process. */
bool kernel_names__are_public(void);
/* NULL if the program cannot be loaded. */
struct kernel_names *kernel_names__open(void);
void kernel_names__close(struct kernel_names **names);
/* The strings are good until the next call. */
bool kernel_names__find(struct kernel_names *names, u64 address, struct kernel_function *function);
/* Reads what the kernel prints for %pS. The strings stay in `text`. */
bool kernel_names__parse(char *text, u64 address, struct kernel_function *function);
