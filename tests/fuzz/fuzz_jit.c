/*
 * The JIT map of a live process, through to the names of its samples. Each part is a step:
 *
 *     more    the map gains this text
 *     anew    it is written anew
 *     code    the code of its lines becomes these bytes
 *     window  a daemon's next window begins
 *
 * After each, a few addresses of each line are sampled.
 */
#include "fake_files.h"
#include "parts.h"

#include "base/units.h"
#include "resolve/resolver.h"
#include "symbols/jit_names.h"

#define MAP_NAME "tmp/perf-5000000.map"
#define CODE ((struct range){ 0x1000, 1ULL << 47 })
#define MAX_SAMPLED_LINES 12
#define FEW_LINES 8
#define LITTLE_READING 256

struct run {
	struct profile *profile;
	struct binaries binaries;
	struct resolver resolver;
	struct jit_map map;   /* our own view of the file */
	struct jit_map small; /* one that meets its limits */
	int file;
	bool has_names;
};

static int memory = -1;

static int fake__open(const char *path, int flags)
{
	if (strcmp(path, "/proc/5000000/root") == 0)
		return open(fuzz__scratch(), flags);
	if (strcmp(path, "/proc/5000000/mem") == 0)
		return dup(memory);
	return text__starts_with(path, "/proc/self/fd/") ? open(path, flags) : -1;
}

static void check_name(const struct jit_map *map, const struct jit_line *line)
{
	char spelling[MAX_JIT_NAME + 1], symbol[MAX_JIT_NAME + 32], bare[sizeof(symbol)];
	struct writer out = writer__over(symbol, sizeof(symbol));

	if (!jit_map__name(map, line, spelling))
		return;
	CHECK(strlen(spelling) == line->name_length && !strchr(spelling, '\n'));
	jit_names__write(spelling, &out);
	CHECK(out.length < sizeof(symbol) - 1);
	out = writer__over(bare, sizeof(bare));
	jit_names__write_bare(symbol, &out);
	CHECK(strstr(symbol, bare));
	jit_names__steady(symbol);
}

/* The hashed look-up finds what a search of all lines does. */
static void check_lookup(const struct jit_lines *lines, u64 address)
{
	const struct jit_line *latest = NULL;

	vec_for_each(line, &lines->all)
		latest = address - line->start < line->size ? line : latest;
	CHECK(jit_lines__at(lines, jit_lines__latest(lines, address)) == latest);
}

static void sample(struct run *run, u64 address, bool knows_instruction)
{
	struct resolver *resolver = &run->resolver;
	u64 now = processes__now(&resolver->processes);
	struct space *space = processes__latest(&resolver->processes, FAKE_PID);
	u8 bytes[4];
	struct code_bytes ran = { bytes, 0, 64, address };
	struct code_site site;

	if (knows_instruction)
		ran.size = file__read_at(memory, address, bytes, sizeof(bytes));
	site = resolver__instruction(resolver, space, ran, (struct time_range){ now, now });
	CHECK(site.function.start == site.function.end ||
	      (site.function.start <= address && address < site.function.end));
	profile__add_location(run->profile, &(struct location_key){ site.offset, site.object, 0 });
}

static void sample_lines(struct run *run, const struct part *code)
{
	const struct jit_lines *lines = &run->map.lines;

	for (size_t i = lines->all.len - MIN(lines->all.len, MAX_SAMPLED_LINES); i < lines->all.len;
	     i++) {
		const struct jit_line *line = &lines->all.items[i];
		const u64 addresses[] = { line->start, line->start + line->size - 1,
					  line->start + line->size };

		if (code && line->start < CODE.end)
			CHECK(pwrite(memory, code->text, code->size, (off_t)line->start) >= 0);
		check_name(&run->map, line);
		array_for_each(address, addresses) {
			check_lookup(lines, *address);
			check_lookup(&run->small.lines, *address);
			sample(run, *address, address == addresses);
		}
	}
}

static void finish_window(struct run *run)
{
	jit__finish(&run->resolver);
	table_for_each(struct location, location, &run->profile->locations) {
		CHECK(!location->symbol || location->has_function);
		CHECK(!location->symbol || location->function <= location->address);
		run->has_names |= location->symbol != NULL;
	}
}

static void take_step(struct run *run, const struct part *part)
{
	if (part__is(part, "window")) {
		CLEANUP(profile__free) UNUSED struct profile *last = run->profile;

		finish_window(run);
		resolver__move_to(&run->resolver, run->profile = profile__new());
	} else if (!part__is(part, "code")) {
		CHECK(!part__is(part, "anew") || ftruncate(run->file, 0) == 0);
		CHECK(file__write_all(run->file, (const u8 *)part->text, part->size));
		jit_map__read(&run->map, dup(run->file), 0, 1);
		jit_map__read(&run->small, dup(run->file), 0, 1);
		CHECK(run->small.lines.all.len <= FEW_LINES);
		CHECK(run->map.malformed + run->map.lines.all.len <= run->map.line_count);
	}
	/* Its next round of checks is always due. */
	run->resolver.jit.next_check = 0;
	jit__follow(&run->resolver);
	sample_lines(run, part__is(part, "code") ? part : NULL);
}

static void start_process(struct run *run)
{
	struct processes *processes = &run->resolver.processes;
	struct record record = { RECORD_EXEC, FAKE_PID, FAKE_PID, .comm = "jit" };
	u64 time = processes__now(processes) - 2 * NS_PER_SECOND;

	processes__apply(processes, &record, time);
	record.kind = RECORD_MAPPING;
	record.mapping = (struct mapping){ CODE.start, CODE.end, .executable = true, .path = "" };
	processes__apply(processes, &record, time);
	/* There is no /proc to hold it against. */
	processes__latest(processes, FAKE_PID)->next_check = UINT64_MAX;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_PARTS parts = parts__of(data, size);
	AUTO_CLOSE int file =
		open(fuzz__scratch_file(MAP_NAME, data, 0), O_RDWR | O_APPEND | O_CLOEXEC);
	AUTO_CLOSE UNUSED int its_memory = memory = fuzz__memory_file((const u8 *)"", 1);
	struct run run = { .profile = profile__new(),
			   .map = jit_map__of(SIZE_MAX, UINT64_MAX),
			   .small = jit_map__of(FEW_LINES, LITTLE_READING),
			   .file = file };

	FAKE_FILES(true);
	binaries__init(&run.binaries, 64);
	run.binaries.continuous = parts__text(&parts, "window");
	resolver__init(&run.resolver, run.profile, &run.binaries, 0);
	start_process(&run);
	parts_for_each(part, &parts) take_step(&run, part);
	jit_map__end(&run.map);
	jit_map__end(&run.small);
	sample_lines(&run, NULL);
	finish_window(&run);
	fuzz__accepted = run.has_names && !run.map.malformed;
	jit_map__free(&run.map);
	jit_map__free(&run.small);
	resolver__free(&run.resolver);
	binaries__free(&run.binaries);
	profile__free(&run.profile);
	return 0;
}
