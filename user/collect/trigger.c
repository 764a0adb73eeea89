#include "collect/trigger.h"

#include <errno.h>

#include "base/units.h"
#include "collect/perf_open.h"

struct trigger trigger__on(const struct pmu *pmu, const vec_u32 *cpus, enum source_id source,
			   enum program_id program)
{
	struct trigger trigger = { .program = program, .source = source };

	memcpy(trigger.pmu, pmu->name, sizeof(trigger.pmu));
	vec_splice(&trigger.cpus, 0, 0, cpus->items, cpus->len);
	pmu__keep_own_cpus(pmu, &trigger.cpus);
	return trigger;
}

struct perf_event_attr trigger__attr(u32 type, u64 config, struct rate rate)
{
	struct perf_event_attr attr = perf__attr(type, config);

	attr.disabled = true;
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.freq = rate.frequency != 0;
	attr.sample_period = rate.frequency ?: rate.period;
	return attr;
}

struct perf_event_attr trigger__memory_attr(const struct pmu *pmu, const struct pmu_config *config,
					    struct rate rate)
{
	struct perf_event_attr attr = trigger__attr(pmu->type, config->words[0], rate);

	attr.config1 = config->words[1];
	attr.config2 = config->words[2];
	attr.sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT_STRUCT;
	/* At a fixed period PEBS would otherwise batch its records, and BPF see only the last. */
	attr.wakeup_events = 1;
	return attr;
}

/* `guest`, if there is one, joins the trigger's group. */
static int open_once(struct trigger *trigger, struct perf_event_attr *guest)
{
	int tid = trigger->cpus_only ? ANY_TASK : THIS_TASK, cpu = (int)trigger->cpus.items[0];
	AUTO_CLOSE int leader = NO_GROUP;
	AUTO_CLOSE int fd = -1;
	AUTO_CLOSE int guest_fd = -1;

	if (trigger->has_leader) {
		leader = perf__open(&trigger->leader, tid, cpu, NO_GROUP);
		if (leader < 0)
			return errno;
	}
	fd = perf__open(&trigger->attr, tid, cpu, leader);
	if (fd < 0 || !guest)
		return fd < 0 ? errno : 0;
	guest_fd = perf__open(guest, tid, cpu, trigger->has_leader ? leader : fd);
	return guest_fd < 0 ? errno : 0;
}

int trigger__open(struct trigger *trigger)
{
	return open_once(trigger, NULL);
}

int trigger__try(struct trigger *trigger)
{
	struct trigger plain = *trigger;
	int code = trigger__open(trigger);

	plain.attr.sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
	plain.leader.sample_type = plain.attr.sample_type;
	if (code != EINVAL || trigger__open(&plain))
		return code;
	*trigger = plain;
	return 0;
}

bool trigger__runs_beside(struct trigger *trigger, struct perf_event_attr other)
{
	/* The kernel refuses a group whose events cannot all have a counter at once. */
	return open_once(trigger, &other) == 0;
}

struct rate trigger__rate(const struct trigger *trigger)
{
	return trigger->attr.freq ? (struct rate){ .frequency = trigger->attr.sample_freq }
				  : (struct rate){ .period = trigger->attr.sample_period };
}

double trigger__frequency(const struct trigger *trigger, struct rate rate)
{
	return trigger->program == PROGRAM_TIMER ? (double)NS_PER_SECOND / (double)rate.period
						 : (double)rate.frequency;
}

static void spell_attr(const char *pmu, const struct perf_event_attr *attr, struct writer *out)
{
	writer__add(out, "%s/config=0x%llx", pmu, attr->config);
	if (attr->config1)
		writer__add(out, ",config1=0x%llx", attr->config1);
	if (attr->config2)
		writer__add(out, ",config2=0x%llx", attr->config2);
	writer__add(out, "/%.*s", (int)attr->precise_ip, "ppp");
}

void trigger__spell(const struct trigger *trigger, struct writer *out)
{
	if (trigger->has_leader) {
		writer__add(out, "{");
		spell_attr(trigger->pmu, &trigger->leader, out);
		writer__add(out, ",");
	}
	spell_attr(trigger->pmu, &trigger->attr, out);
	if (trigger->has_leader)
		writer__add(out, "}");
}

void vec_trigger__free(vec_trigger *triggers)
{
	vec_for_each(trigger, triggers)
		vec_free(&trigger->cpus);
	vec_free(triggers);
}
