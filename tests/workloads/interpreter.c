/* An endless switch, as a compiler builds it. The cases that read `never` never run. */
#include "workload.h"

#define STEPS 65536
/* An even case ends in a load, and falls through to an odd one. */
#define CASES(number, operation)              \
	case (number):                        \
		(void)never[number];          \
		__attribute__((fallthrough)); \
	case (number) + 1:                    \
		value operation;              \
		break

volatile long never[8];
unsigned char steps[STEPS];
volatile uint64_t sink;

KEEP uint64_t interpret(uint64_t value)
{
	for (size_t i = 0; i < STEPS; i++) {
		switch (steps[i]) {
			CASES(0, += 12345);
			CASES(2, ^= value >> 7);
			CASES(4, *= 1664525);
			CASES(6, -= value << 3);
		default:
			return 0;
		}
	}
	return value;
}

int main(void)
{
	uint64_t state = 1;

	for (size_t i = 0; i < STEPS; i++) {
		state = next_random(state);
		steps[i] = state % 8 | 1;
	}
	say_ready();
	for (;;)
		sink = interpret(sink);
}
