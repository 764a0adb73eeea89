/* What a profile says about its run, apart from samples and losses. */
#include <sys/utsname.h>

#include "base/file.h"
#include "collect/collector_state.h"
#include "collect/ledger.h"
#include "host/cpus.h"
#include "host/privileges.h"
#include "profile/event.h"

static void describe_hardware(struct profile *profile, const struct plan *plan,
			      const struct chosen_source *chosen, struct sampling *sampling)
{
	char text[512];
	struct writer spelling = writer__over(text, sizeof(text));

	vec_for_each(trigger, &plan->triggers) {
		if (trigger->source != chosen->fed_by)
			continue;
		writer__add(&spelling, "%s", spelling.length ? "," : "");
		trigger__spell(trigger, &spelling);
		vec_for_each(cpu, &trigger->cpus) {
			while (sampling->pmus.len <= *cpu)
				vec_push(&sampling->pmus, NULL);
			sampling->pmus.items[*cpu] = profile__string(profile, trigger->pmu);
		}
	}
	sampling->facility = profile__string(profile, plan->facility);
	sampling->perf_events = profile__string(profile, text);
	sampling->ldlat = chosen->id == SOURCE_LOADS ? plan->ldlat : 0;
}

static void describe_host(struct profile *profile)
{
	struct utsname system;
	char boot_id[64];

	if (uname(&system) == 0) {
		profile->info.host = profile__string(profile, system.nodename);
		profile->info.machine = profile__string(profile, system.machine);
	}
	if (file__line(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id"))
		profile->info.boot_id = profile__string(profile, boot_id);
	for (unsigned level = 1; level < ARRAY_SIZE(profile->info.cache_bytes); level++)
		profile->info.cache_bytes[level] = cpus__cache_bytes(level);
}

void collector__describe(const struct collector *collector)
{
	const struct capture_options *options = collector->options;
	struct profile *profile = collector->collection->profile;

	profile->info.target = profile__string(profile, collector->target.title);
	profile->info.per_cpu = collector->attachment.per_cpu && !options->continuous;
	profile->info.whole_host = options->target == TARGET_CPUS;
	profile->info.has_cpu = options->by_cpu;
	profile->info.has_tid = options->by_tid;
	describe_host(profile);
	profile->info.arguments =
		options->command ? arguments__hash(options->command + 1, SIZE_MAX) : 0;
	profile->info.start_time = clock__wall();
	profile->info.clock_start = clock__now() + collector->programs.clock_offset;
	vec_for_each(chosen, &collector->plan.chosen) {
		const struct source *source = sources__at(chosen->id);
		struct event *event = event__new(profile, source->name, source->kind);

		event->period = chosen->rate.period;
		if (event->kind == EVENT_MEMORY) {
			describe_hardware(profile, &collector->plan, chosen, &event->hardware);
			/* Not even a continuous run can tell whose samples a PMU has skipped. */
			profile->info.per_cpu = collector->attachment.per_cpu;
		}
		if (options->wants_addresses)
			event->data_row_limit = DETAILED_DATA_ROW_LIMIT;
	}
	if ((options->target == TARGET_CPUS || options->target == TARGET_CGROUP) &&
	    collector->programs.control->pid_level)
		profile__note(profile, "Processes outside this pid namespace are left out.");
}

static void add_cgroup_notes(const struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	if (collector->target_ended)
		profile__note(profile, "The run ended when the target's cgroup was removed.");
	if (!privileges__may_trace() && !collector->resolver.processes.maps_hidden)
		profile__note(profile, "Names may be missing: opening a container's files takes "
				       "CAP_SYS_PTRACE.");
	if (!collector->members.by_pid.len)
		profile__note(profile,
			      "No process was seen in the cgroup (cat /proc/PID/cgroup shows "
			      "where one is).");
}

static void add_branch_notes(struct collector *collector)
{
	struct branch_counts now = programs__count_branches(&collector->programs);
	struct branch_counts *noted = &collector->noted_branches;

	ledger__note_branches(collector->collection->profile,
			      (struct branch_counts){ .kept = now.kept - noted->kept,
						      .untimed = now.untimed - noted->untimed,
						      .lost = now.lost - noted->lost },
			      collector->options->continuous);
	if (collector->options->continuous)
		*noted = now;
}

static void add_record_notes(struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	if (collector->lacked_records)
		profile__note(profile, "For a while, mappings were read from /proc: the kernel's "
				       "records of them cost too much for --budget.");
	if (collector->layouts.missed > collector->noted_misses)
		profile__note(profile, "Some processes ended before their mappings were read, so "
				       "their code and data have no names.");
	collector->lacked_records = collector->attachment.sideband.is_withheld;
	collector->noted_misses = collector->layouts.missed;
}

void collector__add_notes(struct collector *collector)
{
	struct profile *profile = collector->collection->profile;

	if (collector->plan.block_capacity)
		add_branch_notes(collector);
	add_record_notes(collector);
	if (collector->options->stacks &&
	    collector->programs.control->vmap_lock == VMAP_LOCK_UNKNOWN)
		profile__note(profile,
			      "Interrupts of kernel code have no user callers: to read them "
			      "safely, this kernel must tell where vmap_area_lock is (it "
			      "takes CAP_SYSLOG, kernel.kptr_restrict under 2, and "
			      "CONFIG_KALLSYMS_ALL). Linux 6.1.40 and 6.4 need not.");
	if (collector->target.kind == TARGET_CGROUP)
		add_cgroup_notes(collector);
	if (collector->resolver.processes.maps_hidden)
		profile__note(profile, "Some addresses have no names: reading another user's "
				       "mappings takes CAP_SYS_PTRACE.");
}
