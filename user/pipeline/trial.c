#include "pipeline/trial.h"

#include <sys/mman.h>
#include <time.h>

#include "base/units.h"
#include "collect/collector.h"
#include "collect/sources.h"
#include "profile/event.h"

#define TRIAL_CPU_TIME (20 * NS_PER_MS)
#define TRIAL_BYTES (1 << 20)

/* Uses CPU time and touches fresh pages, so that every source has something to see. */
static void exercise(void)
{
	volatile u8 *memory =
		mmap(NULL, TRIAL_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	clock_t start = clock();

	if (memory == MAP_FAILED)
		return;
	do {
		for (size_t at = 0; at < TRIAL_BYTES; at += 64)
			memory[at]++;
	} while ((u64)(clock() - start) * (NS_PER_SECOND / CLOCKS_PER_SEC) < TRIAL_CPU_TIME);
	munmap((void *)memory, TRIAL_BYTES);
}

bool trial__run(size_t index, struct error *error)
{
	u32 self = getpid();
	struct capture_options options = { .target = TARGET_PROCESSES,
					   .ids = { .items = &self, .len = 1 },
					   .sources = 1U << index };
	CLEANUP(collection__free) struct collection collection = {};
	CLEANUP(collector__free) struct collector *collector = NULL;
	const struct event *event;

	collection__init(&collection);
	if (!source__check(sources__at(index), error))
		return false;
	collector = collector__start(&options, 0, &collection, error);
	if (!collector) {
		/* "cannot sample pid N" would only confuse: the pid is our own. */
		const char *cause = strstr(error->message, ": ");

		return fail(error, "%s", cause ? cause + 2 : error->message);
	}
	exercise();
	collector__finish(collector);
	event = collection.profile->events.items[0];
	return event->code_rows.len || event->other_rows.len ||
	       fail(error, "its event opens but gives no samples (a sandbox such as gVisor may "
			   "only imitate perf events; use a real Linux kernel)");
}
