#include "collect/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/units.h"
#include "collect/programs_stacks.h"
#include "host/privileges.h"
#include "memtrace.skel.h"

/*
 * The kernel's image and its modules. The decoder follows what only looks like a pointer too, and
 * elsewhere a read could reach a device, or make the kernel warn.
 */
#define KERNEL_CODE_START 0xffffffff80000000ULL
#define KERNEL_CODE_END 0xffffffffff000000ULL

#define MAX_NEWS_PASSES 16

static struct bpf_program *program_of(const struct programs *programs, enum program_id id)
{
	struct bpf_program *const by_id[PROGRAM_COUNT] = {
		[PROGRAM_TIMER] = programs->skeleton->progs.mt_timer,
		[PROGRAM_MINOR_FAULT] = programs->skeleton->progs.mt_fault,
		[PROGRAM_MAJOR_FAULT] = programs->skeleton->progs.mt_major_fault,
		[PROGRAM_PEBS_LOAD] = programs->skeleton->progs.mt_pebs_load,
		[PROGRAM_PEBS_STORE] = programs->skeleton->progs.mt_pebs_store,
		[PROGRAM_IBS_OP] = programs->skeleton->progs.mt_ibs_op,
		[PROGRAM_PEBS_LOAD_BRANCHES] = programs->skeleton->progs.mt_lbr_load,
		[PROGRAM_PEBS_STORE_BRANCHES] = programs->skeleton->progs.mt_lbr_store,
		[PROGRAM_BRANCHES] = programs->skeleton->progs.mt_lbr_cycles,
	};

	return by_id[id];
}

static void configure_blocks(struct memtrace_bpf *skeleton, u32 blocks)
{
	bpf_map__set_autocreate(skeleton->maps.mt_branch_stack, blocks != 0);
	bpf_map__set_autocreate(skeleton->maps.mt_blocks, blocks != 0);
	bpf_map__set_autocreate(skeleton->maps.mt_block_index, blocks != 0);
	bpf_map__set_max_entries(skeleton->maps.mt_blocks, blocks);
	bpf_map__set_max_entries(skeleton->maps.mt_block_index, blocks * INDEX_SLOTS_PER_ENTRY);
}

static void configure_probes(struct memtrace_bpf *skeleton, bool wanted, u32 cpus)
{
	bpf_map__set_autocreate(skeleton->maps.mt_lanes, wanted);
	bpf_map__set_autocreate(skeleton->maps.mt_alloc_counts, wanted);
	bpf_map__set_autocreate(skeleton->maps.mt_open_calls, wanted);
	bpf_map__set_max_entries(skeleton->maps.mt_alloc_counts, cpus);
	bpf_program__set_autoload(skeleton->progs.mt_probe, wanted);
	bpf_program__set_autoload(skeleton->progs.mt_return, wanted);
}

static void configure(struct programs *programs)
{
	const struct program_config *config = &programs->config;
	struct memtrace_bpf *skeleton = programs->skeleton;
	u32 sets = settings__set_count(&config->settings);
	u32 code = sets * config->settings.code_capacity,
	    data = sets * config->settings.data_capacity;

	memcpy((void *)&skeleton->rodata->settings, &config->settings, sizeof(config->settings));
	bpf_map__set_max_entries(skeleton->maps.mt_code, code);
	bpf_map__set_max_entries(skeleton->maps.mt_code_index, code * INDEX_SLOTS_PER_ENTRY);
	bpf_map__set_max_entries(skeleton->maps.mt_latency, config->has_weights ? code : 1);
	bpf_map__set_max_entries(skeleton->maps.mt_data, data);
	bpf_map__set_max_entries(skeleton->maps.mt_data_index, data * INDEX_SLOTS_PER_ENTRY);
	bpf_map__set_max_entries(skeleton->maps.mt_accesses,
				 sets * config->settings.access_capacity);
	bpf_map__set_max_entries(skeleton->maps.mt_counters, programs->possible_cpus);
	bpf_map__set_max_entries(skeleton->maps.mt_recipes, config->settings.recipe_slots);
	bpf_map__set_max_entries(skeleton->maps.mt_ring, config->ring_bytes);
	bpf_map__set_autocreate(skeleton->maps.mt_stamps, config->settings.continuous);
	bpf_map__set_autocreate(skeleton->maps.mt_fault_jump, config->used[PROGRAM_MAJOR_FAULT]);
	configure_blocks(skeleton, sets * config->settings.block_capacity);
	configure_probes(skeleton, config->settings.probes_allocator, programs->possible_cpus);
	if (config->settings.lists_pids)
		bpf_map__set_max_entries(skeleton->maps.mt_pids, PID_LIMIT / 64);
	bpf_program__set_autoload(skeleton->progs.mt_fork,
				  config->settings.follows_command || config->settings.continuous);
	bpf_program__set_autoload(skeleton->progs.mt_move, config->settings.watches_cgroup);
	bpf_program__set_autoload(skeleton->progs.mt_cgroup_layout, config->settings.tells_cgroups);
	for (int id = 0; id < PROGRAM_COUNT; id++)
		bpf_program__set_autoload(program_of(programs, id), config->used[id]);
}

