/*
 * Fills `canvas` for half a second of CPU time, after a line of input. An emulator interrupts a
 * plain loop only at its branch targets, but it does interrupt a string instruction.
 */
#include <time.h>

#include "workload.h"

/* A guest's clock also runs while a busy host keeps the guest waiting. */
#define MIN_FILLS 100

static char canvas[MIB];

KEEP static void fill(void)
{
	char *at = canvas;
	size_t left = sizeof(canvas);

	__asm__ volatile("rep stosb" : "+D"(at), "+c"(left) : "a"(1) : "memory");
}

int main(void)
{
	clock_t start;

	fill();
	say_ready();
	wait_for_go();
	start = clock();
	for (int fills = 0; fills < MIN_FILLS || clock() - start < CLOCKS_PER_SEC / 2; fills++)
		fill();
	return 0;
}
