/*
 * A PMU for tests in QEMU. It shows user space what the PEBS and IBS drivers show, and raises
 * samples through the same kernel calls, but takes them from a script or a timer.
 */
#pragma once

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "record.h"

/* Linux 6.2 gave each PMU its own context, which let IBS follow a task. */
#define SHARED_CONTEXTS (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0))

#define MAX_UNITS 2
#define MAX_COUNTERS 8

/* The module's parameters; main.c describes them. */
struct settings {
	char *shape;
	unsigned int precise;
	bool no_memory_data, silent, no_weight_struct, busy, one_precise_counter;
	char comm[TASK_COMM_LEN];
	long skew_ip, skew_address;
	unsigned long overflow, output, callchain;
};

extern struct settings settings;

/* How a sample reaches the kernel, if at all. */
enum route {
	ROUTE_NONE,
	ROUTE_OVERFLOW,
	ROUTE_RING
};

/* What differs between the vendors' drivers. */
struct driver {
	unsigned int counters;
	/* 0, or the error that perf_event_open returns. */
	int (*check)(struct perf_event *event);
	/* Edits the record into what this event would report of it. */
	enum route (*observe)(struct perf_event *event, struct record *record);
};

extern const struct driver intel_driver, ibs_driver;

struct sysfs_text {
	const char *name, *text;
};

enum core_kind {
	EVERY_CORE,
	BIG_CORES,
	SMALL_CORES
};

/* One PMU of a machine. */
struct model {
	const char *name;
	const struct driver *driver;
	bool raw_type; /* its type is PERF_TYPE_RAW */
	enum core_kind cores;
	const struct sysfs_text *events, *format, *caps;
	/* A core: event and umask, or 0 where there is none. */
	u16 cycles, loads, stores, loads_aux;
	u16 min_period_at_precise_3;
	/* How many branch records it keeps, as caps/branches says, and whether they count cycles.
	 */
	unsigned int branches;
	bool times_branches;
	/* Its PEBS has no exact IP, so the driver finds that from the branch records. */
	bool fixes_ip_by_branches;
	/* IBS: the rules of Linux 6.18 on Zen 5. */
	bool has_filters;
};

/* A registered PMU. */
struct unit {
	struct pmu pmu;
	const struct model *model;
	struct cpumask cpus;
	struct counters __percpu *counters;
};

/* The events that a unit has on one CPU. */
struct counters {
	struct perf_event *events[MAX_COUNTERS];
};

static inline struct unit *unit_of(const struct perf_event *event)
{
	return container_of(event->pmu, struct unit, pmu);
}

/* shapes.c: the models of the machine with this name, ending in NULL; or NULL. */
const struct model *const *shape_find(const char *name);

/* sysfs.c: gives the unit its folders. They last until sysfs_free(). */
int sysfs_describe(struct unit *unit);
void sysfs_free(struct unit *unit);

/* units.c */
int units_register(const struct model *const *models);
void units_unregister(void);
/* Lists the events on this CPU. Interrupts must be off. */
unsigned int units_events(struct perf_event *events[MAX_UNITS * MAX_COUNTERS]);

/* opens.c: /proc/memtrace-pmu, a line for each event that was asked for. */
struct open_counts {
	atomic_t offered; /* scripted records that came while it was on a counter */
	atomic_t raised;  /* samples of any origin */
};

int opens_start(void);
void opens_stop(void);
int opens_add(struct perf_event *event, int result);
/* An inherited event shares its parent's. */
struct open_counts *opens_counts(const struct perf_event *event);

/* branches.c: gives a sample the record's branches if its event asks for them, or else poison. */
void branches_fill(struct perf_sample_data *data, struct perf_event *event,
		   const struct record *record);

/* raise.c */
int raise_start(void);
void raise_stop(void);
/*
 * Offers the record to this CPU's events, in an NMI. Interrupts must be off. It does nothing and
 * returns false while one of them is throttled.
 */
bool raise_record(const struct record *record, const struct pt_regs *regs, bool scripted);

/* script.c: the device that takes records. */
int script_start(void);
void script_stop(void);

/* timer.c: samples of the code that really runs. */
void timer_prepare(void);
/* Keeps this CPU's timer going for as long as it has events. */
void timer_wake(void);
void timer_stop(void);
