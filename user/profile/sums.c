#include "profile/sums.h"

#include "base/text.h"
#include "profile/event.h"

#define MAX_TARGET_LENGTH 48
#define SEVERAL_TARGETS "several targets"
#define TARGET_JOINT " + "

/* Of the first item of "a + b + c". */
static size_t item_length(const char *list)
{
	const char *end = strstr(list, TARGET_JOINT);

	return end ? (size_t)(end - list) : strlen(list);
}

/* NULL after the last. */
static const char *next_item(const char *list)
{
	const char *end = strstr(list, TARGET_JOINT);

	return end ? end + strlen(TARGET_JOINT) : NULL;
}

static bool lists_item(const char *list, const char *item)
{
	size_t length = item_length(item);

	for (const char *at = list; at; at = next_item(at)) {
		if (item_length(at) == length && memcmp(at, item, length) == 0)
			return true;
	}
	return false;
}

/* Either may be a list already, as that of a daemon's store can be. */
static const char *joint_target(struct profile *into, const char *added)
{
	const char *known = into->info.target;
	char text[MAX_TARGET_LENGTH + 2];
	struct writer out = writer__over(text, sizeof(text));

	if (text__same(known, added))
		return known;
	if (!known || !added || text__same(known, SEVERAL_TARGETS) ||
	    text__same(added, SEVERAL_TARGETS))
		return profile__string(into, SEVERAL_TARGETS);
	writer__add(&out, "%s", known);
	for (const char *item = added; item; item = next_item(item)) {
		if (!lists_item(known, item))
			writer__add(&out, TARGET_JOINT "%.*s", (int)item_length(item), item);
	}
	return profile__string(into, strlen(text) > MAX_TARGET_LENGTH ? SEVERAL_TARGETS : text);
}

/* Of recordings that may overlap, so that a gap is one in any of them. */
static void add_span(struct time_span *sum, const struct time_span *from)
{
	if (!sum->windows || !from->windows) {
		*sum = (struct time_span){};
		return;
	}
	sum->start = MIN(sum->start, from->start);
	sum->end = MAX(sum->end, from->end);
	sum->windows += from->windows;
	sum->rolled_up += from->rolled_up;
	sum->gaps += from->gaps;
	sum->gap_time += from->gap_time;
	if (from->gap_end - from->gap_start > sum->gap_end - sum->gap_start) {
		sum->gap_start = from->gap_start;
		sum->gap_end = from->gap_end;
	}
}

void profile__merge_info(struct profile *into, const struct capture_info *from, bool is_first)
{
	struct capture_info *info = &into->info;
	/* A sum of two boots has no clock, whatever is added to it later. */
	bool has_one_clock =
		info->clock_start && from->clock_start && text__same(info->boot_id, from->boot_id);

	if (is_first) {
		typeof(info->notes) notes = info->notes;

		*info = *from;
		info->target = profile__string(into, from->target);
		info->host = profile__string(into, from->host);
		info->boot_id = profile__string(into, from->boot_id);
		info->machine = profile__string(into, from->machine);
		info->notes = notes;
		return;
	}
	info->target = joint_target(into, from->target);
	info->several_hosts |= from->several_hosts;
	info->whole_host |= from->whole_host;
	if (!text__same(info->host, from->host)) {
		info->host = NULL;
		info->several_hosts = true;
		profile__note(into, "The recordings may be of several hosts: one pid, tid or CPU "
				    "can mean several.");
	}
	if (!info->start_time || (from->start_time && from->start_time < info->start_time)) {
		info->start_time = from->start_time;
		info->clock_start = from->clock_start;
	}
	if (!has_one_clock)
		info->clock_start = 0;
	if (!text__same(info->boot_id, from->boot_id))
		info->boot_id = NULL;
	if (!text__same(info->machine, from->machine))
		info->machine = NULL;
	info->duration += from->duration;
	add_span(&info->span, &from->span);
	info->merged = true;
	info->arguments = 0;
	if (info->coverage != from->coverage)
		info->coverage = COVERAGE_UNKNOWN;
	for (size_t level = 0; level < ARRAY_SIZE(info->cache_bytes); level++) {
		if (info->cache_bytes[level] != from->cache_bytes[level])
			info->cache_bytes[level] = 0;
	}
	info->lost_mapping_records += from->lost_mapping_records;
	info->allocs.recorded |= from->allocs.recorded;
	info->allocs.calls += from->allocs.calls;
	info->allocs.tracked += from->allocs.tracked;
	info->allocs.lost += from->allocs.lost;
	info->allocs.cost += from->allocs.cost;
	info->per_cpu |= from->per_cpu;
	info->has_cpu &= from->has_cpu;
	info->has_tid &= from->has_tid;
}

