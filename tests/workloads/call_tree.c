/*
 * Calls whose stacks are known. With -w first, it does so for each line of input, and answers.
 *
 * `tree DEPTH ROUNDS` takes every path of DEPTH calls of left() and right(). In each round, a path
 * faults in fill() once, and once more for each of its calls of right().
 *
 * `hooked DEPTH ROUNDS` does the same with uretprobes on left() and branch().
 *
 * `read PAGES` has the kernel fault so often inside read(), which slurp() calls.
 *
 * `copy MS` spends that much CPU time in read(), likewise.
 *
 * `pmu KERNEL_CODE` has the test PMU sample; see report_late().
 */
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <time.h>

#include "../vm/pmu/record.h"
#include "call_tree.h"

static KEEP void branch(int depth, int faults);

static KEEP void left(int depth, int faults)
{
	branch(depth - 1, faults);
	NO_TAIL_CALL;
}

static KEEP void right(int depth, int faults)
{
	branch(depth - 1, faults + 1);
	NO_TAIL_CALL;
}

static KEEP void branch(int depth, int faults)
{
	if (depth) {
		left(depth, faults);
		right(depth, faults);
	}
	for (int i = 0; i < faults && !depth; i++)
		fill(fresh_page());
	NO_TAIL_CALL;
}

/* The probe is only in this process, and lasts as long. */
static void hook_return(const void *function)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.config = 1,
					.uprobe_path = (uintptr_t) "/proc/self/exe",
					.probe_offset = (const char *)function - program_start };
	FILE *type = fopen("/sys/bus/event_source/devices/uprobe/type", "r");

	require(type && fscanf(type, "%u", &attr.type) == 1, "uprobes");
	fclose(type);
	require(syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0) >= 0, "perf_event_open");
}

static KEEP void slurp(int fd, size_t pages)
{
	require(read(fd, pool, pages * PAGE) == (ssize_t)(pages * PAGE), "read");
}

/* The interrupt comes in write(), one call after this function. */
static KEEP void report(int device, uintptr_t ip, uintptr_t late_ip)
{
	const uint64_t load = 2;
	struct record record = { .ip = ip,
				 .late_ip = late_ip,
				 .address = (uintptr_t)pool,
				 .data_src = load,
				 .latency = 100,
				 .op = RECORD_LOAD };

	require(write(device, &record, sizeof(record)) == sizeof(record), "write");
}

/*
 * Loads in a function that is still running, with the interrupt in user and in kernel mode; in one
 * that has returned; and in the kernel.
 */
static KEEP void report_late(uintptr_t kernel_code)
{
	int device = open("/dev/" RECORD_DEVICE, O_WRONLY);

	require(device >= 0, RECORD_DEVICE);
	for (int i = 0; i < 20; i++) {
		report(device, (uintptr_t)report, (uintptr_t)report);
		report(device, (uintptr_t)report, kernel_code);
		report(device, (uintptr_t)fill, (uintptr_t)fill);
		report(device, kernel_code, kernel_code);
		/* Later rounds find their rules in BPF. */
		usleep(5000);
	}
}

int main(int argc, char **argv)
{
	int waits = argc > 1 && strcmp(argv[1], "-w") == 0, zeros = open("/dev/zero", O_RDONLY);
	char **words = argv + 1 + waits;
	unsigned long number;

	require(argc > 2 + waits && zeros >= 0, "usage");
	number = strtoul(words[1], NULL, 0);
	make_pool();
	if (strcmp(words[0], "hooked") == 0) {
		hook_return(left);
		hook_return(branch);
		words[0] = "tree";
	}
	for (;;) {
		if (waits) {
			say_ready();
			wait_for_go();
		}
		if (strcmp(words[0], "tree") == 0) {
			for (long rounds = strtol(words[2], NULL, 0); rounds > 0; rounds--)
				branch((int)number, 1);
		} else if (strcmp(words[0], "read") == 0) {
			slurp(zeros, number);
		} else if (strcmp(words[0], "copy") == 0) {
			clock_t end = clock() + (clock_t)(number * CLOCKS_PER_SEC / 1000);

			do
				slurp(zeros, 256);
			while (clock() < end);
		} else {
			report_late(number);
		}
		if (!waits)
			return 0;
	}
}
