/* Turns a record into a sample for each event that wants it, in an NMI as the real drivers do. */
#include <asm/apic.h>
#include <asm/nmi.h>

#include "pmu.h"

/* Stale bytes that pass for a sample: an uncached, locked load that took over two billion cycles.
 */
#define POISON_BYTE 0xa5
#define POISON_ADDRESS 0x5a5a5a5a5a58
#define POISON_DATA_SRC                                                       \
	(PERF_MEM_S(OP, LOAD) | PERF_MEM_S(LVL, UNC) | PERF_MEM_S(LVL, HIT) | \
	 PERF_MEM_S(SNOOP, HITM) | PERF_MEM_S(LOCK, LOCKED))

/* A script does not slow down when the kernel lengthens the period, which would grow for ever. */
#define MAX_ADJUSTED_PERIOD (1 << 20)

typedef int deliver_fn(struct perf_event *event, struct perf_sample_data *data,
		       struct pt_regs *regs);

typedef struct perf_callchain_entry *callchain_fn(struct perf_event *event, struct pt_regs *regs);

struct request {
	const struct record *record;
	const struct pt_regs *regs;
	struct perf_event *events[MAX_UNITS * MAX_COUNTERS];
	unsigned int count;
};

static DEFINE_PER_CPU(const struct request *, pending_request);

static bool in_kernel(u64 ip)
{
	return (s64)ip < 0;
}

static void fill_weight(union perf_sample_weight *weight, const struct record *record, u64 wanted)
{
	if (wanted & PERF_SAMPLE_WEIGHT) {
		weight->full = record->latency;
		return;
	}
	weight->var1_dw = record->latency;
	if (record->instruction_latency)
		weight->var2_w = record->instruction_latency;
	if (record->retire_latency)
		weight->var3_w = record->retire_latency;
}

static void fill_data(struct perf_sample_data *data, const struct perf_event *event,
		      const struct record *record)
{
	u64 wanted = settings.no_memory_data ? 0 : event->attr.sample_type;

	memset(data, POISON_BYTE, sizeof(*data));
	data->addr = POISON_ADDRESS;
	data->data_src.val = POISON_DATA_SRC;
	perf_sample_data_init(data, 0, event->hw.last_period);

	if (wanted & PERF_SAMPLE_ADDR && !(record->flags & RECORD_NO_ADDRESS)) {
		data->addr = record->address;
		data->sample_flags |= PERF_SAMPLE_ADDR;
	}
	if (wanted & PERF_SAMPLE_DATA_SRC && !(record->flags & RECORD_NO_DATA_SRC)) {
		data->data_src.val = record->data_src;
		data->sample_flags |= PERF_SAMPLE_DATA_SRC;
	}
	if (wanted & PERF_SAMPLE_WEIGHT_TYPE && !(record->flags & RECORD_NO_WEIGHT)) {
		fill_weight(&data->weight, record, wanted);
		data->sample_flags |= PERF_SAMPLE_WEIGHT_TYPE;
	}
}

/* As in the real drivers, it is that of the interrupted code, whatever was sampled. */
static void fill_callchain(struct perf_sample_data *data, struct perf_event *event,
			   struct pt_regs *regs)
{
	if (!(event->attr.sample_type & PERF_SAMPLE_CALLCHAIN))
		return;
	data->callchain = ((callchain_fn *)settings.callchain)(event, regs);
	data->sample_flags |= PERF_SAMPLE_CALLCHAIN;
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	data->dyn_size += (1 + data->callchain->nr) * sizeof(u64);
#endif
}

/* The other registers stay those of the interrupted code. */
static void point_at(struct pt_regs *regs, const struct record *record)
{
	bool exact = !(record->flags & RECORD_INEXACT);

	regs->ip = exact ? record->ip : record->late_ip;
	regs->cs = in_kernel(regs->ip) ? __KERNEL_CS : __USER_CS;
	regs->flags = (regs->flags & ~PERF_EFLAGS_EXACT) | (exact ? PERF_EFLAGS_EXACT : 0);
}

static void count_period(struct perf_event *event)
{
	struct hw_perf_event *hw = &event->hw;

	if (event->attr.freq)
		hw->sample_period = clamp_t(u64, hw->sample_period, 1, MAX_ADJUSTED_PERIOD);
	hw->last_period = hw->sample_period;
	local64_add(hw->last_period, &event->count);
	atomic_inc(&opens_counts(event)->raised);
}

static void sample(struct perf_event *event, const struct request *request,
		   struct pt_regs *nmi_regs)
{
	struct record record = *request->record;
	struct pt_regs regs = *request->regs;
	struct perf_sample_data data;
	enum route route;

	if (!is_sampling_event(event) || event->hw.state & PERF_HES_STOPPED)
		return;
	if (in_kernel(record.ip) ? event->attr.exclude_kernel : event->attr.exclude_user)
		return;
	route = unit_of(event)->model->driver->observe(event, &record);
	if (route == ROUTE_NONE)
		return;
	count_period(event);
	if (record.flags & RECORD_SKIP)
		return;

	fill_data(&data, event, &record);
	branches_fill(&data, event, &record);
	fill_callchain(&data, event, in_kernel(record.late_ip) ? nmi_regs : &regs);
	point_at(&regs, &record);
	if (route == ROUTE_RING || record.flags & RECORD_BYPASS)
		((deliver_fn *)settings.output)(event, &data, &regs);
	else if (((deliver_fn *)settings.overflow)(event, &data, &regs))
		event->pmu->stop(event, 0);
}

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	const struct request *request = this_cpu_read(pending_request);

	if (!request)
		return NMI_DONE;
	for (unsigned int i = 0; i < request->count; i++)
		sample(request->events[i], request, regs);
	this_cpu_write(pending_request, NULL);
	return NMI_HANDLED;
}

static void interrupt_self(const struct request *request)
{
	this_cpu_write(pending_request, request);
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 6, 0)
	apic->send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
#else
	__apic_send_IPI_mask(cpumask_of(smp_processor_id()), NMI_VECTOR);
#endif
	while (this_cpu_read(pending_request))
		cpu_relax();
}

static bool any_throttled(const struct request *request)
{
	for (unsigned int i = 0; i < request->count; i++) {
		if (request->events[i]->hw.state & PERF_HES_STOPPED)
			return true;
	}
	return false;
}

bool raise_record(const struct record *record, const struct pt_regs *regs, bool scripted)
{
	/* A burst that no event listens to must end too. */
	unsigned int repeats = record->flags & RECORD_BURST ? 1000 : 1;
	struct request request = { .record = record, .regs = regs };

	request.count = units_events(request.events);
	if (any_throttled(&request))
		return false;
	for (unsigned int i = 0; i < request.count; i++) {
		/* How many records fall into one tick is chance, so only a burst adds up. */
		request.events[i]->hw.interrupts = 0;
		if (scripted)
			atomic_inc(&opens_counts(request.events[i])->offered);
	}
	while (request.count && !settings.silent && repeats-- && !any_throttled(&request))
		interrupt_self(&request);
	return true;
}

int raise_start(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
}

void raise_stop(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
