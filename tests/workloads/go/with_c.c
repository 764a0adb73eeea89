#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "../stacks_pause.h"

#define TRAP_FLAG 0x100
#define OPCODE_SYSCALL 0x050f
#define MAX_STEPS 200000
/* A step sends up to 24 KB of two stacks, and mostly 6. So many fit the ring. */
#define STEPS_PER_PAUSE 1000

void calledBack(void);
void calledBriefly(void);

static volatile char *page;
static volatile int steps_left;

__attribute__((noinline)) void touch_in_c(volatile char *memory, int pages)
{
	for (long page = 0; page < pages; page++)
		memory[page << 12] = 1;
}

void call_back(void)
{
	calledBack();
}

int call_briefly(void)
{
	calledBriefly();
	return steps_left;
}

/* Steps are so slow that the goroutine would be preempted in every function. */
static void cancel_preemption(const greg_t *registers)
{
	const unsigned compares_guard = 0x10663b49; /* cmp 16(%r14),%rsp */
	unsigned long *goroutine = (unsigned long *)registers[REG_R14];

	if (*(unsigned *)registers[REG_RIP] == compares_guard && (long)goroutine[2] < 0)
		goroutine[2] = goroutine[0] + 1024;
}

/* It takes one fault for each instruction. A trap that is blocked would end the process. */
void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	(void)number, (void)info;
	registers[REG_EFL] &= ~TRAP_FLAG;
	if (steps_left-- <= 0 || (*(unsigned short *)registers[REG_RIP] == OPCODE_SYSCALL &&
				  registers[REG_RAX] == SYS_rt_sigprocmask))
		return;
	registers[REG_EFL] |= TRAP_FLAG;
	if (steps_left % STEPS_PER_PAUSE == STEPS_PER_PAUSE - 1)
		let_memtrace_catch_up();
	cancel_preemption(registers);
	madvise((void *)page, 4096, MADV_DONTNEED);
	*page = 1;
}

/* The handler runs on the stack that it interrupts, so that a copy has both. */
void start_steps(char *memory)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	page = memory;
	steps_left = MAX_STEPS;
	sigaction(SIGTRAP, &action, NULL);
	__asm__ volatile("int3" ::: "memory");
}

void stop_steps(void)
{
	steps_left = 0;
}
