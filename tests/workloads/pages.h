/* Page faults in known numbers, all at the one store in touch(). */
#pragma once

#include <sys/mman.h>

#include "pinned.h"

static inline void require(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

/* The symbol ends before the return, which faults if the kernel is moving the stack's page. */
void touch(volatile char *byte);
__asm__(".pushsection .text\n"
	".globl touch\n"
	".type touch, @function\n"
	"touch: movb $1, (%rdi)\n"
	".size touch, . - touch\n"
	"ret\n"
	".popsection");

/* Maps a function's code from elsewhere, so that fetching it is not one of its own faults. */
static inline void map_code(const void *function)
{
	const volatile char *code = function;

	(void)code[0];
	(void)code[63];
}

/* Makes each page take a fault of its own. */
static inline void refuse_huge_pages(void *start, size_t size)
{
	size_t skew = (uintptr_t)start % PAGE;

	/* A kernel that fails this has no huge pages. */
	madvise((char *)start - skew, size + skew, MADV_NOHUGEPAGE);
}

static inline char *map_fresh(size_t pages)
{
	char *memory = mmap(NULL, pages * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED, "mmap");
	refuse_huge_pages(memory, pages * PAGE);
	require(mprotect(memory, pages * PAGE, PROT_READ | PROT_WRITE) == 0, "mprotect");
	return memory;
}

/* Takes exactly `count` faults, in at most 16 MiB. */
static inline void touch_fresh(size_t count)
{
	size_t pages = count < 4096 ? count : 4096;
	char *memory = map_fresh(pages);

	map_code(touch);
	for (size_t i = 0; i < count; i++) {
		if (i && i % pages == 0)
			require(madvise(memory, pages * PAGE, MADV_DONTNEED) == 0, "madvise");
		touch(memory + i % pages * PAGE);
	}
}
