/* The last branch records, which the drivers read into one stack for each CPU. */
#include "pmu.h"

/* A stale stack that passes for a true one: a block at the sampled instruction, and a slow one. */
#define POISON_CYCLES 0xa5a5

union lbr {
	struct perf_branch_stack stack;
	u8 room[sizeof(struct perf_branch_stack) +
		RECORD_MAX_BRANCHES * sizeof(struct perf_branch_entry)];
};

static DEFINE_PER_CPU(union lbr, last_branches);

static void read_branches(struct perf_branch_stack *stack, const struct model *model,
			  const struct record *record)
{
	stack->nr = min_t(u64, record->branch_count, model->branches);
	for (unsigned int age = 0; age < stack->nr; age++) {
		const struct record_branch *branch =
			&record->branches[record->branch_count - 1 - age];

		stack->entries[age] = (struct perf_branch_entry){
			.from = branch->from,
			.to = branch->to,
			.predicted = 1,
			.cycles = model->times_branches ? branch->cycles : 0,
			.type = PERF_BR_COND,
		};
	}
}

void branches_fill(struct perf_sample_data *data, struct perf_event *event,
		   const struct record *record)
{
	struct perf_branch_stack *stack = &this_cpu_ptr(&last_branches)->stack;
	const struct model *model = unit_of(event)->model;

	data->br_stack = stack;
	if (!has_branch_stack(event) || !model->branches || record->flags & RECORD_NO_BRANCHES) {
		stack->nr = 1;
		stack->entries[0] = (struct perf_branch_entry){ .from = record->ip,
								.to = record->ip,
								.cycles = POISON_CYCLES };
		return;
	}
	read_branches(stack, model, record);
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 8, 0)
	data->sample_flags |= PERF_SAMPLE_BRANCH_STACK;
#else
	perf_sample_save_brstack(data, event, stack, NULL);
#endif
}
