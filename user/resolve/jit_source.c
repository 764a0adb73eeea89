#include "resolve/jit_source.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/units.h"
#include "resolve/aging.h"

/* A reading may take one part in this many of our time. */
#define COST_RATIO 4
#define CONTINUOUS_COST_RATIO 1000
#define CHEAP_READING NS_PER_MS
/* A file's times are those of the last tick of the kernel's timer. */
#define DATE_LAG (11 * NS_PER_MS)
/* Of the estimate that turns a recording's times into dates: one part in this many. */
#define MAX_DRIFT 10000

/* The latest that a file can have been written. Some file systems keep only seconds. */
static u64 written_by(const struct stat *status)
{
	return clock__nanoseconds(status->st_mtim) +
	       (status->st_mtim.tv_nsec ? DATE_LAG : NS_PER_SECOND);
}

static s64 live_date_offset(const struct processes *processes)
{
	return (s64)(clock__wall() - processes__now(processes));
}

static bool is_believed_owner(const struct jit_source *source, u32 uid)
{
	return uid == 0 || uid == source->identity.uids[0] || uid == source->identity.uids[1];
}

static enum jit_state judge(const struct jit_source *source, const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		return JIT_IRREGULAR;
	if (!is_believed_owner(source, status->st_uid))
		return JIT_FOREIGN;
	if (source->last_date && clock__nanoseconds(status->st_mtim) > source->last_date)
		return JIT_OF_SUCCESSOR;
	return written_by(status) < source->identity.born ? JIT_STALE : JIT_READ;
}

