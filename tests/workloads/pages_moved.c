/*
 * pages_moved FILE ROUNDS: each round, touch() faults PAGES times at one address in anonymous
 * memory, as often there in FILE, and as often in anonymous memory that mremap has moved.
 */
#include <fcntl.h>

#include "pages.h"

#define PAGES 500UL
#define BYTES (PAGES * PAGE)

static void sweep(char *memory)
{
	refuse_huge_pages(memory, BYTES);
	for (size_t i = 0; i < PAGES; i++)
		touch(memory + i * PAGE);
}

static char *map_at(char *address, int flags, int file)
{
	require(mmap(address, BYTES, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | flags, file,
		     0) == address,
		"mmap");
	return address;
}

int main(int argc, char **argv)
{
	int file = argc == 3 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
	/* Far from all else, so that no record has ever spoken of the second. */
	char *first = (char *)(1UL << 44), *second = (char *)(1UL << 45);

	require(file >= 0 && ftruncate(file, BYTES) == 0, "usage");
	map_code(touch);
	for (int rounds = atoi(argv[2]); rounds > 0; rounds--) {
		sweep(map_at(first, MAP_ANONYMOUS, -1));
		sweep(map_at(first, 0, file));
		require(mremap(map_at(first, MAP_ANONYMOUS, -1), BYTES, BYTES,
			       MREMAP_MAYMOVE | MREMAP_FIXED, second) == second,
			"mremap");
		sweep(second);
	}
	return 0;
}
