/* What all copies of one build share: debug files and symbol tables, each loaded once. */
#pragma once

#include "base/table.h"
#include "base/worker.h"
#include "profile/profile.h"
#include "symbols/debug_files.h"
#include "symbols/debuginfod.h"
#include "symbols/symbol_table.h"

struct builds {
	VEC(struct build *) all;
	struct table by_id;
	const vec_text *debug_dirs;    /* optional: searched before /usr/lib/debug */
	struct debuginfod *debuginfod; /* optional */
	VEC(struct build *) holding;   /* those whose debug files are open, from the earliest */
	bool hurried;		       /* samples are being drained, so nothing slow may be done */
	u32 readers;		       /* how many builds have one */
	u64 reader_time_limit;	       /* the CPU time that each may have; 0 for any */
	u64 reader_time;	       /* that all have had, which have ended */
};

struct build {
	struct builds *owner;
	VEC(struct binary *) copies; /* those that have samples */
	struct debug_file debug;
	bool searched_in_hurry;
	bool asked_servers;

	struct binary *symbol_copy; /* the one that the tables are from, unless from `debug` */
	bool symbols_from_debug;
	bool symbols_are_chosen; /* until a better source may have come */
	bool has_mini;		 /* MiniDebugInfo adds to its functions */
	struct symbol_table functions;
	struct symbol_table variables;
	vec_u64 focus; /* see symtab__focus() */

	struct worker reader;	    /* of its DWARF */
	struct binary *reader_copy; /* which it reads; NULL for a debug file */
	int reader_patience;	    /* in milliseconds; 0 until DWARF has been found */
	enum source_gap source_gap;
	bool types_failed;  /* they ended the reader, which may still be good for lines */
	bool was_cut_short; /* a reader ran out of time, or was told to end */
	bool is_too_slow;   /* it was the former */

	/* For a continuous run, which reads its DWARF again and again. */
	u64 waiting_samples; /* that have lacked it since the last time */
	u64 reading_cost;    /* in nanoseconds; 0 until it has been read */
	u32 readings;
};

void builds__free(struct builds *builds);
/* A binary's build. The first call for each copy looks for a debug file in that copy's root. */
struct build *builds__of(struct binary *binary);
/* The same, with the source of its symbols chosen. Unless hurried, it may ask debuginfod. */
struct build *builds__with_symbols(struct binary *binary);
/* Takes a binary that is being unloaded out of its build. */
void builds__forget(struct binary *binary);
/* Frees the builds that have no copy left. */
void builds__prune(struct builds *builds);
/* Waits for the tables that other threads read. From now on, look-ups may take their time. */
void builds__stop_hurrying(struct builds *builds);

/* The descriptor that its symbols are read from, good until the next call; or -1. */
int build__symbol_file(struct build *build);
/* Whether its symbols are from a whole .symtab. */
bool build__has_symtab(const struct build *build);
/*
 * Finds the file with its DWARF, or returns false. `file` only borrows the descriptor and the path.
 */
bool build__find_dwarf(struct build *build, struct debug_file *file);
void build__stop_reader(struct build *build);
/* The memory of its symbol tables, which are read again if they are dropped. */
size_t build__table_bytes(const struct build *build);
void build__drop_tables(struct build *build);