/* Anybody can put a link in /tmp, so its owner counts as well as its file's. */
static int find_file(const struct jit_source *source, struct stat *status)
{
	char path[32];
	const char *name = path + strlen("/tmp/");
	int handle;

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", source->identity.inner_pid);
	handle = openat(source->folder, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (handle >= 0 && fstat(handle, status) == 0 && S_ISLNK(status->st_mode) &&
	    is_believed_owner(source, status->st_uid)) {
		int target = file__handle_in(source->root, path);

		if (target >= 0 && fstat(target, status) == 0) {
			close(handle);
			return target;
		}
		cleanup_fd(&target);
	}
	return handle;
}

static bool is_as_seen(const struct jit_source *source, const struct stat *status)
{
	return file__is_same_version(status, &source->seen) &&
	       status->st_uid == source->seen.st_uid && status->st_mode == source->seen.st_mode;
}

/* What has been read stays if the file goes, or turns into one that is not to be believed. */
static void read_changes(struct jit_source *source, s64 date_offset, u64 latest)
{
	struct stat status = {};
	AUTO_CLOSE int handle = find_file(source, &status);
	enum jit_state state;
	int fd = -1;

	if (handle < 0 || is_as_seen(source, &status))
		return;
	source->seen = status;
	state = judge(source, &status);
	if (state == JIT_READ || (state == JIT_STALE && source->state != JIT_READ)) {
		fd = file__reopen_regular(take_fd(&handle));
		state = fd < 0 ? JIT_UNREADABLE : state;
	}
	if (state == JIT_READ) {
		u64 by = MAX((s64)written_by(&status) - date_offset, (s64)source->looked);

		jit_map__read(&source->map, fd, source->looked, MIN(by, latest));
		/* It may have grown between the two looks, and then was written later. */
		if (!file__is_same_version(&status, &source->map.status))
			source->map.lines.arrivals.items[source->map.lines.arrivals.len - 1].by =
				latest + DATE_LAG;
		source->seen = source->map.status;
		source->readings++;
	} else if (fd >= 0) {
		jit_map__pass_over(&source->map, fd);
	}
	if (source->state != JIT_READ)
		source->state = state;
}

static void end(struct jit_source *source)
{
	jit_map__end(&source->map);
	source->readings++;
	source->has_ended = true;
	/* They would keep a container's file systems busy. */
	cleanup_fd(&source->root);
	cleanup_fd(&source->folder);
	cleanup_fd(&source->memory);
	source->root = source->folder = source->memory = -1;
}

/* When the next image with its pid began, or 0. */
static u64 succession(const struct jit_source *source, const struct processes *processes)
{
	u64 time = 0;

	for (const struct space *space = processes__latest(processes, source->pid);
	     space && space->start_time > source->start_time; space = space->previous)
		time = space->start_time;
	return time;
}

/* Once an image is gone, its memory reads as empty. Until then, address 0 is an error. */
static bool is_gone(const struct jit_source *source)
{
	char byte;

	return source->memory >= 0 ? pread(source->memory, &byte, 1, 0) == 0
				   : aging__is_unused(source->pid);
}

void jit_source__look(struct jit_source *source, const struct processes *processes)
{
	u64 now = processes__now(processes), began, cost, successor;
	s64 date_offset = live_date_offset(processes);
	bool is_last;

	if (source->has_ended)
		return;
	successor = succession(source, processes);
	is_last = successor || is_gone(source);
	if (!is_last && now < source->next_look)
		return;
	if (successor)
		source->last_date = successor + date_offset;
	began = clock__thread();
	read_changes(source, date_offset, processes__now(processes));
	cost = clock__thread() - began;
	source->looked = now;
	if (cost > CHEAP_READING)
		source->next_look =
			now + cost * (processes->binaries->continuous ? CONTINUOUS_COST_RATIO
								      : COST_RATIO);
	if (is_last)
		end(source);
}

static void open_live(struct jit_source *source, struct processes *processes,
		      const struct space *space)
{
	u32 thread = process__living_thread(space->pid);

	if (!space->superseded && !space->gone_since) {
		source->root = process__open_root(thread);
		source->memory = process__open_memory(thread);
		process__identify(space->pid, &source->identity);
	}
	if (source->root < 0)
		source->root = roots__open(&processes->binaries->roots, space->mapper.root);
	if (space->start_time)
		source->identity.born = space->start_time + live_date_offset(processes);
	source->folder = file__handle_in(source->root, "/tmp");
	if (source->root < 0)
		source->state = JIT_UNREACHED;
	jit_source__look(source, processes);
}

/*
 * A process that ran before the recording can have gone on, and have written its map afterwards.
 * One that began in it and has ended is taken to have ended with it.
 */
static void open_recorded(struct jit_source *source, const struct search *search, s64 date_offset)
{
	u64 recorded_by = search->written.end ?: clock__wall();
	u64 margin = NS_PER_SECOND + source->start_time / MAX_DRIFT;
	bool began_in_it = source->start_time > NS_PER_SECOND;
	struct process_identity running;

	if (began_in_it)
		source->identity.born = source->start_time + date_offset - margin;
	if (!process__identify(source->pid, &running)) {
		source->last_date = began_in_it ? recorded_by + NS_PER_SECOND : 0;
	} else if (running.born > recorded_by) {
		source->last_date = running.born;
	} else {
		running.born = MAX(running.born, source->identity.born);
		source->identity = running;
		source->root = process__open_root(process__living_thread(source->pid));
	}
	if (source->root < 0 && source->identity.inner_pid == source->pid)
		source->root = file__handle("/");
	source->folder = file__handle_in(source->root, "/tmp");
	read_changes(source, date_offset, INT64_MAX);
}

void jit_source__open(struct jit_source *source, struct processes *processes,
		      const struct space *space, s64 date_offset)
{
	const struct search *search = processes->binaries->search;
	bool continuous = processes->binaries->continuous;

	*source = (struct jit_source){
		.pid = space->pid,
		.start_time = space->start_time,
		/* Of one that has ended unseen, only the boot is known to be older. */
		.identity = { space->pid, { geteuid(), geteuid() }, clock__wall() - clock__now() },
		.root = -1,
		.folder = -1,
		.memory = -1,
		.map = jit_map__of(MAX_JIT_LINES(continuous), MAX_JIT_READING(continuous)),
	};
	if (!search) {
		open_live(source, processes, space);
		return;
	}
	if (search->other_host)
		source->state = JIT_ELSEWHERE;
	else
		open_recorded(source, search, date_offset);
	end(source);
}

void jit_source__close(struct jit_source *source)
{
	jit_map__free(&source->map);
	end(source);
}
