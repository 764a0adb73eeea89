/*
 * Page faults in touch(), from callers whose shares are known. With "wait", it then says "ready",
 * and repeats one caller's faults for each letter of its input. With "memset", libc has the faults.
 * Build it with -O1, which keeps each call.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096
#define FRAME __attribute__((noinline))

static char *fresh(size_t pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	if (memory == MAP_FAILED)
		exit(1);
	madvise(memory, pages * PAGE, MADV_NOHUGEPAGE);
	return memory;
}

FRAME void touch(size_t pages)
{
	volatile char *memory = fresh(pages);

	for (size_t page = 0; page < pages; page++)
		memory[page * PAGE] = 1;
	munmap((void *)memory, pages * PAGE);
}

FRAME void fill(size_t pages)
{
	touch(pages);
}

static inline __attribute__((always_inline)) void folded_in(size_t pages)
{
	fill(pages);
}

FRAME void parse(void)
{
	folded_in(3000);
}

FRAME void print(void)
{
	fill(1000);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void descend(int depth, size_t pages)
{
	if (depth > 1)
		descend(depth - 1, pages);
	else
		touch(pages);
}

FRAME int main(int argc, char **argv)
{
	if (argc > 1 && strcmp(argv[1], "memset") == 0) {
		void *(*volatile set)(void *, int, size_t) = memset;

		return !set(fresh(1000), 1, (size_t)1000 * PAGE);
	}
	if (argc > 1) {
		puts("ready");
		fflush(stdout);
		for (int c; (c = getchar()) != EOF;) {
			if (c == 'p')
				print();
			else if (c == 'd')
				descend(3, 1500);
		}
		return 0;
	}
	parse();
	print();
	descend(3, 400);
	descend(7, 200);
	descend(400, 100);
	return 0;
}
