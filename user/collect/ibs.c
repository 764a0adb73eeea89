#include "collect/ibs.h"

#include <errno.h>
#include <sched.h>

#include "arch/chase.h"
#include "base/cursor.h"
#include "collect/perf_open.h"
#include "host/cpus.h"
#include "perfdata/ring.h"
#include "sample.h"

#define MIN_PERIOD 144

/* A round is about 400,000 cycles. They are counted, not timed, so a stolen CPU changes nothing. */
#define PROBE_PERIOD 65536
#define PROBE_TURNS (100000 / CHASE_STEPS_PER_TURN)
#define PROBE_ROUNDS 400
#define ENOUGH_BLANK_SAMPLES 64

struct probe {
	u32 samples;
	bool has_memory_data;
};

struct rate ibs__fit_rate(struct rate rate)
{
	if (rate.period)
		rate.period = MAX(MIN_PERIOD,
				  (rate.period + IBS_PERIOD_STEP - 1) & -(u64)IBS_PERIOD_STEP);
	return rate;
}

static void read_samples(struct perf_ring *ring, struct probe *probe)
{
	AUTO_VEC vec_u8 bytes = {};
	struct cursor body;
	size_t at = 0;
	u32 type;

	perf_ring__take(ring, &bytes);
	while (perf_ring__next(&bytes, &at, &type, &body)) {
		if (type != PERF_RECORD_SAMPLE)
			continue;
		probe->samples++;
		if (cursor__unsigned(&body, 8) & (DATA_SRC_LOAD | DATA_SRC_STORE))
			probe->has_memory_data = true;
	}
}

/* Samples a loop of loads on this CPU. Returns 0 or an errno. */
static int run_probe(const struct trigger *trigger, struct probe *probe)
{
	struct perf_event_attr attr = perf__attr(trigger->attr.type, 0);
	struct chase_node node = { .next = { &node, &node } };
	u32 cpu = sched_getcpu();
	CLEANUP(cpus__unpin) struct pinning pinning UNUSED = cpus__pin(&cpu, 1);
	CLEANUP(perf_ring__unmap) struct perf_ring ring = {};
	AUTO_CLOSE int fd = -1;

	attr.sample_period = PROBE_PERIOD;
	attr.sample_type = PERF_SAMPLE_DATA_SRC;
	fd = perf__open(&attr, trigger->cpus_only ? ANY_TASK : THIS_TASK, (int)cpu, NO_GROUP);
	if (fd < 0 || !perf_ring__map(&ring, fd, PAGE_BYTES))
		return errno;
	for (int round = 0; round < PROBE_ROUNDS && !probe->has_memory_data &&
			    probe->samples < ENOUGH_BLANK_SAMPLES;
	     round++) {
		chase__load(&node, PROBE_TURNS);
		read_samples(&ring, probe);
	}
	return 0;
}

/* Older kernels accept a request for the memory fields, and then leave them blank. */
static bool check_memory_data(struct trigger *trigger, struct error *error)
{
	struct probe probe = {};
	int code = run_probe(trigger, &probe);

	if (code)
		return perf__explain_refusal(trigger->pmu, code, error);
	trigger->silent = !probe.samples;
	return probe.has_memory_data || trigger->silent ||
	       fail(error, "this kernel gives AMD IBS samples no memory data; Linux 6.1 does");
}

static void ask_for_filter(const struct pmu *pmu, u32 ldlat, struct trigger *trigger)
{
	struct trigger filtering = *trigger;
	struct pmu_config config = {};
	struct error ignored;

	if (!pmu__has(pmu, "caps", "ldlat") ||
	    !pmu__set_term(pmu, "ldlat", ldlat, &config, &ignored))
		return;
	filtering.attr.config = config.words[0];
	filtering.attr.config1 = config.words[1];
	filtering.discards = true;
	if (trigger__try(&filtering) == 0)
		*trigger = filtering;
}

bool ibs__find(const struct pmu *pmu, struct rate rate, u32 ldlat, struct trigger *trigger,
	       struct error *error)
{
	int code;

	/* It is always precise, and refuses every exclude_ bit. Config 0 counts cycles. */
	trigger->attr = trigger__memory_attr(pmu, &(struct pmu_config){}, rate);
	if (trigger__try(trigger)) {
		trigger->cpus_only = true;
		code = trigger__try(trigger);
		if (code)
			return perf__explain_refusal(pmu->name, code, error);
	}
	if (ldlat)
		ask_for_filter(pmu, ldlat, trigger);
	return check_memory_data(trigger, error);
}
