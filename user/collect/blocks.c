#include "collect/blocks.h"

#include "profile/event.h"

/* A block's owner, resolved on first use. */
struct owner {
	struct space *space;
	u32 context;
};

static u32 locate(struct resolver *resolver, struct space *space, u64 address,
		  struct time_range times)
{
	/* One sample's records can cross between user and kernel code. */
	struct code_site site = resolver__code(resolver, space, address, (s64)address < 0, times);

	return profile__add_location(resolver->profile,
				     &(struct location_key){ site.offset, site.object, 0 });
}

void blocks__drain(const struct programs *programs, u32 set, struct resolver *resolver,
		   struct event *event)
{
	const struct settings *settings = &programs->config.settings;
	const struct set_fill *fill = &programs->control->fills[set];
	u32 count = MIN(fill->blocks, settings->block_capacity);
	AUTO_FREE struct owner *owners = NULL;

	if (!count)
		return;
	owners = alloc__zeroed(MIN(fill->code, settings->code_capacity), sizeof(*owners));
	for (u32 i = 0; i < count; i++) {
		const struct block_entry *entry =
			&programs->blocks[(size_t)set * settings->block_capacity + i];
		const struct code_key *who =
			&programs->code[(size_t)set * settings->code_capacity + entry->key.owner]
				 .key;
		struct owner *owner = &owners[entry->key.owner];
		struct block_row row = { .key.start = NO_ID,
					 .records = entry->records,
					 .cycles = entry->cycles };

		if (!owner->space) {
			owner->space =
				processes__at(&resolver->processes, who->pid, entry->times.first);
			owner->context = resolver__context(resolver, owner->space, who);
		}
		row.key.context = owner->context;
		row.key.end = locate(resolver, owner->space, entry->key.end, entry->times);
		if (entry->key.start)
			row.key.start =
				locate(resolver, owner->space, entry->key.start, entry->times);
		event__add_block(event, &row);
	}
}
