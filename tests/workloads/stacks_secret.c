/*
 * Takes faults under a stack that is full of the 8 letters in $SECRET, which also stand in the
 * place of a return address. A first line of input brings a few, and a second enough to fill the
 * ring with copies.
 */
#include <sys/mman.h>

#include "workload.h"

#define WORDS 3072

static volatile char *page;

KEEP void touch(volatile uint64_t *words, int faults)
{
	for (int fault = 0; fault < faults; fault++) {
		/* A copy brings only what has changed. */
		for (int i = 0; i < WORDS; i += 32)
			words[i]++;
		madvise((void *)page, PAGE, MADV_DONTNEED);
		*page = 1;
	}
}

KEEP void loses_its_caller(volatile uint64_t *words)
{
	((volatile uint64_t *)__builtin_frame_address(0))[1] = words[0];
	for (int faults = 10;; faults = 2000) {
		say_ready();
		wait_for_go();
		touch(words, faults);
	}
}

int main(void)
{
	uint64_t words[WORDS];

	page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < WORDS; i++)
		memcpy(&words[i], getenv("SECRET") ?: "no words", sizeof(*words));
	loses_its_caller(words);
}
