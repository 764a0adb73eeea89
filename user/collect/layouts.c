#include "collect/layouts.h"

#include <fcntl.h>

#include "base/file.h"
#include "host/process.h"

/* The number of startcode in /proc/PID/stat, where endcode and startstack follow. */
#define START_CODE_FIELD 26
#define NAME_FIELD 2

struct running {
	u32 key;
	u32 code_pages;
	u64 program;
	u64 image; /* forks of one process have the same program, and may get the same pid */
};

void layouts__init(struct layouts *layouts)
{
	*layouts = (struct layouts){ .by_pid = TABLE_OF(struct running) };
}

void layouts__free(struct layouts *layouts)
{
	table__free(&layouts->by_pid);
	vec_free(&layouts->waiting);
}

void layouts__learn(struct layouts *layouts, const struct layout_news *news)
{
	vec_push(&layouts->waiting, *news);
}

static bool still_runs(const struct layout_news *news)
{
	char path[32], text[1024], *at;
	AUTO_CLOSE int fd = -1;
	u64 bounds[3];

	snprintf(path, sizeof(path), "/proc/%u/stat", process__living_thread(news->pid));
	fd = open(path, O_RDONLY | O_CLOEXEC);
	text[file__read_at(fd, 0, text, sizeof(text) - 1)] = '\0';
	/* The name can hold any character. */
	at = strrchr(text, ')');
	for (int field = NAME_FIELD; at && field < START_CODE_FIELD; field++)
		at = strchr(at + 1, ' ');
	if (!at)
		return false;
	array_for_each(bound, bounds)
		*bound = strtoull(at, &at, 10);
	return program__key(bounds[0], bounds[1], bounds[2]) == news->program;
}

/* Stands in for the record of a fork or exec, which came some time before the sample. */
static struct space *begin_image(struct processes *processes, const struct layout_news *news)
{
	char comm[COMM_LENGTH + 1] = {};
	struct space *space;

	memcpy(comm, news->comm, COMM_LENGTH);
	processes__apply(processes,
			 &(struct record){ .kind = RECORD_EXEC, .pid = news->pid, .comm = comm },
			 news->time);
	space = processes__latest(processes, news->pid);
	space->complete = false;
	return space;
}

/* What may have been unmapped must name no more samples. */
static void doubt(struct space *space, u64 time, bool is_code_same)
{
	const struct span *span;

	for (u64 at = 0; (span = timeline__next(&space->mappings, at));) {
		const struct span *module = timeline__next(&space->modules, span->range.start);
		bool is_loaded = module && module->range.start < span->range.end;
		struct range range = span->range;

		at = range.end;
		if (is_code_same && (is_loaded || !span->backing.file))
			continue;
		timeline__clear(&space->mappings, range, time);
		timeline__clear(&space->modules, range, time);
	}
}

/* False if /proc could only have shown another program, or none. */
static bool read_mappings(struct processes *processes, struct space *space,
			  const struct layout_news *news)
{
	bool is_first = !space->complete;

	if (!still_runs(news))
		return false;
	processes__at(processes, news->pid, news->time);
	if (news->is_young)
		space->next_check = 0;
	if ((!processes__recheck(processes, space, news->time) && !is_first) || still_runs(news))
		return true;
	space__clear(space);
	return false;
}

static void follow(struct layouts *layouts, struct processes *processes,
		   const struct layout_news *news)
{
	struct running *running = table__intern(&layouts->by_pid, &news->pid);
	struct space *space = processes__latest(processes, news->pid);
	bool is_new = running->program != news->program || running->image != news->image;
	bool is_code_same = running->code_pages == news->code_pages;
	bool was_missed = space && space->superseded && !is_new;

	running->program = news->program;
	running->image = news->image;
	running->code_pages = news->code_pages;
	/* Records have told all about an image that began, or was read, since they came back. */
	if (was_missed || (space ? space->checked : news->time) >= layouts->unrecorded_until ||
	    (space && space->start_time > news->time))
		return;
	if (!space || is_new)
		space = begin_image(processes, news);
	if (!read_mappings(processes, space, news)) {
		/* This also keeps later samples from reading /proc. */
		space->superseded = true;
		layouts->missed += news->program && !space->mappings.live.len;
	}
	if (space->checked < news->time)
		doubt(space, news->time, is_code_same);
}

void layouts__follow(struct layouts *layouts, struct processes *processes, u64 time)
{
	size_t left = 0;

	vec_for_each(news, &layouts->waiting) {
		if (news->time <= time)
			follow(layouts, processes, news);
		else
			layouts->waiting.items[left++] = *news;
	}
	layouts->waiting.len = left;
}

static bool is_known(void *running, void *processes)
{
	return processes__latest(processes, ((struct running *)running)->key);
}

void layouts__forget(struct layouts *layouts, const struct processes *processes)
{
	table__filter(&layouts->by_pid, is_known, (void *)processes);
}
