#include "collect/prices.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/units.h"
#include "collect/perf_open.h"

#define TRIAL_PERIOD 1237001
#define TRIAL_INTERRUPTS 24
#define TRIAL_PATIENCE (500 * NS_PER_MS)
#define TRIAL_NAPS 5
#define ROUNDS 7
#define MAPPINGS_PER_ROUND 16
#define TUNING_PERIOD (1 << 26)

/* The trials run with warm caches. docs/daemon.md has the costs that these margins cover. */
#define COLD_INTERRUPT_PERCENT 250
#define COLD_RECORD_PERCENT 300
/* For a trial that fails. */
#define UNKNOWN_INTERRUPT 40000
#define UNKNOWN_RECORD 3000
#define UNKNOWN_TUNING 2000
#define LEAST_RECORD 300

/* The mean of the quicker half. In the others, the thread may have lost its CPU. */
static u64 usual(u64 *times, size_t count)
{
	size_t kept = count - count / 2;
	u64 sum = 0;

	qsort(times, count, sizeof(*times), compare_u64);
	for (size_t i = 0; i < kept; i++)
		sum += times[i];
	return sum / kept;
}

static u64 head_of(const struct perf_ring *ring)
{
	return __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
}

/* Spins until the next sample, and returns the time that went missing just then; or 0. */
static u64 await_interrupt(const struct perf_ring *ring, u64 deadline)
{
	u64 before = clock__now(), latest = before, head = head_of(ring);

	while (head_of(ring) == head) {
		before = latest;
		latest = clock__now();
		if (latest > deadline)
			return 0;
	}
	return clock__now() - before;
}

/* As the interrupted program feels it, and so with the hypervisor's part. */
static u64 time_interrupt(void)
{
	struct perf_event_attr attr = perf__attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	CLEANUP(perf_ring__unmap) struct perf_ring ring = {};
	u64 times[TRIAL_INTERRUPTS], deadline = clock__now() + TRIAL_PATIENCE;
	AUTO_CLOSE int fd = -1;
	size_t count = 0;

	attr.sample_period = TRIAL_PERIOD;
	fd = perf__open(&attr, THIS_TASK, ANY_CPU, NO_GROUP);
	if (fd < 0 || !perf_ring__map(&ring, fd, PAGE_BYTES))
		return UNKNOWN_INTERRUPT;
	while (count < TRIAL_INTERRUPTS && (times[count] = await_interrupt(&ring, deadline)))
		count++;
	return count ? usual(times, count) * COLD_INTERRUPT_PERCENT / 100 : UNKNOWN_INTERRUPT;
}

/* How late a timer wakes a thread. */
static u64 time_waking(void)
{
	int slack = prctl(PR_GET_TIMERSLACK);
	u64 times[TRIAL_NAPS];

	prctl(PR_SET_TIMERSLACK, 1);
	array_for_each(time, times) {
		u64 due = clock__now() + TRIAL_PERIOD;

		nanosleep(&(struct timespec){ .tv_nsec = TRIAL_PERIOD }, NULL);
		*time = clock__now();
		*time -= MIN(*time, due);
	}
	prctl(PR_SET_TIMERSLACK, slack);
	return usual(times, TRIAL_NAPS);
}

static u64 time_mapping(int file)
{
	u64 start = clock__now();

	for (int i = 0; i < MAPPINGS_PER_ROUND; i++) {
		void *page = mmap(NULL, PAGE_BYTES, PROT_NONE,
				  MAP_PRIVATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);

		if (page != MAP_FAILED)
			munmap(page, PAGE_BYTES);
	}
	return (clock__now() - start) / MAPPINGS_PER_ROUND;
}

/* That of mapping a file, or with -1 anonymous memory. */
static u64 time_record(int file)
{
	struct perf_event_attr attr = perf__attr(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	struct perf_ring ring;
	u64 plain[ROUNDS], watched[ROUNDS], extra;

	attr.mmap = attr.mmap2 = attr.mmap_data = attr.sample_id_all = true;
	attr.sample_type = PERF_SAMPLE_TIME;
	for (int round = 0; round < ROUNDS; round++) {
		AUTO_CLOSE int fd = -1;

		/* An event that is only disabled would still have the kernel work out each path. */
		plain[round] = time_mapping(file);
		fd = perf__open(&attr, THIS_TASK, ANY_CPU, NO_GROUP);
		if (fd < 0 || !perf_ring__map(&ring, fd, 2 * (size_t)PAGE_BYTES))
			return UNKNOWN_RECORD;
		watched[round] = time_mapping(file);
		perf_ring__unmap(&ring);
	}
	extra = usual(watched, ROUNDS);
	extra -= MIN(extra, usual(plain, ROUNDS));
	return MAX(extra, LEAST_RECORD) * COLD_RECORD_PERCENT / 100;
}

static u64 time_request(int fd, unsigned long request)
{
	u64 times[ROUNDS];

	array_for_each(time, times) {
		u64 argument = TUNING_PERIOD, start = clock__now();

		ioctl(fd, request, &argument);
		*time = clock__now() - start;
	}
	return usual(times, ROUNDS);
}

/* A new period stops and starts the counter, just as a tick does. */
static u64 time_tuning(const struct trigger *trigger)
{
	struct perf_event_attr attrs[] = { trigger->leader, trigger->attr };
	CLEANUP(cpus__unpin) struct pinning pinning UNUSED = cpus__pin(trigger->cpus.items, 1);
	int cpu = (int)trigger->cpus.items[0];
	AUTO_CLOSE int leader = NO_GROUP;
	AUTO_CLOSE int fd = -1;
	u64 time, call;

	array_for_each(attr, attrs) {
		attr->disabled = attr->freq = false;
		attr->sample_period = TUNING_PERIOD;
	}
	if (trigger->has_leader)
		leader = perf__open(&attrs[0], ANY_TASK, cpu, NO_GROUP);
	fd = perf__open(&attrs[1], ANY_TASK, cpu, leader);
	if (fd < 0)
		return UNKNOWN_TUNING;
	time = time_request(fd, PERF_EVENT_IOC_PERIOD);
	call = time_request(fd, PERF_EVENT_IOC_ID);
	return (time - MIN(time, call)) * (1 + trigger->has_leader);
}

/* The mean over the CPUs of the machine. */
static u64 time_busy_second(const struct plan *plan, size_t cpus)
{
	struct timespec tick = { .tv_nsec = NS_PER_MS };
	u64 sum = 0;

	vec_for_each(trigger, &plan->triggers) {
		if (trigger->cpus.len && trigger->attr.freq)
			sum += time_tuning(trigger) * trigger->cpus.len;
	}
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	return sum / cpus * NS_PER_SECOND / clock__nanoseconds(tick);
}

struct prices prices__measure(const struct plan *plan, size_t cpus)
{
	AUTO_CLOSE int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	struct prices prices = { .interrupt = time_interrupt(),
				 .record = time_record(file),
				 .plain_record = time_record(-1),
				 .busy_second = time_busy_second(plan, cpus) };
	u64 waking = time_waking();

	/* On a busy host, most of the lateness is a wait for the CPU. */
	prices.idle_interrupt = MAX(prices.interrupt, MIN(waking, 2 * prices.interrupt));
	/* While another program has such events open, the trial sees no cost of a path. */
	prices.record = MAX(prices.record, prices.plain_record * 3 / 2);
	prices.fault = prices.plain_record / 4;
	return prices;
}
