#include "host/namer.h"

#include "base/strings.h"
#include "base/thread.h"
#include "base/units.h"
#include "host/runtimes.h"

/* Some state is written only after the container has started. Each wait is four times the last. */
#define FIRST_RETRY (20 * NS_PER_MS)
#define MAX_TRIES 6
#define MAX_SETTLING (5 * NS_PER_SECOND)

struct inquiry {
	char *cgroup;
	struct container_names names;
	u64 due;
	u32 tries;
	bool complete;
	bool is_open;
	bool is_forgotten; /* so it goes when it leaves that list */
};

struct asked {
	const char *key; /* a path, or the id of a container; from the pool */
	struct inquiry *inquiry;
	bool is_kept;
};

struct namer {
	/* Only the caller's thread uses these. */
	struct strings pool;
	struct table asked;
	pthread_t thread;
	bool running;

	/* Only the namer's own. */
	struct runtimes runtimes;

	/* For the rest, and for the inquiries. */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	VEC(struct inquiry *) open;
	bool stopping;
};

struct namer *namer__new(void)
{
	struct namer *namer = NEW(struct namer);

	strings__init(&namer->pool);
	namer->asked = TABLE_OF(struct asked);
	pthread_mutex_init(&namer->lock, NULL);
	pthread_cond_init(&namer->changed, NULL);
	return namer;
}

static void free_inquiry(struct inquiry *inquiry)
{
	free(inquiry->cgroup);
	free(inquiry);
}

static int richness(const struct container_names *names)
{
	return 2 * !text__starts_with(names->id, names->name) + (names->pod[0] != '\0');
}

/* The lock is held, but not while files are read. */
static void look(struct namer *namer, struct inquiry *inquiry)
{
	struct container_names names;
	bool complete;

	pthread_mutex_unlock(&namer->lock);
	complete = runtimes__name(&namer->runtimes, inquiry->cgroup, &names);
	pthread_mutex_lock(&namer->lock);
	/* What an earlier look found may have been removed since. */
	if (complete || richness(&names) > richness(&inquiry->names))
		inquiry->names = names;
	inquiry->complete = complete;
	inquiry->due = inquiry->tries + 1 < MAX_TRIES
			       ? clock__now() + (FIRST_RETRY << 2 * inquiry->tries)
			       : UINT64_MAX;
	inquiry->tries++;
}

static void close_inquiry(struct namer *namer, size_t index)
{
	struct inquiry *inquiry = namer->open.items[index];

	namer->open.items[index] = namer->open.items[--namer->open.len];
	inquiry->is_open = false;
	if (inquiry->is_forgotten)
		free_inquiry(inquiry);
}

/* Returns when the next is due. The list may grow meanwhile. */
static u64 look_at_those_due(struct namer *namer, u64 now)
{
	u64 next = UINT64_MAX;

	for (size_t i = 0; i < namer->open.len;) {
		struct inquiry *inquiry = namer->open.items[i];

		if (inquiry->due <= now && !inquiry->is_forgotten)
			look(namer, inquiry);
		if (inquiry->complete || inquiry->is_forgotten) {
			close_inquiry(namer, i);
			continue;
		}
		next = MIN(next, inquiry->due);
		i++;
	}
	return next;
}

static void *run(void *argument)
{
	struct namer *namer = argument;

	pthread_mutex_lock(&namer->lock);
	while (!namer->stopping) {
		struct timespec next = clock__timespec(look_at_those_due(namer, clock__now()));

		if (!namer->stopping)
			pthread_cond_clockwait(&namer->changed, &namer->lock, CLOCK_MONOTONIC,
					       &next);
	}
	look_at_those_due(namer, UINT64_MAX);
	namer->stopping = false;
	pthread_mutex_unlock(&namer->lock);
	return NULL;
}

/* All the cgroups of one container share an inquiry. */
static const char *key_of(struct namer *namer, const char *cgroup)
{
	const char *digits = containers__id_in(cgroup);
	char id[CONTAINER_ID_DIGITS + 1] = "";

	return strings__intern(&namer->pool,
			       digits ? memcpy(id, digits, CONTAINER_ID_DIGITS) : cgroup);
}

