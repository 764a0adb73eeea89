/* Registers the PMUs, and keeps track of which event is on which counter. */
#include <linux/delay.h>
#include <linux/slab.h>

#include "pmu.h"

static struct unit *units[MAX_UNITS];

static bool runs_on(const struct unit *unit, int cpu)
{
	return cpumask_test_cpu(cpu, &unit->cpus);
}

static int check_event(struct perf_event *event)
{
	const struct unit *unit = unit_of(event);

	if (event->cpu >= 0 && !runs_on(unit, event->cpu))
		return -ENOENT;
	if (settings.no_weight_struct && event->attr.sample_type & PERF_SAMPLE_WEIGHT_STRUCT)
		return -EINVAL;
	return unit->model->driver->check(event);
}

static int init_event(struct perf_event *event)
{
	/* The kernel also offers events that are meant for others. */
	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	return opens_add(event, check_event(event));
}

static void start_event(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

static void stop_event(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

static int add_event(struct perf_event *event, int flags)
{
	const struct unit *unit = unit_of(event);
	struct counters *counters = this_cpu_ptr(unit->counters);

	if (settings.busy)
		return -EAGAIN;
	for (int i = 0; i < unit->model->driver->counters; i++) {
		if (counters->events[i])
			continue;
		counters->events[i] = event;
		event->hw.idx = i;
		(flags & PERF_EF_START ? start_event : stop_event)(event, 0);
		timer_wake();
		return 0;
	}
	return -ENOSPC;
}

static void delete_event(struct perf_event *event, int flags)
{
	stop_event(event, 0);
	this_cpu_ptr(unit_of(event)->counters)->events[event->hw.idx] = NULL;
}

/* The count moves only when a sample is raised. */
static void read_event(struct perf_event *event)
{
}

#if SHARED_CONTEXTS
static int fits_this_cpu(struct perf_event *event)
{
	return runs_on(unit_of(event), smp_processor_id());
}

static void choose_context(struct unit *unit)
{
	unit->pmu.filter_match = fits_this_cpu;
	/* Otherwise only the first PMU since boot may follow tasks. */
	unit->pmu.capabilities = PERF_PMU_CAP_HETEROGENEOUS_CPUS;
	if (unit->model->driver == &ibs_driver)
		unit->pmu.task_ctx_nr = perf_invalid_context;
}
#else
static bool avoids_cpu(struct pmu *pmu, int cpu)
{
	return !runs_on(container_of(pmu, struct unit, pmu), cpu);
}

static void choose_context(struct unit *unit)
{
	unit->pmu.filter = avoids_cpu;
}
#endif

/* The last CPU is the small core. */
static void choose_cpus(struct unit *unit)
{
	unsigned int last = cpumask_last(cpu_present_mask);

	cpumask_copy(&unit->cpus,
		     unit->model->cores == SMALL_CORES ? cpumask_of(last) : cpu_present_mask);
	if (unit->model->cores == BIG_CORES)
		cpumask_clear_cpu(last, &unit->cpus);
}

static int register_unit(const struct model *model, struct unit **registered)
{
	struct unit *unit = kzalloc(sizeof(*unit), GFP_KERNEL);
	int error;

	if (!unit)
		return -ENOMEM;
	unit->model = model;
	unit->pmu = (struct pmu){
		.module = THIS_MODULE,
		.task_ctx_nr = perf_hw_context,
		.event_init = init_event,
		.add = add_event,
		.del = delete_event,
		.start = start_event,
		.stop = stop_event,
		.read = read_event,
	};
	choose_context(unit);
	choose_cpus(unit);
	unit->counters = alloc_percpu(struct counters);
	error = unit->counters ? sysfs_describe(unit) : -ENOMEM;
	if (!error)
		error = perf_pmu_register(&unit->pmu, model->name,
					  model->raw_type ? PERF_TYPE_RAW : -1);
	if (error) {
		sysfs_free(unit);
		free_percpu(unit->counters);
		kfree(unit);
		return error;
	}
	*registered = unit;
	return 0;
}

int units_register(const struct model *const *models)
{
	for (int i = 0; models[i]; i++) {
		int error = register_unit(models[i], &units[i]);

		if (error) {
			units_unregister();
			return error;
		}
	}
	return 0;
}

/*
 * The kernel does not expect a core PMU to go away. It frees the timers that multiplex events
 * without stopping them, so they get time to run out. And a task's context can point to the PMU
 * after its last event has closed, so the unit itself is never freed.
 */
void units_unregister(void)
{
	msleep(20);
	kick_all_cpus_sync();
	for (int i = 0; i < MAX_UNITS && units[i]; i++) {
		perf_pmu_unregister(&units[i]->pmu);
		sysfs_free(units[i]);
		free_percpu(units[i]->counters);
		units[i] = NULL;
	}
}

unsigned int units_events(struct perf_event *events[MAX_UNITS * MAX_COUNTERS])
{
	unsigned int count = 0;

	for (int i = 0; i < MAX_UNITS && units[i]; i++) {
		const struct counters *counters = this_cpu_ptr(units[i]->counters);

		for (int j = 0; j < MAX_COUNTERS; j++) {
			if (counters->events[j])
				events[count++] = counters->events[j];
		}
	}
	return count;
}
