#include "pipeline/perf_file.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/utsname.h>

#include "base/units.h"
#include "enrich/missing.h"
#include "hist/hist.h"
#include "resolve/describe.h"

static struct search search_for(const struct recording_facts *facts, int fd, const char *symfs)
{
	struct search search = { .symfs = symfs, .written.end = facts->modified };
	struct utsname system;
	struct statx status;

	if (facts->host && uname(&system) == 0) {
		search.other_host = strcmp(facts->host, system.nodename) != 0;
		search.same_release = !search.other_host && facts->release &&
				      strcmp(facts->release, system.release) == 0;
	}
	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
	    (status.stx_mask & STATX_BTIME))
		search.written.start =
			status.stx_btime.tv_sec * NS_PER_SECOND + status.stx_btime.tv_nsec;
	return search;
}

static struct import_detail detail_for(u32 needs)
{
	enum code_grain coarse = needs & COLUMN_FUNCTION ? CODE_BY_FUNCTION : CODE_BY_OBJECT;

	return (struct import_detail){
		.code = needs & COLUMN_INSTRUCTION ? CODE_BY_INSTRUCTION : coarse,
		.processes = needs & COLUMN_PROCESS,
		.tids = needs & COLUMN_TID,
		.cpus = needs & COLUMN_CPU,
		.stacks = needs & COLUMN_STACK,
		.latencies = needs & COLUMN_PERCENTILE,
		.places = needs & COLUMN_DATA,
		.addresses = needs & COLUMN_ADDRESS,
		.branches = needs & COLUMN_BRANCHES,
	};
}

bool perf_file__open(struct perf_file *file, int fd, const char *name,
		     const struct load_options *options, struct error *error)
{
	*file = (struct perf_file){ .name = name,
				    .options = options,
				    .recording = recording__open(fd, name, error) };
	if (!file->recording)
		return false;
	file->profile = profile__new();
	file->profile->info.target = profile__string(file->profile, name);
	file->search = search_for(recording__facts(file->recording), fd, options->symfs);
	binaries__init(&file->binaries, OPEN_BINARIES);
	file->binaries.search = &file->search;
	load__configure(&file->binaries, options);
	import__init(&file->import, file->recording, file->profile, &file->binaries,
		     (struct import_details){
			     .memory = detail_for(options->needs | options->memory_needs),
			     .other = detail_for(options->needs) });
	file->import.kallsyms_path = options->kallsyms ?: file->import.facts->kallsyms;
	file->import.may_skip_kernel = options->wanted;
	file->enricher = enricher__of(file->profile, &file->binaries, &file->import.kallsyms);
	file->enricher.wants_source = options->needs & COLUMN_SOURCE;
	file->enricher.skips_disassembly = !(options->needs & COLUMN_DISASSEMBLY);
	return true;
}

void perf_file__close(struct perf_file *file)
{
	if (!file->recording)
		return;
	enricher__free(&file->enricher);
	import__free(&file->import);
	binaries__free(&file->binaries);
	profile__free(&file->profile);
	recording__close(&file->recording);
}

u64 perf_file__sample_type(const struct perf_file *file)
{
	u64 recorded = 0;

	vec_for_each(event, &file->import.facts->events)
		recorded |= event->sample_type;
	return recorded;
}

static bool check_kallsyms(struct perf_file *file, struct error *error)
{
	struct kallsyms *kallsyms = &file->import.kallsyms;
	const char *path = file->options->kallsyms;

	if (!path || !kallsyms->layout || kallsyms->layout->proof != PROOF_USER ||
	    kallsyms__available(kallsyms))
		return true;
	if (kallsyms->is_too_large)
		return fail(error, "--kallsyms %s has over %d MiB (copy /proc/kallsyms as root)",
			    path, MAX_KALLSYMS_BYTES >> 20);
	return fail(
		error,
		"--kallsyms %s lists no kernel function with an address (copy /proc/kallsyms as "
		"root)",
		path);
}

