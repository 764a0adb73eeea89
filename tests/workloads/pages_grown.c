/* pages_grown STEPS: each grows one block as realloc does, and touch() faults on its new pages. */
#include "pages.h"

#define STEP (1000UL * PAGE)

int main(int argc, char **argv)
{
	char *block = map_fresh(STEP / PAGE);

	require(argc == 2, "usage");
	map_code(touch);
	for (size_t size = STEP, steps = atol(argv[1]); steps--; size += STEP) {
		for (size_t at = size - STEP; at < size; at += PAGE)
			touch(block + at);
		block = mremap(block, size, size + STEP, MREMAP_MAYMOVE);
		require(block != MAP_FAILED, "mremap");
	}
	return 0;
}
