/* The table of sort keys and fields, which --sort, -F, --help and every output format read. */
#pragma once

#include "base/error.h"
#include "base/units.h"
#include "hist/spread.h"
#include "profile/event.h"

/* One row of a profile. `data` is NULL when no column needs it. */
struct row {
	const struct profile *profile;
	const struct event *event;
	const struct code_row *code;
	const struct data_row *data;
};

static inline const struct location *row__location(const struct row *row)
{
	return profile__location(row->profile, row->code->key.location);
}

static inline const struct context *row__context(const struct row *row)
{
	return profile__context(row->profile, row->code->key.context);
}

/* Whether its code has its name from a JIT map. */
bool row__is_generated(const struct row *row);
/* NULL if unknown, as it is where the sampled instruction may not be the one that waited. */
const struct typed_access *row__typed(const struct row *row);

static inline const struct totals *row__totals(const struct row *row)
{
	return row->data ? &row->data->totals : &row->code->totals;
}

/* The rows that agree on every key. */
struct entry {
	struct row first;
	struct totals totals;
	double overhead;
	struct footprint *footprint; /* NULL unless a column needs it and it is known */
	struct latency *latency;     /* NULL unless a column needs it */
	bool partial_latency;	     /* it lacks some of the samples */
	bool inferred;		     /* some of its data side is */
	u8 grain;		     /* the coarsest of its data rows */
	u32 id;
};

/* What a key groups by. Identities compare by text, then by number. */
struct identity {
	const char *text;
	u64 numbers[2];
};

enum cell_kind {
	CELL_UNKNOWN,
	CELL_TEXT,
	CELL_INTEGER,
	CELL_REAL,
	CELL_BOOLEAN,
};

#define CELL_TEXT_SIZE 4200
#define CELL_SHOWN_SIZE (CELL_TEXT_SIZE + 64)

/* A value. `text` is bare; people see it between `prefix` and `suffix`. */
struct cell {
	enum cell_kind kind;
	u64 integer;
	double real;
	const char *prefix;
	char suffix[24];
	struct unit_text rounded; /* unless it is empty, people see it instead of `text` */
	char text[CELL_TEXT_SIZE];
};

enum column_flag {
	COLUMN_DATA = 1,    /* needs the data rows */
	COLUMN_ADDRESS = 2, /* shows data addresses */
	COLUMN_TID = 4,	    /* has to be recorded */
	COLUMN_CPU = 8,	    /* likewise */
	COLUMN_NUMERIC = 16,
	COLUMN_PERCENTILE = 32,
	COLUMN_STACK = 64, /* needs the callers */
	COLUMN_CGROUP = 128,
	/* A perf.data is read no finer than its report needs. */
	COLUMN_PROCESS = 256,
	COLUMN_FUNCTION = 512,
	COLUMN_INSTRUCTION = 1024,
	COLUMN_DISASSEMBLY = 2048,
	COLUMN_SOURCE = 4096,	   /* needs DWARF, which is read only on demand */
	COLUMN_BRANCHES = 8192,	   /* no column has it: annotations read the branch records */
	COLUMN_DATA_SRC = 16384,   /* follows from data_src alone */
	COLUMN_TYPE = 32768,	   /* needs the types in DWARF, which are read only on demand */
	COLUMN_ALLOCS = 65536,	   /* has to be recorded */
	COLUMN_FOOTPRINT = 131072, /* needs the reservoir */
	COLUMN_CALLERS = 262144,   /* the callers have to be recorded */
};

struct column {
	const char *name;
	const char *alias;
	const char *header;
	const char *help;
	u32 flags;
	/* NULL for a field, which never groups. `scratch` owns any text that it has to make. */
	struct identity (*identify)(const struct row *row, struct strings *scratch);
	void (*format)(const struct entry *entry, struct cell *cell);
	/* For a field: orders entries by it, least first. */
	int (*compare)(const struct entry *a, const struct entry *b);
};

/* Entry `index` of the table, or NULL past its end. */
const struct column *columns__at(size_t index);
/* The column of a name in any case, or NULL. */
const struct column *columns__named(const char *name);
/* The same, with an error that suggests the nearest name. `option` is "--sort" or "-F". */
const struct column *columns__parse(const char *name, const char *option, struct error *error);

void column__format(const struct column *column, const struct entry *entry, struct cell *cell);
/* Fills and returns `text`: what people see of a cell, not yet printable. */
char *cell__shown(const struct cell *cell, char text[CELL_SHOWN_SIZE]);
int identity__compare(const struct identity *a, const struct identity *b);

/* As a grouping tells them apart. */
static inline bool identity__equals(const struct identity *a, const struct identity *b)
{
	return a->text == b->text && a->numbers[0] == b->numbers[0] &&
	       a->numbers[1] == b->numbers[1];
}

/* For the functions in the table. A NULL text leaves the cell unknown. */
void cell__clear(struct cell *cell);
void cell__set_text(struct cell *cell, const char *text);
PRINTF_LIKE(2) void cell__print(struct cell *cell, const char *format, ...);
void cell__set_integer(struct cell *cell, u64 value);
void cell__set_real(struct cell *cell, double value, int decimals);
void cell__set_boolean(struct cell *cell, bool value);
/* As the key `typeoff` shows it. `typed` may be NULL. */
void cell__set_typed(struct cell *cell, const struct profile *profile,
		     const struct typed_access *typed);
