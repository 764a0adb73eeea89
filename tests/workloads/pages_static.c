/*
 * pages_static ROUNDS: each round, touch() faults 1,001 times in `left` and 1,501 times in `right`.
 * They meet in the middle of a cache line, and both fault in that line.
 */
#include "pages.h"

#define LEFT_PAGES 1000UL
#define RIGHT_PAGES 1500UL

/* Only the assembler can promise that two variables are adjacent. */
__asm__(".pushsection .bss\n"
	".balign 4096\n"
	".skip 100\n"
	".type left, @object\n"
	"left: .skip 1000 * 4096 + 1\n"
	".size left, . - left\n"
	".type right, @object\n"
	"right: .skip 1500 * 4096 + 1\n"
	".size right, . - right\n"
	".balign 4096\n"
	".popsection");
extern char left[], right[];

static void sweep(char *array, size_t pages)
{
	char *start = array - (uintptr_t)array % PAGE;

	refuse_huge_pages(start, (pages + 1) * PAGE);
	require(madvise(start, (pages + 1) * PAGE, MADV_DONTNEED) == 0, "madvise");
	for (size_t i = 0; i <= pages; i++)
		touch(array + i * PAGE);
}

int main(int argc, char **argv)
{
	require(argc == 2, "usage");
	map_code(touch);
	/* The rest of the .bss then follows anonymous memory, and no file. */
	require(madvise(left - (uintptr_t)left % PAGE, PAGE, MADV_DONTDUMP) == 0, "madvise");
	for (int rounds = atoi(argv[1]); rounds > 0; rounds--) {
		sweep(left, LEFT_PAGES);
		sweep(right, RIGHT_PAGES);
	}
	return 0;
}
