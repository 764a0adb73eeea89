/* pages_woven ROUNDS: in each, site_N faults on 100 * (N + 1) pages of one mapping, by turns. */
#define SITES 4
#include "sites.h"

#define PAGES 1000

int main(int argc, char **argv)
{
	static const int turns[] = { 3, 2, 3, 1, 2, 3, 0, 1, 2, 3 };
	char *memory = map_fresh(PAGES);

	require(argc == 2, "usage");
	for (long round = atol(argv[1]); round > 0; round--) {
		for (long page = 0; page < PAGES; page++)
			store_at(4L * turns[page % 10], memory + page * PAGE);
		require(madvise(memory, PAGES * PAGE, MADV_DONTNEED) == 0, "madvise");
	}
	return 0;
}
