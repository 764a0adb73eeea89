/* Faults on fetching getppid's PLT entry. A timer would only see the entry as a branch target. */
#include "refault.h"

/* Starts and ends on a page boundary, so that it shares no page with the PLT. */
KEEP __attribute__((aligned(PAGE))) static void call_through_plt(void)
{
	/* Through a pointer, or the return from this call's own entry would bring the page back. */
	int (*volatile advise)(void *, size_t, int) = madvise;
	char *entry;

	__asm__("lea getppid@PLT(%%rip), %0" : "=r"(entry));
	for (int i = 0; i < FAULTS; i++) {
		if (advise(entry - (uintptr_t)entry % PAGE, PAGE, MADV_DONTNEED))
			abort();
		getppid();
	}
	__asm__ volatile(".balign 4096");
}

int main(void)
{
	call_through_plt();
}
