#include "daemon/push.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "base/text.h"
#include "base/thread.h"
#include "daemon/push_client.h"
#include "daemon/push_log.h"
#include "export/pprof_push.h"
#include "store/windows.h"

/* Pyroscope's hour and ten minutes, less a minute for the request and for clocks that differ. */
#define MAX_AGE (59 * 60 * NS_PER_SECOND)
#define MAX_AHEAD (9 * 60 * NS_PER_SECOND)
#define FIRST_BACK_OFF (250 * NS_PER_MS)
#define MAX_BACK_OFF (60 * NS_PER_SECOND)
/* A window that the server itself keeps failing on must not hold up the others for an hour. */
#define MAX_REJECTIONS 20
#define REJECTIONS_PER_HALVING 3
#define MAX_READ_FAILURES 3
/* A backlog leaves at 1 MB/s, a quarter of what Pyroscope allows all of a tenant's hosts. */
#define NS_PER_BYTE 1000
#define MAX_WAIT_MS 60000
#define NEVER UINT64_MAX

/* How it has gone with the oldest window. */
struct attempts {
	u32 rejections;
	u32 read_failures;
	size_t max_bytes;
};

struct pusher {
	char *store;
	u64 max_backlog;
	int bell; /* an eventfd */
	pthread_t thread;
	bool running;

	pthread_mutex_t lock; /* for these five */
	s64 position;
	struct push_counts counts;
	bool woken;
	u64 stop_time, patience;

	/* The thread's own. */
	struct push_client *client;
	struct push_log log;
	struct pprof_series series;
	window_entries waiting;
	struct attempts attempts;
	u32 failures; /* in a row */
	u64 next_try;
	bool has_begun;
};

static void ring(struct pusher *pusher)
{
	eventfd_write(pusher->bell, 1);
}

/* When to give up what began at `start`: a request that has been slow gets no further patience. */
static u64 deadline(struct pusher *pusher, u64 start)
{
	HOLD(&pusher->lock);

	return pusher->stop_time ? MIN(start, pusher->stop_time) + pusher->patience : NEVER;
}

static int milliseconds_until(u64 time)
{
	u64 now = clock__now();

	return time <= now ? 0 : (int)MIN((time - now - 1) / NS_PER_MS + 1, MAX_WAIT_MS);
}

/* Is done with the oldest windows, and adds them to `counter`. */
static void settle(struct pusher *pusher, size_t count, u64 *counter)
{
	s64 last = pusher->waiting.items[count - 1].id;
	/* The store numbers its windows without gaps. */
	u64 gone = last - pusher->position - count;

	if (gone)
		push_log__add(&pusher->log, PUSH_GONE, gone, "");
	pthread_mutex_lock(&pusher->lock);
	pusher->position = last;
	pusher->counts.dropped += gone;
	*counter += count;
	vec_remove(&pusher->waiting, 0, count);
	pusher->counts.backlog = pusher->waiting.len;
	pthread_mutex_unlock(&pusher->lock);
	pusher->attempts = (struct attempts){ .max_bytes = MAX_PUSHED_BYTES };
}

static void drop(struct pusher *pusher, size_t count, enum push_trouble why, const char *cause)
{
	if (!count)
		return;
	push_log__add(&pusher->log, why, count, cause);
	settle(pusher, count, &pusher->counts.dropped);
}

/* How many of the oldest windows have dates outside [first, last]. */
static size_t count_outside(const window_entries *windows, u64 first, u64 last)
{
	size_t count = 0;

	for (; count < windows->len; count++) {
		u64 date = pprof_push__date(windows->items[count].slot);

		if (date >= first && date <= last)
			break;
	}
	return count;
}

static void trim_backlog(struct pusher *pusher)
{
	const window_entries *waiting = &pusher->waiting;
	u64 now = clock__wall();
	size_t before;

	do {
		before = waiting->len;
		drop(pusher, count_outside(waiting, now - MIN(now, MAX_AGE), NEVER), PUSH_TOO_OLD,
		     "");
		drop(pusher, count_outside(waiting, 0, now + MAX_AHEAD), PUSH_TOO_NEW, "");
		drop(pusher, waiting->len - MIN(waiting->len, pusher->max_backlog),
		     PUSH_PAST_BACKLOG, "");
	} while (waiting->len < before);
}

static void post_backlog(struct pusher *pusher)
{
	HOLD(&pusher->lock);

	pusher->counts.backlog = pusher->waiting.len;
}

static void find_new_windows(struct pusher *pusher)
{
	window_entries *waiting = &pusher->waiting;
	struct error error;
	bool woken;
	s64 after;

	pthread_mutex_lock(&pusher->lock);
	woken = pusher->woken;
	pusher->woken = false;
	after = waiting->len ? waiting->items[waiting->len - 1].id : pusher->position;
	pthread_mutex_unlock(&pusher->lock);
	if (!woken)
		return;
	if (!windows__list(pusher->store, after, waiting, &error))
		push_log__add(&pusher->log, PUSH_FAILED, 1, error.message);
	post_backlog(pusher);
}

