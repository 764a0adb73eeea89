/*
 * The processes of a cgroup that is the target. Nothing records that one has moved in, so BPF tells
 * of each at its first sample after a move, and /proc then gives the mappings that it came with.
 */
#pragma once

#include "news.h"
#include "resolve/processes.h"

struct members {
	struct table by_pid;
	VEC(struct arrival) arrivals;
};

void members__init(struct members *members);
void members__free(struct members *members);

/* Adds one that was there from the start. */
void members__add(struct members *members, u32 pid);
/* Takes BPF's news of a process. */
void members__learn(struct members *members, const struct news *news);
/* Whether a record, of any process on the host, is about a member. They must come in order. */
bool members__admit(struct members *members, const struct record *record, u64 time);
/* Gives their mappings to those that came before `time`, up to which the records are applied. */
void members__welcome(struct members *members, struct processes *processes, u64 time);
/* Drops those that have ended. */
void members__forget(struct members *members, const struct processes *processes);
