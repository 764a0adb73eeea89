/* Plays a recording's side-band records, and so says where each of its samples was. */
#pragma once

#include "perfdata/recording.h"
#include "resolve/kernel.h"
#include "resolve/threads.h"

struct replay {
	struct recording *recording;
	struct resolver resolver;
	struct threads threads;
	struct recorded_kernel kernel;
	struct table build_ids;	   /* by path */
	struct table cgroups;	   /* by id */
	struct table named_images; /* each stands for all processes of one name */

	const char *first_program; /* the name after the first exec, or NULL */
	u64 boot_date;		   /* of this machine, in nanoseconds since 1970 */
	u64 now;		   /* rises with every side-band record, whatever its own time */
	u64 last_sweep;		   /* when exited tasks were last dropped */
	u64 changes;		   /* to any task's name or image */
};

void replay__init(struct replay *replay, struct recording *recording, struct profile *profile,
		  struct binaries *binaries);
void replay__free(struct replay *replay);

/* The next sample, with all before it applied. NULL at the end. */
const struct recorded_item *replay__next(struct replay *replay);

/* The image in which a sample ran. It lasts until `changes` does. */
struct space *replay__space(struct replay *replay, const struct recorded_sample *sample);
/* Its context, with the thread and the CPU if the profile has them. */
u32 replay__context(struct replay *replay, struct space *space,
		    const struct recorded_sample *sample, bool by_process);
/* Where code outside the kernel is mapped from. */
struct code_site replay__site(struct replay *replay, struct space *space, enum cpu_mode mode,
			      u64 address);
/* `version` is 0 or RETURN_ADDRESS. */
u32 replay__location(struct replay *replay, struct space *space, enum cpu_mode mode, u64 address,
		     u32 version);
/* The callers in a sample's call chain. */
u32 replay__stack(struct replay *replay, struct space *space, const struct recorded_sample *sample);