/* NULL if it has been asked before, or there is nothing to find. */
static struct inquiry *new_inquiry(struct namer *namer, const char *cgroup)
{
	const char *key = runtimes__may_know(cgroup) ? key_of(namer, cgroup) : NULL;
	struct inquiry *inquiry;

	if (!key || table__find(&namer->asked, &key))
		return NULL;
	inquiry = NEW(struct inquiry);
	inquiry->cgroup = alloc__string(cgroup);
	containers__name_by_path(cgroup, &inquiry->names);
	((struct asked *)table__intern(&namer->asked, &key))->inquiry = inquiry;
	return inquiry;
}

void namer__ask(struct namer *namer, const char *cgroup)
{
	struct inquiry *inquiry = new_inquiry(namer, cgroup);

	if (!inquiry)
		return;
	pthread_mutex_lock(&namer->lock);
	inquiry->is_open = true;
	vec_push(&namer->open, inquiry);
	pthread_cond_signal(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
	if (!namer->running)
		namer->running = thread__start(&namer->thread, run, namer);
}

void namer__look_now(struct namer *namer, const char *cgroup)
{
	struct inquiry *inquiry = new_inquiry(namer, cgroup);

	if (inquiry)
		runtimes__name(&namer->runtimes, cgroup, &inquiry->names);
}

/* False if the thread is stuck, as on a dead network file system. */
static bool stop(struct namer *namer, u64 patience)
{
	struct timespec deadline = clock__timespec(clock__wall() + patience);

	pthread_mutex_lock(&namer->lock);
	namer->stopping = true;
	pthread_cond_signal(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
	namer->running = pthread_timedjoin_np(namer->thread, NULL, &deadline) != 0;
	return !namer->running;
}

void namer__settle(struct namer *namer)
{
	if (namer->running) {
		stop(namer, MAX_SETTLING);
		return;
	}
	/* A limit on processes may have refused the thread. */
	pthread_mutex_lock(&namer->lock);
	look_at_those_due(namer, UINT64_MAX);
	pthread_mutex_unlock(&namer->lock);
}

void namer__get(struct namer *namer, const char *cgroup, struct container_names *names)
{
	const char *key = key_of(namer, cgroup);
	const struct asked *asked = table__find(&namer->asked, &key);

	if (!asked) {
		containers__name_by_path(cgroup, names);
		return;
	}
	pthread_mutex_lock(&namer->lock);
	*names = asked->inquiry->names;
	pthread_mutex_unlock(&namer->lock);
}

void namer__keep(struct namer *namer, const char *cgroup)
{
	const char *key = key_of(namer, cgroup);
	struct asked *asked = table__find(&namer->asked, &key);

	if (asked)
		asked->is_kept = true;
}

void namer__forget(struct namer *namer)
{
	CLEANUP(table__free) struct table old = namer->asked;
	CLEANUP(strings__free) struct strings old_pool UNUSED = namer->pool;

	namer->asked = TABLE_OF(struct asked);
	strings__init(&namer->pool);
	pthread_mutex_lock(&namer->lock);
	table_for_each(struct asked, asked, &old) {
		const char *key = asked->is_kept ? strings__intern(&namer->pool, asked->key) : NULL;

		if (key)
			((struct asked *)table__intern(&namer->asked, &key))->inquiry =
				asked->inquiry;
		else if (asked->inquiry->is_open)
			asked->inquiry->is_forgotten = true;
		else
			free_inquiry(asked->inquiry);
	}
	pthread_cond_signal(&namer->changed);
	pthread_mutex_unlock(&namer->lock);
}

void namer__free(struct namer **pointer)
{
	struct namer *namer = *pointer;

	*pointer = NULL;
	/* A stuck thread keeps what it may yet touch. */
	if (!namer || (namer->running && !stop(namer, NS_PER_SECOND)))
		return;
	while (namer->open.len)
		close_inquiry(namer, 0);
	table_for_each(struct asked, asked, &namer->asked)
		free_inquiry(asked->inquiry);
	table__free(&namer->asked);
	strings__free(&namer->pool);
	runtimes__free(&namer->runtimes);
	vec_free(&namer->open);
	pthread_cond_destroy(&namer->changed);
	pthread_mutex_destroy(&namer->lock);
	free(namer);
}
