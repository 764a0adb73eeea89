#include "collect/calibration.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "arch/probes.h"
#include "base/units.h"
#include "base/worker.h"
#include "host/process.h"

#define SYS_URETPROBE 335
#define BATCHES 9
#define CALLS_PER_BATCH 100
#define PATIENCE_MS 10000

typedef u64 stub(u64 value);

static const struct trial_probe {
	stub *function;
	struct probe probe;
} trials[TRAP_KINDS] = {
	[TRAPS_EMULATED] = { stub__emulated, { .kind = PROBE_FREE } },
	[TRAPS_STEPPED] = { stub__stepped, { .kind = PROBE_FREE | PROBE_STEPPED } },
	[TRAPS_RETURN] = { stub__returning, { .kind = PROBE_MALLOC, .hooks_return = true } },
};

/* The lower quartile: the first batches run cold, and others are interrupted. */
static u64 call_time(stub *function)
{
	u64 times[BATCHES];

	array_for_each(time, times) {
		u64 start = clock__thread();

		for (u64 call = 1; call <= CALLS_PER_BATCH; call++)
			function(call);
		*time = (clock__thread() - start) / CALLS_PER_BATCH;
	}
	qsort(times, BATCHES, sizeof(*times), compare_u64);
	return times[BATCHES / 4];
}

static void forbid_return_call(void)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
	      &(struct sock_fprog){ ARRAY_SIZE(filter), filter });
}

static void serve(int fd, void *context UNUSED)
{
	AUTO_VEC vec_u8 go = {};

	if (!message__receive(fd, &go, -1))
		return;
	forbid_return_call();
	array_for_each(trial, trials) {
		u64 time = call_time(trial->function);

		message__send(fd, &time, sizeof(time));
	}
}

static void locate_stubs(void *context, const struct mapping *mapping)
{
	struct probe *probes = context;

	for (int i = 0; i < TRAP_KINDS; i++) {
		u64 address = (uintptr_t)trials[i].function;

		if (address < mapping->start || address >= mapping->end)
			continue;
		probes[i] = trials[i].probe;
		probes[i].offset = address - mapping->start + mapping->offset;
	}
}

/* Returns how many kinds of trap the child has lived through. */
static int measure(struct calibration *calibration, const struct worker *child)
{
	AUTO_VEC vec_u8 answer = {};
	u64 *times = calibration->trap_time;
	int kind = 0;

	message__send(child->fd, "", 1);
	while (kind < TRAP_KINDS && message__receive(child->fd, &answer, PATIENCE_MS) &&
	       answer.len == sizeof(*times))
		memcpy(&times[kind++], answer.items, sizeof(*times));
	times[TRAPS_RETURN] -= MIN(times[TRAPS_RETURN], times[TRAPS_EMULATED]);
	return kind;
}

bool calibration__run(struct calibration *calibration, struct uprobes *uprobes, struct error *error)
{
	AUTO_CLOSE int self = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	CLEANUP(vec_fd__close) vec_fd events = {};
	struct probe probes[TRAP_KINDS] = {};
	struct worker child = {};
	int measured = 0, code = 0;

	*calibration = (struct calibration){};
	if (process__visit_mappings(getpid(), locate_stubs, probes) && probes[0].kind &&
	    uprobes__define(uprobes, self, probes, TRAP_KINDS, &calibration->lanes) &&
	    worker__start(&child, serve, NULL) &&
	    uprobes__attach(uprobes, calibration->lanes, child.pid, false, &events))
		measured = measure(calibration, &child);
	else
		code = errno;
	worker__stop(&child);
	calibration->may_hook_returns = measured == TRAP_KINDS;
	if (code)
		return fail(error, "the kernel refuses a uprobe: %s (see memtrace doctor)",
			    strerror(code));
	return (measured >= TRAPS_RETURN &&
		programs__count_allocs(uprobes->programs, ALLOC_CALLS)) ||
	       fail(error, "a uprobe opens but does not fire (a sandbox may only imitate them)");
}
