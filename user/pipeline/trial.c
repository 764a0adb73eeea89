#include "pipeline/trial.h"

#include <errno.h>
#include <sys/mman.h>
#include <time.h>

#include "base/units.h"
#include "collect/plan.h"

/* Few enough that their faults all keep a byte-exact address. */
#define TURNS_AT_A_TIME 128
/* Between two steps of the collector. */
#define SLICE (25 * NS_PER_MS)

bool chain__make(struct chain *chain, size_t bytes, struct error *error)
{
	/* Shared memory keeps its contents when its pages are unmapped, to fault again. */
	struct chase_node *nodes =
		mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	size_t count = bytes / sizeof(*nodes);

	if (nodes == MAP_FAILED)
		return fail(error, "cannot map %s for a trial: %s", units__bytes(bytes).text,
			    strerror(errno));
	/* A factor of 4n + 1 and an odd step visit every number below a power of two. */
	for (size_t i = 0; i < count; i++)
		nodes[i].next[0] = nodes[i].next[1] =
			&nodes[(i * 2654435761U + 40503) & (count - 1)];
	*chain = (struct chain){ nodes, bytes };
	return true;
}

void chain__free(struct chain *chain)
{
	if (chain->nodes)
		munmap(chain->nodes, chain->bytes);
}

static u64 cpu_time(void)
{
	return (u64)clock() * (NS_PER_SECOND / CLOCKS_PER_SEC);
}

static void exercise(const struct trial *trial, const struct chain *chain,
		     struct collector *collector)
{
	bool writes = trial->source == SOURCE_STORES || trial->source == SOURCE_FAULTS;
	struct chase_node *node = chain->nodes;
	u64 start = cpu_time(), next_step = SLICE, used = 0;

	while (used < trial->cpu_time &&
	       collector__progress(collector).samples < trial->enough_samples) {
		node = (writes ? chase__store : chase__load)(node, TURNS_AT_A_TIME);
		used = cpu_time() - start;
		if (used >= next_step) {
			collector__step(collector, -1);
			next_step = used + SLICE;
		}
	}
}

static struct capture_options own_process(u32 *pid, enum source_id source)
{
	*pid = getpid();
	return (struct capture_options){ .target = TARGET_PROCESSES,
					 .ids = { .items = pid, .len = 1 },
					 .sources = SOURCE_BIT(source) };
}

/* Drops "cannot sample X: ", since the caller knows the source and the pid is our own. */
static bool fail_with_cause(struct error *error)
{
	const char *cause = strstr(error->message, ": ");

	return fail(error, "%s", cause ? cause + 2 : error->message);
}

bool trial__run(const struct trial *trial, const struct chain *chain, struct collection *collection,
		struct error *error)
{
	u32 pid;
	struct capture_options options = own_process(&pid, trial->source);
	CLEANUP(collector__free) struct collector *collector = NULL;
	const struct event *event;

	if (trial->source == SOURCE_FAULTS)
		madvise(chain->nodes, chain->bytes, MADV_DONTNEED);
	collector = collector__start(&options, 0, collection, error);
	if (!collector)
		return fail_with_cause(error);
	exercise(trial, chain, collector);
	collector__finish(collector);
	event = collection->profile->events.items[0];
	if (event->code_rows.len || (event->kind == EVENT_STALL && event->other_rows.len))
		return true;
	return fail(
		error, "its event opens but gives no samples (%s)",
		event->kind == EVENT_MEMORY
			? "a hypervisor or another profiler may hold the PMU; -e stall needs none"
			: "a sandbox such as gVisor may only imitate perf events; use a real "
			  "Linux kernel");
}

u32 trial__expand(enum source_id group)
{
	u32 pid;
	struct capture_options options = own_process(&pid, group);
	CLEANUP(target__free) struct target target = {};
	CLEANUP(plan__free) struct plan plan = {};
	CLEANUP(profile__free) struct profile *profile = profile__new();
	struct error ignored;
	u32 sources = 0;

	if (!target__find(&target, &options, 0, &ignored) ||
	    !plan__make(&plan, &options, &target, profile, &ignored))
		return 0;
	vec_for_each(chosen, &plan.chosen)
		sources |= SOURCE_BIT(chosen->id);
	return sources;
}
