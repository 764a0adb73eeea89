/* many_sites FAULTS: page faults in 4,096 pages, at 4 stores in each of 1,024 functions. */
#include <sys/prctl.h>

#include "pages.h"

#define STORES 4096
#define STORE_BYTES 4
#define PAGES 4096
#define NAMES 4

/* Each store is followed by a return, so each can be called. */
__asm__(".pushsection .text\n"
	".macro site\n"
	".type site_\\@, @function\n"
	"site_\\@:\n"
	".rept 4\n"
	"movb $1, (%rdi)\n"
	"ret\n"
	".endr\n"
	".size site_\\@, . - site_\\@\n"
	".endm\n"
	".set stores, .\n"
	".rept 1024\n"
	"site\n"
	".endr\n"
	".popsection");
extern char stores[];

int main(int argc, char **argv)
{
	static const char *const names[NAMES] = { "parse", "plan", "scan", "merge" };
	char *memory = map_fresh(PAGES);
	uint64_t state = 1;

	require(argc == 2, "usage");
	for (long i = 0, faults = atol(argv[1]); i < faults; i++) {
		long page = i % PAGES;
		void (*store)(char *);

		if (page == 0) {
			require(madvise(memory, (size_t)PAGES * PAGE, MADV_DONTNEED) == 0,
				"madvise");
			prctl(PR_SET_NAME, names[i * NAMES / faults]);
		}
		state = next_random(state);
		/* A few stores are hot, and most are cold. */
		store = (void (*)(char *))(stores +
					   (state % STORES >> state / STORES % 8) * STORE_BYTES);
		store(memory + page * PAGE + page % 64 * 64);
	}
	return 0;
}