bool perf_file__check_needs(struct perf_file *file, struct error *error)
{
	static const struct {
		u32 flag;
		u64 field;
		const char *what;
		const char *how;
	} details[] = {
		{ COLUMN_CPU, PERF_SAMPLE_CPU, "CPU numbers", "perf record --sample-cpu" },
		{ COLUMN_CGROUP, PERF_SAMPLE_CGROUP, "cgroups", "perf record --all-cgroups" },
		{ COLUMN_DATA, PERF_SAMPLE_ADDR, "data addresses",
		  "perf mem record, or perf record -d" },
		{ COLUMN_CALLERS, PERF_SAMPLE_CALLCHAIN, "call stacks", "perf record -g" },
	};
	u64 recorded = perf_file__sample_type(file);

	if (file->options->named & COLUMN_ALLOCS)
		return fail(error,
			    "%s has no allocation sites (only memtrace record --allocs keeps them)",
			    file->name);
	array_for_each(detail, details) {
		if (recorded && (file->options->named & detail->flag) &&
		    !(recorded & detail->field))
			return fail(error, "%s has no %s (record them with %s)", file->name,
				    detail->what, detail->how);
	}
	return check_kallsyms(file, error);
}

static void warn(const struct perf_file *file, const char *sentence)
{
	profile__note(file->profile, "%s", sentence);
	if (file->options->warn)
		file->options->warn(sentence);
}

static bool check_trace(const struct perf_file *file, struct error *error)
{
	const char *trace = file->import.facts->trace;
	char sentence[sizeof(error->message)];

	if (!trace)
		return true;
	if (!file->import.count)
		return fail(error,
			    "%s holds AUX trace data (%s), which is not supported, and no samples "
			    "(perf inject --itrace makes samples of it)",
			    file->name, trace);
	snprintf(sentence, sizeof(sentence),
		 "The AUX trace data (%s) in %s is not supported: only its other samples are "
		 "shown.",
		 trace, file->name);
	warn(file, sentence);
	return true;
}

/* Loading the kernel's symbols can take longer than all the rest. */
static void name_locations(struct perf_file *file)
{
	const char *wanted = profile__string(file->profile, file->options->wanted);

	file->enricher.skips_kernel = wanted;
	enricher__catch_up(&file->enricher);
	if (!wanted)
		return;
	vec_for_each(event, &file->profile->events) {
		table_for_each(struct code_row, code, &(*event)->code_rows) {
			struct row row = { .profile = file->profile,
					   .event = *event,
					   .code = code };

			if (row__location(&row)->symbol == wanted &&
			    hist__accepts(file->options->filters, &row))
				return;
		}
	}
	file->enricher.skips_kernel = false;
	file->enricher.locations_done = 0;
	enricher__catch_up(&file->enricher);
}

bool perf_file__finish(struct perf_file *file, struct error *error)
{
	if (!perf_file__check_needs(file, error) || !check_trace(file, error))
		return false;
	vec_for_each(sentence, &file->import.facts->warnings)
		warn(file, *sentence);
	vec_for_each(event, &file->profile->events) {
		if ((*event)->kind == EVENT_MEMORY &&
		    (file->options->memory_needs & COLUMN_DISASSEMBLY))
			file->enricher.skips_disassembly = false;
	}
	if (!file->stays_open && (file->options->needs & COLUMN_BRANCHES)) {
		file->enricher.keeps_code = true;
		file->enricher.skips_disassembly = false;
	}
	file->enricher.typing = file->options->typing;
	name_locations(file);
	missing__note(&file->enricher);
	import__describe(&file->import);
	table_for_each(struct object, object, &file->profile->objects)
		object->binary = file->stays_open ? object->binary : NO_ID;
	return file->profile->events.len ||
	       fail(error, "%s has no event that takes samples", file->name);
}

bool perf_file__read(struct perf_file *file, struct error *error)
{
	if (!perf_file__check_needs(file, error))
		return false;
	import__all(&file->import);
	return perf_file__finish(file, error);
}
