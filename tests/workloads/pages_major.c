/* pages_major FILE COUNT: COUNT major faults in peek(), on a file that it makes on a disk. */
#include <fcntl.h>

#include "pages.h"

KEEP static char peek(const volatile char *byte)
{
	return *byte;
}

int main(int argc, char **argv)
{
	static const char page[PAGE] = { 1 };
	size_t count;
	char *memory;
	int fd;

	require(argc == 3, "usage");
	count = strtoul(argv[2], NULL, 0);
	fd = open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600);
	require(fd >= 0, argv[1]);
	for (size_t i = 0; i < count; i++)
		require(write(fd, page, PAGE) == PAGE, "write");
	require(fsync(fd) == 0 && posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED) == 0, "evict");
	memory = mmap(NULL, count * PAGE, PROT_READ, MAP_SHARED, fd, 0);
	/* Read-ahead would bring in the neighbours. */
	require(memory != MAP_FAILED && madvise(memory, count * PAGE, MADV_RANDOM) == 0, "mmap");
	map_code(peek);
	for (size_t i = 0; i < count; i++)
		peek(memory + i * PAGE);
	touch_fresh(count);
	return 0;
}
