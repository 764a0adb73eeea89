/*
 * Faults steadily, mostly in reader(). After SIGUSR1 it faults in once(), and from then on only in
 * writer(), at a much higher rate. It prints a line after each 10 rounds, which take 0.1 s or more.
 */
#include <signal.h>

#include "refault.h"

static char first_page[PAGE] __attribute__((aligned(PAGE)));
static char second_page[PAGE] __attribute__((aligned(PAGE)));
static volatile sig_atomic_t changed;

KEEP static void reader(void){ REFAULT_BY_READING(first_page) }

KEEP static void writer(void){ REFAULT_BY_WRITING(second_page) }

KEEP static void once(void)
{
	REFAULT(first_page, ((volatile char *)first_page)[0] = 2)
}

static void change(int number)
{
	changed = number;
}

int main(void)
{
	int phase = 0;

	signal(SIGUSR1, change);
	say_ready();
	for (unsigned round = 1;; round++) {
		if (changed && !phase) {
			phase = 1;
			for (int i = 0; i < 20; i++)
				once();
			puts("changed");
		}
		if (!phase)
			reader();
		for (int i = 0; i < (phase ? 4 : round % 4 == 0); i++)
			writer();
		if (round % 10 == 0)
			puts("tick");
		fflush(stdout);
		usleep(10000);
	}
}
