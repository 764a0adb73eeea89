/* The tables of a store. One description creates, writes and reads each of them. */
#pragma once

#include <sqlite3.h>

#include "profile/profile.h"

#define APPLICATION_ID 0x6d747263 /* "mtrc" */

/* A table refers only to earlier ones, or to its own earlier rows. */
enum table_id {
	TABLE_WINDOWS,
	TABLE_NOTES,
	TABLE_IMAGES,
	TABLE_CONTEXTS,
	TABLE_OBJECTS,
	TABLE_INLINED_CALLS,
	TABLE_TYPES,
	TABLE_MEMBERS,
	TABLE_LOCATIONS,
	TABLE_FUNCTIONS,
	TABLE_SOURCE_FILES,
	TABLE_CODE_LINES,
	TABLE_LABELS,
	TABLE_FRAMES,
	TABLE_PLACES,
	TABLE_MAPPINGS,
	TABLE_EVENTS,
	TABLE_PMUS,
	TABLE_CODE_ROWS,
	TABLE_LATENCIES,
	TABLE_DATA_ROWS,
	TABLE_OTHER_ROWS,
	TABLE_BLOCK_ROWS,
	TABLE_ACCESSES,
	TABLE_DATA_SOURCES,
	TABLE_COUNT,
};

/* Whether each row belongs to one window. */
static inline bool table__is_per_window(enum table_id id)
{
	return id == TABLE_NOTES || (id >= TABLE_EVENTS && id <= TABLE_ACCESSES);
}

/* Those, and the windows themselves: the rows that are written and deleted together. */
static inline bool table__is_of_window(enum table_id id)
{
	return id == TABLE_WINDOWS || table__is_per_window(id);
}

/* The groups of columns that came after the first stores. A store has all of a group, or none. */
enum addition {
	ADDED_NAMES = 1,      /* containers and inlined calls */
	ADDED_ANNOTATION = 2, /* the lines and labels of functions, and branch records */
	ADDED_DATA = 4,	      /* types, allocation sites and huge pages */
	ADDED_STACKS = 8,     /* those of other rows; only the format's number tells of it */
};

struct blob {
	const u8 *bytes;
	u32 size;
};

/* A row of any table. References are numbers: the first row of a table is 0. */
struct stored {
	u32 owner; /* the window, type, function, event or code row that it belongs to */
	struct blob blob;
	union {
		struct capture_info window;
		const char *note;
		struct image image;
		struct context context;
		struct {
			struct object object;
			u32 object_image;
		};
		struct inlined_key inlined;
		struct data_type type;
		struct type_member member;
		struct location location;
		struct function_key function;
		const char *source_file;
		struct {
			u32 offset, file, number;
		} line;
		struct label label;
		struct frame_key frame;
		struct place place;
		struct paging paging;
		struct event event;
		struct {
			u32 cpu;
			const char *name;
		} pmu;
		struct code_row code;
		struct {
			u32 bucket;
			u64 samples;
		} latency;
		struct data_row data;
		struct other_row other;
		struct block_row block;
		struct {
			struct access access;
			u16 access_size;
			bool access_inferred;
		};
		struct {
			u64 word;
			const char *op, *level, *snoop, *tlb, *locked, *blocked;
		} source;
	};
};

enum field_type {
	FIELD_NUMBER,
	FIELD_FLAG,	 /* 1 if the member has the bit `detail` */
	FIELD_GUARDED,	 /* a number, or NULL unless the bool at offset `detail` is set */
	FIELD_REFERENCE, /* to the table `detail` */
	FIELD_NAME,	 /* an enum, as one of `names` */
	FIELD_TEXT,
	FIELD_SHARE, /* a double from 0 to 1 */
	FIELD_BLOB,
};

struct field {
	const char *name;
	u32 offset, size; /* of its member of struct stored */
	enum field_type type;
	u32 detail;
	const char *const *names;
	u64 limit; /* if not 0, values are below it */
	bool nullable;
	u8 added; /* its enum addition, or 0; where a store lacks it, it reads as zeros */
	u64 null; /* the value that stands for NULL; references count from the next one */
};

static inline bool field__is_in(const struct field *field, u32 additions)
{
	return !(field->added & ~additions);
}

static inline bool field__is_integer(const struct field *field)
{
	return field->type <= FIELD_REFERENCE;
}

struct table_schema {
	const char *name;
	const struct field *fields; /* they follow the column `id` */
	size_t count;
};

extern const struct table_schema schema__tables[TABLE_COUNT];

/* These return SQLite's result codes. */
int schema__create(sqlite3 *db, int version);
/* Brings a store of an earlier format to STORE_VERSION_WITH_STACKS. It needs a transaction. */
int schema__add_stacks(sqlite3 *db);
int schema__prepare_insert(sqlite3 *db, enum table_id id, u32 additions, sqlite3_stmt **statement);
/* Whether a view stands in for it; see store/pack.h. */
bool schema__is_packed(sqlite3 *db, const struct table_schema *table);
/* A store's enum addition. Where it has only some columns of a group, they are its user's own. */
u32 schema__additions(sqlite3 *db);

static inline void cleanup_statement(sqlite3_stmt **statement)
{
	sqlite3_finalize(*statement);
}

static inline void cleanup_database(sqlite3 **db)
{
	sqlite3_close(*db);
}
