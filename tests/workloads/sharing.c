/*
 * sharing MILLISECONDS CASE...: two workers on two CPUs, which contend for a cache line or only
 * seem to. Each case has a process of its own, and its workers bear its name.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/shm.h>
#include <sys/wait.h>
#include <time.h>

#include "workload.h"

#define LINE 64
#define ROUNDS 20000
#define TURN_MS 10
#define CELLS 256

struct pair {
	volatile long left, right;
} __attribute__((aligned(LINE)));

struct worker {
	const struct scene *scene;
	struct pair *pair;
	int side;
};

struct scene {
	const char *name;
	struct pair *(*memory)(void);
	void (*work)(struct worker *worker); /* for a moment */
	void (*start)(struct worker workers[2]);
};

struct pair counters, padded[4];
volatile long cells[CELLS] __attribute__((aligned(LINE)));
static int cpus[2], memfd;
static sem_t turns[2];
static long deadline;

static void need(int condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(1);
	}
}

static long now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void move_to(int side)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpus[side], &set);
	need(sched_setaffinity(0, sizeof(set), &set) == 0, "sched_setaffinity");
}

static volatile long *own(const struct worker *worker)
{
	return worker->side ? &worker->pair->right : &worker->pair->left;
}

/* Zen 5 merges one store a turn at no cost, even on a shared line, and it takes no samples. */
KEEP static void store_to(volatile long *counter)
{
#pragma GCC unroll 4
	for (long i = 0; i < ROUNDS; i++)
		*counter = 1;
}

KEEP static void add_to(volatile long *counter)
{
	for (long i = 0; i < ROUNDS; i++)
		*counter += i;
}

KEEP static long read_from(const volatile long *counter)
{
	long sum = 0;

	/* It is 0. Each load waits for the last, so that even hits take samples. */
	for (long i = 0; i < ROUNDS; i++)
		sum += counter[sum];
	return sum;
}

KEEP static void count_left(struct pair *pair)
{
	for (long i = 0; i < ROUNDS; i++)
		__atomic_fetch_add(&pair->left, 1, __ATOMIC_RELAXED);
}

KEEP static void count_right(struct pair *pair)
{
	for (long i = 0; i < ROUNDS; i++)
		__atomic_fetch_add(&pair->right, 1, __ATOMIC_RELAXED);
}

static void store(struct worker *worker)
{
	store_to(own(worker));
}

static void add(struct worker *worker)
{
	add_to(own(worker));
}

static void count(struct worker *worker)
{
	(worker->side ? count_right : count_left)(worker->pair);
}

static void count_together(struct worker *worker)
{
	count_left(worker->pair);
}

static void count_padded(struct worker *worker)
{
	count_left(&padded[worker->side]);
}

static void count_interleaved(struct worker *worker)
{
	for (int i = worker->side; i < CELLS; i += 2)
		__atomic_fetch_add(&cells[i], 1, __ATOMIC_RELAXED);
}

static void read_only(struct worker *worker)
{
	read_from(own(worker));
}

static void store_and_read(struct worker *worker)
{
	(worker->side ? read_only : store)(worker);
}

static void spin(struct worker *worker)
{
	struct pair *pair = worker->pair;

	for (long i = 0; i < ROUNDS / 10; i++) {
		while (pair->left || __atomic_exchange_n(&pair->left, 1, __ATOMIC_ACQUIRE))
			continue;
		pair->right++;
		__atomic_store_n(&pair->left, 0, __ATOMIC_RELEASE);
	}
}

static void wander_alone(struct worker *worker)
{
	if (worker->side) {
		usleep(1000);
		return;
	}
	move_to(sched_getcpu() == cpus[0]);
	count(worker);
}

/* Both are on one CPU, which is the other one each 20 ms. */
static void wander_together(struct worker *worker)
{
	move_to((int)(now_ms() / (2 * TURN_MS) % 2));
	count(worker);
	sched_yield();
}

static void count_on_one_cpu(struct worker *worker)
{
	move_to(0);
	count(worker);
}

static void take_turn(struct worker *worker)
{
	sem_wait(&turns[worker->side]);
	for (long end = now_ms() + TURN_MS; now_ms() < end;)
		count(worker);
	sem_post(&turns[!worker->side]);
}

/* Both always run, but each block has one owner at a time, who frees it for the other. */
static void reuse(struct worker *worker)
{
	static long *_Atomic passed[2];
	long *block = atomic_exchange(&passed[worker->side], NULL);

	free(block);
	block = malloc(3 * LINE);
	for (long end = now_ms() + TURN_MS; now_ms() < end;)
		add_to(&block[LINE / sizeof(*block) + worker->side]);
	free(atomic_exchange(&passed[!worker->side], block));
}

