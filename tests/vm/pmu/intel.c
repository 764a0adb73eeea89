/* What Intel's driver accepts, and what PEBS reports. */
#include "pmu.h"

#define LDLAT_MASK 0xffff
/* How many records share an interrupt in large PEBS. */
#define BATCH 16
/* What PEBS records by itself, so that the kernel need not see each sample as it happens. */
#define BATCHABLE                                                                               \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU |                \
	 PERF_SAMPLE_PERIOD | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_SRC |                      \
	 PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_REGS_INTR |            \
	 PERF_SAMPLE_REGS_USER | PERF_SAMPLE_CODE_PAGE_SIZE)

/* Any other bit of the config, such as inv or cmask, makes it another event. */
static bool selects(const struct perf_event *event, u16 code)
{
	return code && event->attr.config == code;
}

static bool follows_aux(struct perf_event *event)
{
	u16 aux = unit_of(event)->model->loads_aux;
	struct perf_event *leader = event->group_leader, *sibling;

	if (leader == event)
		return false;
	if (leader->pmu == event->pmu && selects(leader, aux))
		return true;
	list_for_each_entry(sibling, &leader->sibling_list, sibling_list)
	{
		if (sibling->pmu == event->pmu && selects(sibling, aux))
			return true;
	}
	return false;
}

/* The kernel has filled in the event's own privilege levels if none was named. */
static bool records_every_branch(const struct perf_event_attr *attr)
{
	u64 needed = PERF_SAMPLE_BRANCH_ANY | (attr->exclude_user ? 0 : PERF_SAMPLE_BRANCH_USER) |
		     (attr->exclude_kernel ? 0 : PERF_SAMPLE_BRANCH_KERNEL);

	return (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER |
					    PERF_SAMPLE_BRANCH_KERNEL)) == needed;
}

static int intel_check(struct perf_event *event)
{
	const struct model *model = unit_of(event)->model;
	const struct perf_event_attr *attr = &event->attr;

	if (attr->precise_ip > settings.precise)
		return -EOPNOTSUPP;
	if (attr->precise_ip && !is_sampling_event(event))
		return -EINVAL;
	if (has_branch_stack(event) && model->fixes_ip_by_branches && attr->precise_ip > 1 &&
	    !records_every_branch(attr))
		return -EOPNOTSUPP;
	if (attr->precise_ip == 3 && !attr->freq &&
	    attr->sample_period < model->min_period_at_precise_3)
		return -EINVAL;
	if (settings.one_precise_counter && event->group_leader != event && attr->precise_ip == 3 &&
	    event->group_leader->attr.precise_ip == 3)
		return -EINVAL;
	if (model->loads_aux && selects(event, model->loads) &&
	    attr->sample_type & PERF_SAMPLE_DATA_SRC && !follows_aux(event))
		return -ENODATA;
	return 0;
}

static bool uses_large_pebs(const struct perf_event_attr *attr)
{
	bool wakes_by_count = attr->wakeup_events && !attr->watermark;
	u64 batchable = BATCHABLE;

	if (attr->use_clockid)
		batchable &= ~PERF_SAMPLE_TIME;
	if (!attr->exclude_kernel)
		batchable &= ~PERF_SAMPLE_REGS_USER;
	return attr->precise_ip && !attr->freq && !wakes_by_count &&
	       !(attr->sample_type & ~batchable);
}

static bool is_counted(const struct perf_event *event, const struct record *record)
{
	const struct model *model = unit_of(event)->model;

	if (selects(event, model->cycles))
		return true;
	if (record->op == RECORD_STORE)
		return selects(event, model->stores);
	return record->op == RECORD_LOAD && selects(event, model->loads) &&
	       record->latency > (event->attr.config1 & LDLAT_MASK);
}

static enum route intel_observe(struct perf_event *event, struct record *record)
{
	if (!is_counted(event, record))
		return ROUTE_NONE;
	if (event->attr.precise_ip < 2)
		record->flags |= RECORD_INEXACT;
	/* Without PEBS it is an ordinary counter. */
	if (event->attr.precise_ip == 0)
		record->flags |= RECORD_NO_ADDRESS | RECORD_NO_DATA_SRC | RECORD_NO_WEIGHT;
	if (uses_large_pebs(&event->attr) &&
	    (atomic_read(&opens_counts(event)->raised) + 1) % BATCH != 0)
		return ROUTE_RING;
	return ROUTE_OVERFLOW;
}

const struct driver intel_driver = {
	.counters = MAX_COUNTERS,
	.check = intel_check,
	.observe = intel_observe,
};