/*
 * Whether the oldest window has left the store while it waited; all that have are then forgotten,
 * and settle() counts them. With a pause for each, the store could drop them faster than that.
 */
static bool forget_gone_windows(struct pusher *pusher)
{
	AUTO_VEC window_entries left = {};
	struct error ignored;

	if (!windows__list(pusher->store, pusher->position, &left, &ignored) ||
	    (left.len && left.items[0].id == pusher->waiting.items[0].id))
		return false;
	vec_splice(&pusher->waiting, 0, pusher->waiting.len, left.items, left.len);
	pusher->attempts = (struct attempts){ .max_bytes = MAX_PUSHED_BYTES };
	post_backlog(pusher);
	return true;
}

/* The jitter keeps a fleet from coming back all at once. */
static void back_off(struct pusher *pusher, u64 at_least, const char *cause)
{
	u64 pause = MIN(FIRST_BACK_OFF << MIN(pusher->failures, 16), MAX_BACK_OFF);
	u64 now = clock__now();

	pusher->failures++;
	pusher->next_try =
		now + MAX(at_least, pause / 2) + hash__bytes(&now, sizeof(now)) % (pause / 2);
	push_log__add(&pusher->log, PUSH_FAILED, 1, cause);
	pthread_mutex_lock(&pusher->lock);
	pusher->counts.retries++;
	pthread_mutex_unlock(&pusher->lock);
}

/* Whether to send the window again. A gateway's failure, or no answer, is not its fault. */
static bool deserves_retry(struct attempts *attempts, long status, size_t size)
{
	if (!status || (status >= 502 && status <= 504))
		return true;
	if (status != 408 && status != 429 && status / 100 != 5)
		return false;
	/* A profile that is larger than the server's burst would never pass. */
	if (++attempts->rejections % REJECTIONS_PER_HALVING == 0 && status == 429)
		attempts->max_bytes = MAX(size / 2, MAX_PUSHED_BYTES / 16);
	return attempts->rejections < MAX_REJECTIONS;
}

static void take_answer(struct pusher *pusher, const struct push_answer *answer,
			const struct pushed_profile *pushed)
{
	bool taken = answer->status / 100 == 2;
	char cause[sizeof(pusher->log.tallies->cause)];

	snprintf(cause, sizeof(cause), "%.160s: %s", push_client__url(pusher->client),
		 answer->text);
	if (!taken && deserves_retry(&pusher->attempts, answer->status, pushed->plain_size)) {
		back_off(pusher, answer->retry_after, cause);
		return;
	}
	pusher->failures = 0;
	pusher->next_try = clock__now() + pushed->plain_size * NS_PER_BYTE;
	if (taken)
		push_log__succeeded(&pusher->log);
	else
		push_log__add(&pusher->log, PUSH_REFUSED, 1, cause);
	if (taken && pushed->folded_samples) {
		snprintf(cause, sizeof(cause), "%" PRIu64 " of %" PRIu64 " samples in the last",
			 pushed->folded_samples, pushed->samples);
		push_log__add(&pusher->log, PUSH_FOLDED, 1, cause);
	}
	settle(pusher, 1, taken ? &pusher->counts.sent : &pusher->counts.refused);
}

/* The window is freed before the wait for the server. False if there is nothing to wait for. */
static bool begin_request(struct pusher *pusher, struct pushed_profile *pushed)
{
	struct error error;
	CLEANUP(profile__free)
	struct profile *window = windows__read(pusher->store, pusher->waiting.items[0].id, &error);

	if (!window && forget_gone_windows(pusher))
		return false;
	if (!window && ++pusher->attempts.read_failures < MAX_READ_FAILURES)
		back_off(pusher, 0, error.message);
	else if (!window)
		drop(pusher, 1, PUSH_UNREADABLE, error.message);
	if (!window)
		return false;
	pprof_series__admit(&pusher->series, window);
	*pushed = pprof_push__encode(window, &pusher->series, pusher->attempts.max_bytes);
	if (!pushed->samples) {
		/* With nothing to say, it is as good as sent. */
		settle(pusher, 1, &pusher->counts.sent);
		return false;
	}
	if (!push_client__reread(pusher->client, &error))
		push_log__add(&pusher->log, PUSH_NO_CREDENTIALS, 1, error.message);
	if (!pusher->has_begun && push_client__exposes_credentials(pusher->client))
		log__say(pusher->log.log,
			 "push: the credentials go to %s unencrypted: prefer https",
			 push_client__url(pusher->client));
	pusher->has_begun = true;
	push_client__begin(pusher->client, window, &pushed->bytes);
	return true;
}

