/* Turns raw addresses into the profile's locations and places. */
#pragma once

#include "host/cgroups.h"
#include "profile/profile.h"
#include "resolve/jit.h"
#include "resolve/processes.h"

/* How far outside its array a folded index, as in `a[i - 1]`, usually puts an anchor. */
#define ANCHOR_MARGIN 256

#define KERNEL_OBJECT "[kernel.kallsyms]"

struct resolver {
	struct profile *profile;
	struct processes processes;
	struct cgroups cgroups;
	struct jit jit;
	vec_u32 objects; /* by binary id: its number in the profile, or NO_ID */
};

struct code_site {
	u32 object;
	u64 offset;
	struct binary *file;   /* NULL unless the code is mapped from one */
	struct range mapped;   /* empty if the mapping is unknown */
	struct range function; /* empty unless a JIT map gives it */
	bool has_map;	       /* so the other offsets of the mapping do not follow from this one */
};

struct datum {
	u32 place;
	u64 offset;
	struct range extent; /* the addresses that have the same place */
};

void resolver__init(struct resolver *resolver, struct profile *profile, struct binaries *binaries,
		    s64 clock_offset);
void resolver__free(struct resolver *resolver);
/* Goes on in another profile, and forgets the numbers that things had in the last. */
void resolver__move_to(struct resolver *resolver, struct profile *profile);
/* In a continuous run: frees the files that only earlier profiles had any use for. */
void resolver__forget_files(struct resolver *resolver);

u32 resolver__image(struct resolver *resolver, struct space *space);
u32 resolver__context(struct resolver *resolver, struct space *space, const struct code_key *key);
/* Gives each context the names of its container, as far as the namer has found them. */
void resolver__name_containers(struct resolver *resolver);
/* Gives them to one context. */
void resolver__set_container(struct profile *profile, u32 context,
			     const struct container_names *names);
struct code_site resolver__code(struct resolver *resolver, struct space *space, u64 address,
				bool kernel, struct time_range times);
/* The same for user code, where the instruction that ran is known. It tells generated code apart.
 */
struct code_site resolver__instruction(struct resolver *resolver, struct space *space,
				       struct code_bytes ran, struct time_range times);
struct code_site resolver__unknown_code(struct resolver *resolver, struct space *space,
					u64 address);
/* `flags` are enum data_flag; only kernel code can touch kernel addresses. */
struct datum resolver__data(struct resolver *resolver, struct space *space, u64 address, u32 flags,
			    bool kernel, struct time_range times);
