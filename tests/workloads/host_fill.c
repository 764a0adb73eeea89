/*
 * Fills `canvas` for half a second of CPU time, after a line of input. An emulator interrupts a
 * plain loop only at its branch targets, but it does interrupt a string instruction.
 */
#include <time.h>

#include "workload.h"

static char canvas[MIB];

KEEP static void fill(void)
{
	char *at = canvas;
	size_t left = sizeof(canvas);

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(left) : "a"(1) : "memory");
}

int main(void)
{
	fill();
	say_ready();
	wait_for_go();
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;)
		fill();
	return 0;
}
