/*
 * play SCRIPT: has the test PMU sample this program's own code and data, as SCRIPT's lines say.
 *
 *   sample COUNT CODE DATA OFFSET OP DATA_SRC LATENCY INSTRUCTION_LATENCY FLAGS
 *                  CODE and DATA are names from places[], or addresses; see pmu/record.h
 *   branch CODE OFFSET CODE OFFSET CYCLES
 *                  gives the next `sample` one more branch record: its source and its target
 *   fault          takes a real page fault in search()
 *   cpu N          moves to that CPU
 *   wait           prints its thread id, and waits for a line of input
 *   idle N         starts N threads that do nothing
 *   thread SCRIPT  plays it in a new thread, meanwhile
 *   child SCRIPT   plays it in a child process, and waits for that
 *   orphan SCRIPT  the same in a grandchild, once its parent has ended
 *   places FILE    writes the address of each name there
 */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "../vm/pmu/record.h"
#include "workload.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MAX_WORDS 10

/* A function with a three-byte instruction at +1. Its name and its bytes are real; it never runs.
 */
#define SITE(name, instruction)                                                            \
	void name(void);                                                                   \
	__asm__(".pushsection .text\n.globl " #name "\n.type " #name ", @function\n" #name \
		": nop\n" instruction "\nret\n.size " #name ", . - " #name "\n.popsection")
#define SITE_START 1
#define SITE_END 4

SITE(scan, "mov (%rdi), %rax");
SITE(lookup, "mov (%rsi), %rax");
SITE(follow, "mov (%rax), %rax");
SITE(update, "mov %rax, (%rdi)");
SITE(acquire, "xchg %rax, (%rdi)");
SITE(compute, "add %rsi, %rax");

/* Two loops for branch records, with each instruction's offset. Only `fault` runs it. */
SITE(search, "mov (%rdi), %rax\n"    /* 0x1 */
	     "1: add (%rdi), %rax\n" /* 0x4 */
	     "add $1, %rcx\n"	     /* 0x7 */
	     "test %rax, %rax\n"     /* 0xb */
	     "jne 1b\n"		     /* 0xe */
	     "2: call compute\n"     /* 0x10 */
	     "add %rax, %rdx\n"	     /* 0x15 */
	     "sub $1, %rsi\n"	     /* 0x18 */
	     "jne 2b");		     /* 0x1c */

/* Not zero, so that they lie in the file, where perf finds their names too. */
_Alignas(PAGE) uint64_t table[4096] = { 1 };
_Alignas(64) uint64_t counters[64] = { 1 };
_Alignas(64) uint64_t lock_word = 1;

static struct place {
	const char *name;
	void *address;
} places[] = {
	{ "heap", NULL },	  { "table", table },
	{ "counters", counters }, { "lock_word", &lock_word },
	{ "scan", scan },	  { "lookup", lookup },
	{ "follow", follow },	  { "update", update },
	{ "acquire", acquire },	  { "compute", compute },
	{ "search", search },
};

static int device;

static void play(const char *path);

static void check(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(1);
	}
}

static uint64_t number(const char *word)
{
	char *end;
	uint64_t value = strtoull(word, &end, 0);

	check(*end == '\0', word);
	return value;
}

static uint64_t address_of(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (strcmp(places[i].name, word) == 0)
			return (uintptr_t)places[i].address;
	}
	return number(word);
}

static _Thread_local struct record_branch branches[RECORD_MAX_BRANCHES];
static _Thread_local size_t branch_count;

static void add_branch(char **words)
{
	check(branch_count < ARRAY_SIZE(branches), "branch");
	branches[branch_count++] =
		(struct record_branch){ .from = address_of(words[0]) + number(words[1]),
					.to = address_of(words[2]) + number(words[3]),
					.cycles = number(words[4]) };
}

static void sample(char **words)
{
	struct record record = {
		.ip = address_of(words[1]) + SITE_START,
		.late_ip = address_of(words[1]) + SITE_END,
		.address = address_of(words[2]) + number(words[3]),
		.op = number(words[4]),
		.data_src = number(words[5]),
		.latency = number(words[6]),
		.instruction_latency = number(words[7]),
		.flags = number(words[8]),
		.branch_count = branch_count,
	};

	memcpy(record.branches, branches, sizeof(branches));
	branch_count = 0;
	for (uint64_t left = number(words[0]); left > 0; left--)
		check(write(device, &record, sizeof(record)) == sizeof(record), "write");
}

