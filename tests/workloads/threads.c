/*
 * threads MODE THREADS COUNT: prints a line when it is set up. After a line of input, THREADS
 * threads take COUNT faults each in touch(), and the process ends.
 *
 *   waiting  the threads exist from the start
 *   relay    threads are born and end all the time, each one started by the one before
 *   stroll   as relay, but until the input each thread first sleeps for 10 ms
 *   orphans  as waiting, but the main thread has exited
 *   named    as waiting; the line lists the tids. Thread i is called worker-i, takes
 *            (i + 1) * COUNT faults, and runs on the i-th allowed CPU, going round. The first
 *            also starts a thread that takes COUNT more.
 */
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "pages.h"

#define RELAYS 4
#define STACK_BYTES (64 * 1024UL)

static size_t thread_count, count;
static pthread_barrier_t set_up, go;
static pthread_t main_thread;
static sem_t finished;
static atomic_size_t next_index;
static atomic_long turns;
static useconds_t idle_pause;

static void start(void *(*function)(void *))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	require(pthread_create(&thread, &attributes, function, NULL) == 0, "pthread_create");
	pthread_attr_destroy(&attributes);
}

static void *work(void *unused)
{
	touch_fresh(count);
	sem_post(&finished);
	return unused;
}

static void *wait_then_work(void *unused)
{
	pthread_barrier_wait(&set_up);
	pthread_barrier_wait(&go);
	return work(unused);
}

static void *relay(void *unused)
{
	long left = turns;

	if (left > 0 && atomic_compare_exchange_strong(&turns, &left, left - 1))
		work(NULL);
	else if (idle_pause)
		usleep(idle_pause);
	start(relay);
	return unused;
}

static void pin(size_t index)
{
	cpu_set_t cpus;
	int cpu = -1;

	require(sched_getaffinity(0, sizeof(cpus), &cpus) == 0, "sched_getaffinity");
	for (size_t left = index % CPU_COUNT(&cpus) + 1; left; left -= !!CPU_ISSET(cpu, &cpus))
		cpu++;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	require(sched_setaffinity(0, sizeof(cpus), &cpus) == 0, "sched_setaffinity");
}

static void *named(void *unused)
{
	char name[32];
	size_t index;

	flockfile(stdout);
	index = next_index++;
	printf("%d ", gettid());
	funlockfile(stdout);
	snprintf(name, sizeof(name), "worker-%zu", index);
	pthread_setname_np(pthread_self(), name);
	pin(index);
	pthread_barrier_wait(&set_up);
	pthread_barrier_wait(&go);
	touch_fresh((index + 1) * count);
	if (index == 0)
		start(work);
	else
		sem_post(&finished);
	return unused;
}

static void finish(void)
{
	for (size_t i = 0; i < thread_count; i++)
		sem_wait(&finished);
	exit(0);
}

static void conduct(void)
{
	pthread_barrier_wait(&set_up);
	say_ready();
	wait_for_go();
	pthread_barrier_wait(&go);
	finish();
}

static void *succeed_main(void *unused)
{
	pthread_join(main_thread, NULL);
	conduct();
	return unused;
}

static void run_relays(void)
{
	for (int i = 0; i < RELAYS; i++)
		start(relay);
	say_ready();
	wait_for_go();
	turns = (long)thread_count;
	finish();
}

int main(int argc, char **argv)
{
	require(argc == 4, "usage");
	thread_count = strtoul(argv[2], NULL, 0);
	count = strtoul(argv[3], NULL, 0);
	sem_init(&finished, 0, 0);
	idle_pause = strcmp(argv[1], "stroll") == 0 ? 10000 : 0;
	if (idle_pause || strcmp(argv[1], "relay") == 0)
		run_relays();
	pthread_barrier_init(&set_up, NULL, thread_count + 1);
	pthread_barrier_init(&go, NULL, thread_count + 1);
	for (size_t i = 0; i < thread_count; i++)
		start(strcmp(argv[1], "named") == 0 ? named : wait_then_work);
	if (strcmp(argv[1], "orphans") == 0) {
		main_thread = pthread_self();
		start(succeed_main);
		pthread_exit(NULL);
	}
	conduct();
	return 0;
}
