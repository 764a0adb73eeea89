/*
 * What BPF tells user space once, ahead of the first sample that needs it. By the time that a table
 * is drained, the cgroup or the process may be gone.
 */
#pragma once

#include "sample.h"

#define MAX_CGROUP_DEPTH 24
#define MAX_CGROUP_PATH 2048
#define CGROUP_NAME_BYTES 256

enum news_kind {
	NEWS_V2_CGROUP,
	NEWS_V1_CGROUP,
	NEWS_PROCESS, /* of a cgroup that is the target */
	NEWS_LAYOUT,  /* the record is a struct layout_news */
	NEWS_BELL,    /* it only wakes user space */
};

struct news {
	__u64 id; /* the cgroup's, or the process's image */
	__u64 time;
	__u32 kind;
	__u32 pid;
	/*
	 * The names on a cgroup's path, its own first, each with a NUL. The record ends after the
	 * last. An empty one stands for the root, so a path without it was too long.
	 */
	char names[MAX_CGROUP_PATH + CGROUP_NAME_BYTES];
};

#define NEWS_HEADER_BYTES __builtin_offsetof(struct news, names)
_Static_assert(NEWS_HEADER_BYTES == 24, "no implicit padding");

/* In a continuous run: a sample has found a process new, or its code or files changed in size. */
struct layout_news {
	__u64 program; /* see program__key(); 0 during an exec */
	__u64 time;    /* the sample's */
	__u32 kind;
	__u32 pid;
	char comm[COMM_LENGTH];
	__u32 code_pages;
	__u32 is_young;
	__u64 image;
};
_Static_assert(sizeof(struct layout_news) == NEWS_HEADER_BYTES + 32, "it starts as any news does");

/* What an exec has set up, from three addresses that /proc/PID/stat shows too. */
static inline __u64 program__key(__u64 start_code, __u64 end_code, __u64 start_stack)
{
	return hash__mix(hash__mix(hash__mix(1, start_code), end_code), start_stack);
}

/* The offsets of the kernel's members by which BPF finds a task's cgroups. */
struct cgroup_layout {
	__u32 v2_cgroup, links;		       /* css_set */
	__u32 link, linked_cgroup;	       /* cgrp_cset_link */
	__u32 state, parent_state, node, root; /* cgroup */
	__u32 node_id, node_name;	       /* kernfs_node */
	__u32 hierarchy;		       /* cgroup_root */
};

/* A task's cgroups in one word. The low half of an id repeats after 2^31 new cgroup files. */
static inline __u64 cgroup__key(__u64 v2_id, __u64 v1_id)
{
	return v1_id << 32 | (__u32)v2_id;
}
