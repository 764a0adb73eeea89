/* The stall source: finds the recipe for a timer sample, and checks that it is still true. */
#pragma once

#include "aggregate.bpf.h"

#define USER32_CODE_SEGMENT 0x23

static __always_inline void copy_registers(struct bpf_perf_event_data *ctx,
					   const struct task_struct *task, struct registers *to)
{
	COPY_GENERAL_REGISTERS(to->general, &ctx->regs);
	to->ip = ctx->regs.rip;
	to->flags = ctx->regs.eflags;
	to->fs_base = task->thread.fsbase;
}

/*
 * User code is read only when the timer interrupted user mode. On kernels from 5.19 until a
 * fix in 2023, that read can take vmap_area_lock, and hung the machine when the interrupted
 * kernel code held it (parca-dev/parca-agent#1675). User code holds no kernel lock.
 */
static __always_inline bool read_code(const struct sample *sample, void *to, __u32 size,
				      __u64 address)
{
	if (sample->key.flags & CODE_KERNEL)
		return bpf_probe_read_kernel(to, size, (void *)address) == 0;
	return bpf_probe_read_user(to, size, (void *)address) == 0;
}

static __always_inline bool proof_holds(struct scratch *scratch)
{
	const struct recipe *recipe = &scratch->recipe;
	__u64 length = recipe->proof_length;

	__builtin_memset(scratch->proof, 0, sizeof(scratch->proof));
	if (length > RECIPE_PROOF_BYTES || !read_code(&scratch->raw.sample, scratch->proof, length,
						      recipe->ip - recipe->proof_back))
		return false;
	return same_words(scratch->proof, recipe->proof, RECIPE_PROOF_BYTES);
}

/* Copies the sample's recipe into the scratch area, if it has a current one. */
static __always_inline bool fetch_recipe(struct scratch *scratch)
{
	__u32 pid = recipe__owner(&scratch->raw.sample);
	__u64 ip = scratch->raw.registers.ip;
	__u32 first = recipe__first_slot(pid, ip, settings.recipe_slots);

	for (__u32 way = 0; way < RECIPE_WAYS; way++) {
		struct recipe *slot = element(&mt_recipes, first + way);
		__u32 sequence;

		if (!slot)
			break;
		/* x86 keeps loads in order, so compiler barriers make this a sequence lock. */
		sequence = READ_ONCE(slot->sequence);
		barrier();
		if (slot->ip != ip || slot->pid != pid)
			continue;
		scratch->recipe = *slot;
		barrier();
		return !(sequence & 1) && READ_ONCE(slot->sequence) == sequence &&
		       proof_holds(scratch);
	}
	return false;
}

static __always_inline void apply_recipe(struct scratch *scratch)
{
	recipe__apply(&scratch->recipe, &scratch->raw.registers, &scratch->raw.sample);
	if (takes_stacks())
		sample__keep_address(&scratch->raw.sample, &scratch->raw.registers);
}

/* The code goes with the sample: it may be rewritten or gone before user space looks. */
static __always_inline bool ask_for_recipe(struct bpf_perf_event_data *ctx, struct raw_sample *raw)
{
	const __u64 page_size = 4096;
	__u64 ip = raw->registers.ip, page = ip & ~(page_size - 1), from = ip - SAMPLED_CODE_BACK;

	raw->bits = (ctx->regs.cs & 0xffff) == USER32_CODE_SEGMENT ? 32 : 64;
	raw->has_code = read_code(&raw->sample, raw->code, SAMPLED_CODE_BYTES, from);
	if (!raw->has_code) {
		/* The page before or after is not present. */
		from = from < page ? page : page + page_size - SAMPLED_CODE_BYTES;
		raw->has_code = read_code(&raw->sample, raw->code, SAMPLED_CODE_BYTES, from);
	}
	raw->code_back = ip - from;
	return takes_stacks() ? hand_up_with_stack(&raw->sample, raw) : hand_up(raw, sizeof(*raw));
}
