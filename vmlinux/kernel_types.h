/* The kernel members that the BPF programs read. CO-RE finds their offsets at load time. */
#pragma once

#include <linux/types.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

typedef struct {
	__s64 counter;
} atomic64_t;

typedef struct {
	atomic64_t tlb_gen;
} mm_context_t;

/* The page in which the kernel runs probed instructions, and to which probed functions return. */
struct xol_area {
	unsigned long vaddr;
};

struct uprobes_state {
	struct xol_area *xol_area;
};

/* A return address that a uretprobe has replaced. */
struct return_instance {
	unsigned long stack;
	unsigned long orig_ret_vaddr;
	struct return_instance *next;
};

struct uprobe_task {
	struct return_instance *return_instances;
	unsigned int depth;
};

/* Only whether these two exist counts. */
struct folio {
	int unused;
};

struct vmap_node {
	int unused;
};

struct mm_struct {
	struct uprobes_state uprobes_state;
	unsigned long total_vm, exec_vm, data_vm, stack_vm;
	unsigned long start_code, end_code, start_stack;
	unsigned long start_brk;
	unsigned long brk;
	mm_context_t context;
};

/* Either changes whenever the mappings may have: the first from 6.4 on, the second from 6.13. */
struct mm_struct___numbered {
	int mm_lock_seq;
};

struct seqcount {
	unsigned int sequence;
};

struct mm_struct___sequenced {
	struct seqcount mm_lock_seq;
};

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_flags;
	const struct vm_operations_struct *vm_ops;
	struct file *vm_file;
};

struct pid_namespace;

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct list_head {
	struct list_head *next;
};

struct kernfs_node {
	const char *name;
	__u64 id;
};

struct cgroup_root {
	int hierarchy_id;
};

struct cgroup_subsys_state {
	struct cgroup_subsys_state *parent;
};

struct cgroup {
	struct cgroup_subsys_state self;
	struct kernfs_node *kn;
	struct cgroup_root *root;
};

/* A task's cgroups, one in each hierarchy. */
struct css_set {
	struct cgroup *dfl_cgrp;
	struct list_head cgrp_links;
};

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
};

struct thread_struct {
	unsigned long fsbase;
};

struct task_struct {
	unsigned int flags;
	int pid, tgid;
	char comm[16] __attribute__((aligned(8)));
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct css_set *cgroups;
	struct uprobe_task *utask;
	__u64 start_time;
	__u64 self_exec_id;
	struct thread_struct thread;
};

union perf_sample_weight {
	__u64 full;
};

union perf_mem_data_src {
	__u64 val;
};

struct perf_sample_data {
	__u64 sample_flags; /* 6.1 and later */
	__u64 addr;
	union perf_sample_weight weight;
	union perf_mem_data_src data_src;
};

/* What a perf_event program's context really points to. */
struct bpf_perf_event_data_kern {
	struct perf_sample_data *data;
};

#pragma clang attribute pop
