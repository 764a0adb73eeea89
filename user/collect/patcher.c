#include "collect/patcher.h"

#include <errno.h>

#include "base/text.h"
#include "base/units.h"
#include "collect/perf_open.h"
#include "profile/profile.h"

#define MAX_DESCRIPTORS 4096
/* Closing an event takes it from its heirs too, so they must have had time to get their own. */
#define LEFTOVER_TIME (100 * NS_PER_MS)

/* The probes of one file in one process. They stay over an exec. */
struct patch {
	u32 file;
	u64 since;
	bool is_inherited; /* by what any of its threads forks */
};

struct patched {
	u32 key;
	u32 anchor;    /* the thread that its events are on; 0 if it has none */
	bool is_gone;  /* until its pid comes back */
	bool has_left; /* the target cgroup */
	u64 cpu_time;
	VEC(struct patch) patches;
	vec_fd events;
};

struct leftover {
	u64 until;
	vec_fd events;
};

void patcher__init(struct patcher *patcher)
{
	patcher->files = TABLE_OF(struct probed_file);
	patcher->by_pid = TABLE_OF(struct patched);
}

void patcher__free(struct patcher *patcher)
{
	table_for_each(struct patched, process, &patcher->by_pid) {
		vec_fd__close(&process->events);
		vec_free(&process->patches);
	}
	vec_for_each(leftover, &patcher->leftovers)
		vec_fd__close(&leftover->events);
	table_for_each(struct probed_file, file, &patcher->files)
		allocator__free(&file->allocator);
	vec_free(&patcher->leftovers);
	table__free(&patcher->by_pid);
	table__free(&patcher->files);
}

const struct allocator *patcher__allocator(const struct patcher *patcher, const struct binary *file)
{
	const struct probed_file *probed = table__find(&patcher->files, &file->id);

	return probed ? &probed->allocator : NULL;
}

static void note_failure(struct patcher *patcher, u32 file, int code)
{
	AUTO_FREE char *name = text__printable(patcher->processes->binaries->all.items[file]->name);

	profile__note(patcher->profile, "The allocator in %.100s could not always be probed: %s.",
		      name, strerror(code));
}

/* A probe belongs to an inode, so a copy of the file will not do. */
static int mapped_descriptor(struct binary *file)
{
	return file->origin.copy ? file->origin.original : binaries__descriptor(file);
}

static const struct probed_file *examine(struct patcher *patcher, struct binary *file)
{
	struct probed_file *probed = table__find(&patcher->files, &file->id);
	struct allocator *allocator;

	if (probed && probed->only_mappings == patcher->only_mappings)
		return probed;
	probed = table__intern(&patcher->files, &file->id);
	allocator = &probed->allocator;
	allocator__free(allocator);
	*probed = (struct probed_file){ .key = file->id, .only_mappings = patcher->only_mappings };
	allocator__find(allocator, file, patcher->may_hook_returns, patcher->only_mappings);
	patcher->found_malloc |= allocator->has_malloc;
	if (allocator->probes.len &&
	    !uprobes__define(patcher->uprobes, mapped_descriptor(file), allocator->probes.items,
			     allocator->probes.len, &probed->lanes)) {
		note_failure(patcher, file->id, errno);
		probed->lanes.count = 0;
	}
	return probed;
}

/*
 * The kernel swaps all events between a task and a child that has inherited them all, and the
 * probes then leave one when the other exits. An event that is not inherited prevents that.
 */
static void pin_events(struct patched *process)
{
	struct perf_event_attr attr = perf__attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	int fd;

	attr.disabled = true;
	fd = perf__open(&attr, (int)process->anchor, ANY_CPU, NO_GROUP);
	if (fd >= 0)
		vec_push(&process->events, fd);
}

static bool open_events(struct patcher *patcher, struct patched *process,
			const struct probed_file *file)
{
	size_t had = process->events.len;
	bool opened;

	errno = EMFILE;
	if (patcher->descriptors >= MAX_DESCRIPTORS)
		return false;
	if (!had && patcher->follows_children)
		pin_events(process);
	opened = uprobes__attach(patcher->uprobes, file->lanes, process->anchor,
				 patcher->follows_children, &process->events);
	patcher->descriptors += process->events.len - had;
	return opened;
}

static bool has_one_thread(u32 pid)
{
	AUTO_VEC vec_u32 threads = {};

	process__threads(pid, &threads);
	return threads.len == 1;
}

