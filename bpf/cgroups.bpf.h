/*
 * A task's cgroups: whether they are the target, and their paths. Each loop, and its body, is a
 * global function, which the verifier walks once; those take kernel addresses as plain numbers.
 */
#pragma once

#include "maps.bpf.h"

/* v2, each controller alone, and some named ones. */
#define MAX_HIERARCHIES 20
#define MAX_LEVELS_BELOW_TARGET 64
/* Too short for one task's css_set to be freed, and its address to come back as another. */
#define CGROUPS_FRESH_NS 10000000

/*
 * libbpf takes a millisecond to relocate each kernel type, in shared functions even if nothing
 * calls them; so only mt_cgroup_layout names these types.
 */
struct cgroup_layout layout = {};

static __always_inline void learn_cgroup_layout(void)
{
	layout = (struct cgroup_layout){
		.v2_cgroup = bpf_core_field_offset(struct css_set, dfl_cgrp),
		.links = bpf_core_field_offset(struct css_set, cgrp_links),
		.link = bpf_core_field_offset(struct cgrp_cset_link, cgrp_link),
		.linked_cgroup = bpf_core_field_offset(struct cgrp_cset_link, cgrp),
		.state = bpf_core_field_offset(struct cgroup, self),
		.parent_state = bpf_core_field_offset(struct cgroup, self.parent),
		.node = bpf_core_field_offset(struct cgroup, kn),
		.root = bpf_core_field_offset(struct cgroup, root),
		.node_id = bpf_core_field_offset(struct kernfs_node, id),
		.node_name = bpf_core_field_offset(struct kernfs_node, name),
		.hierarchy = bpf_core_field_offset(struct cgroup_root, hierarchy_id),
	};
}

/* Where a walk over the kernel's structures has got to. */
struct walk {
	__u64 at;
	__u64 goal; /* the id of the cgroup at which to stop, or the head of a list */
	__u64 used; /* bytes of a path */
};

enum step {
	STEP_ON,
	STEP_ARRIVED,
	STEP_FAILED
};

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u64 id_of(__u64 cgroup)
{
	return word_at(word_at(cgroup + layout.node) + layout.node_id);
}

/* 0 for a root. */
static __always_inline __u64 parent_of(__u64 cgroup)
{
	__u64 state = word_at(cgroup + layout.parent_state);

	return state ? state - layout.state : 0;
}

/* Along a css_set's list, until `at` is its cgroup in the v1 hierarchy. */
__noinline int step_to_v1(struct walk *walk)
{
	__u64 cgroup;

	if (!settings.v1_hierarchy || !walk)
		return STEP_FAILED;
	walk->at = word_at(walk->at);
	if (walk->at == walk->goal)
		return STEP_FAILED;
	cgroup = word_at(walk->at - layout.link + layout.linked_cgroup);
	if ((__u32)word_at(word_at(cgroup + layout.root) + layout.hierarchy) !=
	    settings.v1_hierarchy)
		return STEP_ON;
	walk->at = cgroup;
	return STEP_ARRIVED;
}

__noinline int step_up(struct walk *walk)
{
	if (!settings.watches_cgroup || !walk || !walk->at)
		return STEP_FAILED;
	if (id_of(walk->at) == walk->goal)
		return STEP_ARRIVED;
	walk->at = parent_of(walk->at);
	return STEP_ON;
}

/* The same, but it leaves each name in the news, and a root is a goal too. */
__noinline int step_up_naming(struct walk *walk)
{
	struct scratch *scratch = settings.tells_cgroups ? element(&mt_scratch, 0) : NULL;
	__u64 parent, used;
	long length;

	if (!scratch || !walk)
		return STEP_FAILED;
	parent = parent_of(walk->at);
	used = walk->used;
	if (used >= MAX_CGROUP_PATH)
		return STEP_FAILED;
	scratch->news.names[used] = '\0';
	if (!parent || id_of(walk->at) == walk->goal)
		return STEP_ARRIVED;
	length = bpf_probe_read_kernel_str(
		scratch->news.names + used, CGROUP_NAME_BYTES,
		(void *)word_at(word_at(walk->at + layout.node) + layout.node_name));
	walk->at = parent;
	walk->used = used + length;
	return length > 0 ? STEP_ON : STEP_FAILED;
}

#define ARRIVES(step, walk, max_steps)                                                           \
	({                                                                                       \
		int last_ = STEP_ON;                                                             \
		_Pragma("nounroll") for (int i_ = 0; i_ < (max_steps) && last_ == STEP_ON; i_++) \
			last_ = step(walk);                                                      \
		last_ == STEP_ARRIVED;                                                           \
	})