static void take_fault(char **words)
{
	void (*run)(const void *zeros, long turns) = (void *)search;
	void *page = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	(void)words;
	check(page != MAP_FAILED, "mmap");
	run(page, 1);
}

static void move_to_cpu(char **words)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(number(words[0]), &set);
	check(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static void wait_for_test(char **words)
{
	(void)words;
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	wait_for_go();
}

static void *sleep_for_ever(void *unused)
{
	pause();
	return unused;
}

static void start_idlers(char **words)
{
	pthread_attr_t small;
	pthread_t thread;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 16 * PAGE);
	for (uint64_t left = number(words[0]); left > 0; left--)
		check(pthread_create(&thread, &small, sleep_for_ever, NULL) == 0, "pthread_create");
}

static _Thread_local pthread_t players[8];
static _Thread_local size_t player_count;

static void *play_and_free(void *path)
{
	play(path);
	free(path);
	return NULL;
}

static void start_thread(char **words)
{
	check(player_count < ARRAY_SIZE(players) &&
		      !pthread_create(&players[player_count++], NULL, play_and_free,
				      strdup(words[0])),
	      "pthread_create");
}

/* Returns whether this is the child. */
static int in_child(void)
{
	pid_t child = fork();

	check(child >= 0, "fork");
	if (child == 0)
		player_count = 0;
	return child == 0;
}

static void run_child(char **words)
{
	int status;

	if (in_child()) {
		play(words[0]);
		_exit(0);
	}
	check(wait(&status) > 0 && status == 0, "child");
}

static void run_orphan(char **words)
{
	int done[2];
	char byte;

	check(pipe(done) == 0, "pipe");
	if (in_child()) {
		pid_t parent = getpid();

		if (!in_child())
			_exit(0);
		while (getppid() == parent)
			usleep(1000);
		play(words[0]);
		_exit(write(done[1], "", 1) != 1);
	}
	close(done[1]);
	check(wait(NULL) > 0 && read(done[0], &byte, 1) == 1, "orphan");
	close(done[0]);
}

static void write_places(char **words)
{
	FILE *file = fopen(words[0], "w");

	check(file != NULL, words[0]);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		fprintf(file, "%s %p\n", places[i].name, places[i].address);
	fclose(file);
}

static const struct command {
	const char *name;
	void (*run)(char **words);
	int arguments;
} commands[] = {
	/* clang-format off */
	{ "sample", sample, 9 },
	{ "branch", add_branch, 5 },
	{ "fault", take_fault, 0 },
	{ "cpu", move_to_cpu, 1 },
	{ "wait", wait_for_test, 0 },
	{ "idle", start_idlers, 1 },
	{ "thread", start_thread, 1 },
	{ "child", run_child, 1 },
	{ "orphan", run_orphan, 1 },
	{ "places", write_places, 1 },
	/* clang-format on */
};

static void run_line(char *line)
{
	char *words[MAX_WORDS] = { strsep(&line, " ") };
	int count = 1;

	while (line && count < MAX_WORDS)
		words[count++] = strsep(&line, " ");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].name, words[0]) == 0 && commands[i].arguments == count - 1) {
			commands[i].run(words + 1);
			return;
		}
	}
	fprintf(stderr, "play: cannot understand a line that starts with '%s'\n", words[0]);
	exit(1);
}

static void play(const char *path)
{
	FILE *file = fopen(path, "r");
	char *text = NULL, *rest;
	size_t size = 0;

	/* All at once: a child would share the file's position. */
	check(file && getdelim(&text, &size, '\0', file) > 0, path);
	fclose(file);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		run_line(line);
	while (player_count > 0)
		pthread_join(players[--player_count], NULL);
	free(text);
}

int main(int argc, char **argv)
{
	check(argc == 2, "usage: play SCRIPT");
	device = open("/dev/" RECORD_DEVICE, O_WRONLY);
	check(device >= 0, "/dev/" RECORD_DEVICE);
	places[0].address = aligned_alloc(PAGE, 4 * PAGE);
	play(argv[1]);
	return 0;
}
