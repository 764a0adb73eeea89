/*
 * app SECONDS: takes page faults in touch(), in rounds that are so far apart.
 * SIGUSR1 starts the next round at once. With 0 there is only one, and then faults in the kernel.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
/* A daemon under emulation samples one fault in hundreds. */
#define BYTES (4000L * PAGE)

static __attribute__((noinline)) void touch(volatile char *bytes)
{
	for (long at = 0; at < BYTES; at += PAGE)
		bytes[at] = 1;
}

static void wake(int signal __attribute__((unused)))
{
}

int main(int argc, char **argv)
{
	char *bytes = mmap(NULL, BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	unsigned seconds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;

	if (bytes == MAP_FAILED)
		return 1;
	signal(SIGUSR1, wake);
	madvise(bytes, BYTES, MADV_NOHUGEPAGE);
	for (;;) {
		sleep(seconds);
		touch(bytes);
		madvise(bytes, BYTES, MADV_DONTNEED);
		if (!seconds)
			return read(open("/dev/zero", O_RDONLY), bytes, BYTES) < 0;
	}
}
