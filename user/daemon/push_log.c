#include "daemon/push_log.h"

#include "base/text.h"
#include "base/units.h"

#define QUIET_TIME (600 * NS_PER_SECOND)

/* Around the count and its noun. */
static const struct {
	const char *before, *noun, *after;
} sentences[PUSH_TROUBLES] = {
	[PUSH_REFUSED] = { "the server refused", "window", "" },
	[PUSH_TOO_OLD] = { "skipped", "window", " over an hour old, which Pyroscope refuses" },
	[PUSH_TOO_NEW] = { "skipped", "window", " from the future: the clock was set back" },
	[PUSH_PAST_BACKLOG] = { "skipped", "window", " past --push-backlog" },
	[PUSH_GONE] = { "skipped", "window", " that the store has rolled up or dropped" },
	[PUSH_UNREADABLE] = { "skipped", "window", " that the store cannot give" },
	[PUSH_FOLDED] = { "folded the lightest stacks of", "window", " to fit Pyroscope's limits" },
	[PUSH_FAILED] = { "will retry after", "failure", "" },
	[PUSH_NO_CREDENTIALS] = { "kept the old credentials for", "request", "" },
};

void push_log__flush(struct push_log *log, bool all)
{
	u64 now = clock__now();

	for (int trouble = 0; trouble < PUSH_TROUBLES; trouble++) {
		struct push_tally *tally = &log->tallies[trouble];

		/* A failure that is not going to be retried is no news. */
		if (!tally->unsaid ||
		    (now < tally->quiet_until && (!all || trouble == PUSH_FAILED)))
			continue;
		log__say(log->log, "push: %s %" PRIu64 " %s%s%s%s%s", sentences[trouble].before,
			 tally->unsaid, sentences[trouble].noun, plural(tally->unsaid),
			 sentences[trouble].after, *tally->cause ? ": " : "", tally->cause);
		log->owes_recovery |= trouble == PUSH_FAILED || trouble == PUSH_REFUSED;
		tally->unsaid = 0;
		tally->quiet_until = now + QUIET_TIME;
	}
}

void push_log__add(struct push_log *log, enum push_trouble trouble, u64 count, const char *cause)
{
	struct push_tally *tally = &log->tallies[trouble];

	tally->unsaid += count;
	snprintf(tally->cause, sizeof(tally->cause), "%s", cause);
	push_log__flush(log, false);
}

void push_log__succeeded(struct push_log *log)
{
	if (log->owes_recovery) {
		log__say(log->log, "push: the server takes windows again");
		log->tallies[PUSH_FAILED].unsaid = 0;
	}
	log->owes_recovery = false;
}