static bool has_patch(const struct patched *process, u32 file)
{
	vec_for_each(patch, &process->patches) {
		if (patch->file == file)
			return true;
	}
	return false;
}

static void let_go(struct patcher *patcher, struct patched *process)
{
	if (process->events.len)
		vec_push(&patcher->leftovers,
			 (struct leftover){ clock__now() + LEFTOVER_TIME, process->events });
	vec_free(&process->patches);
	*process = (struct patched){ .key = process->key };
}

enum outcome {
	UNCHANGED,
	PATCHED,
	FAILED,
};

static enum outcome patch_file(struct patcher *patcher, struct patched *process,
			       struct binary *file)
{
	const struct probed_file *probed = examine(patcher, file);

	if (!probed->allocator.probes.len || has_patch(process, file->id))
		return UNCHANGED;
	if (!probed->lanes.count)
		return FAILED;
	if (!open_events(patcher, process, probed)) {
		if (errno != ESRCH)
			note_failure(patcher, file->id, errno);
		return FAILED;
	}
	vec_push(&process->patches,
		 (struct patch){ file->id, processes__now(patcher->processes),
				 patcher->follows_children && has_one_thread(process->key) });
	patcher->patches_made++;
	return PATCHED;
}

/* A process that lacks some probes would keep blocks that are freed, so it is given up. */
static enum outcome patch_modules(struct patcher *patcher, struct patched *process, u64 time)
{
	const struct space *space = processes__at(patcher->processes, process->key, time);
	enum outcome worst = UNCHANGED;

	vec_for_each(module, &space->modules.live) {
		enum outcome outcome = module->backing.file && module->backing.file->opened
					       ? patch_file(patcher, process, module->backing.file)
					       : UNCHANGED;

		worst = MAX(worst, outcome);
	}
	if (worst == FAILED) {
		let_go(patcher, process);
		process->is_gone = true;
	}
	return worst;
}

static void schedule(struct patcher *patcher, enum turn_kind kind, const struct record *record,
		     u64 time)
{
	heaps__schedule(patcher->heaps, (struct turn){ time, kind, record->pid, record->parent });
}

static void catch_up(struct patcher *patcher, struct patched *process, const struct record *record,
		     u64 time)
{
	enum outcome outcome = patch_modules(patcher, process, time);

	if (outcome == FAILED)
		schedule(patcher, TURN_EXIT, record, time);
	else if (outcome == PATCHED && process->key != patcher->held)
		schedule(patcher, TURN_GAP, record, time);
}

static struct patched *begin_process(struct patcher *patcher, u32 pid, u32 anchor)
{
	struct patched *process = table__intern(&patcher->by_pid, &pid);

	let_go(patcher, process);
	process->anchor = anchor;
	return process;
}

void patcher__expect(struct patcher *patcher, u32 pid)
{
	begin_process(patcher, pid, pid);
	heaps__start(patcher->heaps, pid, 0, NULL, 0);
}

/* What it has inherited covers a child until it has events of its own, which outlast its parent. */
static void follow_fork(struct patcher *patcher, const struct record *record, u64 time)
{
	struct patched *child = begin_process(patcher, record->pid, record->pid);
	const struct patched *parent = table__find(&patcher->by_pid, &record->parent);
	bool is_covered = parent && parent->anchor;

	for (size_t i = 0; parent && i < parent->patches.len; i++) {
		const struct patch *patch = &parent->patches.items[i];
		const struct probed_file *file = table__find(&patcher->files, &patch->file);

		if (patch->is_inherited && patch->since < time) {
			open_events(patcher, child, file);
			vec_push(&child->patches, *patch);
		} else if (file->allocator.releases) {
			is_covered = false;
		}
	}
	schedule(patcher, is_covered ? TURN_FORK : TURN_BLIND_FORK, record, time);
	catch_up(patcher, child, record, time);
}

void patcher__follow(struct patcher *patcher, const struct record *record, u64 time)
{
	struct patched *process = table__find(&patcher->by_pid, &record->pid);

	if (record->kind == RECORD_FORK) {
		follow_fork(patcher, record, time);
	} else if (process && !process->anchor) {
		process->is_gone &= record->kind != RECORD_EXEC;
	} else if (process && record->kind == RECORD_EXEC) {
		schedule(patcher, TURN_EXEC, record, time);
	} else if (process && record->kind == RECORD_EXIT) {
		schedule(patcher, TURN_EXIT, record, time);
		let_go(patcher, process);
	} else if (process && record->kind == RECORD_MAPPING) {
		catch_up(patcher, process, record, time);
	}
}

