/* A function's instructions, with their source and samples. Every front end shows this model. */
#pragma once

#include "analysis/dependence.h"
#include "analysis/rows.h"
#include "analysis/sources.h"
#include "arch/arch.h"
#include "base/text.h"
#include "enrich/finder.h"

#define NO_LINE SIZE_MAX
/* From these percentages on, a report's row, or a line in its function, is hot or warm. */
#define HOT_PERCENT 5.0
#define WARM_PERCENT 0.5

struct annotate_options {
	enum syntax syntax;
	vec_text source_paths;
	bool by_type; /* layouts of types, in place of functions */
	bool reads_no_source;
};

/* What all annotations of one profile share. */
struct annotator {
	struct profile *profile;
	struct finder *finder;
	const struct annotate_options *options;
	struct sources sources;
	bool finds_chains; /* lines get their `dependence`, which only exports show */
};

void annotator__free(struct annotator *annotator);
/* Gives types to the accesses of some functions, in one pass over the DWARF. */
void annotator__add_types(struct annotator *annotator, const struct gathering *gathering);

/* The commonest of some values, by samples. */
struct commonest {
	const char *text; /* NULL if none is known */
	u64 samples;
};

/* One event's samples on one instruction. */
struct line_samples {
	struct totals totals;
	double latency; /* the mean, if any was weighed */
	double percent; /* of the function's, by the event's measure */
	struct commonest op, data, level;
	bool inferred; /* the commonest data is, in part */
	double ipc;    /* 0 if unknown; likewise the cycles */
	u64 cycles;
};

enum line_kind {
	LINE_CODE,
	LINE_SOURCE,
};

struct line {
	enum line_kind kind;
	/* As the program or the file has it, so not yet printable. NULL if it cannot be had. */
	const char *text;
	const char *source_file; /* NULL if unknown */
	u32 source_line;	 /* 0 if unknown */

	/* The rest is for LINE_CODE. */
	u64 address;
	bool overlaps;	/* it begins inside the instruction before, and is there for its samples */
	bool is_access; /* some of its samples are known to be of its own access to memory */
	const char
		*member; /* as the key `typeoff` shows it; NULL if unknown, and not yet printable */
	const char *origin; /* where its pointer came from; likewise */
	struct dependence dependence;
	enum transfer transfer;
	enum reference refers_to;     /* `text` ends before a direct branch's target */
	struct label reference;	      /* its name is NULL if unknown */
	size_t target_line;	      /* of a jump within the function; else NO_LINE */
	struct line_samples *samples; /* by event; NULL if there is nothing to tell */
	double heat;		      /* its highest percent */
};

struct annotation {
	const struct profile *profile;
	struct function function;
	const char *name; /* as the key `symbol` shows it; NULL if unknown */
	const char *dso;  /* likewise */
	VEC(struct line) lines;
	/* For each of the profile's events. */
	struct annotated_event {
		struct totals totals;
		double overhead;
		bool has_blocks; /* some of its lines have cycles */
	} * events;
	int bits;	/* of its code; 0 if unknown */
	bool has_code;	/* else it has lines only where it has samples */
	bool has_start; /* else its lines have no offsets */
	vec_text notes; /* sentences on what is missing, and why */
	struct strings strings;
};

/* From the rows that pass the view's filters. It keeps no pointer to a row. */
struct annotation *annotation__of(struct annotator *annotator, const struct view *view,
				  struct function function);
struct annotation *annotation__of_rows(struct annotator *annotator, const struct view *view,
				       const struct function_rows *rows);
void annotation__free(struct annotation **pointer);

/* Adds a sentence to its notes, once. */
PRINTF_LIKE(2) void annotation__note(struct annotation *annotation, const char *format, ...);
/* Adds an instruction's text, with what it refers to; see docs/annotate.md. */
void annotation__write_text(const struct annotation *annotation, const struct line *line,
			    bool full_addresses, struct writer *out);
/* The line of the instruction that holds an address, or NO_LINE. */
size_t annotation__line_at(const struct annotation *annotation, u64 address);
/*
 * The function to which a line calls or jumps out, and the address in it. Through a PLT or the GOT,
 * that is the function itself if it has samples. The error says why there is none.
 */
bool annotation__callee(struct annotator *annotator, const struct annotation *annotation,
			size_t line, struct function *callee, u64 *address, struct error *error);
