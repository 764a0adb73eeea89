#include "pipeline/live_sampler.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/thread.h"
#include "collect/forget.h"
#include "enrich/enrich.h"
#include "pipeline/capture.h"
#include "profile/event.h"

/* The descriptors for files go to the drain, to the borrower, and to the loans between them. */
#define DESCRIPTOR_SHARES 3
/* A last window shorter than one part in this many of the interval joins the one before. */
#define LEAST_WINDOW_RATIO 4

struct live_sampler {
	/* Only the thread uses these, once it runs. */
	struct collection collection;
	struct collector *collector;
	u32 named_locations; /* of the open window */
	u64 due;

	struct sampler_schedule schedule;
	u64 duration;
	u32 open_limit;
	int ready, wake;
	_Atomic bool stopping;
	pthread_t thread;
	bool running;

	pthread_mutex_t lock;
	struct delivery waiting;
};

void delivery__free(struct delivery *delivery)
{
	vec_for_each(window, &delivery->windows)
		profile__free(window);
	vec_for_each(loan, &delivery->loans)
		loan__free(loan);
	vec_free(&delivery->windows);
	vec_free(&delivery->loans);
	vec_free(&delivery->ended_loans);
}

/* A reader that stalls must not use up the descriptors that the drain needs. */
static bool may_lend_descriptors(struct live_sampler *sampler)
{
	HOLD(&sampler->lock);

	return sampler->waiting.loans.len * LOAN_DESCRIPTORS < sampler->open_limit;
}

static void lend(struct live_sampler *sampler, struct binary *binary)
{
	enum lent state = binary->tried ? LENT : LENT_BY_NAME;
	struct loan loan;

	if (binary->lent == state)
		return;
	binaries__end_loan(binary);
	binary->lent = state;
	binary->loan = binary->owner->loans++;
	/* Files with no path, such as the vDSO, cannot do without. */
	loan = may_lend_descriptors(sampler) || binary->origin.is_pathless ||
			       binary == binary->owner->vdso
		       ? loan__of(binary)
		       : loan__by_path(binary);
	pthread_mutex_lock(&sampler->lock);
	vec_push(&sampler->waiting.loans, loan);
	pthread_mutex_unlock(&sampler->lock);
}

/* A module or a BPF program may be gone by the end of the window, and another in its place. */
static void name_kernel_code(struct live_sampler *sampler, struct profile *window)
{
	if (sampler->collection.binaries.continuous)
		enrich__kernel(window, &sampler->collection.binaries, &sampler->collection.kallsyms,
			       sampler->named_locations);
	sampler->named_locations = window->locations.len;
}

static void deliver(struct live_sampler *sampler, struct profile *window, enum sampler_state state)
{
	struct binaries *binaries = &sampler->collection.binaries;
	struct delivery *waiting = &sampler->waiting;

	name_kernel_code(sampler, window);
	sampler->named_locations = 0;
	table_for_each(struct object, object, &window->objects) {
		if (object->binary == NO_ID)
			continue;
		lend(sampler, binaries->all.items[object->binary]);
		object->binary = binaries->all.items[object->binary]->loan;
	}
	if (binaries->continuous && state == SAMPLER_RUNNING)
		collector__forget(sampler->collector);
	pthread_mutex_lock(&sampler->lock);
	while (binaries->ended_loans.len)
		vec_push(&waiting->ended_loans,
			 binaries->ended_loans.items[--binaries->ended_loans.len]);
	vec_push(&waiting->windows, window);
	if (waiting->windows.len > sampler->schedule.backlog) {
		waiting->dropped_windows++;
		waiting->dropped_samples += profile__samples(waiting->windows.items[0]);
		profile__free(waiting->windows.items);
		vec_remove(&waiting->windows, 0, 1);
	}
	waiting->state = state;
	eventfd_write(sampler->ready, 1);
	pthread_mutex_unlock(&sampler->lock);
}

static bool is_due(struct live_sampler *sampler)
{
	struct sampler_schedule *schedule = &sampler->schedule;
	u64 least = schedule->interval / LEAST_WINDOW_RATIO, due = sampler->due, elapsed;

	if (schedule->pacer)
		return schedule->pacer->is_due(schedule->pacer->context, sampler->collector);
	elapsed = collector__progress(sampler->collector).elapsed;
	if (elapsed < due || (sampler->duration && elapsed + least > sampler->duration))
		return false;
	sampler->due =
		(due + schedule->interval > elapsed + least ? due : elapsed) + schedule->interval;
	return true;
}

