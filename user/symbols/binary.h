/*
 * A file that a process has mapped. Its owner may be hostile, and may truncate or rewrite it at
 * any time, so it is read with pread and never mapped.
 */
#pragma once

#include <sys/stat.h>

#include "base/vec.h"
#include "symbols/elf.h"
#include "symbols/origin.h"

struct segment {
	u64 address;
	u64 offset;
	u64 file_size;
	u64 memory_size;
	bool executable;
};

struct range {
	u64 start;
	u64 end;
};

typedef VEC(struct range) vec_range;

static inline bool range__has(struct range range, u64 address)
{
	return range.start <= address && address < range.end;
}

static inline struct range range__intersection(struct range a, struct range b)
{
	return (struct range){ MAX(a.start, b.start), MIN(a.end, b.end) };
}

/* An entry of .eh_frame_hdr, in which both are relative to that section. */
struct frame_index_entry {
	s32 function;
	s32 frame;
};

/* An entry of .eh_frame or .debug_frame. */
struct frame_entry {
	struct range code;
	u64 at;
};

typedef VEC(struct frame_entry) vec_frame_entry;

struct plt_entry {
	struct range range;
	char *name;
};

/* A slot that the dynamic linker fills. */
struct got_entry {
	u64 address;
	char *name; /* NULL if it is filled by address */
	u64 target; /* in its own object; 0 if unknown */
};

enum lent {
	NOT_LENT,
	LENT_BY_NAME, /* it may yet be mapped as code, and opened */
	LENT,
};

struct binaries;
struct build;
struct go_table;

struct binary {
	struct binaries *owner;
	u32 id;	    /* a continuous run gives it to another, once this is freed */
	u64 serial; /* never that of another */
	char *path;
	char *name;
	u64 device; /* as the mapping gave them, which is not always what stat says */
	u64 inode;

	/* For a file of a recording. */
	char *recorded_id; /* the build id that it must have, or NULL */
	u64 generation;
	u64 mapped_by;	 /* as in struct mapping */
	u32 successions; /* how many files had its path and recorded id before */
	bool replaced;	 /* so perf's build id is not its own */
	bool is_wide_vdso;
	bool asked_servers;
	char *fetched; /* its path in their client's cache, or NULL */
	u8 found_in;   /* enum search_place */

	bool tried;  /* to open it */
	bool opened; /* `status` is valid, and the rest if it is ELF */
	struct stat status;
	int fd; /* -1 while closed to save descriptors */
	struct origin origin;
	u64 last_use;
	bool has_too_many_headers; /* it, or a file that was tried for it */

	/* For loan.h and upkeep.h. */
	enum lent lent;
	u32 loan; /* its number, if it is lent or borrowed */
	u64 last_wanted;
	bool is_over;

	/* All from here on is read from the file. */
	char *build_id;
	u64 build_id_offset;
	u64 go_build_id;  /* hashed; 0 if it has none */
	int bits;	  /* of its instruction set; 0 if that cannot be decoded */
	bool is_program;  /* so it is never unloaded */
	u64 symtab_bytes; /* 0 if it has no .symtab */
	u32 slow_names;	  /* for demangle() */
	bool has_dwarf;
	bool may_be_go; /* until its table has been looked for */
	u64 entry;	/* where it starts as a program */
	VEC(struct segment) segments;

	/* Each of these is loaded when first asked for. */
	struct build *build;
	struct go_table *go;
	bool has_frames, has_plt_bounds, has_plt, has_got, has_code_pointers;
	u64 frame_index_address;
	VEC(struct frame_index_entry) frame_index;
	u64 unread_frames;	/* the entries of an index that is searched in its file */
	VEC(s32) frame_pages;	/* then the first function of each of its pages */
	u32 *frame_sizes;	/* by entry of the index; 0 until it is read */
	vec_frame_entry frames; /* only where there is no index */
	struct range plt_bounds;
	VEC(struct plt_entry) plt;
	VEC(struct got_entry) got;
	vec_u64 code_pointers;
};

/* Reads the headers of a file that has just been opened. It need not be ELF. */
void binary__load_headers(struct binary *binary);
/* Whether the open file still has the build id that it had. False if it has none. */
bool binary__has_same_build_id(const struct binary *binary);
/* Its own build id, or else the one that a recording gives it; or NULL. */
const char *binary__build_id(const struct binary *binary);
/*
 * What stands in for a build id: the same in two profiles of one file, or of copies with one Go
 * build id, so that they merge.
 */
u32 binary__fingerprint(const struct binary *binary);
bool binary__has_fingerprint(const struct binary *binary, u32 fingerprint);
/* A file of debug information has the headers of its code, but not the bytes. */
bool binary__has_code(const struct binary *binary);
/* The memory of what is loaded when first asked for, apart from its build. */
size_t binary__table_bytes(const struct binary *binary);
void binary__drop_tables(struct binary *binary);
/* Closes it, and forgets all that was read from it. */
void binary__unload(struct binary *binary);
void binary__free(struct binary *binary);

/* As elf__open(). */
Elf *binary__elf(struct binary *binary);

/* The segment that covers a link-time address in memory, or NULL. */
const struct segment *binary__segment_at(const struct binary *binary, u64 address);
/* The link-time address of a file offset in code. */
bool binary__code_address(const struct binary *binary, u64 offset, u64 *address);
/* Copies what the file has at a link-time address, and returns how much that was. */
size_t binary__read(struct binary *binary, u64 address, void *buffer, size_t size);
