/* The faults source. */
#pragma once

#include "aggregate.bpf.h"

/* Anonymous huge pages have a file too. */
#define VM_HUGETLB 0x400000
#define ENOENT 2
#define MAX_STEPS_BACK 16

static long copy_mapping(struct task_struct *task __attribute__((unused)),
			 struct vm_area_struct *vma, struct known_mapping *mapping)
{
	mapping->extent = (struct extent){ vma->vm_start, vma->vm_end };
	mapping->run_start = mapping->extent.start;
	if (!vma->vm_file && !vma->vm_ops)
		mapping->data_flags = DATA_ANONYMOUS;
	else if (vma->vm_file && vma->vm_ops && !(vma->vm_flags & VM_HUGETLB))
		mapping->data_flags = DATA_FILE;
	return 0;
}

/*
 * A program's .bss lies between its code and its heap. A library's follows its file, in one mapping
 * or several. With interrupts off the kernel tells of only one in a sample, so each takes a fault.
 */
static __always_inline enum naming step_back(struct subject subject, struct known_mapping *mapping)
{
	struct known_mapping before = {};
	long error;

	if (mapping->steps_back++ == MAX_STEPS_BACK ||
	    (mapping->run_start < subject.mm->start_brk &&
	     mapping->extent.end > subject.mm->start_code))
		return NAMING_MAY_BE_BSS;
	error = bpf_find_vma(subject.task, mapping->run_start - 1, copy_mapping, &before, 0);
	if (error)
		return error == -ENOENT ? NAMING_NONE : NAMING_ASKED;
	mapping->run_start = before.extent.start;
	return before.data_flags == DATA_ANONYMOUS ? NAMING_ASKED : NAMING_MAY_BE_BSS;
}

/*
 * mremap leaves no record, and a process can be gone before /proc is read, so ask the kernel
 * (5.17 and later). From a timer interrupt the same question would cost a second interrupt.
 */
static __always_inline __u8 backing_flags(struct subject subject, const struct sample *sample,
					  __u32 changes, struct known_mapping *known)
{
	struct known_mapping found = { .image = sample->key.image, .changes = changes };

	if (!bpf_core_enum_value_exists(enum bpf_func_id, BPF_FUNC_find_vma))
		return 0;
	if (known->image != found.image || known->changes != changes ||
	    !extent__has(&known->extent, sample->address)) {
		bpf_find_vma(subject.task, sample->address, copy_mapping, &found, 0);
		*known = found;
	} else if (known->naming == NAMING_ASKED) {
		known->naming = step_back(subject, known);
	}
	return known->data_flags;
}

/*
 * Replacing a page takes a flush, and giving a new one does not. With a period, most of the faults
 * since this CPU's last sample must have had one.
 */
static __always_inline bool follows_flush(const struct sample *sample, struct subject subject,
					  struct latest_fault *latest)
{
	struct latest_fault before = *latest;

	*latest = (struct latest_fault){ sample->key.image, count_flushes(subject.mm),
					 subject.task->pid };
	return before.image == latest->image &&
	       2ULL * (latest->flushes - before.flushes) > sample->period;
}

/* With no branch, which would double the verifier's work. */
static __always_inline __u8 kind_of_fault(const struct scratch *scratch)
{
	_Static_assert(CODE_MAJOR_FAULT == CODE_MINOR_FAULT << 1, "the next bit");
	return CODE_MINOR_FAULT << scratch->is_major;
}

static __always_inline void describe_fault(struct bpf_perf_event_data *ctx, struct subject subject,
					   struct scratch *scratch)
{
	struct sample *sample = &scratch->raw.sample;

	sample->key.flags |= kind_of_fault(scratch);
	if (follows_flush(sample, subject, &scratch->fault))
		sample->key.flags |= CODE_AFTER_FLUSH;
	/* Software events always fill in the address. */
	sample->address = ctx->addr;
	sample->has_address = 1;
	sample->data_flags |=
		backing_flags(subject, sample, scratch->space.changes, &scratch->mapping);
}

/* Whether a fault differs from this CPU's latest sample only in its addresses and time. */
static __always_inline bool is_like_latest(struct bpf_perf_event_data *ctx, struct subject subject,
					   const struct scratch *scratch)
{
	const struct sample *latest = &scratch->raw.sample;
	const struct mm_struct *mm = subject.mm;
	__u64 comm[2];

	if (latest->period != ctx->sample_period ||
	    latest->key.flags != (mode_flag(ctx) | kind_of_fault(scratch)))
		return false;
	copy_comm(subject.task, comm);
	return scratch->fault.thread == subject.task->pid &&
	       latest->key.image == image_under(subject.leader, subject.task) &&
	       scratch->cgroups.set == subject.cgroups &&
	       same_words(comm, latest->key.comm, sizeof(comm)) &&
	       scratch->space.changes == count_changes(mm) &&
	       scratch->fault.flushes == count_flushes(mm);
}

/* Moves a run to the entries of another instruction. False if it has none for that region. */
static __always_inline bool switch_entries(struct known_entries *known, struct code_key *key,
					   __u64 iaddr)
{
	key->iaddr = iaddr;
	return peek(&mt_code_index, &mt_code, known->set, settings.code_capacity, key, sizeof(*key),
		    &known->key.code) &&
	       peek(&mt_data_index, &mt_data, known->set, settings.data_capacity, &known->key,
		    sizeof(known->key), &known->data);
}

/*
 * Most faults come in runs, as one thread fills one region. They take the context of the fault
 * before, and its time for up to a tick: no mapping has changed since.
 */
static __always_inline bool continue_run(struct bpf_perf_event_data *ctx, struct subject subject,
					 struct scratch *scratch)
{
	struct known_entries *known = &scratch->entries;
	struct sample *sample = &scratch->raw.sample;
	__u32 set = known->set;
	__u64 address = ctx->addr;
	struct access_entry *access;
	struct code_entry *code;
	struct data_entry *data;

	if (takes_stacks() || settings.probes_allocator || settings.continuous || !counts_changes())
		return false;
	if (!extent__has(&known->region, address) ||
	    !extent__has(&scratch->mapping.extent, address) || known->jiffies != bpf_jiffies64() ||
	    !is_like_latest(ctx, subject, scratch) || set != set_for(sample) ||
	    known->resets != READ_ONCE(fill_of(set)->resets))
		return false;
	if (sample->key.iaddr != ctx->regs.rip &&
	    !switch_entries(known, &sample->key, ctx->regs.rip))
		return false;
	code = element(&mt_code, set * settings.code_capacity + known->key.code);
	data = element(&mt_data, set * settings.data_capacity + known->data);
	if (!code || !data)
		return false;
	sample->address = address;
	add_address(data, sample);
	access = offer_to_reservoir(sample, known->key.code, set, code->totals.samples);
	if (access)
		access->time = bpf_ktime_get_ns();
	add_sample(&code->totals, &code->times, sample);
	return true;
}