static void begin_window(struct live_sampler *sampler, const struct profile *previous)
{
	const struct pacer *pacer = sampler->schedule.pacer;

	if (pacer)
		pacer->begin(pacer->context, sampler->collector, previous);
}

static void *run(void *context)
{
	struct live_sampler *sampler = context;
	struct collector *collector = sampler->collector;
	eventfd_t wakes;

	capture__raise_priority();
	while (collector__step(collector, sampler->wake)) {
		struct profile *window;

		eventfd_read(sampler->wake, &wakes);
		if (sampler->stopping)
			break;
		name_kernel_code(sampler, sampler->collection.profile);
		if (!is_due(sampler))
			continue;
		window = collector__cut(collector);
		begin_window(sampler, window);
		deliver(sampler, window, SAMPLER_RUNNING);
	}
	collector__finish(collector);
	deliver(sampler, sampler->collection.profile,
		collector__progress(collector).target_ended ? SAMPLER_TARGET_ENDED
							    : SAMPLER_STOPPED);
	sampler->collection.profile = NULL;
	/* The last view may be looked at for long. */
	collector__free(&sampler->collector);
	collection__free(&sampler->collection);
	return NULL;
}

static bool start(struct live_sampler *sampler, const struct capture_options *options,
		  struct command *command, struct error *error)
{
	struct binaries *binaries = &sampler->collection.binaries;

	if (sampler->ready < 0 || sampler->wake < 0)
		return fail(error, "cannot start sampling: %s (see ulimit -n)", strerror(errno));
	sampler->collector = collector__start(options, command->pid, &sampler->collection, error);
	if (!sampler->collector)
		return false;
	/* A hardware sample's stack needs the bounds of the kernel's functions. */
	if (options->continuous || options->stacks)
		kallsyms__init_live(&sampler->collection.kallsyms);
	/* A command's first moments must have the pace too. */
	begin_window(sampler, NULL);
	if (command->pid && !command__start(command, error)) {
		command__wait(command);
		return false;
	}
	sampler->open_limit = binaries->open_limit =
		MAX(1, binaries->open_limit / DESCRIPTOR_SHARES);
	sampler->running = thread__start(&sampler->thread, run, sampler);
	return sampler->running || fail(error, "cannot start a thread to sample (see ulimit -u)");
}

struct live_sampler *live_sampler__start(const struct capture_options *options,
					 const struct load_options *load, struct command *command,
					 struct sampler_schedule schedule, struct error *error)
{
	struct live_sampler *sampler = NEW(struct live_sampler);

	collection__init(&sampler->collection);
	sampler->collection.binaries.continuous = options->continuous;
	sampler->collection.binaries.builds.debug_dirs = &load->debug_dirs;
	/* The drain would load the kernel's names for its reader, who has a list of its own. */
	kallsyms__init(&sampler->collection.kallsyms, NULL);
	sampler->schedule = schedule;
	sampler->due = schedule.first;
	sampler->duration = options->duration;
	sampler->ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	sampler->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pthread_mutex_init(&sampler->lock, NULL);
	if (start(sampler, options, command, error))
		return sampler;
	collector__free(&sampler->collector);
	collection__free(&sampler->collection);
	live_sampler__free(&sampler);
	return NULL;
}

void live_sampler__nudge(struct live_sampler *sampler)
{
	eventfd_write(sampler->wake, 1);
}

void live_sampler__stop(struct live_sampler *sampler)
{
	if (!sampler->running)
		return;
	sampler->stopping = true;
	live_sampler__nudge(sampler);
	pthread_join(sampler->thread, NULL);
	sampler->running = false;
}

void live_sampler__free(struct live_sampler **pointer)
{
	struct live_sampler *sampler = *pointer;

	if (!sampler)
		return;
	live_sampler__stop(sampler);
	delivery__free(&sampler->waiting);
	cleanup_fd(&sampler->ready);
	cleanup_fd(&sampler->wake);
	pthread_mutex_destroy(&sampler->lock);
	free(sampler);
	*pointer = NULL;
}

int live_sampler__fd(const struct live_sampler *sampler)
{
	return sampler->ready;
}

u32 live_sampler__open_limit(const struct live_sampler *sampler)
{
	return sampler->open_limit;
}

struct delivery live_sampler__take(struct live_sampler *sampler)
{
	struct delivery taken;
	eventfd_t count;

	pthread_mutex_lock(&sampler->lock);
	taken = sampler->waiting;
	sampler->waiting = (struct delivery){ .state = taken.state };
	eventfd_read(sampler->ready, &count);
	pthread_mutex_unlock(&sampler->lock);
	return taken;
}
