/*
 * pages_overlaid FILE: touch() faults 350 times in an anonymous mapping, and 50 times in FILE,
 * which it maps over an untouched part of that on the way.
 */
#include <fcntl.h>

#include "pages.h"

#define PAGES 400UL
#define FIRST_OF_FILE 100UL
#define FILE_BYTES (50UL * PAGE)

int main(int argc, char **argv)
{
	int file = argc == 2 ? open(argv[1], O_RDWR | O_CREAT, 0600) : -1;
	char *memory = map_fresh(PAGES);

	require(file >= 0 && ftruncate(file, FILE_BYTES) == 0, "usage");
	map_code(touch);
	for (size_t i = 0; i < PAGES; i++) {
		if (i == FIRST_OF_FILE)
			require(mmap(memory + i * PAGE, FILE_BYTES, PROT_READ | PROT_WRITE,
				     MAP_PRIVATE | MAP_FIXED, file, 0) != MAP_FAILED,
				"mmap");
		touch(memory + i * PAGE);
	}
	return 0;
}
