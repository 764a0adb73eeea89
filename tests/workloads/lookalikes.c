/* Loops whose overwritten registers invite a wrong guess at the variable. Usage: MODE */
#include "workload.h"

#define COUNT (1U << 22)
#define USERS (1U << 18)

struct node {
	struct node *next;
};

struct user {
	uint64_t key;
	char rest[120];
};

/* The decoys lie on both sides, whichever way the compiler orders variables. */
uint32_t first[COUNT], second[COUNT];
struct node left[COUNT], right[COUNT];
char decoy_a[MIB];
struct user users[USERS];
char decoy_b[MIB];

/* One cycle through all indexes, which no prefetcher can follow. */
static uint32_t after(uint32_t index)
{
	return (index * 1664525 + 1013904223) % COUNT;
}

KEEP static uint64_t two_tables(uint64_t turns)
{
	uint32_t index = 0;

	while (turns--)
		index = second[first[index]];
	return index;
}

KEEP static uint64_t two_lists(uint64_t turns)
{
	const struct node *node = left;

	while (turns--)
		node = node->next->next;
	return (uintptr_t)node;
}

KEEP static uint64_t offset_index(uint64_t turns)
{
	uint64_t sum = 0;

	/* users[id - 100].key, as gcc folds it in a program that is not position-independent. */
	for (uint64_t i = 0; i < turns; i++) {
		uint64_t value = (first[i % COUNT] % USERS + 100) * sizeof(struct user);

#ifdef __PIE__
		value = users[value / sizeof(struct user) - 100].key;
#else
		__asm__ volatile("mov users-12800(%0),%0" : "+r"(value));
#endif
		sum += value;
	}
	return sum;
}

KEEP static int goes_on(const struct node *node)
{
	__asm__ volatile("" : "+r"(node));
	return node != NULL;
}

KEEP static uint64_t entered_in_the_middle(const struct node *node)
{
	while (goes_on(node))
		node = node->next;
	return (uintptr_t)node;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";
	volatile uint64_t turns = UINT64_MAX;
	int one_list = strcmp(mode, "entered_in_the_middle") == 0;

	for (uint32_t i = 0; i < COUNT; i++) {
		first[i] = second[i] = after(i);
		left[i].next = one_list ? &left[after(i)] : &right[after(i)];
		right[i].next = &left[after(i)];
		users[i % USERS].key = i;
	}
	say_ready();
	if (one_list)
		return entered_in_the_middle(left) == 0;
	if (strcmp(mode, "two_tables") == 0)
		return two_tables(turns) == 0;
	if (strcmp(mode, "two_lists") == 0)
		return two_lists(turns) == 0;
	return offset_index(turns) == 0;
}
