#include "collect/ledger.h"

static u64 count_runs(const struct programs *programs, u32 event)
{
	return programs__count(programs, event, COUNTER_SEEN) +
	       programs__count(programs, event, COUNTER_NOT_TARGET);
}

/* The samples that a source's perf events took for it, if their counts can tell. */
static bool count_taken(const struct plan *plan, const struct programs *programs,
			const struct samplers *samplers, u32 index, u64 *taken)
{
	const struct chosen_source *own = &plan->chosen.items[index];

	vec_for_each(trigger, &plan->triggers) {
		if (trigger->source == own->fed_by && trigger->discards)
			return false;
	}
	if (!own->rate.period || !samplers__expected(samplers, own->fed_by, taken))
		return false;
	/* Of one stream of samples, what BPF never saw is put down to the first source. */
	if (own->fed_by != own->id)
		*taken = count_runs(programs, index);
	for (u32 other = 0; other < plan->chosen.len; other++) {
		if (other != index && plan->chosen.items[other].fed_by == own->id)
			*taken -= MIN(*taken, count_runs(programs, other));
	}
	return true;
}

void ledger__close(struct profile *profile, const struct plan *plan,
		   const struct programs *programs, const struct samplers *samplers)
{
	for (u32 index = 0; index < plan->chosen.len; index++) {
		const struct chosen_source *chosen = &plan->chosen.items[index];
		struct event *event = profile->events.items[index];
		u64 known, taken;

		/* In this order, a sample that is taken between the two does not seem skipped. */
		event->has_expected = count_taken(plan, programs, samplers, index, &taken);
		known = count_runs(programs, index);
		event->lost[LOSS_TABLE_FULL] = programs__count(programs, index, COUNTER_TABLE_FULL);
		event->lost[LOSS_RING_FULL] = programs__count(programs, index, COUNTER_RING_FULL);
		event->lost[LOSS_BYPASSED] = samplers->bypassed[chosen->id];
		known += event->lost[LOSS_BYPASSED];
		if (event->kind == EVENT_MEMORY) {
			event->hardware.throttles = samplers->throttles[chosen->fed_by];
			event->hardware.running_share =
				samplers__running_share(samplers, chosen->fed_by);
		}
		if (!event->has_expected)
			continue;
		event->lost[LOSS_SKIPPED] = taken - MIN(taken, known);
		event->expected =
			taken - MIN(taken, programs__count(programs, index, COUNTER_NOT_TARGET));
	}
}

/* A sample on its way to the program seems skipped, but hardly in two readings. */
void ledger__read_running(struct profile *profile, const struct plan *plan,
			  const struct programs *programs, const struct samplers *samplers)
{
	AUTO_VEC vec_u64 skipped = {};

	ledger__close(profile, plan, programs, samplers);
	vec_for_each(event, &profile->events)
		vec_push(&skipped, (*event)->lost[LOSS_SKIPPED]);
	ledger__close(profile, plan, programs, samplers);
	for (size_t i = 0; i < skipped.len; i++) {
		u64 *lost = &profile->events.items[i]->lost[LOSS_SKIPPED];

		*lost = MIN(*lost, skipped.items[i]);
	}
}

u64 ledger__count_own_skips(const struct programs *programs, enum event_kind kind)
{
	if (kind == EVENT_STALL)
		return programs__count_skipped(programs, BEAT_TIMER);
	return programs__count_skipped(programs, BEAT_MINOR_FAULT) +
	       programs__count_skipped(programs, BEAT_MAJOR_FAULT);
}

u64 ledger__count_wanted(const struct programs *programs, u32 event)
{
	return programs__count(programs, event, COUNTER_SEEN);
}

void ledger__note_branches(struct profile *profile, struct branch_counts counts, bool is_window)
{
	if (counts.lost)
		profile__note(profile,
			      "%llu of %llu timed branch records found no room in the kernel's "
			      "tables%s (raise --table-size).",
			      counts.lost, counts.kept + counts.lost,
			      is_window ? "" : " since sampling began");
	else if (!counts.kept)
		profile__note(profile, "No IPC or Cycle: %s.",
			      counts.untimed ? "this CPU's branch records have no cycle counts"
					     : "no sample came with branch records");
}
