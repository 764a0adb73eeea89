/* perf's side-band records: the ones that say how processes and their mappings change. */
#pragma once

#include "host/process.h"

#define MAX_RECORDED_BUILD_ID 20

enum record_kind {
	RECORD_MAPPING,
	RECORD_EXEC,
	RECORD_FORK, /* of a process, not a thread */
	RECORD_EXIT, /* of a process's main thread */
	RECORD_LOST,
	/* Only a recording has a use for these. */
	RECORD_RENAME, /* a thread's name, other than by exec */
	RECORD_THREAD_START,
	RECORD_THREAD_EXIT,
	RECORD_KERNEL_MAPPING, /* the kernel's own code, or a module's */
	RECORD_KERNEL_SYMBOL,  /* generated kernel code, at `mapping`, whose path is its name */
	RECORD_KERNEL_SYMBOL_GONE,
	RECORD_CGROUP,	 /* `id` has the path `comm` */
	RECORD_BUILD_ID, /* of the file `mapping.path`; "[kernel.kallsyms]" is the kernel */
	RECORD_SAMPLE,
};

struct record {
	enum record_kind kind;
	u32 pid;
	u32 tid;
	u32 parent;
	u32 parent_tid;
	u64 lost;
	u64 id;
	bool predates;	/* perf wrote this fork itself, for a task that was already running */
	bool malformed; /* why it could not be parsed */
	const char *comm;
	struct mapping mapping;
	char build_id[2 * MAX_RECORDED_BUILD_ID + 1]; /* in hex; "" if the record has none */
};

/* The time of a record whose event has sample_id_all, with PERF_SAMPLE_TIME as its last field. */
u64 record__time(const void *bytes, size_t size);
/*
 * Parses a record, which `record` then points into. False if it is malformed or of no interest, as
 * a virtual machine's are.
 */
bool record__parse(const void *bytes, size_t size, struct record *record);
/* The same for an entry of a file's table of build ids, which has no type. */
bool record__parse_build_id(const void *bytes, size_t size, struct record *record);