static void *map_array(struct programs *programs, const struct bpf_map *map)
{
	size_t size = (size_t)bpf_map__max_entries(map) * bpf_map__value_size(map);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);

	if (memory == MAP_FAILED)
		return NULL;
	vec_push(&programs->regions, (struct mapped_region){ memory, size });
	return memory;
}

static int on_ring_record(void *context, void *record, size_t size)
{
	struct programs *programs = context;

	programs->handler(programs->handler_context, record, size);
	/* libbpf would go on for as long as the target keeps producing. */
	return --programs->batch_left ? 0 : -EAGAIN;
}

static int on_news(void *context, void *record, size_t size)
{
	struct programs *programs = context;

	programs->news_handler(programs->news_context, record, size);
	return 0;
}

static bool map_blocks(struct programs *programs)
{
	if (!programs->config.settings.block_capacity)
		return true;
	programs->blocks = map_array(programs, programs->skeleton->maps.mt_blocks);
	programs->block_index = map_array(programs, programs->skeleton->maps.mt_block_index);
	return programs->blocks && programs->block_index;
}

static bool map_probes(struct programs *programs)
{
	if (!programs->config.settings.probes_allocator)
		return true;
	programs->lanes = map_array(programs, programs->skeleton->maps.mt_lanes);
	programs->alloc_counters = map_array(programs, programs->skeleton->maps.mt_alloc_counts);
	return programs->lanes && programs->alloc_counters;
}

static bool map_stamps(struct programs *programs)
{
	if (!programs->config.settings.continuous)
		return true;
	programs->stamps = map_array(programs, programs->skeleton->maps.mt_stamps);
	return programs->stamps;
}

static bool map_stacks(struct programs *programs)
{
	const struct bpf_object *object = programs->skeleton->obj;

	if (!programs->config.settings.rule_slots)
		return true;
	programs->stacks = map_array(programs, bpf_object__find_map_by_name(object, "mt_stacks"));
	programs->stack_index =
		map_array(programs, bpf_object__find_map_by_name(object, "mt_stack_index"));
	programs->rules = map_array(programs, bpf_object__find_map_by_name(object, "mt_rules"));
	programs->chains = map_array(programs, bpf_object__find_map_by_name(object, "mt_chains"));
	return programs->stacks && programs->stack_index && programs->rules && programs->chains &&
	       programs__find_vmap_lock(object, programs->control);
}

static bool map_tables(struct programs *programs)
{
	struct memtrace_bpf *skeleton = programs->skeleton;

	programs->control = &skeleton->bss->control;
	programs->code = map_array(programs, skeleton->maps.mt_code);
	programs->code_index = map_array(programs, skeleton->maps.mt_code_index);
	programs->latency = map_array(programs, skeleton->maps.mt_latency);
	programs->data = map_array(programs, skeleton->maps.mt_data);
	programs->data_index = map_array(programs, skeleton->maps.mt_data_index);
	programs->accesses = map_array(programs, skeleton->maps.mt_accesses);
	programs->counters = map_array(programs, skeleton->maps.mt_counters);
	programs->recipes = map_array(programs, skeleton->maps.mt_recipes);
	programs->extents = map_array(programs, skeleton->maps.mt_extents);
	programs->pids = map_array(programs, skeleton->maps.mt_pids);
	programs->ring = ring_buffer__new(bpf_map__fd(skeleton->maps.mt_ring), on_ring_record,
					  programs, NULL);
	programs->news = ring_buffer__new(programs__news_fd(programs), on_news, programs, NULL);
	return programs->news && programs->code && programs->code_index && programs->latency &&
	       programs->data && programs->data_index && programs->accesses && programs->counters &&
	       programs->recipes && programs->extents && programs->pids && programs->ring &&
	       map_blocks(programs) && map_probes(programs) && map_stamps(programs) &&
	       map_stacks(programs);
}

