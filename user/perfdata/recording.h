/* A perf.data file or pipe, as one stream of records in the order of their times. */
#pragma once

#include "base/error.h"
#include "perfdata/record.h"
#include "perfdata/sample.h"

struct recorded_event {
	const char *name; /* as perf shows it; final only at the end of the stream */
	u32 type;
	u64 config;
	u64 sample_type;
	u64 period; /* 0 if the kernel varied it */
	u8 precise_ip;
	bool starts_at_exec;   /* so perf sampled the command that it ran */
	bool filters_branches; /* its branch records leave out some that were taken */
	const char *pmu;       /* "cpu_core", "ibs_op"; NULL if unknown */
	bool is_trace;	       /* it has AUX data in place of samples: Intel PT, Arm SPE */

	/* So far. Each loss is counted once, though perf may record it twice. */
	u64 lost_in_ring; /* records of any kind */
	u64 dropped;	  /* samples, by the PMU's driver */
	u64 throttles;
};

/* What the file says of itself. A string is NULL, and a number 0, where it says nothing. */
struct recording_facts {
	const char *host;
	const char *release;
	const char *machine;  /* "x86_64" */
	const char *command;  /* perf's own command line; a long one is cut */
	vec_string words;     /* the same, whole; none if it is very long */
	const char *kallsyms; /* the path of the copy that perf record --kcore made */
	u64 cache_bytes[4];   /* data or unified, by level */
	s64 wall_offset;      /* nanoseconds since 1970, less the samples' clock */
	u64 modified;	      /* when the file was last written, in nanoseconds since 1970 */

	VEC(struct recorded_event) events; /* a pipe adds them as it goes, before their samples */
	const char *trace;		   /* the kind of AUX data that was skipped: "Intel PT" */
	vec_string warnings; /* sentences on what could not be read; all, at the end */
};

/* All that it points to lasts until the next item. */
struct recorded_item {
	u64 time;		       /* 0 if it has none */
	struct record record;	       /* for RECORD_SAMPLE, only `kind` is set */
	struct recorded_sample sample; /* for RECORD_SAMPLE */
};

struct recording;

/* Whether a file that begins with these 8 bytes is meant to be a perf.data. */
bool recording__has_magic(const u8 bytes[8]);
/* Reads the header from a file, a pipe, or perf's directory. `name` is for errors. */
struct recording *recording__open(int fd, const char *name, struct error *error);
/* Leaves the descriptor open. */
void recording__close(struct recording **recording);
/* The pointer lasts until it is closed. */
const struct recording_facts *recording__facts(const struct recording *recording);

/*
 * The next item, or NULL at the end, which is also where a file is cut off or damaged: then there
 * is a warning. A file's build ids come first. A sample that carries its group's counts comes once
 * for each member that has counted since. Losses are only added to their events, and a virtual
 * machine's side-band records are left out. As in perf, a sample whose user callchain the kernel
 * deferred comes late, when that is known: at the latest, before its thread's exec or exit.
 */
const struct recorded_item *recording__next(struct recording *recording);
