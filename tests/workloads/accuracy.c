/* accuracy LOOP: runs one loop for ever. Each waits for one access, or for none. */
#include <pthread.h>
#include <stdatomic.h>

#include "workload.h"

#define BYTES (256 * MIB)
#define NODES (BYTES / sizeof(struct node))
#define WORDS (BYTES / sizeof(uint64_t))
#define TURNS (1UL << 24)

struct node {
	struct node *next;
} __attribute__((aligned(64)));

struct node nodes[NODES];
uint64_t words[WORDS];
atomic_ulong counter __attribute__((aligned(64)));
volatile uint32_t divisor = 3;
volatile uint64_t sink;

KEEP struct node *chase(struct node *node, unsigned long turns)
{
	while (turns--)
		node = node->next;
	return node;
}

KEEP uint64_t gather(uint64_t state, unsigned long turns)
{
	uint64_t sum = 0;

	while (turns--) {
		state = next_random(state);
		sum += words[state % WORDS];
	}
	return sum;
}

KEEP uint64_t scatter(uint64_t state, unsigned long turns)
{
	while (turns--) {
		state = next_random(state);
		words[state % WORDS] = state;
	}
	return state;
}

KEEP uint64_t contend(uint64_t state, unsigned long turns)
{
	while (turns--)
		atomic_fetch_add(&counter, 1);
	return state;
}

KEEP uint64_t contend_widely(uint64_t state, unsigned long turns)
{
	while (turns--) {
		state = next_random(state);
		__atomic_fetch_add(&words[state % WORDS], 1, __ATOMIC_SEQ_CST);
	}
	return state;
}

KEEP uint64_t registers(uint64_t state, unsigned long turns)
{
	while (turns--)
		state = next_random(state);
	return state;
}

/* The divisor is loaded in every turn, but the time goes to the division. */
KEEP uint64_t divide(uint64_t seed, unsigned long turns)
{
	uint32_t value = seed;

	while (turns--) {
		uint32_t high = 1;

		__asm__("divl %2" : "+a"(value), "+d"(high) : "r"(divisor) : "cc");
	}
	return value;
}

KEEP uint64_t divide_by_memory(uint64_t seed, unsigned long turns)
{
	uint32_t value = seed;

	while (turns--) {
		uint32_t high = 1;

		__asm__("divl %2" : "+a"(value), "+d"(high) : "m"(divisor) : "cc");
	}
	return value;
}

static void chase_for_ever(void)
{
	/* These constants give one cycle through all the nodes, in no order that a CPU can guess.
	 */
	for (size_t i = 0; i < NODES; i++)
		nodes[i].next = &nodes[(i * 1664525 + 1013904223) % NODES];
	say_ready();
	for (struct node *node = nodes; node;)
		node = chase(node, TURNS);
}

static uint64_t (*loop)(uint64_t state, unsigned long turns);

static void *repeat(void *unused)
{
	for (uint64_t seed = 1; seed; seed = next_random(seed))
		sink = loop(seed, TURNS);
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		uint64_t (*run)(uint64_t state, unsigned long turns);
	} loops[] = {
		{ "gather", gather },
		{ "scatter", scatter },
		{ "contend", contend },
		{ "contend_widely", contend_widely },
		{ "registers", registers },
		{ "divide", divide },
		{ "divide_by_memory", divide_by_memory },
	};
	pthread_t rival;

	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "chase") == 0)
		chase_for_ever();
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++) {
		if (strcmp(argv[1], loops[i].name) == 0)
			loop = loops[i].run;
	}
	if (!loop)
		return 2;
	if (loop == gather || loop == scatter || loop == contend_widely)
		memset(words, 1, sizeof(words));
	if ((loop == contend || loop == contend_widely) &&
	    pthread_create(&rival, NULL, repeat, NULL))
		return 1;
	say_ready();
	repeat(NULL);
}
