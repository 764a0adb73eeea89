#include "export/caveats.h"

#include "base/text.h"
#include "profile/stacks.h"

static void add_losses(vec_string *caveats, const struct event *event)
{
	u64 kept = event__all_totals(event).samples;
	char causes[256];
	struct writer writer = writer__over(causes, sizeof(causes));

	for (int loss = 0; loss < LOSS_COUNT; loss++) {
		if (event->lost[loss])
			writer__add(&writer, "%s%s %" PRIu64, writer.length ? ", " : "",
				    loss__name(loss), event->lost[loss]);
	}
	if (writer.length)
		notes__add(caveats, "Event '%s' lost %" PRIu64 " of %" PRIu64 " samples (%s).",
			   event->name, event__lost(event), event__lost(event) + kept, causes);
}

static void add_cuts(vec_string *caveats, const struct profile *profile, const struct event *event)
{
	struct stack_counts counts = event__count_stacks(event, profile);
	char causes[256];
	struct writer writer = writer__over(causes, sizeof(causes));

	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		if (counts.by_cut[cut])
			writer__add(&writer, "%s%s %" PRIu64, writer.length ? ", " : "",
				    stack_cut__name(cut), counts.by_cut[cut]);
	}
	if (writer.length)
		notes__add(caveats,
			   "Event '%s' has truncated stacks (%s) beside %" PRIu64 " complete ones.",
			   event->name, causes, counts.by_cut[CUT_NONE]);
}

static void add_event(vec_string *caveats, const struct event *event, const struct view *view)
{
	u64 inexact = event__flagged_totals(event, CODE_INEXACT).samples;

	add_losses(caveats, event);
	if (event->lost_addresses)
		notes__add(caveats,
			   "Event '%s' lost the data address of %" PRIu64 " of its samples.",
			   event->name, event->lost_addresses);
	if (event->hardware.throttles)
		notes__add(caveats,
			   "Event '%s' was throttled by the kernel (throttles %" PRIu64 ").",
			   event->name, event->hardware.throttles);
	if (!event->has_weights && vec_contains(&view->fields, columns__named("weight")))
		notes__add(caveats, "Event '%s' has no weights.", event->name);
	if (event->kind != EVENT_MEMORY)
		return;
	if (inexact)
		notes__add(caveats,
			   "Event '%s' names an instruction after the access in %" PRIu64
			   " of its samples.",
			   event->name, inexact);
	if (event__lacked_counter(event))
		notes__add(caveats, "Event '%s' had a counter only %.0f%% of the time.",
			   event->name, 100 * event->hardware.running_share);
}

vec_string caveats__of(const struct profile *profile, const struct view *view)
{
	vec_string caveats = {};

	vec_for_each(event, &profile->events) {
		add_event(&caveats, *event, view);
		if (profile->frames.len)
			add_cuts(&caveats, profile, *event);
	}
	if (profile->info.lost_mapping_records)
		notes__add(&caveats,
			   "Lost %" PRIu64
			   " records of mappings: some names may be missing or wrong.",
			   profile->info.lost_mapping_records);
	vec_for_each(note, &profile->info.notes)
		vec_push(&caveats, alloc__string(*note));
	vec_for_each(caveat, &caveats) {
		AUTO_FREE char *raw = *caveat;

		*caveat = text__printable(raw);
	}
	return caveats;
}
