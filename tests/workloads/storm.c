/* storm [COUNT]: starts processes in turn, for ever; or so many, which each map a file 16 times. */
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "workload.h"

#define MAPPINGS 16

static int live(void *file)
{
	for (int i = 0; file && i < MAPPINGS; i++)
		munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, *(int *)file, 0), PAGE);
	return 0;
}

int main(int argc, char **argv)
{
	static char stack[16 * PAGE] __attribute__((aligned(16)));
	int file = open("/proc/self/exe", O_RDONLY);
	long count = argc > 1 ? atol(argv[1]) : 0;

	/* With no address space to copy, even an emulated CPU starts hundreds a second. */
	for (long i = 0; !count || i < count; i++) {
		if (clone(live, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
			  count ? &file : NULL) < 0)
			return 1;
		wait(NULL);
	}
	return 0;
}
