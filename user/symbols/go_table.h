/*
 * The table that Go's runtime has of its own functions, .gopclntab, which no stripping removes.
 * It is read a block at a time. go_search.c finds it.
 */
#pragma once

#include "symbols/symbol_table.h"

#define GO_MAX_NAME_BYTES 4096

/* Named after the first release that wrote it. */
enum go_layout {
	GO_1_2,
	GO_1_16,
	GO_1_18,
	GO_1_20,
};

/* What a function has for each of its instructions. */
enum go_column {
	GO_FRAME_SIZE,
	GO_FILE,
	GO_LINE,
	GO_INLINED_CALL,
	GO_COLUMNS,
};

/* Addresses are those of link time. */
struct go_table {
	enum go_layout layout;
	u32 word; /* the size of a pointer */
	u64 start;
	u64 function_count;
	u64 names, units, files, columns, index;
	u64 text;	   /* what the index counts from */
	u64 function_data; /* likewise trees of inlined calls; 0 if unknown */
	struct range code;
	struct symbol symbol; /* the last that symtab.h gave out */
	struct go_cache *cache;
};

struct go_function {
	struct range range;
	u32 name;
	u32 unit;
	u32 columns[GO_COLUMNS]; /* 0 for one that it lacks */
	u64 inlined_calls;	 /* the address of their tree, or 0 */
	bool is_outermost;
	bool writes_sp; /* in ways that GO_FRAME_SIZE does not show. Go says so from 1.17 on */
};

/* A column's value, for the code before `end` that no earlier run covers. */
struct go_run {
	u32 end; /* from the start of the function */
	s32 value;
};

typedef VEC(struct go_run) vec_go_run;

/* Fills in what the header at an address says. False if there is none. */
bool go_table__read_header(struct go_table *table, struct binary *binary, u64 address);
size_t go_table__bytes(const struct go_table *table);
void go_table__drop_cache(struct go_table *table);

/* The first call looks for the table. False also if there is none, or it is damaged. */
bool go_table__function(struct binary *binary, u64 address, struct go_function *function);

/* These are for a binary that has a table. */

/* Good until the next call for that column. */
const vec_go_run *go_table__runs(struct binary *binary, const struct go_function *function,
				 enum go_column column);
/* -1 if there is none. */
s32 go_table__value(struct binary *binary, const struct go_function *function,
		    enum go_column column, u64 address);
/* A number of 1 to 8 bytes; all ones if it cannot be read. */
u64 go_table__number(struct binary *binary, u64 address, size_t size);
/* Both give a new string, or NULL. */
char *go_table__name(struct binary *binary, u32 name);
char *go_table__file(struct binary *binary, const struct go_function *function, s32 number);
