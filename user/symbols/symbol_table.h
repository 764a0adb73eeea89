/* Reads the functions or the variables of an ELF symbol table. Names stay in the file. */
#pragma once

#include "symbols/binary.h"

struct symbol {
	u64 start;
	u64 size;
	u32 name; /* an offset into the string table */
	u8 binding;
	bool is_mini : 1; /* it is from the MiniDebugInfo */
	bool is_go : 1;	  /* it is from Go's table */
	bool is_function : 1;
	bool is_label : 1; /* it has no size of its own */
};

typedef VEC(struct symbol) vec_symbol;

struct table_load;

struct symbol_table {
	vec_symbol symbols;   /* by address */
	struct range strings; /* file offsets */
	VEC(char) mini_names;
	struct table_load *load; /* while another thread reads it */
	bool started;
	bool is_focused; /* it answers only for the addresses that it was read for */
};

/*
 * Reads .symtab, or else .dynsym, of `fd`, and adds the .symtab of `mini_fd`. Either may be -1.
 * With `may_defer`, a large table is left to another thread. Of a very large one, only what
 * bears on the sorted addresses in `focus` is kept, if there are any.
 */
void symbol_table__start(struct symbol_table *table, int fd, int mini_fd, bool functions,
			 bool may_defer, const vec_u64 *focus);
/* Whether `symbols` can be used. With `wait`, it can. */
bool symbol_table__is_ready(struct symbol_table *table, bool wait);
size_t symbol_table__bytes(const struct symbol_table *table);
/* Leaves one that has not been started. */
void symbol_table__free(struct symbol_table *table);
