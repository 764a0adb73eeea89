/* Faults inside memset, an exact number of times, under the kind of stack that is asked for. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

#ifdef PLUGINS
#include <linux/sched.h>
#endif

#include "stacks_pause.h"

#define STACK_BYTES (256 * 1024)
#define WIDE_FRAME_BYTES 40000
#define WIDE_FRAMES 3
/* Keeps a call from becoming a jump. */
#define STAY __asm__ volatile("")

static char *volatile area;
static void *(*volatile set)(void *, int, size_t) = memset;
static char **arguments;

/* The first 50 faults come while their rules are new, and the others once BPF has them. */
KEEP void fill(int pages)
{
	for (int page = 0; page < pages; page++) {
		if (page == 50)
			let_memtrace_catch_up();
		madvise(area, PAGE, MADV_DONTNEED);
		set(area, 1, 1024);
	}
}

#define CALLER(name, call)   \
	KEEP void name(void) \
	{                    \
		call;        \
		STAY;        \
	}

CALLER(first, fill(300))
CALLER(second, fill(700))
CALLER(two_callers, (first(), second()))

KEEP void on_signal(int number)
{
	if (number == SIGUSR1)
		raise(SIGUSR2);
	else
		first();
	STAY;
}

KEEP void on_informed_signal(int number, siginfo_t *info, void *context)
{
	(void)number, (void)info, (void)context;
	second();
	STAY;
}

KEEP void signals(void)
{
	struct sigaction plain = { .sa_handler = on_signal };
	stack_t other = { .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };

	sigaction(SIGUSR1, &plain, NULL);
	sigaction(SIGUSR2, &plain, NULL);
	raise(SIGUSR1);
	sigaltstack(&other, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = on_informed_signal,
				       .sa_flags = SA_SIGINFO | SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

KEEP void descend(int levels, void (*last)(void))
{
	if (levels > 1)
		descend(levels - 1, last);
	else
		last();
	STAY;
}

CALLER(recursion, (descend(200, first), descend(1000, second)))

KEEP void *in_thread(void *unused)
{
	first();
	return unused;
}

KEEP void threads(void)
{
	pthread_t thread;

	for (int i = 0; i < 3; i++) {
		pthread_create(&thread, NULL, in_thread, NULL);
		pthread_join(thread, NULL);
	}
}

KEEP void children(void)
{
	if (!fork()) {
		first();
		_exit(0);
	}
	wait(NULL);
	if (!vfork()) {	  /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		second(); /* NOLINT(clang-analyzer-unix.Vfork): its stack is what is tested */
		_exit(0);
	}
	wait(NULL);
}

KEEP __attribute__((noreturn)) void never_returns(void)
{
	first();
	exit(0);
}

CALLER(dead_end, never_returns())
/* Two builds of it that are not relocated have different frames at the same addresses. */
CALLER(then_exec, (first(), execl(arguments[0], arguments[0], "two_callers", NULL)))

/* Each of these frames is larger than a copy of the stack. */
#define WIDE(name, call)                             \
	KEEP void name(void)                         \
	{                                            \
		char bytes[WIDE_FRAME_BYTES];        \
                                                     \
		call;                                \
		__asm__ volatile("" : : "r"(bytes)); \
	}

KEEP void warm_up(void)
{
	say_ready();
	wait_for_go();
	for (volatile int i = 0; i <= WIDE_FRAMES; i++)
		fill(51);
	STAY;
}

WIDE(one_wide, first())
WIDE(wide_inner, warm_up())
WIDE(wide_middle, wide_inner())
WIDE(wide, wide_middle())

#ifdef PLUGINS
/* Two children have one pid in turn, and the second runs another build. */
KEEP void reused_pid(void)
{
	pid_t pid = fork();
	struct clone_args same = { .exit_signal = SIGCHLD,
				   .set_tid = (uintptr_t)&pid,
				   .set_tid_size = 1 };

	if (!pid)
		execl("/proc/self/exe", "exe", "two_callers", NULL);
	wait(NULL);
	if (!syscall(SYS_clone3, &same, sizeof(same)))
		execl(arguments[0], arguments[0], "two_callers", NULL);
	wait(NULL);
}

KEEP void contexts(void)
{
	static ucontext_t home, away;

	getcontext(&away);
	away.uc_stack = (stack_t){ .ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES };
	away.uc_link = &home;
	makecontext(&away, first, 0);
	swapcontext(&home, &away);
}

KEEP void plugins(void)
{
	void *place = NULL;

	for (int round = 0; arguments[round]; round++) {
		void *plugin = dlopen(arguments[round], RTLD_NOW);
		void (*relay)(void (*)(void)) = dlsym(plugin, "relay");

		if (place && place != relay)
			abort();
		place = relay;
		relay(round % 2 ? second : first);
		dlclose(plugin);
	}
}

/* Runs the machine code in each argument, at one address, as a function of `first`. */
KEEP void generated(void)
{
	unsigned char *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (char **hex = arguments; *hex; hex++) {
		for (size_t i = 0; i < strlen(*hex) / 2; i++)
			sscanf(*hex + 2 * i, "%2hhx", code + i);
		((void (*)(void (*)(void)))code)(first);
		let_memtrace_catch_up();
	}
}
#endif

#define SHAPE(name)         \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} shapes[] = {
		SHAPE(two_callers), SHAPE(signals),  SHAPE(recursion), SHAPE(threads),
		SHAPE(children),    SHAPE(dead_end), SHAPE(then_exec), SHAPE(wide),
		SHAPE(one_wide),
#ifdef PLUGINS
		SHAPE(contexts),    SHAPE(plugins),  SHAPE(generated), SHAPE(reused_pid),
#endif
	};

	area = mmap((void *)0x60000000, PAGE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(shapes) / sizeof(*shapes); i++) {
		if (strcmp(argv[1], shapes[i].name) == 0)
			shapes[i].run();
	}
	return 0;
}
