/* The hardware sources: what the PEBS and IBS drivers put into the kernel's sample. */
#pragma once

#include "context.bpf.h"

/* From the perf_event_open ABI, whose header would clash with the CO-RE types. */
#define SAMPLE_ADDR (1ULL << 3)
#define SAMPLE_DATA_SRC (1ULL << 15)
#define SAMPLE_EITHER_WEIGHT (1ULL << 14 | 1ULL << 24)
/* The drivers keep this in a reserved bit of the flags register. */
#define EFLAGS_EXACT (1 << 3)

struct memory_fields {
	__u64 address; /* 0 if unknown */
	__u64 data_src;
	__u32 weight; /* likewise */
};

/*
 * The sample lives on the driver's stack. From 6.1 on it is not cleared, and only sample_flags
 * tells a field that was filled from stale bytes. Before, an unfilled field reads as unknown.
 */
static __always_inline struct memory_fields read_fields(struct bpf_perf_event_data *ctx)
{
	struct perf_sample_data *data = BPF_CORE_READ((struct bpf_perf_event_data_kern *)ctx, data);
	__u64 filled = bpf_core_field_exists(data->sample_flags) ? BPF_CORE_READ(data, sample_flags)
								 : ~0ULL;
	struct memory_fields fields = { .data_src = DATA_SRC_UNKNOWN };

	if (filled & SAMPLE_ADDR)
		fields.address = BPF_CORE_READ(data, addr);
	if (filled & SAMPLE_DATA_SRC)
		fields.data_src = BPF_CORE_READ(data, data_src.val);
	/* Both forms have the latency in the low half. The struct's upper half may be unwritten. */
	if (filled & SAMPLE_EITHER_WEIGHT)
		fields.weight = (__u32)BPF_CORE_READ(data, weight.full);
	return fields;
}

/* Some kernels call a store on an E-core a load. The event knows better. */
static __always_inline struct memory_fields read_pebs(struct bpf_perf_event_data *ctx, __u64 op)
{
	struct memory_fields fields = read_fields(ctx);

	fields.data_src = (fields.data_src & ~DATA_SRC_OP_MASK) | op;
	return fields;
}

static __always_inline __u8 event_for_op(const struct memory_fields *fields)
{
	if (fields->data_src & DATA_SRC_LOAD)
		return fields->weight >= settings.min_load_latency ? settings.load_event : NO_EVENT;
	return fields->data_src & DATA_SRC_STORE ? settings.store_event : NO_EVENT;
}

/* Without `fields` it is some other op, which is only counted, in the kernel as in user code. */
static __always_inline void describe_op(struct bpf_perf_event_data *ctx,
					const struct memory_fields *fields, struct sample *sample)
{
	if (!fields) {
		sample->key.verdict = VERDICT_NO_ACCESS;
		sample->key.iaddr = 0;
		sample->key.flags = 0;
		return;
	}
	sample->key.data_src = fields->data_src;
	sample->key.verdict = fields->address ? VERDICT_EXACT : VERDICT_UNSUPPORTED_FORM;
	if (!(ctx->regs.eflags & EFLAGS_EXACT))
		sample->key.flags |= CODE_INEXACT;
	sample->address = fields->address;
	sample->has_address = fields->address != 0;
	sample->weight = fields->weight;
}
