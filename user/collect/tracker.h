/* --allocs: probes the target's allocator, and says which call allocated an address. */
#pragma once

#include "allocs.h"
#include "collect/options.h"
#include "collect/programs.h"
#include "collect/target.h"
#include "collect/unwinder.h"

struct tracker;

/* Checks that uprobes work, and times them. It patches no target yet, and reads no option. */
struct tracker *tracker__open(const struct capture_options *options, struct programs *programs,
			      struct error *error);
void tracker__free(struct tracker **pointer);

/* In nanoseconds, for a call of malloc. */
u64 tracker__call_cost(const struct tracker *tracker);

/* Patches the processes that the resolver knows, or else waits for the exec of the command. */
void tracker__begin(struct tracker *tracker, struct resolver *resolver, struct unwinder *unwinder,
		    const struct target *target);
/* Takes the probes off, and completes the profile's ledger and notes. The ring must be empty. */
void tracker__finish(struct tracker *tracker);

/* Brings the address spaces up to date. */
typedef void sideband_reader(void *context);
/* Does what is due between two looks at the rings. */
void tracker__step(struct tracker *tracker, sideband_reader *read_sideband, void *context);

/* For both, the side-band records up to their time must have been applied. */
void tracker__apply(struct tracker *tracker, const struct alloc_record *record, size_t size);
/*
 * The place of a datum, with what is known of its allocation. `sample` is the ring's present
 * record, or NULL for what was aggregated, which has no place in the ring's order.
 */
u32 tracker__place(struct tracker *tracker, u32 place, const struct sample *sample);
