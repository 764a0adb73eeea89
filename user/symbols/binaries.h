/* The files that a run has met, each opened safely and at most once. */
#pragma once

#include "base/table.h"
#include "symbols/builds.h"
#include "symbols/roots.h"
#include "symbols/search.h"

/* What follows is the memfd's name, which can have slashes of its own. */
#define MEMFD_PREFIX "/memfd:"

struct inode_entry {
	struct inode_key {
		u64 device;
		u64 inode;
		u64 path_hash; /* inode numbers are reused once a file is deleted */
	} key;
	struct binary *binary; /* the latest */
	u64 generation;
};

/* A process that maps files, and what may lead to them once it is gone. */
struct mapper {
	u32 pid;
	u32 parent;    /* 0 if unknown */
	u64 root;      /* the last one seen, or else the inherited one */
	u64 next_look; /* at its root, in a continuous run */
};

struct binaries {
	VEC(struct binary *) all; /* by id; NULL if it is among the `vacant` */
	vec_u32 vacant;
	struct table by_inode;
	struct builds builds;
	struct roots roots;
	struct binary *vdso;
	const struct search *search; /* for a recording's files; NULL while processes live */
	u32 open_count;
	u32 open_limit;
	u32 parked_count;
	u64 copied_bytes;
	u64 uses;
	u64 serials;
	u32 loans;
	vec_u32 ended_loans; /* their numbers, until the lender takes them */
	bool continuous;     /* it serves a run that lasts for months: see upkeep.h */
};

#define binaries_for_each(item, binaries)           \
	vec_for_each(item##_slot, &(binaries)->all) \
		for (struct binary *item = *item##_slot; item; (item) = NULL)

static inline u32 binaries__count(const struct binaries *binaries)
{
	return binaries->all.len - binaries->vacant.len;
}

/* At most `open_limit` descriptors are held; held.h says what happens past that. */
void binaries__init(struct binaries *binaries, u32 open_limit);
void binaries__free(struct binaries *binaries);

/*
 * The file behind a mapping of `pid`. One that is mapped as code is opened now, while the
 * process is there to open it through; for any other the name is enough.
 */
struct binary *binaries__for_mapping(struct binaries *binaries, u32 pid,
				     const struct mapping *mapping);
/* The same, for a process whose past is known. It updates the mapper's root. */
struct binary *binaries__for_mapper(struct binaries *binaries, struct mapper *mapper,
				    const struct mapping *mapping);
/* Looks up and holds the root of a process, if that still runs. */
void binaries__note_root(struct binaries *binaries, struct mapper *mapper);
/* roots__hold(), within the limit on descriptors. */
u64 binaries__hold_root(struct binaries *binaries, int directory);
/* Makes a new, unopened binary the latest of an entry of `by_inode`. */
struct binary *binaries__add(struct binaries *binaries, struct inode_entry *entry,
			     const char *path);
/* Adds its loan, if it has one, to `ended_loans`. */
void binaries__end_loan(struct binary *binary);
/* Looks again for a recording's files of this path, unless they have that id. */
void binaries__learn_build_id(struct binaries *binaries, const char *path, const char *build_id);

/* Opens the file at a binary's path on this machine, if it has its device and inode. Else -1. */
int binaries__open_here(const struct binary *binary);
/* A file that holds the 64-bit vDSO, which is the same in every process. Or -1. */
int binaries__copy_vdso(void);

/* A descriptor that is good until the next call, or -1 if the file is gone or has changed. */
int binaries__descriptor(struct binary *binary);
