/* What AMD's driver accepts, and what IBS reports. */
#include "pmu.h"

#define L3_MISS_ONLY BIT_ULL(16)
#define COUNT_OPS BIT_ULL(19)
#define SOFTWARE_FILTER BIT_ULL(0)
#define PERIOD_STEP 16
#define MIN_PERIOD 144
#define MIN_LDLAT 128
#define MAX_LDLAT 2048
#define NEAR_LEVELS (PERF_MEM_LVL_L1 | PERF_MEM_LVL_LFB | PERF_MEM_LVL_L2 | PERF_MEM_LVL_L3)

/* A driver without the filter ignores config1. */
static unsigned int ldlat_of(const struct perf_event *event)
{
	return unit_of(event)->model->has_filters ? event->attr.config1 & 0xfff : 0;
}

static bool excludes_too_much(const struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;

	if (attr->exclude_guest || attr->exclude_host || attr->exclude_idle)
		return true;
	if (unit_of(event)->model->has_filters && attr->config2 & SOFTWARE_FILTER)
		return false;
	return attr->exclude_user || attr->exclude_kernel || attr->exclude_hv;
}

static bool period_fits(const struct perf_event *event)
{
	if (event->attr.freq)
		return true;
	if (unit_of(event)->model->has_filters)
		return event->attr.sample_period >= MIN_PERIOD;
	return event->attr.sample_period && event->attr.sample_period % PERIOD_STEP == 0;
}

/* precise_ip plays no part. */
static int ibs_check(struct perf_event *event)
{
	unsigned int ldlat = ldlat_of(event);

	/* The kernel would refuse it next, but then the list of opens would not tell. */
	if (SHARED_CONTEXTS && event->attach_state & PERF_ATTACH_TASK)
		return -EINVAL;
	/* Linux 6.1 accepts this, and gives no records. */
	if (!SHARED_CONTEXTS && has_branch_stack(event))
		return -EOPNOTSUPP;
	if (event->attr.config & ~(L3_MISS_ONLY | COUNT_OPS))
		return -EINVAL;
	if (!SHARED_CONTEXTS && event->group_leader != event &&
	    event->group_leader->pmu == event->pmu)
		return -EINVAL;
	if (excludes_too_much(event) || !period_fits(event))
		return -EINVAL;
	if (ldlat && (ldlat < MIN_LDLAT || ldlat > MAX_LDLAT))
		return -EINVAL;
	event->hw.sample_period =
		max_t(u64, round_down(event->hw.sample_period, PERIOD_STEP), PERIOD_STEP);
	return 0;
}

static enum route ibs_observe(struct perf_event *event, struct record *record)
{
	union perf_mem_data_src source = { .val = record->data_src };
	unsigned int ldlat = ldlat_of(event);

	if (record->op == RECORD_OTHER)
		record->flags |= RECORD_NO_ADDRESS | RECORD_NO_DATA_SRC;
	/* Only a load that misses L1 is timed. */
	if (record->op != RECORD_LOAD || source.mem_lvl & PERF_MEM_LVL_L1)
		record->flags |= RECORD_NO_WEIGHT;

	if ((ldlat || event->attr.config & L3_MISS_ONLY) &&
	    (record->op == RECORD_OTHER || source.mem_lvl & NEAR_LEVELS))
		return ROUTE_NONE;
	if (ldlat && (record->flags & RECORD_NO_WEIGHT || record->latency <= ldlat))
		return ROUTE_NONE;
	return ROUTE_OVERFLOW;
}

const struct driver ibs_driver = {
	.counters = 1,
	.check = ibs_check,
	.observe = ibs_observe,
};
