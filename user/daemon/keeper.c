#include "daemon/keeper.h"

#include "profile/event.h"

#define MAX_WAITING_WINDOWS 4

void keeper__count_lost(struct keeper *keeper, u64 windows, u64 samples, const char *why)
{
	if (!windows)
		return;
	if (!keeper->unnoted_windows)
		log__say(keeper->log, "windows are being lost: %s", why);
	keeper->unnoted_windows += windows;
	keeper->unnoted_samples += samples;
	keeper->status->lost_windows += windows;
	keeper->status->lost_samples += samples;
}

static void remove_oldest(struct keeper *keeper)
{
	profile__free(&keeper->waiting.items[0].profile);
	vec_free(&keeper->waiting.items[0].details);
	vec_remove(&keeper->waiting, 0, 1);
}

static void lose_oldest(struct keeper *keeper)
{
	u64 samples = profile__samples(keeper->waiting.items[0].profile);

	keeper__count_lost(keeper, 1, samples, "the store cannot be written");
	remove_oldest(keeper);
}

/* The loss is told in the store too, by the first window after it. */
static bool append(struct keeper *keeper, const struct named_window *window, struct error *error)
{
	size_t notes = window->profile->info.notes.len;

	if (keeper->unnoted_windows)
		profile__note(window->profile,
			      "The daemon could not store %" PRIu64 " windows with %" PRIu64
			      " samples: see its log.",
			      keeper->unnoted_windows, keeper->unnoted_samples);
	if (archive__append(keeper->archive, window->profile, &window->details, error))
		return true;
	window->profile->info.notes.len = notes;
	return false;
}

static void count_commit(struct keeper *keeper)
{
	struct status *status = keeper->status;

	if (status->cannot_write || keeper->unnoted_windows)
		log__say(keeper->log,
			 "the store takes windows again; %" PRIu64 " were lost, with %" PRIu64
			 " samples",
			 keeper->unnoted_windows, keeper->unnoted_samples);
	keeper->unnoted_windows = keeper->unnoted_samples = 0;
	status->cannot_write = false;
	status->windows++;
	status->commit_time = clock__wall();
	status->commit_clock = clock__now();
}

/* An append evicts too, to make room on a full disk. */
static void take_stock(struct keeper *keeper)
{
	struct archive_stats *stats = &keeper->status->store;
	bool had_evicted = stats->evicted;

	*stats = archive__stats(keeper->archive);
	if (stats->evicted && !had_evicted)
		log__say(keeper->log, "the store has reached --max-size, or its disk is full: its "
				      "oldest windows go before --retain is up");
}

static bool commit_waiting(struct keeper *keeper)
{
	struct status *status = keeper->status;
	struct error error;

	while (keeper->waiting.len && append(keeper, keeper->waiting.items, &error)) {
		count_commit(keeper);
		remove_oldest(keeper);
	}
	take_stock(keeper);
	keeper->has_chores = true;
	if (!keeper->waiting.len)
		return true;
	if (!status->cannot_write)
		log__say(keeper->log, "%s; sampling goes on, and each window tries again",
			 error.message);
	status->cannot_write = true;
	status->write_failures++;
	return false;
}

bool keeper__commit(struct keeper *keeper, struct named_window window)
{
	vec_push(&keeper->waiting, window);
	if (commit_waiting(keeper))
		return true;
	if (keeper->waiting.len > MAX_WAITING_WINDOWS)
		lose_oldest(keeper);
	return false;
}

void keeper__tend(struct keeper *keeper, const struct retention *retention, u64 date)
{
	bool more = false, had_failed = keeper->cannot_tend;
	struct error error;

	keeper->cannot_tend = !archive__tend(keeper->archive, retention, date, &more, &error);
	keeper->has_chores = more && !keeper->cannot_tend;
	take_stock(keeper);
	if (keeper->cannot_tend && !had_failed && !keeper->status->cannot_write)
		log__say(keeper->log, "%s; each window tries again", error.message);
}

bool keeper__flush(struct keeper *keeper)
{
	bool is_whole = !keeper->waiting.len || commit_waiting(keeper);

	while (keeper->waiting.len)
		lose_oldest(keeper);
	vec_free(&keeper->waiting);
	return is_whole;
}
