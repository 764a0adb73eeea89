#include "daemon/daemon.h"

#include <poll.h>

#include "base/text.h"
#include "daemon/integrations.h"
#include "daemon/keeper.h"
#include "daemon/settings.h"
#include "daemon/watch.h"
#include "pipeline/scribe.h"
#include "pipeline/stop_signals.h"

/* Of windows that wait for this thread, as when the disk hangs. */
#define MAX_BACKLOG 16
#define CHORE_PAUSE_MS 10
#define PUSH_CHECK_MS 1000

struct daemon {
	const struct options *command_line;
	const struct log *log;
	struct command *command;
	struct settings *first;	   /* the sampler goes by these for good */
	struct settings *reloaded; /* NULL until a SIGHUP */
	struct status status;

	struct board *board;
	struct daemon_pacer *pacer;
	struct live_sampler *_Atomic sampler;
	struct scribe *scribe;
	struct keeper keeper;
	struct watch watch;
	struct integrations integrations;
	enum sampler_state state;
};

static const struct daemon_options *options_of(const struct daemon *daemon)
{
	return &(daemon->reloaded ?: daemon->first)->options.daemon;
}

static void nudge(void *context)
{
	struct daemon *daemon = context;
	struct live_sampler *sampler = daemon->sampler;

	if (sampler)
		live_sampler__nudge(sampler);
}

static void apply_schedule(struct daemon *daemon)
{
	const struct daemon_options *options = options_of(daemon);

	daemon->status.interval = options->interval;
	daemon->status.budget = options->budget / 100;
	daemon_pacer__set(daemon->pacer, options->interval, daemon->status.budget);
	daemon->keeper.has_chores = true;
	nudge(daemon);
}

static bool open_store(struct daemon *daemon, struct error *error)
{
	const char *path = options_of(daemon)->store;
	struct archive *archive = archive__open(path, error);
	struct moment now = moment__now();

	if (!archive)
		return false;
	scribe__protect_store(path);
	daemon->status = (struct status){ .start_time = now.date,
					  .commit_clock = now.clock,
					  .store = archive__stats(archive) };
	daemon->keeper = (struct keeper){ archive, daemon->log, .status = &daemon->status };
	daemon->watch = (struct watch){ daemon->log, &daemon->status, .last = now };
	watch__doubt_gaps(&daemon->watch, archive__recent_gaps(archive, CLOCK_PROBATION, now.date));
	daemon->board = board__new(nudge, daemon);
	daemon->pacer = daemon_pacer__new(daemon->board);
	daemon->integrations =
		(struct integrations){ { path, daemon->board, metrics__new(), daemon->log },
				       .archive = archive };
	apply_schedule(daemon);
	board__post(daemon->board, &daemon->status);
	return true;
}

static bool start(struct daemon *daemon, struct error *error)
{
	const struct options *options = &daemon->first->options;
	struct sampler_schedule schedule = { .backlog = MAX_BACKLOG };

	if (!open_store(daemon, error) ||
	    !integrations__apply(&daemon->integrations, &(struct daemon_options){},
				 &options->daemon, error))
		return false;
	schedule.pacer = daemon_pacer__hooks(daemon->pacer);
	daemon->sampler = live_sampler__start(&options->capture, &options->load, daemon->command,
					      schedule, error);
	if (!daemon->sampler)
		return false;
	daemon->scribe = scribe__new(&options->load, live_sampler__open_limit(daemon->sampler));
	log__say(daemon->log,
		 "sampling into %s: a window every %g s, within %g%% of the CPUs' time",
		 options->daemon.store, (double)options->daemon.interval / NS_PER_SECOND,
		 options->daemon.budget);
	return true;
}

static void store_window(struct daemon *daemon, struct profile *profile,
			 const struct budget *budget)
{
	struct named_window window = { .profile = profile };
	u64 end_time = profile->info.start_time + profile->info.duration;
	bool is_stored;

	scribe__describe(daemon->scribe, profile, daemon->keeper.archive,
			 budget__allowance(budget, profile->info.duration), &window.details);
	watch__window(&daemon->watch, profile);
	metrics__add(daemon->integrations.served.metrics, profile);
	is_stored = keeper__commit(&daemon->keeper, window);
	board__post(daemon->board, &daemon->status);
	board__windows_done(daemon->board, 1, is_stored ? end_time : 0);
}

static void take_delivery(struct daemon *daemon)
{
	CLEANUP(delivery__free) struct delivery delivery = live_sampler__take(daemon->sampler);
	struct pacing pacing = daemon_pacer__pacing(daemon->pacer);

	watch__pacing(&daemon->watch, &pacing, moment__now());
	keeper__count_lost(&daemon->keeper, delivery.dropped_windows, delivery.dropped_samples,
			   "they come faster than they can be stored");
	board__windows_done(daemon->board, delivery.dropped_windows, 0);
	scribe__accept(daemon->scribe, &delivery);
	vec_for_each(window, &delivery.windows)
		store_window(daemon, *window, &pacing.budget);
	delivery.windows.len = 0;
	daemon->state = delivery.state;
	integrations__wake(&daemon->integrations);
}

