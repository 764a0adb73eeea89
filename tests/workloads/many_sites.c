/* many_sites FAULTS: page faults in 4,096 pages, at 4 stores in each of 1,024 functions. */
#include <sys/prctl.h>

#define SITES 1024
#include "sites.h"

#define PAGES 4096
#define NAMES 4

int main(int argc, char **argv)
{
	static const char *const names[NAMES] = { "parse", "plan", "scan", "merge" };
	char *memory = map_fresh(PAGES);
	uint64_t state = 1;

	require(argc == 2, "usage");
	for (long i = 0, faults = atol(argv[1]); i < faults; i++) {
		long page = i % PAGES;

		if (page == 0) {
			require(madvise(memory, (size_t)PAGES * PAGE, MADV_DONTNEED) == 0,
				"madvise");
			prctl(PR_SET_NAME, names[i * NAMES / faults]);
		}
		state = next_random(state);
		/* A few stores are hot, and most are cold. */
		store_at(state % STORES >> state / STORES % 8,
			 memory + page * PAGE + page % 64 * 64);
	}
	return 0;
}
