/* The perf events that run the BPF programs. */
#pragma once

#include "collect/programs.h"
#include "collect/target.h"

struct sampler {
	int fd;
	int tid;
	u32 event;
};

struct samplers {
	VEC(struct sampler) all;
};

/*
 * Starts every source on each of `tids`; or if that is NULL, on the target's CPUs. A command's
 * events start at its exec.
 */
bool samplers__open(struct samplers *samplers, const struct source_plan *plan,
		    const struct programs *programs, const struct target *target,
		    const vec_u32 *tids, struct error *error);
void samplers__close(struct samplers *samplers);

void samplers__stop(const struct samplers *samplers);
/* How long a thread has run since its events started. False if it has none. */
bool samplers__cpu_time(const struct samplers *samplers, u32 tid, u64 *time);
/* How many samples an event's own counts call for, at a fixed period. */
bool samplers__expected(const struct samplers *samplers, u32 event, u64 period, u64 *samples);