static void add_range(void *context, const struct mapping *mapping)
{
	vec_push((vec_range *)context, (struct range){ mapping->start, mapping->end });
}

static bool is_alive(u32 tid, u32 pid)
{
	struct task_status status;

	return process__status(tid, &status) && !status.exited && status.pid == pid;
}

/* 0 if it is gone. */
static u64 cpu_time_of(u32 pid)
{
	struct timespec time = {};
	clockid_t clock;

	if (clock_getcpuclockid((pid_t)pid, &clock) == 0)
		clock_gettime(clock, &time);
	return clock__nanoseconds(time);
}

static void add_cpu_time(struct patcher *patcher, struct patched *process)
{
	u64 time = cpu_time_of(process->key);

	patcher->cpu_time += time - MIN(time, process->cpu_time);
	process->cpu_time = MAX(time, process->cpu_time);
}

static void adopt(struct patcher *patcher, const struct space *space)
{
	u32 pid = space->pid, anchor = process__living_thread(pid);
	bool is_first_sight = !space->start_time && !table__find(&patcher->by_pid, &pid);
	struct patched *process = begin_process(patcher, pid, is_alive(anchor, pid) ? anchor : 0);
	AUTO_VEC vec_range old = {};

	/* Once its main thread has exited, a pid whose main thread runs is another process's. */
	if (space->exit_time && anchor == pid)
		process->anchor = 0;
	process->is_gone = !process->anchor;
	if (process->is_gone ||
	    patch_modules(patcher, process, processes__now(patcher->processes)) == FAILED)
		return;
	process->cpu_time = cpu_time_of(pid);
	if (is_first_sight)
		process__visit_mappings(pid, add_range, &old);
	heaps__start(patcher->heaps, pid, processes__now(patcher->processes), old.items, old.len);
}

static void survey_space(void *context, const struct space *space)
{
	struct patcher *patcher = context;
	struct patched *process = table__find(&patcher->by_pid, &space->pid);

	/* A cgroup may hold memtrace, whose own calls would feed the ring that it empties. */
	if (space->pid == (u32)getpid())
		return;
	/* Only the exit of a main thread has a record. */
	if (!process || (!process->anchor && !process->is_gone) ||
	    (process->anchor && process->anchor != process->key &&
	     !is_alive(process->anchor, process->key)))
		adopt(patcher, space);
	else if (process->anchor)
		add_cpu_time(patcher, process);
}

void patcher__survey(struct patcher *patcher)
{
	size_t due = vec_partition(&patcher->leftovers, it->until <= clock__now());

	processes__visit(patcher->processes, survey_space, patcher);
	for (size_t i = 0; i < due; i++) {
		patcher->descriptors -= patcher->leftovers.items[i].events.len;
		vec_fd__close(&patcher->leftovers.items[i].events);
	}
	if (due)
		vec_remove(&patcher->leftovers, 0, due);
}

/* Lanes of their own from the start would make every run slower to end. */
void patcher__keep_to_mappings(struct patcher *patcher)
{
	CLEANUP(vec_fd__close) vec_fd old = {};

	patcher->only_mappings = true;
	table_for_each(struct patched, process, &patcher->by_pid) {
		if (!process->anchor)
			continue;
		vec_for_each(event, &process->events)
			vec_push(&old, *event);
		patcher->descriptors -= process->events.len;
		vec_free(&process->events);
		vec_free(&process->patches);
		if (patch_modules(patcher, process, processes__now(patcher->processes)) == FAILED)
			heaps__stop(patcher->heaps, process->key);
	}
}

void patcher__keep_to(struct patcher *patcher, const vec_u32 *members, u64 time)
{
	table_for_each(struct patched, process, &patcher->by_pid) {
		size_t at = vec_partition(members, *it < process->key);
		bool is_member = at < members->len && members->items[at] == process->key;

		if (process->anchor && !is_member) {
			struct turn end = { .time = time, .kind = TURN_EXIT, .pid = process->key };

			let_go(patcher, process);
			heaps__schedule(patcher->heaps, end);
			process->is_gone = process->has_left = true;
		} else if (process->has_left && is_member) {
			process->is_gone = process->has_left = false;
		}
	}
}
