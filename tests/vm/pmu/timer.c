/*
 * Samples programs that know nothing of the script device. It understands one kind of access,
 * a 64-bit mov between a register and disp8(%base), and calls everything else no access.
 */
#include <asm/irq_regs.h>
#include <linux/hrtimer.h>
#include <linux/uaccess.h>

#include "pmu.h"

#define INTERVAL_NS NSEC_PER_MSEC
#define MOV_LOAD 0x8b
#define MOV_STORE 0x89
#define SIB_BASE_ONLY 0x24

#define FROM_RAM                                                                   \
	(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, LOC_RAM) | PERF_MEM_S(LVL, HIT) |  \
	 PERF_MEM_S(LVLNUM, RAM) | PERF_MEM_S(SNOOP, NONE) | PERF_MEM_S(TLB, L2) | \
	 PERF_MEM_S(TLB, HIT))
#define INTO_L1                                                               \
	(PERF_MEM_S(OP, STORE) | PERF_MEM_S(LVL, L1) | PERF_MEM_S(LVL, HIT) | \
	 PERF_MEM_S(LVLNUM, L1) | PERF_MEM_S(SNOOP, NA) | PERF_MEM_S(TLB, NA))

static DEFINE_PER_CPU(struct hrtimer, sample_timer);

static u64 register_value(const struct pt_regs *regs, unsigned int number)
{
	const unsigned long values[] = {
		regs->ax,  regs->cx,  regs->dx,	 regs->bx,  regs->sp,  regs->bp,
		regs->si,  regs->di,  regs->r8,	 regs->r9,  regs->r10, regs->r11,
		regs->r12, regs->r13, regs->r14, regs->r15,
	};

	return values[number];
}

/* Leaves the record alone if it does not know the instruction. */
static void decode_mov(const struct pt_regs *regs, struct record *record)
{
	unsigned int rex, opcode, mod, base, length = 3;
	u8 code[5];

	if (copy_from_user_nofault(code, (void __user *)regs->ip, sizeof(code)))
		return;
	rex = code[0];
	opcode = code[1];
	mod = code[2] >> 6;
	base = code[2] & 7;
	/* REX.W, without the bit that extends an index. */
	if ((rex & 0xfa) != 0x48 || (opcode != MOV_LOAD && opcode != MOV_STORE))
		return;
	if (mod > 1 || (mod == 0 && base == 5) || (base == 4 && code[length++] != SIB_BASE_ONLY))
		return;

	record->address = register_value(regs, (rex & 1) << 3 | base) + settings.skew_address;
	if (mod == 1)
		record->address += (s8)code[length++];
	record->late_ip = record->ip + length;
	if (opcode == MOV_LOAD) {
		record->op = RECORD_LOAD;
		record->data_src = FROM_RAM;
		record->latency = 200 + record->address / 64 % 100;
	} else {
		record->op = RECORD_STORE;
		record->data_src = INTO_L1;
	}
}

static void sample_interrupted(const struct pt_regs *regs)
{
	u64 ip = regs->ip + settings.skew_ip;
	struct record record = { .ip = ip, .late_ip = ip, .op = RECORD_OTHER };

	decode_mov(regs, &record);
	raise_record(&record, regs, false);
}

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct perf_event *events[MAX_UNITS * MAX_COUNTERS];
	struct pt_regs *regs = get_irq_regs();

	if (units_events(events) == 0)
		return HRTIMER_NORESTART;
	if (regs && user_mode(regs) &&
	    (sysfs_streq(settings.comm, "*") || sysfs_streq(settings.comm, current->comm)))
		sample_interrupted(regs);
	/* From now, so that a slow handler still leaves the program time to run. */
	hrtimer_set_expires(timer, ktime_add_ns(ktime_get(), INTERVAL_NS));
	return HRTIMER_RESTART;
}

void timer_prepare(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
	{
		struct hrtimer *timer = per_cpu_ptr(&sample_timer, cpu);

		hrtimer_init(timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		timer->function = on_timer;
	}
}

void timer_wake(void)
{
	struct hrtimer *timer = this_cpu_ptr(&sample_timer);

	if (!hrtimer_active(timer))
		hrtimer_start(timer, INTERVAL_NS, HRTIMER_MODE_REL_PINNED_HARD);
}

void timer_stop(void)
{
	int cpu;

	for_each_possible_cpu(cpu) hrtimer_cancel(per_cpu_ptr(&sample_timer, cpu));
}
