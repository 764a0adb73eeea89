/*
 * Steps through calls one instruction at a time, and takes one page fault at each, in the handler
 * of the trap. It keeps its own count of the calls in progress, and writes that for every step.
 */
#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>

#include "stacks_pause.h"

#ifdef __i386__
#define IP REG_EIP
#define SP REG_ESP
#else
#define IP REG_RIP
#define SP REG_RSP
#endif
#define TRAP_FLAG 0x100
#define MAX_STEPS 100000
#define ROUNDS 2

static volatile char *page;
static volatile int is_stepping, sink;
static uintptr_t last_ip, last_sp, calls[64];
static unsigned depth, steps;
static unsigned char depths[MAX_STEPS];

KEEP void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uintptr_t ip = registers[IP], sp = registers[SP], top = *(uintptr_t *)sp;

	(void)number, (void)info;
	while (depth && calls[depth - 1] < sp)
		depth--;
	if (sp == last_sp - sizeof(sp) && top - last_ip - 1 < 15 && top != ip)
		calls[depth++] = sp;
	last_ip = ip;
	last_sp = sp;
	registers[REG_EFL] &= ~TRAP_FLAG;
	if (!is_stepping || steps == MAX_STEPS)
		return;
	registers[REG_EFL] |= TRAP_FLAG;
	depths[steps++] = depth;
	madvise((void *)page, PAGE, MADV_DONTNEED);
	*page = 1;
}

KEEP int leaf(int value)
{
	return value * 3 + sink;
}

KEEP void use(void *memory)
{
	sink = *(volatile unsigned char *)memory = 1;
}

/* It saves registers, but only on one of its paths. */
KEEP int saves(int a, int b)
{
	int c, d;

	if (a < 0)
		return b;
	c = leaf(a);
	d = leaf(b + c);
	return leaf(a + d) + a * b + c * d;
}

KEEP int grows(int size)
{
	use(alloca(size));
	return saves(size, 2) + size;
}

/* With both, gcc finds the arguments through a register of their own. */
KEEP int realigns(int size)
{
	char aligned[64] __attribute__((aligned(64)));

	use(aligned);
	use(alloca(size));
	return grows(size) + size;
}

KEEP __attribute__((cold)) void complain(void)
{
	sink++;
}

KEEP int strays(int value)
{
	char large[5000];

	use(large);
	if (value == 7) {
		complain();
		value += saves(value, 1);
	}
	return leaf(value) + value;
}

KEEP int chooses(int value)
{
	int first = leaf(value);

	switch (value) {
	case 0:
		return first + leaf(1);
	case 1:
		return first * saves(-1, 2);
	case 2:
		return first - grows(16);
	case 3:
		return first ^ leaf(4);
	case 4:
		return first | leaf(first);
	}
	return first;
}

KEEP int passes_on(int value)
{
	return chooses(value + 1);
}

KEEP int compare(const void *a, const void *b)
{
	return leaf(*(const int *)a) - leaf(*(const int *)b);
}

/* The first round binds these lazily. */
KEEP void uses_libraries(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

	qsort(numbers, 3, sizeof(*numbers), compare);
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	sink = (int)now.tv_nsec;
}

KEEP void stepped(void)
{
	is_stepping = 1;
	__asm__ volatile("int3" ::: "memory");
	sink = realigns(40) + strays(7) + passes_on(0) + passes_on(1);
	uses_libraries();
	is_stepping = 0;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };
	FILE *output = fopen(argv[argc - 1], "w");

	page = mmap((void *)0x60000000, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	sigaction(SIGTRAP, &action, NULL);
	/* The first round is unwound in user space, and the next mostly by BPF. */
	for (volatile int round = 0; round < ROUNDS; round++) {
		stepped();
		let_memtrace_catch_up();
	}
	for (unsigned step = 0; step < steps; step++)
		fprintf(output, "%d\n", depths[step]);
	return fclose(output);
}
