#include "resolve/processes.h"

#include <errno.h>

#include "base/units.h"
#include "resolve/aging.h"
#include "symbols/held.h"
#include "symbols/upkeep.h"

/* Reading a process's maps may take one part in this many of our time. */
#define CHECK_COST_RATIO 100
#define RELEASE_INTERVAL (500 * NS_PER_MS)

/* A continuous run has a few thousandths of a CPU for everything. */
#define CONTINUOUS_COST_RATIO 4000
#define CONTINUOUS_RELEASE_INTERVAL (10 * NS_PER_SECOND)
#define AGING_INTERVAL (30 * NS_PER_SECOND)
#define MAX_NEW_FILES 1024
#define MAX_NEW_BYTES (1 << 20)
#define MAX_SPACE_BYTES (3 << 20)
#define MAX_TABLE_BYTES (2 << 20)

static u64 cost_ratio(const struct processes *processes)
{
	return processes->binaries->continuous ? CONTINUOUS_COST_RATIO : CHECK_COST_RATIO;
}

void processes__init(struct processes *processes, struct binaries *binaries, s64 clock_offset)
{
	*processes = (struct processes){ .by_pid = TABLE_OF(struct process),
					 .binaries = binaries,
					 .clock_offset = clock_offset };
}

void processes__free(struct processes *processes)
{
	table_for_each(struct process, process, &processes->by_pid)
		space__free(process->latest);
	table__free(&processes->by_pid);
}

u64 processes__now(const struct processes *processes)
{
	return clock__now() + processes->clock_offset;
}

struct space *processes__latest(const struct processes *processes, u32 pid)
{
	const struct process *process = table__find(&processes->by_pid, &pid);

	return process ? process->latest : NULL;
}

void processes__visit(const struct processes *processes,
		      void (*visit)(void *context, const struct space *space), void *context)
{
	table_for_each(struct process, process, &processes->by_pid)
		visit(context, process->latest);
}

/* A recording has no /proc to ask, and its samples come in order, so its past is of no use. */
static bool is_recorded(const struct processes *processes)
{
	return processes->binaries->search != NULL;
}

/* Forgets one reading of /proc, in its own image and in all that were forked from that. */
static void retract(struct processes *processes, u64 read_at)
{
	table_for_each(struct process, process, &processes->by_pid) {
		for (struct space *space = process->latest; space; space = space->previous) {
			if (space->read_at == read_at)
				space__clear(space);
		}
	}
}

static struct space *begin_image(struct processes *processes, u32 pid, u64 time,
				 const struct space *parent)
{
	struct process *process = table__intern(&processes->by_pid, &pid);
	const struct space *old = process->latest;
	struct space *space;

	/* /proc was ahead of the records, and showed this image in place of the old one. */
	if (old && !old->start_time && old->read_at > time)
		retract(processes, old->read_at);
	space = space__new(pid, time, parent);
	processes->new_bytes += space__bytes(space);
	space->last_needed = ++processes->uses;
	if (is_recorded(processes))
		space__free(process->latest);
	else
		space->previous = process->latest;
	if (space->previous)
		space->previous->superseded = true;
	return process->latest = space;
}

static struct space *current_image(struct processes *processes, u32 pid)
{
	return processes__latest(processes, pid) ?: begin_image(processes, pid, 0, NULL);
}

/* Once its main thread has exited, a pid whose main thread runs is another process's. */
static bool has_lost_its_pid(const struct space *space)
{
	struct task_status status;

	return space->exit_time && !(process__status(space->pid, &status) && status.exited);
}

static void check(struct processes *processes, struct space *space)
{
	u64 now = processes__now(processes);
	bool is_first = !space->start_time && !space->first_check;

	if (!has_lost_its_pid(space) &&
	    !space__check(space, processes->binaries, processes->backlog, now) &&
	    (errno == EACCES || errno == EPERM))
		processes->maps_hidden = true;
	if (is_first)
		space->read_at = processes__now(processes);
	space->next_check = now + (processes__now(processes) - now) * cost_ratio(processes);
}

/* A process that ran before sampling began is read from /proc when it first matters. */
static void complete(struct processes *processes, struct space *space)
{
	struct task_status status;

	space->last_needed = ++processes->uses;
	if (space->complete || space->superseded || is_recorded(processes))
		return;
	space->complete = true;
	check(processes, space);
	if (!space->comm[0] && process__status(space->pid, &status))
		memcpy(space->comm, status.comm, sizeof(space->comm) - 1);
}

bool processes__recheck(struct processes *processes, struct space *space, u64 time)
{
	if (is_recorded(processes) || space->superseded || space->gone_since ||
	    time < space->checked || processes__now(processes) < space->next_check)
		return false;
	check(processes, space);
	return true;
}

static void apply_mapping(struct processes *processes, const struct record *record, u64 time)
{
	struct space *space = current_image(processes, record->pid);
	struct mapping mapping = record->mapping;

	if (!is_recorded(processes)) {
		u64 age = processes__now(processes) - time;

		mapping.mapped_by = clock__wall() - age;
	}
	space__map(space, processes->binaries, &mapping, time);
	processes->new_bytes += sizeof(struct span);
	if (is_recorded(processes))
		space__forget(space, time);
}

