/* Faults in fill(), one for each fresh_page(). */
#pragma once

#include "pages.h"

#define POOL_PAGES 4096
/* After a call, it keeps that from being a jump. */
#define NO_TAIL_CALL __asm__ volatile("")

static char *pool;

/* As touch(), but with unwind information. */
void fill(volatile char *byte);
__asm__(".pushsection .text\n"
	".type fill, @function\n"
	"fill: .cfi_startproc\n"
	"movb $1, (%rdi)\n"
	".size fill, . - fill\n"
	".cfi_endproc\n"
	"ret\n"
	".popsection");

static inline void make_pool(void)
{
	pool = map_fresh(POOL_PAGES);
	map_code(fill);
}

static inline char *fresh_page(void)
{
	static size_t used;

	if (used == POOL_PAGES)
		require(madvise(pool, used * PAGE, MADV_DONTNEED) == 0, "madvise");
	used %= POOL_PAGES;
	return pool + used++ * PAGE;
}