static void reload(struct daemon *daemon)
{
	struct error error;
	struct settings *settings = settings__load(daemon->command_line, &error);

	if (!settings || !integrations__apply(&daemon->integrations, options_of(daemon),
					      &settings->options.daemon, &error)) {
		daemon->status.failed_reloads++;
		log__say(daemon->log, "%s; the old settings stay", error.message);
		settings__free(&settings);
		return;
	}
	settings__free(&daemon->reloaded);
	daemon->reloaded = settings;
	daemon->status.reloads++;
	apply_schedule(daemon);
	for (size_t i = 0; options__at(i); i++) {
		if (settings__need_restart(daemon->first, settings, options__at(i)))
			log__say(daemon->log, "the change to '%s' takes a restart",
				 options__at(i)->name);
	}
	log__say(daemon->log, "reloaded the settings");
}

/* Returns how many milliseconds may pass until the next call, or -1. */
static int do_chores(struct daemon *daemon)
{
	const struct daemon_options *options = options_of(daemon);
	struct retention retention = { watch__retention(&daemon->watch, options->retain),
				       options->max_size, options->asks_for_more };
	bool has_pushed;

	if (daemon->keeper.has_chores)
		keeper__tend(&daemon->keeper, &retention, watch__trusted_date(&daemon->watch));
	has_pushed = integrations__catch_up(&daemon->integrations, &daemon->status);
	board__post(daemon->board, &daemon->status);
	if (daemon->keeper.has_chores)
		return CHORE_PAUSE_MS;
	return has_pushed ? -1 : PUSH_CHECK_MS;
}

/* Returns the signal that ended it, if one did. */
static struct stop_signal serve(struct daemon *daemon, const struct stop_signals *signals)
{
	struct pollfd waits[] = { { .fd = live_sampler__fd(daemon->sampler), .events = POLLIN },
				  { .fd = signals->fd, .events = POLLIN } };

	while (daemon->state == SAMPLER_RUNNING) {
		struct stop_signal signal = {};

		if (poll(waits, ARRAY_SIZE(waits), do_chores(daemon)) <= 0)
			continue;
		if (waits[0].revents)
			take_delivery(daemon);
		if (waits[1].revents)
			signal = stop_signals__take(signals);
		if (signal.number == SIGHUP)
			reload(daemon);
		else if (signal.number)
			return signal;
	}
	return (struct stop_signal){};
}

static bool finish(struct daemon *daemon, struct stop_signal signal, struct error *error)
{
	const struct status *status = &daemon->status;
	bool is_whole;

	if (signal.number) {
		live_sampler__stop(daemon->sampler);
		command__pass_signal(daemon->command, signal.number, signal.code);
		take_delivery(daemon);
	}
	is_whole = keeper__flush(&daemon->keeper);
	do_chores(daemon);
	log__say(daemon->log, "%s: %" PRIu64 " window%s stored, %" PRIu64 " lost",
		 daemon->state == SAMPLER_TARGET_ENDED ? "the target has ended" : "stopped",
		 status->windows, plural(status->windows), status->lost_windows);
	return is_whole || fail(error, "the last windows could not be written to %s",
				daemon->first->options.daemon.store);
}

static void daemon__free(struct daemon *daemon)
{
	struct live_sampler *sampler = daemon->sampler;

	if (daemon->keeper.archive)
		integrations__stop(&daemon->integrations);
	live_sampler__free(&sampler);
	scribe__free(&daemon->scribe);
	metrics__free(&daemon->integrations.served.metrics);
	daemon_pacer__free(&daemon->pacer);
	board__free(&daemon->board);
	archive__close(&daemon->keeper.archive);
	settings__free(&daemon->reloaded);
	settings__free(&daemon->first);
}

bool daemon__run(const struct options *command_line, const struct log *log, struct command *command,
		 struct error *error)
{
	char *const *words = command_line->capture.command;
	CLEANUP(daemon__free)
	struct daemon daemon = { command_line, log, command,
				 .first = settings__load(command_line, error) };
	/* They stay blocked, so that a second SIGTERM cannot cut the end short. */
	CLEANUP(stop_signals__release)
	struct stop_signals signals = { .for_command = true, .fd = -1 };

	if (!daemon.first || (words && !command__prepare(command, words, error)))
		return false;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* It reloads under nohup too, and reaps its own workers and queries. */
	signal(SIGHUP, SIG_DFL);
	signal(SIGCHLD, SIG_DFL);
	return stop_signals__catch(&signals, error) && start(&daemon, error) &&
	       finish(&daemon, serve(&daemon, &signals), error);
}