static bool join_fault_programs(const struct programs *programs)
{
	int fd = programs__fd(programs, PROGRAM_MINOR_FAULT);

	return !programs->config.used[PROGRAM_MAJOR_FAULT] ||
	       bpf_map_update_elem(bpf_map__fd(programs->skeleton->maps.mt_fault_jump), &(u32){ 0 },
				   &fd, BPF_ANY) == 0;
}

/* Runs a program that is attached to nothing, and returns its result, or -1. */
static int run_by_hand(const struct bpf_program *program, u64 argument)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) == 0 ? (int)run.retval : -1;
}

static bool identify(struct programs *programs)
{
	u64 before = clock__now(), kernel_time;

	if (run_by_hand(programs->skeleton->progs.mt_identify, 0) < 0)
		return false;
	kernel_time = programs->skeleton->bss->query.time;
	if (kernel_time < before || kernel_time > clock__now())
		programs->clock_offset = (s64)(kernel_time - before);
	return !programs->config.settings.tells_cgroups ||
	       run_by_hand(programs->skeleton->progs.mt_cgroup_layout, 0) == 0;
}

/* Does nothing for a program that is not loaded. */
static bool watch(const struct bpf_program *program, struct bpf_link **link)
{
	return !bpf_program__autoload(program) || (*link = bpf_program__attach(program));
}

static bool watch_tasks(struct memtrace_bpf *skeleton)
{
	return watch(skeleton->progs.mt_fork, &skeleton->links.mt_fork) &&
	       watch(skeleton->progs.mt_move, &skeleton->links.mt_move);
}

static bool explain_failure(const struct program_config *config, int code, struct error *error)
{
	if (code == EMFILE)
		return fail(error,
			    "too many open files to load the BPF programs (raise ulimit -n)");
	if (code == ENOMEM || code == EAGAIN)
		return fail(error, "no memory for the BPF tables (try a smaller --table-size)");
	if (code == ENOSYS)
		return fail(error, "this kernel has no BPF (it needs CONFIG_BPF_SYSCALL)");
	if (code == EPERM || privileges__locked_down())
		return fail(error, "the kernel refused the BPF programs (%s)",
			    privileges__refusal_hint());
	return fail(error,
		    "cannot load the BPF programs: %s (memtrace needs Linux 5.15 or later%s; "
		    "MEMTRACE_DEBUG=1 shows the verifier's log)",
		    strerror(code), config->settings.rule_slots ? ", and -g may need 6.1" : "");
}

/* The other object has all the maps, programs and variables that the skeleton names. */
static struct memtrace_bpf *open_with_stacks(const struct programs *programs)
{
	struct memtrace_bpf *skeleton = NEW(struct memtrace_bpf);

	if (memtrace_bpf__create_skeleton(skeleton) == 0 &&
	    programs__open_stacks(programs, skeleton->skeleton))
		return skeleton;
	memtrace_bpf__destroy(skeleton);
	return NULL;
}

u32 programs__possible_cpus(void)
{
	int count = libbpf_num_possible_cpus();

	return MAX(count, 0);
}

bool programs__load(struct programs *programs, const struct program_config *config,
		    struct error *error)
{
	*programs = (struct programs){ .config = *config };
	if (!getenv("MEMTRACE_DEBUG"))
		libbpf_set_print(NULL);
	programs->possible_cpus = programs__possible_cpus();
	if (programs->possible_cpus)
		programs->skeleton = config->settings.rule_slots ? open_with_stacks(programs)
								 : memtrace_bpf__open();
	if (!programs->skeleton)
		return explain_failure(config, errno, error);
	configure(programs);
	if (memtrace_bpf__load(programs->skeleton) < 0 || !map_tables(programs) ||
	    !join_fault_programs(programs) || !identify(programs) ||
	    !watch_tasks(programs->skeleton))
		return explain_failure(config, errno, error);
	return true;
}

void programs__unload(struct programs *programs)
{
	ring_buffer__free(programs->ring);
	ring_buffer__free(programs->news);
	vec_for_each(region, &programs->regions)
		munmap(region->memory, region->size);
	vec_free(&programs->regions);
	memtrace_bpf__destroy(programs->skeleton);
	*programs = (struct programs){};
}

int programs__fd(const struct programs *programs, enum program_id program)
{
	return bpf_program__fd(program_of(programs, program));
}

int programs__probe_fd(const struct programs *programs, bool on_return)
{
	return bpf_program__fd(on_return ? programs->skeleton->progs.mt_return
					 : programs->skeleton->progs.mt_probe);
}

int programs__ring_fd(const struct programs *programs)
{
	return ring_buffer__epoll_fd(programs->ring);
}

