/* A perf.data, through a whole report or script. Its last byte picks the command, and is cut off.
 */
#include "fuzz.h"
#include "host/state_files.h"
#include "in_place.h"
#include "pipeline/loaded.h"
#include "pipeline/options_check.h"
#include "pipeline/script.h"
#include "pipeline/session.h"
#include "profile/event.h"
#include "ui/html/html.h"

#define THROUGH_PIPE 0x80
#define PIPE_BYTES (64 << 10)

static const struct command {
	enum command_id id;
	const char *format;
	const char *option, *value;
} commands[] = {
	{ COMMAND_REPORT, "text", "limit", "20" },
	{ COMMAND_REPORT, "text", "sort", "mem,snoop,tlb,locked,blocked,symbol_daddr,dso_daddr" },
	{ COMMAND_REPORT, "json", "sort", "comm,tid,cpu,cgroup,container,dso,symbol_iaddr,insn" },
	{ COMMAND_REPORT, "csv", "fields", "+dcacheline,pmu,p99,footprint,fault" },
	{ COMMAND_REPORT, "folded", "limit", "0" },
	{ COMMAND_REPORT, "pprof", "limit", "0" },
	{ COMMAND_REPORT, "html", "limit", "20" },
	{ COMMAND_SCRIPT, "text", "limit", "0" },
	{ COMMAND_SCRIPT, "json", "fields", "+callchain,brstack,phys_addr,ins_lat,insn" },
};

static char symfs[PATH_MAX], kallsyms[PATH_MAX];

/* The one binary that a recording can name is /app, which is a copy of the vDSO. */
static void make_machine(void)
{
	static const char symbols[] = "ffffffff81000000 T _text\n"
				      "ffffffff81000100 T copy_page\n"
				      "ffffffff81000200 T _etext\n"
				      "ffffffffc0000000 t send\t[driver]\n";
	static u8 vdso[64 << 10];
	AUTO_CLOSE int fd = binaries__copy_vdso();

	fuzz__scratch_file("symfs/app", vdso, file__read_at(fd, 0, vdso, sizeof(vdso)));
	snprintf(symfs, sizeof(symfs), "%s/symfs", fuzz__scratch());
	snprintf(kallsyms, sizeof(kallsyms), "%s",
		 fuzz__scratch_file("kallsyms", (const u8 *)symbols, strlen(symbols)));
	setenv("PERF_BUILDID_DIR", symfs, true);
	setenv(HOST_ROOT_VARIABLE, symfs, true);
}

static bool leads_to_this_machine(const char *path)
{
	struct stat status;

	return path &&
	       (strstr(path, "..") || (stat(path, &status) == 0 && S_ISREG(status.st_mode)));
}

/* False for an input that names a real file: it would not do the same on another machine. */
static bool count_samples(int fd, u64 *count)
{
	struct error error;
	CLEANUP(recording__close) struct recording *recording = recording__open(fd, "in", &error);
	const struct recorded_item *item;

	while (recording && (item = recording__next(recording))) {
		bool is_sample = item->record.kind == RECORD_SAMPLE;
		char map[32];

		snprintf(map, sizeof(map), "/tmp/perf-%u.map", item->sample.pid);
		if (!is_sample ? leads_to_this_machine(item->record.mapping.path)
			       : !recording__facts(recording)->host && leads_to_this_machine(map))
			return false;
		*count += is_sample;
	}
	return recording;
}

static int open_input(const u8 *data, size_t size, bool through_pipe)
{
	int ends[2];

	if (!through_pipe || size > PIPE_BYTES)
		return fuzz__memory_file(data, size);
	CHECK(pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 && file__write_all(ends[1], data, size));
	close(ends[1]);
	return ends[0];
}

static void set(struct options *options, const char *name, const char *value)
{
	struct error error;
	size_t i = 0;

	while (strcmp(options__at(i)->name, name) != 0)
		i++;
	CHECK(options__at(i)->apply(options, value, &error));
}

static void check_sums(const struct event *event)
{
	struct totals code = event__row_totals(event);
	u64 samples = 0;

	table_for_each(struct data_row, row, &event->data_rows)
		samples += row->totals.samples;
	CHECK(!event->data_rows.len || samples == code.samples);
}

static bool report(const struct options *options, struct output *output, u64 samples)
{
	const struct format *format = output__format(&options->output);
	CLEANUP(loaded__close) struct loaded loaded = {};
	CLEANUP(session__close) struct session session = {};
	struct error error;

	if (!loaded__open(&loaded, &options->load, format->write_page, &error))
		return false;
	CHECK(profile__samples(loaded.profile) == samples);
	vec_for_each(event, &loaded.profile->events)
		check_sums(*event);
	if (format->write_page) {
		session__open(&session, options, loaded.profile, loaded.binaries);
		format->write_page(fuzz__sink(), &session.annotator, &options->view,
				   &(struct opening){ .section = OPEN_SUMMARY }, false);
	} else {
		format->write(fuzz__sink(), loaded.profile, &options->view, &output->style);
	}
	return profile__samples(loaded.profile);
}

static void ignore(const char *sentence)
{
	CHECK(*sentence);
}

static bool run(const struct command *command, int fd, u64 samples)
{
	CLEANUP(options__free) struct options options = { command->id, .load.warn = ignore };
	struct output output = { .options = &options.output, .file = fuzz__sink() };
	struct error error;
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	set(&options, "input", path);
	set(&options, "symfs", symfs);
	set(&options, "kallsyms", kallsyms);
	set(&options, "format", command->format);
	set(&options, command->option, command->value);
	CHECK(options__finish(&options, &error));
	return command->id == COMMAND_SCRIPT ? script__run(&options, &output, &error)
					     : report(&options, &output, samples);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 choice = size ? data[--size] : 0;
	AUTO_CLOSE int counted = open_input(data, size, choice & THROUGH_PIPE), fd = -1;
	u64 samples = 0;

	if (!symfs[0])
		make_machine();
	if (!count_samples(counted, &samples))
		return 0;
	fd = open_input(data, size, choice & THROUGH_PIPE);
	fuzz__accepted =
		run(&commands[(choice & ~THROUGH_PIPE) % ARRAY_SIZE(commands)], fd, samples) &&
		samples;
	return 0;
}
