#include "pipeline/live.h"

#include <poll.h>
#include <sys/wait.h>

#include "base/text.h"
#include "enrich/finder.h"
#include "enrich/missing.h"
#include "enrich/variables.h"
#include "store/store.h"

#define REFRESH_INTERVAL NS_PER_SECOND
/* The browser opens on this much. */
#define FIRST_GLANCE (250 * NS_PER_MS)
#define MAX_WAIT_MS 250

bool live__start(struct live *live, const struct options *options, struct command *command,
		 struct error *error)
{
	struct collection *collection = &live->collection;
	struct sampler_schedule schedule = { .first =
						     options->tui ? FIRST_GLANCE : REFRESH_INTERVAL,
					     .interval = REFRESH_INTERVAL,
					     .backlog = DECAY_HORIZON / REFRESH_INTERVAL };

	*live = (struct live){ .options = options, .command = command };
	collection__init(collection);
	load__configure(&collection->binaries, &options->load);
	decay__init(&live->decay, collection->profile, clock__now());
	live->enricher =
		enricher__of(collection->profile, &collection->binaries, &collection->kallsyms);
	/* The browser asks for source lines itself, since its columns change. */
	live->enricher.wants_source = !options->tui && options__shows_source(options);
	live->enricher.streams = true;
	live->sampler =
		live_sampler__start(&options->capture, &options->load, command, schedule, error);
	if (!live->sampler)
		return false;
	collection->binaries.open_limit = live_sampler__open_limit(live->sampler);
	return true;
}

void live__free(struct live *live)
{
	live_sampler__free(&live->sampler);
	vec_free(&live->borrowed);
	decay__free(&live->decay);
	enricher__free(&live->enricher);
	collection__free(&live->collection);
}

static void take_delivery(struct live *live)
{
	CLEANUP(delivery__free) struct delivery delivery = live_sampler__take(live->sampler);

	vec_for_each(loan, &delivery.loans) {
		u32 id = loan->id;

		while (live->borrowed.len <= id)
			vec_push(&live->borrowed, NO_ID);
		live->borrowed.items[id] = loan__accept(loan, &live->collection.binaries)->id;
	}
	vec_for_each(window, &delivery.windows) {
		table_for_each(struct object, object, &(*window)->objects) {
			if (object->binary != NO_ID)
				object->binary = live->borrowed.items[object->binary];
		}
		decay__add(&live->decay, *window);
		live->is_due = true;
	}
	delivery.windows.len = 0;
	live->state = delivery.state;
	/* Also while paused: the finder takes every location's address for known. */
	enricher__catch_up(&live->enricher);
}

void live__stop(struct live *live)
{
	live_sampler__stop(live->sampler);
	take_delivery(live);
}

bool live__wait(struct live *live, int fd)
{
	struct pollfd waits[] = { { .fd = live_sampler__fd(live->sampler), .events = POLLIN },
				  { .fd = fd, .events = POLLIN } };

	if (poll(waits, ARRAY_SIZE(waits), MAX_WAIT_MS) > 0 && waits[0].revents)
		take_delivery(live);
	return live->is_due;
}

static void describe_ending(struct live *live)
{
	struct writer out = writer__over(live->ending, sizeof(live->ending));
	pid_t pid = live->command->pid;
	siginfo_t end = {};

	if (live->state == SAMPLER_STOPPED)
		writer__add(&out, "Sampling has ended: the duration is up.");
	else if (!pid || waitid(P_PID, pid, &end, WEXITED | WNOHANG | WNOWAIT) || !end.si_pid)
		writer__add(&out, "The target has ended.");
	else
		writer__add(&out, "The command has ended with %s %d.",
			    end.si_code == CLD_EXITED ? "status" : "signal", end.si_status);
}

void live__refresh(struct live *live)
{
	struct profile *profile = live->collection.profile;

	if (!live->is_due)
		return;
	live->is_due = false;
	decay__show(&live->decay);
	variables__attribute(&live->enricher);
	live->enricher.typing = live->options->load.typing;
	enricher__catch_up(&live->enricher);
	missing__note(&live->enricher);
	live->stored_notes = profile->info.notes.len;
	missing__advise(profile, live->enricher.wants_source, live->enricher.typing);
	if (live->state != SAMPLER_RUNNING)
		describe_ending(live);
}

bool live__save(struct live *live, const char *path, struct error *error)
{
	CLEANUP(draft__close) struct draft *draft = draft__open(path, error);
	CLEANUP(profile__free) struct profile *copy = NULL;
	CLEANUP(finder__free) struct finder finder = {};

	if (!draft)
		return false;
	copy = profile__compact_copy(live->collection.profile);
	copy->info.notes.len = live->stored_notes;
	finder__init(&finder, copy, &live->collection.binaries);
	finder__complete(&finder);
	missing__note_servers(&finder.enricher);
	return draft__commit(draft, copy, error);
}

static bool feed_wait(void *live, int fd)
{
	return live__wait(live, fd);
}

static void feed_refresh(void *live)
{
	live__refresh(live);
}

static const char *feed_ending(void *context)
{
	const struct live *live = context;

	return live->ending[0] ? live->ending : NULL;
}

static bool feed_save(void *live, const char *path, struct error *error)
{
	return live__save(live, path, error);
}

struct feed live__feed(struct live *live)
{
	return (struct feed){ .context = live,
			      .wait = feed_wait,
			      .refresh = feed_refresh,
			      .ending = feed_ending,
			      .save = feed_save,
			      .default_path = live->options->store ?: DEFAULT_STORE };
}