void programs__consume_ring(struct programs *programs, ring_handler *handler, void *context)
{
	programs->handler = handler;
	programs->handler_context = context;
	programs->batch_left =
		programs->config.ring_bytes /
		(programs->lanes ? sizeof(struct alloc_record) : sizeof(struct sample));
	if (programs->config.settings.stack_capacity && !programs->config.settings.continuous)
		__atomic_store_n(&programs->control->awaits_miss, true, __ATOMIC_RELAXED);
	ring_buffer__consume(programs->ring);
}

int programs__news_fd(const struct programs *programs)
{
	return bpf_map__fd(programs->skeleton->maps.mt_news);
}

void programs__consume_news(struct programs *programs, ring_handler *handler, void *context)
{
	struct pollfd unread = { .fd = programs__news_fd(programs), .events = POLLIN };

	programs->news_handler = handler;
	programs->news_context = context;
	/* A record that another CPU is still writing hides those behind it. */
	for (int pass = 0; pass < MAX_NEWS_PASSES && poll(&unread, 1, 0) > 0; pass++)
		ring_buffer__consume(programs->news);
}

u32 programs__flip(struct programs *programs)
{
	u32 old = programs->control->side;

	__atomic_store_n(&programs->control->side, !old, __ATOMIC_SEQ_CST);
	for (u32 cpu = 0; cpu < programs->possible_cpus; cpu++) {
		const __u64 *running = &programs->counters[cpu].running;
		u64 seen = __atomic_load_n(running, __ATOMIC_SEQ_CST);

		while (seen % 2 && __atomic_load_n(running, __ATOMIC_ACQUIRE) == seen)
			sched_yield();
	}
	return old;
}

static void clear_index(u64 *index, u32 set, u32 capacity, u32 fill)
{
	size_t slots = (size_t)capacity * INDEX_SLOTS_PER_ENTRY;

	if (fill)
		memset(index + set * slots, 0, slots * sizeof(*index));
}

void programs__reset(struct programs *programs, u32 set)
{
	const struct settings *settings = &programs->config.settings;
	struct set_fill *fill = &programs->control->fills[set];

	clear_index(programs->code_index, set, settings->code_capacity, fill->code);
	clear_index(programs->data_index, set, settings->data_capacity, fill->data);
	clear_index(programs->block_index, set, settings->block_capacity, fill->blocks);
	clear_index(programs->stack_index, set, settings->stack_capacity, fill->stacks);
	if (programs->config.has_weights)
		memset(programs->latency + (size_t)set * settings->code_capacity, 0,
		       MIN(fill->code, settings->code_capacity) * sizeof(*programs->latency));
	*fill = (struct set_fill){ .resets = fill->resets + 1 };
}

void programs__keep_pid(struct programs *programs, u32 pid)
{
	if (!programs->control->target_pid)
		programs->control->target_pid = pid;
	else
		programs->pids[pid / 64] |= 1ULL << pid % 64;
}

void programs__drop_pid(struct programs *programs, u32 pid)
{
	if (programs->control->target_pid == pid)
		programs->control->target_pid = NO_ID;
	else if (programs->config.settings.lists_pids)
		programs->pids[pid / 64] &= ~(1ULL << pid % 64);
}

void programs__tell_again(struct programs *programs)
{
	memset(programs->skeleton->bss->told, 0, sizeof(programs->skeleton->bss->told));
}

u64 programs__map_bytes(const struct programs *programs)
{
	const struct bpf_map *map;
	u64 sum = 0;

	bpf_object__for_each_map(map, programs->skeleton->obj)
	{
		u64 bytes = (u64)bpf_map__max_entries(map) * (bpf_map__value_size(map) ?: 1);

		if (bpf_map__type(map) == BPF_MAP_TYPE_PERCPU_ARRAY)
			bytes *= programs->possible_cpus;
		/* Each has a page of its own fields, and a ring two more for its positions. */
		if (bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
			bytes += 2ULL * PAGE_BYTES;
		if (bpf_map__autocreate(map))
			sum += PAGE_UP(bytes) + PAGE_BYTES;
	}
	return sum;
}

size_t programs__read_kernel(struct programs *programs, u64 address, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size && address + done >= KERNEL_CODE_START &&
	       address + done < KERNEL_CODE_END) {
		/* An aligned piece lies within one page. */
		size_t skip = (address + done) % KERNEL_READ_BYTES;
		size_t length = MIN(size - done, KERNEL_READ_BYTES - skip);

		if (run_by_hand(programs->skeleton->progs.mt_read_kernel, address + done - skip) !=
		    1)
			break;
		memcpy((u8 *)buffer + done, programs->skeleton->bss->query.bytes + skip, length);
		done += length;
	}
	return done;
}
