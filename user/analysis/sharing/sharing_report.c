#include "analysis/sharing/sharing_report.h"

#include "base/text.h"
#include "base/units.h"

/* With fewer, even a line that has all of them can be missed. */
#define FEW_TIMER_SAMPLES 100
#define NOTABLE_UNKNOWN_PERCENT 10

static bool can_show_sharing(const struct event *event)
{
	if (event->kind != EVENT_MEMORY)
		return event->kind == EVENT_STALL;
	table_for_each(struct data_row, row, &event->data_rows) {
		if ((event__code_row(event, row->key.code_row)->key.data_src & DATA_SRC_LOAD) &&
		    (row->key.address || row->key.place != UNKNOWN_PLACE))
			return true;
	}
	return !event->code_rows.len;
}

bool sharing_report__check(const struct profile *profile, struct error *error)
{
	vec_for_each(event, &profile->events) {
		if (can_show_sharing(*event))
			return true;
	}
	return fail(
		error,
		"%.200s has no sampled loads with data addresses, so it cannot show sharing "
		"(record them with memtrace record -e stall or -e mem, or with perf c2c record)",
		profile->info.target ?: "the recording");
}

static void add_timer_notes(struct sharing_report *report, const struct event *event)
{
	const struct sharing *sharing = &report->sharing;
	const struct capture_info *info = &sharing->profile->info;
	bool is_from_daemon = profile__is_from_daemon(sharing->profile);
	u64 all = event__all_totals(event).samples, unknown = 0;

	for (int verdict = VERDICT_EXACT + 1; verdict__is_access(verdict); verdict++)
		unknown += event->verdicts[verdict];
	if (sharing->kept < 1)
		notes__add(&report->notes,
			   "Only %.2g%% of the accesses were kept with their times: the samples of "
			   "a line are of those, and its overhead is an estimate.",
			   100 * sharing->kept);
	if (!sharing->lines.len && sharing->timer_samples < FEW_TIMER_SAMPLES)
		notes__add(&report->notes,
			   "Only %" PRIu64 " of %" PRIu64
			   " samples have an exact data address, which is "
			   "little to go by: %s.",
			   sharing->timer_samples, all,
			   is_from_daemon ? "try a longer range, or sample the process live"
					  : "sample for longer, or raise --freq");
	else if (100 * unknown >= NOTABLE_UNKNOWN_PERCENT * all)
		notes__add(&report->notes,
			   "%.0f%% of the samples are at accesses whose address is unknown or "
			   "inferred, and were not looked at.",
			   100.0 * (double)unknown / (double)MAX(all, 1));
	if (info->several_hosts || !info->boot_id)
		notes__add(&report->notes,
			   "The recordings may be of several boots, so no process is compared with "
			   "another: %s.",
			   is_from_daemon ? "choose a range within one"
					  : "give them one at a time");
}

static void add_rate_note(struct sharing_report *report)
{
	u64 widest = 0;

	for (size_t i = 0; i < report->shown; i++)
		widest = MAX(widest, report->sharing.lines.items[i].window);
	if (sharing__blurs_turns(&report->sharing, widest))
		notes__add(&report->notes,
			   "At this rate, threads that take turns of under %.0f ms on a line look "
			   "as if they met: memtrace sharing -p PID sees more.",
			   (double)widest / NS_PER_MS);
}

static void add_notes(struct sharing_report *report)
{
	const struct sharing *sharing = &report->sharing;

	vec_for_each(event, &sharing->profile->events) {
		if ((*event)->kind == EVENT_STALL)
			add_timer_notes(report, *event);
	}
	add_rate_note(report);
	if (sharing->minor_kernel_lines)
		notes__add(&report->notes,
			   "Lines of the kernel that are left out, with under %d%% of CPU time "
			   "each: %zu (--dsos '[kernel.kallsyms]' lists them).",
			   LEAST_KERNEL_OVERHEAD, sharing->minor_kernel_lines);
	if (sharing->hardware_samples && !sharing->timer_samples && !sharing->lines.len &&
	    !sharing->filtered_lines && !sharing->unplaced_transfers)
		notes__add(&report->notes,
			   "No sampled load took its line from another core. Not every CPU tells "
			   "that: memtrace sharing -e stall does without.");
	if (sharing->unplaced_transfers)
		notes__add(
			&report->notes,
			"HitM or peer samples that are in no line, for want of an address: %" PRIu64
			".",
			sharing->unplaced_transfers);
}

static void apply_limits(struct sharing_report *report, u64 default_limit)
{
	const struct view *view = report->view;
	u64 limit = view__limit(view, default_limit);
	struct shared_line *lines = report->sharing.lines.items;

	/* Lines with HitM are not in the order of their overheads. */
	vec_for_each(line, &report->sharing.lines) {
		struct shared_line moved = *line;

		if (line->overhead < view->percent_limit || (limit && report->shown == limit))
			continue;
		*line = lines[report->shown];
		lines[report->shown++] = moved;
	}
}

static void add_types(const struct sharing_report *report, struct finder *finder)
{
	CLEANUP(table__free) struct table locations = SET_OF(u32);

	for (size_t i = 0; i < report->shown; i++) {
		vec_for_each(access, &report->sharing.lines.items[i].accesses) {
			u32 site = profile__place(access->row.profile, access->place)->key.site;

			table__intern(&locations, &access->row.code->key.location);
			if (site)
				table__intern(&locations,
					      &profile__frame(access->row.profile, site)->location);
		}
	}
	if (locations.len)
		finder__add_types(finder, table__at(&locations, 0), locations.len);
}

struct sharing_report sharing_report__of(struct sharing sharing, struct finder *finder,
					 const struct view *view, u64 default_limit)
{
	struct sharing_report report = { .sharing = sharing, .view = view };

	apply_limits(&report, default_limit);
	add_types(&report, finder);
	add_notes(&report);
	return report;
}

void sharing_report__free(struct sharing_report *report)
{
	sharing__free(&report->sharing);
	vec_string__free(&report->notes);
}