/* False if it was stopped before the server answered. */
static bool push_oldest(struct pusher *pusher)
{
	CLEANUP(pushed_profile__free) struct pushed_profile pushed = {};
	struct push_answer answer;
	bool done = false;
	eventfd_t rings;
	u64 start;

	if (!begin_request(pusher, &pushed))
		return true;
	start = clock__now();
	for (int left; !done && (left = milliseconds_until(deadline(pusher, start)));) {
		done = push_client__work(pusher->client, pusher->bell, left);
		eventfd_read(pusher->bell, &rings);
		find_new_windows(pusher);
	}
	answer = push_client__end(pusher->client);
	if (done || answer.status)
		take_answer(pusher, &answer, &pushed);
	return done;
}

/* False once it is to stop. */
static bool take_turn(struct pusher *pusher)
{
	/* Before the look at the store, so that it sees the window that came with the stop. */
	u64 end = deadline(pusher, NEVER), due;
	eventfd_t rings;

	find_new_windows(pusher);
	trim_backlog(pusher);
	push_log__flush(&pusher->log, false);
	due = pusher->waiting.len ? MAX(pusher->next_try, clock__now()) : NEVER;
	/* A request that is cut short may have arrived, and yet be sent again: leave it time. */
	if (end != NEVER && (pusher->failures || due >= end - pusher->patience / 2))
		return false;
	if (due <= clock__now())
		return push_oldest(pusher);
	poll(&(struct pollfd){ .fd = pusher->bell, .events = POLLIN }, 1, milliseconds_until(due));
	eventfd_read(pusher->bell, &rings);
	return true;
}

static void *run(void *context)
{
	struct pusher *pusher = context;

	pthread_setname_np(pthread_self(), "push");
	while (take_turn(pusher))
		continue;
	push_log__flush(&pusher->log, true);
	if (pusher->waiting.len)
		log__say(pusher->log.log, "push: %zu window%s in the store to be sent later",
			 pusher->waiting.len, pusher->waiting.len == 1 ? " waits" : "s wait");
	return NULL;
}

static bool start_thread(struct pusher *pusher, struct error *error)
{
	pusher->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pusher->running = pusher->bell >= 0 && thread__start(&pusher->thread, run, pusher);
	return pusher->running || fail(error, "cannot start the thread of --push: %s",
				       strerror(pusher->bell < 0 ? errno : EAGAIN));
}

struct pusher *pusher__start(const struct push_options *options, const char *store, s64 after,
			     const struct log *log, struct error *error)
{
	struct pusher *pusher = NEW(struct pusher);

	*pusher = (struct pusher){ .store = alloc__string(store),
				   .max_backlog = options->backlog ?: DEFAULT_PUSH_BACKLOG,
				   .bell = -1,
				   .lock = PTHREAD_MUTEX_INITIALIZER,
				   .position = after,
				   .client = push_client__new(options, error),
				   .log.log = log,
				   .series.limit = options->containers ?: DEFAULT_PUSH_CONTAINERS,
				   .attempts.max_bytes = MAX_PUSHED_BYTES };
	if (!pusher->client || !start_thread(pusher, error))
		pusher__free(&pusher);
	return pusher;
}

bool push_options__same(const struct push_options *a, const struct push_options *b)
{
	bool same = text__same(a->url, b->url) && text__same(a->service, b->service) &&
		    text__same(a->credentials_file, b->credentials_file) &&
		    text__same(a->ca_file, b->ca_file) && text__same(a->tenant, b->tenant) &&
		    a->backlog == b->backlog && a->containers == b->containers &&
		    a->labels.len == b->labels.len;

	for (size_t i = 0; same && i < a->labels.len; i++)
		same = text__same(a->labels.items[i], b->labels.items[i]);
	return same;
}

void pusher__wake(struct pusher *pusher)
{
	pthread_mutex_lock(&pusher->lock);
	pusher->woken = true;
	pthread_mutex_unlock(&pusher->lock);
	ring(pusher);
}

s64 pusher__position(struct pusher *pusher)
{
	HOLD(&pusher->lock);

	return pusher->position;
}

struct push_counts pusher__counts(struct pusher *pusher)
{
	HOLD(&pusher->lock);

	return pusher->counts;
}

void pusher__stop(struct pusher *pusher, u64 patience)
{
	if (!pusher->running)
		return;
	pthread_mutex_lock(&pusher->lock);
	pusher->stop_time = clock__now();
	pusher->patience = patience;
	pthread_mutex_unlock(&pusher->lock);
	ring(pusher);
	pthread_join(pusher->thread, NULL);
	pusher->running = false;
}

void pusher__free(struct pusher **pusher)
{
	if (!*pusher)
		return;
	pusher__stop(*pusher, 0);
	cleanup_fd(&(*pusher)->bell);
	push_client__free(&(*pusher)->client);
	pprof_series__free(&(*pusher)->series);
	vec_free(&(*pusher)->waiting);
	free((*pusher)->store);
	free(*pusher);
	*pusher = NULL;
}
