/*
 * Faults in known shares: 4,000 and 3,000 at the two stores of pair(), in anonymous memory, and
 * 2,000 in touch(), at byte 72 of each page of `table`.
 */
#include "pages.h"

static char table[2000 * PAGE] __attribute__((aligned(PAGE)));

KEEP static void pair(volatile char *first, volatile char *second)
{
	*first = 1;
	*second = 2;
}

int main(void)
{
	char *first = map_fresh(4000), *second = map_fresh(3000);

	map_code(pair);
	map_code(touch);
	refuse_huge_pages(table, sizeof(table));
	for (size_t i = 0; i < 4000; i++)
		pair(first + i * PAGE, second + i % 3000 * PAGE);
	for (size_t at = 72; at < sizeof(table); at += PAGE)
		touch(table + at);
	return 0;
}