/* The address of a css_set's cgroup in the v1 hierarchy, or 0, replaces `*set`. */
__noinline int find_v1_cgroup(__u64 *set)
{
	struct walk walk = {};

	if (!settings.v1_hierarchy || !set)
		return 0;
	walk.at = walk.goal = *set + layout.links;
	*set = ARRIVES(step_to_v1, &walk, MAX_HIERARCHIES) ? walk.at : 0;
	return 0;
}

__noinline int is_in_target(__u64 cgroup)
{
	struct walk walk = { cgroup, control.target_cgroup, 0 };

	return !settings.watches_cgroup || !walk.goal ||
	       ARRIVES(step_up, &walk, MAX_LEVELS_BELOW_TARGET + 1);
}

/* Returns how many bytes of the news's names it has filled. */
__noinline int write_path(__u64 cgroup, __u64 root)
{
	struct walk walk = { cgroup, root, 0 };

	return settings.tells_cgroups && ARRIVES(step_up_naming, &walk, MAX_CGROUP_DEPTH + 1)
		       ? (int)walk.used + 1
		       : 0;
}

static __always_inline __u64 news_hash(__u32 kind, __u64 id, __u64 subject)
{
	return hash__mix(hash__mix(kind, subject), id);
}

/* Makes the next sample of a process send its news again. */
static __always_inline void untell_process(__u32 pid, __u64 image)
{
	__u64 hash = news_hash(NEWS_PROCESS, image, pid);
	__u64 *pair = &told[hash & (TOLD_SLOTS - 2)];

	if (pair[0] == hash)
		pair[0] = 0;
	if (pair[1] == hash)
		pair[1] = 0;
}

/* Sends news, unless user space has had it. `subject` is a cgroup's address, or a pid. */
__noinline int tell(__u32 kind, __u64 id, __u64 subject)
{
	__u64 hash = news_hash(kind, id, subject), size = 0;
	__u64 *pair = &told[hash & (TOLD_SLOTS - 2)];
	struct scratch *scratch;

	if (!settings.tells_cgroups || pair[0] == hash || pair[1] == hash)
		return 0;
	scratch = element(&mt_scratch, 0);
	if (!scratch)
		return 0;
	scratch->news.id = id;
	scratch->news.time = bpf_ktime_get_ns();
	scratch->news.kind = kind;
	scratch->news.pid = subject;
	if (kind != NEWS_PROCESS)
		size = write_path(subject, control.cgroup_roots[kind & 1]);
	/* The verifier must see the bound on the very register that is passed. */
	barrier_var(size);
	/* If the ring is full, a later sample tries again. */
	if (size > MAX_CGROUP_PATH ||
	    bpf_ringbuf_output(&mt_news, &scratch->news, NEWS_HEADER_BYTES + size,
			       settings.continuous && kind == NEWS_PROCESS ? BPF_RB_NO_WAKEUP
									   : news_flags()))
		return -1;
	pair[1] = pair[0];
	pair[0] = hash;
	return 0;
}

/*
 * Brings `known` up to date for the current task. Returns the time, which is later than that of
 * any news about the task: whoever has read the news up to a sample's time can resolve it.
 */
static __always_inline __u64 update_cgroups(struct known_cgroups *known, __u64 set, __u32 pid,
					    __u64 image)
{
	__u64 now = bpf_ktime_get_ns();
	__u64 v2, v1 = 0, v2_id, v1_id;
	int failed;

	if (known->set == set && known->task == image + pid && now < known->expires)
		return now;
	*known = (struct known_cgroups){ set, image + pid, now + CGROUPS_FRESH_NS, 0 };
	if (!settings.tells_cgroups) {
		known->key = cgroup__key(bpf_get_current_cgroup_id(), 0);
		return now;
	}
	/* Read back from memory, the pointer is a number. */
	set = READ_ONCE(known->set);
	v2 = word_at(set + layout.v2_cgroup);
	if (settings.v1_hierarchy) {
		v1 = set;
		find_v1_cgroup(&v1);
	}
	if (settings.watches_cgroup && !is_in_target(settings.cgroup_is_v1 ? v1 : v2))
		return now;
	v2_id = id_of(v2);
	v1_id = v1 ? id_of(v1) : 0;
	known->key = cgroup__key(v2_id, v1_id);
	failed = tell(NEWS_V2_CGROUP, v2_id, v2);
	if (v1)
		failed |= tell(NEWS_V1_CGROUP, v1_id, v1);
	if (settings.watches_cgroup)
		failed |= tell(NEWS_PROCESS, image, pid);
	if (failed)
		known->expires = 0;
	return bpf_ktime_get_ns();
}
