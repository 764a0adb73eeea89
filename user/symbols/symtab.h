/*
 * A binary's functions and variables, from the best table that its build has. While samples are
 * drained, a large table answers nothing until another thread has read it.
 */
#pragma once

#include "symbols/symbol_table.h"

/*
 * In a continuous run: until the next call, only these addresses' functions will be asked for, so a
 * very large table need not be held. NULL stands for all.
 */
void symtab__focus(struct binary *binary, const vec_u64 *addresses);
/* Whether a continuous run should not read all of its functions. */
bool symtab__is_too_large(const struct binary *binary);
/* The function that covers a link-time address, or NULL. It is good until the next call. */
const struct symbol *symtab__function(struct binary *binary, u64 address);
/* The same; `around` is narrowed to the addresses that get the same answer. */
const struct symbol *symtab__function_around(struct binary *binary, u64 address,
					     struct range *around);
/* Likewise the variable that covers one. */
const struct symbol *symtab__variable(struct binary *binary, u64 address, struct range *around);
/* The variable with exactly these bounds, or NULL. */
const struct symbol *symtab__variable_of(struct binary *binary, u64 start, u64 size);
/* A new string with the symbol's name, or its best alias's, as in the file. NULL if unreadable. */
char *symtab__name(struct binary *binary, const struct symbol *symbol);
