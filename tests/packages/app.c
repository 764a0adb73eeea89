/* Takes 20 page faults in touch() each second; or only once, if it has an argument. */
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define BYTES (20L * PAGE)

static __attribute__((noinline)) void touch(volatile char *bytes)
{
	for (int at = 0; at < BYTES; at += PAGE)
		bytes[at] = 1;
}

int main(int argc, char **argv __attribute__((unused)))
{
	char *bytes = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	while (bytes != MAP_FAILED && madvise(bytes, BYTES, MADV_DONTNEED) == 0) {
		touch(bytes);
		if (argc > 1)
			return 0;
		sleep(1);
	}
	return 1;
}