static void apply_fork(struct processes *processes, const struct record *record, u64 time)
{
	struct space *parent = record->parent ? current_image(processes, record->parent) : NULL;

	if (parent && !is_recorded(processes)) {
		complete(processes, parent);
		/* The child may be gone before it can be asked, and no record tells of a chroot. */
		binaries__note_root(processes->binaries, &parent->mapper);
	}
	begin_image(processes, record->pid, time, parent);
}

void processes__apply(struct processes *processes, const struct record *record, u64 time)
{
	struct space *space;

	switch (record->kind) {
	case RECORD_MAPPING:
		apply_mapping(processes, record, time);
		break;
	case RECORD_EXEC:
		space = begin_image(processes, record->pid, time, NULL);
		if (space->previous)
			space->mapper = space->previous->mapper;
		space->complete = true;
		snprintf(space->comm, sizeof(space->comm), "%s", record->comm);
		break;
	case RECORD_FORK:
		apply_fork(processes, record, time);
		break;
	case RECORD_EXIT:
		space = processes__latest(processes, record->pid);
		if (space)
			space->exit_time = time;
		break;
	case RECORD_LOST:
		table_for_each(struct process, process, &processes->by_pid)
			process->latest->complete = false;
		break;
	default:
		break;
	}
	if (processes->observer.follow)
		processes->observer.follow(processes->observer.context, record, time);
}

struct space *processes__at(struct processes *processes, u32 pid, u64 time)
{
	struct space *space = current_image(processes, pid);

	for (; space->start_time > time; space = space->previous) {
		if (!space->previous) {
			space->previous = space__new(pid, 0, NULL);
			space->previous->superseded = true;
		}
	}
	complete(processes, space);
	return space;
}

/* Other threads can outlive the main one. */
static bool is_gone(const struct space *space, u64 time)
{
	return space->exit_time && space->exit_time < time && aging__is_unused(space->pid);
}

static void want_files(struct processes *processes)
{
	table_for_each(struct process, process, &processes->by_pid) {
		for (const struct space *space = process->latest; space; space = space->previous) {
			timeline__want_files(&space->mappings);
			roots__want(&processes->binaries->roots, space->mapper.root);
			/* A file that is only let go can still be asked for its segments. */
			if (processes->binaries->continuous)
				timeline__want_files(&space->modules);
		}
	}
}

void processes__release_files(struct processes *processes)
{
	struct binaries *binaries = processes->binaries;
	u64 began = clock__now(), least = RELEASE_INTERVAL;

	if (binaries->continuous) {
		binaries__note_wanted(binaries, began);
		want_files(processes);
		binaries__forget_unwanted(binaries, began);
		least = CONTINUOUS_RELEASE_INTERVAL;
	} else {
		want_files(processes);
		held__release_unwanted(binaries);
	}
	processes->files_kept = binaries__count(binaries);
	processes->next_release = processes__now(processes) +
				  MAX(least, (clock__now() - began) * cost_ratio(processes));
}

static void tidy(struct processes *processes)
{
	bool continuous = processes->binaries->continuous;
	u64 now = processes__now(processes);

	if (continuous && now >= processes->next_aging) {
		processes__age(processes, now);
		processes->next_aging = now + AGING_INTERVAL;
	}
	if (continuous) {
		processes__shed(processes, MAX_SPACE_BYTES);
		binaries__shed_tables(processes->binaries, MAX_TABLE_BYTES);
	}
	if (now >= processes->next_release ||
	    (continuous &&
	     binaries__count(processes->binaries) > processes->files_kept + MAX_NEW_FILES))
		processes__release_files(processes);
}

bool processes__are_crowded(const struct processes *processes)
{
	return processes->binaries->continuous && processes->new_bytes > MAX_NEW_BYTES;
}

void processes__forget(struct processes *processes, u64 time)
{
	struct table old = processes->by_pid;

	processes->by_pid = TABLE_OF(struct process);
	table_for_each(struct process, process, &old) {
		struct space *space = process->latest;

		if (space->gone_since && space->gone_since < time) {
			space__free(space);
			continue;
		}
		/* Its last samples may not have been drained yet. */
		if (!space->gone_since && is_gone(space, time))
			space->gone_since = processes__now(processes);
		*(struct process *)table__intern(&processes->by_pid, &process->key) = *process;
		space__forget(space, time);
		while (space->start_time > time && space->previous)
			space = space->previous;
		space__free(space->previous);
		space->previous = NULL;
	}
	table__free(&old);
	processes->new_bytes = 0;
	if (!is_recorded(processes))
		tidy(processes);
}

void processes__forget_image_numbers(struct processes *processes)
{
	table_for_each(struct process, process, &processes->by_pid) {
		for (struct space *space = process->latest; space; space = space->previous)
			space->image = NO_ID;
	}
}

void processes__keep_only(struct processes *processes, const struct table *pids)
{
	struct table old = processes->by_pid;

	processes->by_pid = TABLE_OF(struct process);
	table_for_each(struct process, process, &old) {
		if (!process->latest->exit_time || table__find(pids, &process->key))
			*(struct process *)table__intern(&processes->by_pid, process) = *process;
		else
			space__free(process->latest);
	}
	table__free(&old);
}
