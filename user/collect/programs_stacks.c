#include "collect/programs_stacks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "alloc_chains.h"
#include "memtrace_stacks.skel.h"

static void resize(struct bpf_object *object, const char *name, u32 entries)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), MAX(entries, 1));
}

bool programs__open_stacks(const struct programs *programs, struct bpf_object_skeleton *skeleton)
{
	const struct settings *settings = &programs->config.settings;
	u32 blocks = 2 * programs->config.event_count * settings->stack_capacity;

	skeleton->data = (void *)memtrace_stacks_bpf__elf_bytes(&skeleton->data_sz);
	if (bpf_object__open_skeleton(skeleton, NULL) < 0)
		return false;
	resize(*skeleton->obj, "mt_stacks", blocks);
	resize(*skeleton->obj, "mt_stack_index", blocks * INDEX_SLOTS_PER_ENTRY);
	resize(*skeleton->obj, "mt_rules", settings->rule_slots);
	resize(*skeleton->obj, "mt_stack_scratch", blocks ? programs->possible_cpus : 0);
	resize(*skeleton->obj, "mt_chains", settings->probes_allocator ? CHAIN_SLOTS : 0);
	resize(*skeleton->obj, "mt_chain_walks", settings->probes_allocator ? CHAIN_WALKS : 0);
	return true;
}

bool programs__find_vmap_lock(const struct bpf_object *object)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(object, "mt_find_lock");
	LIBBPF_OPTS(bpf_test_run_opts, run);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0;
}
