#include "collect/programs_stacks.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "alloc_chains.h"
#include "memtrace_stacks.skel.h"

/* A release that surely has "mm: Fix copy_from_user_nofault()", of June 2023. */
#define FIXED_PATCH_OF_6_1 40

static void resize(struct bpf_object *object, const char *name, u32 entries)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, name), MAX(entries, 1));
}

bool programs__open_stacks(const struct programs *programs, struct bpf_object_skeleton *skeleton)
{
	const struct settings *settings = &programs->config.settings;
	u32 blocks = settings__set_count(settings) * settings->stack_capacity;

	skeleton->data = (void *)memtrace_stacks_bpf__elf_bytes(&skeleton->data_sz);
	if (bpf_object__open_skeleton(skeleton, NULL) < 0)
		return false;
	resize(*skeleton->obj, "mt_stacks", blocks);
	resize(*skeleton->obj, "mt_stack_index", blocks * INDEX_SLOTS_PER_ENTRY);
	resize(*skeleton->obj, "mt_rules", settings->rule_slots);
	resize(*skeleton->obj, "mt_stack_scratch",
	       blocks ? settings->shared_walkers ?: programs->possible_cpus : 0);
	resize(*skeleton->obj, "mt_chains", settings->probes_allocator ? CHAIN_SLOTS : 0);
	resize(*skeleton->obj, "mt_chain_walks", settings->probes_allocator ? CHAIN_WALKS : 0);
	return true;
}

/* Debian's release stays at X.Y.0, and its version has the rest: "#1 SMP Debian 6.1.197-1". */
bool programs__has_vmap_fix(const struct utsname *system)
{
	const char *debian = strstr(system->version, " Debian 6.1.");
	char *end;
	u64 major = strtoull(system->release, &end, 10);
	u64 minor = *end == '.' ? strtoull(end + 1, &end, 10) : 0;
	u64 patch = *end == '.' ? strtoull(end + 1, NULL, 10) : 0;

	if (major != 6 || minor != 1)
		return major > 6 || (major == 6 && minor >= 4);
	if (debian)
		patch = strtoull(debian + strlen(" Debian 6.1."), NULL, 10);
	return patch >= FIXED_PATCH_OF_6_1;
}

bool programs__find_vmap_lock(const struct bpf_object *object, struct control *control)
{
	const struct bpf_program *program =
		bpf_object__find_program_by_name(object, "mt_find_lock");
	LIBBPF_OPTS(bpf_test_run_opts, run);
	struct utsname system;

	if (bpf_prog_test_run_opts(bpf_program__fd(program), &run) != 0)
		return false;
	/* The service may not see kernel addresses, and no probe tells whether the fix is there. */
	if (control->vmap_lock == VMAP_LOCK_UNKNOWN && uname(&system) == 0 &&
	    programs__has_vmap_fix(&system))
		control->vmap_lock = VMAP_LOCK_HARMLESS;
	return true;
}
