#include "daemon/integrations.h"

/* The id of the next window to push; 0 while nothing is pushed. */
#define PUSH_MARK "next_to_push"
#define PUSH_PATIENCE (2 * NS_PER_SECOND)

static bool apply_listen(struct integrations *integrations, const struct listen_options *options,
			 struct error *error)
{
	if (!options->address) {
		server__free(&integrations->server);
		return true;
	}
	if (integrations->server)
		return server__reload(integrations->server, options, error);
	integrations->server = server__start(options, &integrations->served, error);
	return integrations->server;
}

/* If it cannot be kept, a restart pushes some windows twice; the disk's trouble is logged. */
static void set_mark(struct integrations *integrations, s64 next)
{
	struct error ignored;

	if (archive__mark(integrations->archive, PUSH_MARK) != next)
		archive__set_mark(integrations->archive, PUSH_MARK, next, &ignored);
}

static struct push_counts push_counts(const struct integrations *integrations)
{
	const struct push_counts *earlier = &integrations->earlier;
	struct push_counts counts = {};

	if (integrations->pusher)
		counts = pusher__counts(integrations->pusher);
	counts.sent += earlier->sent;
	counts.refused += earlier->refused;
	counts.dropped += earlier->dropped;
	counts.retries += earlier->retries;
	return counts;
}

/* Returns the id of the last window that need not be pushed. */
static s64 stop_pusher(struct integrations *integrations, u64 patience)
{
	s64 next = archive__mark(integrations->archive, PUSH_MARK);

	if (integrations->pusher) {
		pusher__stop(integrations->pusher, patience);
		next = pusher__position(integrations->pusher) + 1;
		set_mark(integrations, next);
		integrations->earlier = push_counts(integrations);
		pusher__free(&integrations->pusher);
	}
	return next ? next - 1 : archive__stats(integrations->archive).last_window;
}

static struct pusher *new_pusher(const struct integrations *integrations,
				 const struct push_options *options, s64 after, struct error *error)
{
	return pusher__start(options, integrations->served.store, after, integrations->served.log,
			     error);
}

static bool can_push(const struct integrations *integrations, const struct push_options *options,
		     struct error *error)
{
	CLEANUP(pusher__free) struct pusher *trial = new_pusher(integrations, options, 0, error);

	return trial;
}

bool integrations__apply(struct integrations *integrations, const struct daemon_options *old,
			 const struct daemon_options *new, struct error *error)
{
	s64 after;

	if ((new->push.url && !can_push(integrations, &new->push, error)) ||
	    !apply_listen(integrations, &new->listen, error))
		return false;
	/* It reads its files anew by itself. */
	if (integrations->pusher && push_options__same(&old->push, &new->push))
		return true;
	after = stop_pusher(integrations, PUSH_PATIENCE / 4);
	set_mark(integrations, new->push.url ? after + 1 : 0);
	if (!new->push.url)
		return true;
	integrations->pusher = new_pusher(integrations, &new->push, after, error);
	integrations__wake(integrations);
	return integrations->pusher;
}

void integrations__wake(struct integrations *integrations)
{
	if (integrations->pusher)
		pusher__wake(integrations->pusher);
}

bool integrations__catch_up(struct integrations *integrations, struct status *status)
{
	s64 position = integrations->pusher ? pusher__position(integrations->pusher) : 0;

	status->pushes = integrations->pusher;
	status->push = push_counts(integrations);
	if (!integrations->pusher)
		return true;
	set_mark(integrations, position + 1);
	return position >= status->store.last_window;
}

void integrations__stop(struct integrations *integrations)
{
	server__free(&integrations->server);
	stop_pusher(integrations, PUSH_PATIENCE);
}
