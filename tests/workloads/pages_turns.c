/*
 * pages_turns ROUNDS: two threads take turns in one mapping. In each turn, touch() faults 20 times
 * under the name "first" and 30 times under "second", and no mapping changes.
 */
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>

#include "pages.h"

#define TURN_PAGES 50UL

static long rounds;

static void *take_turns(void *memory)
{
	char *next = memory;

	for (long round = 0; round < rounds; round++) {
		for (size_t i = 0; i < TURN_PAGES; i++, next += PAGE) {
			if (i == 0 || i == 20)
				prctl(PR_SET_NAME, i ? "second" : "first");
			touch(next);
		}
		sched_yield();
	}
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t other;
	char *memory;

	require(argc == 2, "usage");
	rounds = atol(argv[1]);
	memory = map_fresh(2 * rounds * TURN_PAGES);
	map_code(touch);
	require(!pthread_create(&other, NULL, take_turns, memory + rounds * TURN_PAGES * PAGE),
		"pthread_create");
	take_turns(memory);
	return pthread_join(other, NULL);
}