static struct event *copy_settings(struct profile *into, const struct event *from)
{
	struct event *event = event__new(into, from->name, from->kind);

	event->period = from->period;
	event->counts_time = from->counts_time;
	event->has_weights = from->has_weights;
	event->has_expected = from->has_expected;
	event->data_row_limit = from->data_row_limit;
	event->reservoir.capacity = from->reservoir.capacity;
	event->hardware.facility = profile__string(into, from->hardware.facility);
	event->hardware.perf_events = profile__string(into, from->hardware.perf_events);
	event->hardware.ldlat = from->hardware.ldlat;
	event->hardware.running_share = from->hardware.running_share;
	return event;
}

/* `part` is how much of the joint time is `from`'s. */
static void add_sampling(struct sampling *sum, const struct sampling *from, double part)
{
	if (!text__same(sum->facility, from->facility))
		sum->facility = NULL;
	if (!text__same(sum->perf_events, from->perf_events))
		sum->perf_events = NULL;
	sum->ldlat = MIN(sum->ldlat, from->ldlat);
	sum->throttles += from->throttles;
	sum->running_share += (from->running_share - sum->running_share) * part;
}

static void add_ledger(struct event *sum, const struct event *from)
{
	if (sum->period != from->period)
		sum->period = 0;
	sum->weighted_period = MAX(sum->weighted_period, from->weighted_period);
	sum->mean_period = 0;
	sum->imported |= from->imported;
	sum->counts_time &= from->counts_time;
	sum->has_weights |= from->has_weights;
	sum->coarsened |= from->coarsened;
	sum->data_row_limit = MAX(sum->data_row_limit, from->data_row_limit);
	sum->reservoir.capacity = MAX(sum->reservoir.capacity, from->reservoir.capacity);
	reservoir__lower_limit(&sum->reservoir, from->reservoir.limit);
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		sum->verdicts[verdict] += from->verdicts[verdict];
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		sum->lost[loss] += from->lost[loss];
	sum->lost_addresses += from->lost_addresses;
	sum->has_expected &= from->has_expected;
	sum->expected = sum->has_expected ? sum->expected + from->expected : 0;
}

struct event *event_sums__add(event_sums *sums, struct profile *into, const struct event *from,
			      u32 source, u64 duration)
{
	struct event_sum *sum = NULL;

	vec_for_each(known, sums) {
		if (!sum && known->source != source && known->event->kind == from->kind &&
		    text__same(known->event->name, from->name))
			sum = known;
	}
	if (!sum) {
		vec_push(sums, (struct event_sum){ .event = copy_settings(into, from) });
		sum = &sums->items[sums->len - 1];
	}
	add_sampling(&sum->event->hardware, &from->hardware,
		     duration && sum->event->duration
			     ? (double)duration / ((double)sum->event->duration + (double)duration)
			     : 0.5);
	add_ledger(sum->event, from);
	sum->source = source;
	sum->event->duration += duration;
	return sum->event;
}

u32 event__merge_code(struct event *into, const struct code_row *row)
{
	u32 id = event__add_code(into, &row->key, &row->totals);
	struct code_row *sum = event__code_row(into, id);

	sum->grain = MAX(sum->grain, row->grain);
	return id;
}

u32 event__merge_code_from(struct event *into, const struct event *from, const struct code_row *row)
{
	u32 id = event__merge_code(into, row);
	struct latency *sum = row->latency ? event__latency(into, id) : NULL;

	if (sum)
		latency__add(sum, &from->latencies.items[row->latency - 1]);
	return id;
}

void event__merge_data(struct event *into, const struct data_row *row)
{
	struct data_row *sum = table__intern(&into->data_rows, &row->key);

	totals__add(&sum->totals, &row->totals);
}
