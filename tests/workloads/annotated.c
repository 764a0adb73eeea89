/* Functions to annotate. With -DTWIN it is a second file, which has a `twin` of its own. */
#include <sys/mman.h>

#include "workload.h"

KEEP static int twin(const volatile int *number)
{
	return *number + 1;
}

int other_twin(const volatile int *number);

#ifdef TWIN
int other_twin(const volatile int *number)
{
	return twin(number) + 1;
}
#else
static volatile char shelf[64 * PAGE] __attribute__((aligned(PAGE)));
static volatile struct {
	int first, second;
} pair;

KEEP static void never_sampled(void)
{
	fputs("never\n", stdout);
}

KEEP static void touch(volatile char *fresh, long pages)
{
	for (long page = 0; page < pages; page++)
		fresh[page * PAGE] = 1; /* mark: fresh */
	for (long page = 0; page < pages / 3; page++)
		shelf[page * PAGE] = 2; /* mark: shelf */
	if (pair.second)
		never_sampled();
	if (pair.first)
		abort();
}

int main(int argc, char **argv __attribute__((unused)))
{
	long pages = 150;
	char *fresh = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	if (argc > 1) {
		say_ready();
		wait_for_go();
	}
	pair.first = 0;
	touch(fresh, pages);
	return twin(&pair.first) + other_twin(&pair.first) - 3;
}
#endif