static struct pair *in_static(void)
{
	return &counters;
}

static struct pair *on_heap(void)
{
	struct pair *pair = aligned_alloc(LINE, sizeof(*pair));

	pair->left = pair->right = 0;
	return pair;
}

static struct pair *mapped(int flags, int fd)
{
	void *memory = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);

	need(memory != MAP_FAILED, "mmap");
	return memory;
}

static struct pair *in_shared_mapping(void)
{
	return mapped(MAP_SHARED | MAP_ANONYMOUS, -1);
}

static struct pair *in_memfd(void)
{
	memfd = memfd_create("pair", 0);
	need(ftruncate(memfd, PAGE) == 0, "memfd");
	return mapped(MAP_SHARED, memfd);
}

static struct pair *in_segment(void)
{
	int id = shmget(IPC_PRIVATE, PAGE, 0600);
	void *memory = shmat(id, NULL, 0);

	need((intptr_t)memory != -1 && shmctl(id, IPC_RMID, NULL) == 0, "shmat");
	return memory;
}

static void *run(void *argument)
{
	struct worker *worker = argument;

	prctl(PR_SET_NAME, worker->scene->name);
	move_to(worker->side);
	while (now_ms() < deadline)
		worker->scene->work(worker);
	sem_post(&turns[!worker->side]);
	return NULL;
}

static void as_threads(struct worker workers[2])
{
	pthread_t threads[2];

	for (int side = 0; side < 2; side++)
		pthread_create(&threads[side], NULL, run, &workers[side]);
	for (int side = 0; side < 2; side++)
		pthread_join(threads[side], NULL);
}

static void as_processes(struct worker workers[2])
{
	for (int side = 0; side < 2; side++) {
		if (fork() == 0) {
			run(&workers[side]);
			_exit(0);
		}
	}
	while (wait(NULL) > 0)
		continue;
}

static void at_two_addresses(struct worker workers[2])
{
	workers[1].pair = mapped(MAP_SHARED, memfd);
	as_processes(workers);
}

static const struct scene scenes[] = {
	{ "stores", in_static, store, as_threads },
	{ "adds", in_static, add, as_threads },
	{ "atomics", in_static, count, as_threads },
	{ "reader", in_static, store_and_read, as_threads },
	{ "heap", on_heap, count, as_threads },
	{ "interleaved", in_static, count_interleaved, as_threads },
	{ "mapping", in_shared_mapping, add, as_processes },
	{ "memfd", in_memfd, count, at_two_addresses },
	{ "segment", in_segment, count, as_processes },
	{ "counter", in_static, count_together, as_threads },
	{ "spinlock", on_heap, spin, as_threads },

	{ "padded", in_static, count_padded, as_threads },
	{ "read-only", in_static, read_only, as_threads },
	{ "wanderer", in_static, wander_alone, as_threads },
	{ "one-cpu", in_static, count_on_one_cpu, as_threads },
	{ "moving", in_static, wander_together, as_threads },
	{ "turns", in_static, take_turn, as_threads },
	{ "forked", in_static, count, as_processes },
	{ "reuse", in_static, reuse, as_threads },
};

static const struct scene *scene_named(const char *name)
{
	for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++) {
		if (strcmp(scenes[i].name, name) == 0)
			return &scenes[i];
	}
	need(0, name);
	return NULL;
}

static void play(const struct scene *scene, long milliseconds)
{
	int status = 1;

	if (fork() == 0) {
		struct pair *pair = scene->memory();

		sem_init(&turns[0], 0, 1);
		sem_init(&turns[1], 0, 0);
		deadline = now_ms() + milliseconds;
		scene->start((struct worker[]){ { scene, pair, 0 }, { scene, pair, 1 } });
		_exit(0);
	}
	need(wait(&status) > 0 && status == 0, scene->name);
}

int main(int argc, char **argv)
{
	int found = 0;
	cpu_set_t set;

	sched_getaffinity(0, sizeof(set), &set);
	for (int cpu = 0; cpu < CPU_SETSIZE && found < 2; cpu++) {
		if (CPU_ISSET(cpu, &set))
			cpus[found++] = cpu;
	}
	need(found == 2, "two CPUs");
	for (int i = 2; i < argc; i++)
		play(scene_named(argv[i]), strtol(argv[1], NULL, 10));
	return 0;
}
