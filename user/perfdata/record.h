/* perf's side-band records: the ones that say how processes and their mappings change. */
#pragma once

#include "host/process.h"

enum record_kind {
	RECORD_MAPPING,
	RECORD_EXEC,
	RECORD_FORK, /* of a process, not a thread */
	RECORD_EXIT, /* of a process's main thread */
	RECORD_LOST,
};

struct record {
	enum record_kind kind;
	u32 pid;
	u32 parent;
	u64 lost;
	const char *comm;
	struct mapping mapping;
};

/* The time of a record whose event has sample_id_all, with PERF_SAMPLE_TIME as its last field. */
u64 record__time(const void *bytes, size_t size);
/* Parses a record, which `record` then points into. False if it is malformed or of no interest. */
bool record__parse(const void *bytes, size_t size, struct record *record);
