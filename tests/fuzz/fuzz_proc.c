/*
 * The files of /proc and /sys. A part stands for each file whose path ends in its name, and starts
 * the readers that have that name in the table. No real file is opened.
 */
#include "fake_files.h"
#include "parts.h"

#include "collect/layouts.h"
#include "collect/programs_stacks.h"
#include "collect/residence.h"
#include "collect/tracefs.h"
#include "daemon/metrics_status.h"
#include "host/hierarchies.h"
#include "host/inodes.h"
#include "host/mounts.h"
#include "host/pmu.h"
#include "host/privileges.h"
#include "host/smaps.h"
#include "resolve/resolver.h"
#include "symbols/kcore.h"
#include "symbols/kernel_names.h"

#define MAX_LOOKUPS 16
#define OWN_DESCRIPTORS "/proc/self/fd/"
#define BUILD_ID "00112233445566778899aabbccddeeff00112233"

static const struct parts *files;

static int fake__open(const char *path, int flags UNUSED)
{
	size_t length = strlen(path);

	/* An O_PATH descriptor is opened anew through its link. It came from here. */
	if (text__starts_with(path, OWN_DESCRIPTORS) &&
	    !strchr(path + strlen(OWN_DESCRIPTORS), '/'))
		return dup((int)strtol(path + strlen(OWN_DESCRIPTORS), NULL, 10));
	/* memtrace reads its own memory at the addresses that its own maps give. */
	if (strstr(path, "/maps") && !text__starts_with(path, "/proc/5000000/"))
		return -1;
	parts_for_each(part, files)
	{
		size_t tail = strlen(part->name);

		if (tail && tail < length && strcmp(path + length - tail, part->name) == 0 &&
		    path[length - tail - 1] == '/' &&
		    (text__starts_with(path, "/proc/") || text__starts_with(path, "/sys/")))
			return fuzz__memory_file((const u8 *)part->text, part->size);
	}
	return -1;
}

static bool read_status(char *text UNUSED)
{
	struct process_identity identity;
	struct task_status status;

	return process__status(FAKE_PID, &status) && process__identify(FAKE_PID, &identity);
}

static void note_range(void *ranges, const struct mapping *mapping)
{
	CHECK(mapping->start < mapping->end && !strchr(mapping->path, '\n'));
	vec_push((vec_u64 *)ranges, mapping->start);
	vec_push((vec_u64 *)ranges, mapping->end - 1);
}

/* Through to naming the first and last byte of each mapping. */
static bool read_maps(char *text UNUSED)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();
	CLEANUP(binaries__free) struct binaries binaries = {};
	CLEANUP(resolver__free) struct resolver resolver = {};
	AUTO_VEC vec_u64 addresses = {};
	struct space *space;
	u64 now;

	process__visit_mappings(FAKE_PID, note_range, &addresses);
	binaries__init(&binaries, MAX_LOOKUPS);
	resolver__init(&resolver, profile, &binaries, 0);
	now = processes__now(&resolver.processes);
	space = processes__at(&resolver.processes, FAKE_PID, now);
	for (size_t i = 0; i < MIN(addresses.len, 2 * MAX_LOOKUPS); i++) {
		struct time_range times = { now, now };
		u64 address = addresses.items[i];
		struct datum datum = resolver__data(&resolver, space, address, 0, false, times);
		struct code_site site = resolver__code(&resolver, space, address, false, times);

		CHECK(datum.place < profile->places.len && site.object < profile->objects.len);
		CHECK(datum.extent.start <= address && address < datum.extent.end);
	}
	return addresses.len;
}

static bool read_smaps(char *text UNUSED)
{
	AUTO_VEC vec_paging pagings = smaps__read(FAKE_PID);

	/* A store that said otherwise could not be read again. */
	vec_for_each(paging, &pagings)
		CHECK(paging->start < paging->end && paging->huge_bytes <= paging->resident_bytes);
	return pagings.len;
}

static bool read_own_smaps(char *text UNUSED)
{
	return residence__mapped_bytes();
}

static bool read_statm(char *text UNUSED)
{
	status__write_metrics(&(struct status){}, fuzz__sink());
	return smaps__resident_bytes(FAKE_PID);
}

static bool read_process_stat(char *text UNUSED)
{
	CLEANUP(binaries__free) struct binaries binaries = {};
	CLEANUP(processes__free) struct processes processes = {};
	CLEANUP(layouts__free) struct layouts layouts = {};
	struct layout_news news = { program__key(0x1000, 0x2000, 0x3000), 1, .pid = FAKE_PID };

	binaries__init(&binaries, MAX_LOOKUPS);
	processes__init(&processes, &binaries, 0);
	layouts__init(&layouts);
	layouts.unrecorded_until = UINT64_MAX;
	layouts__learn(&layouts, &news);
	layouts__follow(&layouts, &processes, news.time);
	return !layouts.missed;
}

static bool read_cgroups(char *text UNUSED)
{
	CLEANUP(hierarchies__free) struct hierarchies hierarchies = {};

	hierarchies__read_of(&hierarchies, FAKE_PID);
	hierarchies__find_mounts(&hierarchies);
	hierarchies__root_id(&hierarchies, hierarchies__telling_v1(&hierarchies));
	vec_for_each(mount, &hierarchies.mounts)
		CHECK(*mount->point);
	return hierarchies.all.len;
}

static bool refuse_handle(void *context UNUSED, int handle)
{
	CHECK(handle < 0);
	return false;
}

static bool read_mounts(char *text)
{
	CLEANUP(vec_string__free) vec_string lines = lines_of(text);
	bool all = true;

	vec_for_each(line, &lines) {
		const char *end = *line + strlen(*line);
		struct mount mount;

		if (mount__parse(*line, &mount))
			CHECK(mount.root < mount.point && mount.point < mount.type &&
			      mount.options <= end);
		else
			all = false;
	}
	inodes__search(&(struct mapping){ .device = 1, .inode = 2, .generation = 3, .path = "/a" },
		       refuse_handle, NULL);
	return all;
}

static bool find_kernel_functions(struct kernel_layout *layout)
{
	CLEANUP(kallsyms__free) struct kallsyms kallsyms;
	bool found = false;

	kallsyms__init(&kallsyms, RUNNING_KALLSYMS);
	kallsyms.layout = layout;
	kallsyms__available(&kallsyms);
	for (size_t i = 0; i < 3 * MIN(kallsyms.symbols.len, MAX_LOOKUPS); i++) {
		u64 address = kallsyms.symbols.items[i / 3].start + i % 3 - 1;
		struct kernel_function function;

		if (!kallsyms__find(&kallsyms, address, &function))
			continue;
		CHECK(address - function.start < function.size && *function.name);
		CHECK(!function.module || *function.module);
		found = true;
	}
	return found;
}

/* Also as the list for a recording, whose kernel was elsewhere. */
static bool read_kallsyms(char *text UNUSED)
{
	struct loaded_module module = { 0xffffffffc0000000, 0xffffffffc0010000, "[ext4]" };
	struct kernel_layout layout = { "_text", 0xffffffff82000000, .modules = { &module, 1, 1 } };

	for (layout.proof = PROOF_NONE; layout.proof <= PROOF_USER; layout.proof++)
		find_kernel_functions(&layout);
	return find_kernel_functions(NULL);
}

/* At both ends of each segment, and across them. */
static bool read_kcore(char *text UNUSED)
{
	CLEANUP(kcore__free) struct kcore kcore = {};
	bool found = false;
	u8 bytes[8];

	kcore__available(&kcore);
	for (size_t i = 0; i < MIN(kcore.segments.len, MAX_LOOKUPS); i++) {
		const struct segment *segment = &kcore.segments.items[i];
		u64 start = segment->address, last = start + segment->file_size - sizeof(bytes);
		const u64 addresses[] = { start - 1, start, last, last + 1 };

		array_for_each(address, addresses) {
			bool has_read = kcore__read(&kcore, *address, bytes, sizeof(bytes));
			bool is_inside = false;

			vec_for_each(other, &kcore.segments)
				is_inside |= other->file_size >= sizeof(bytes) &&
					     *address - other->address <=
						     other->file_size - sizeof(bytes);
			CHECK(is_inside || !has_read);
			found |= has_read;
		}
	}
	return found;
}

static bool read_printed_name(char *text)
{
	const u64 address = 0xffffffff81000010;
	struct kernel_function function;

	if (!kernel_names__parse(text, address, &function))
		return false;
	CHECK(address - function.start < function.size && *function.name);
	return true;
}

static bool read_online(char *text UNUSED)
{
	AUTO_VEC vec_u32 cpus = {};
	struct error error;

	if (!cpus__online(&cpus, &error))
		return false;
	for (size_t i = 0; i < cpus.len; i++)
		CHECK(cpus.items[i] < MAX_CPUS && (!i || cpus.items[i - 1] < cpus.items[i]));
	return true;
}

static bool read_machine(char *text UNUSED)
{
	free(cpus__describe("model name"));
	return cpus__are_virtual() && cpus__busy_time();
}

/* A part's name may match every index, as no folder in sysfs does; so each needs its number. */
static bool read_caches(char *text UNUSED)
{
	return !parts__text(files, "level") && cpus__cache_bytes(1) + cpus__cache_bytes(2);
}

static bool read_pmu(char *text UNUSED)
{
	AUTO_VEC vec_u32 cpus = {};
	struct pmu_config config;
	struct error error;
	struct pmu pmu;

	if (!pmu__find(PMU_DIRECTORY, "cpu", &pmu))
		return false;
	vec_push(&cpus, 1);
	pmu__keep_own_cpus(&pmu, &cpus);
	return pmu__encode_event(&pmu, "mem-loads", &config, &error) &&
	       pmu__set_term(&pmu, "ldlat", 30, &config, &error);
}

static bool read_settings(char *text UNUSED)
{
	return *privileges__refusal_hint() && tracefs__id(&(struct tracefs){}, 0) >= 0;
}

static bool read_notes(char *text UNUSED)
{
	return search__is_running_kernel(BUILD_ID);
}

static bool read_release(char *text)
{
	struct utsname system = {};

	snprintf(system.release, sizeof(system.release), "%s", text);
	snprintf(system.version, sizeof(system.version), "%s", strchrnul(text, '#'));
	return programs__has_vmap_fix(&system);
}

static bool read_command_line(char *text UNUSED)
{
	return jit_runtime__keeps_frames(&(struct jit_runtime){ .frame_flag = "-keep" }, FAKE_PID);
}

/* Each returns whether it found what the seeds have. */
static const struct {
	const char *part;
	bool (*read)(char *text);
} readers[] = {
	{ "status", read_status },	  { "maps", read_maps },
	{ "smaps", read_smaps },	  { "self/smaps", read_own_smaps },
	{ "statm", read_statm },	  { "5000000/stat", read_process_stat },
	{ "cgroup", read_cgroups },	  { "mountinfo", read_mounts },
	{ "kallsyms", read_kallsyms },	  { "kcore", read_kcore },
	{ "%pS", read_printed_name },	  { "online", read_online },
	{ "cpuinfo", read_machine },	  { "index0/level", read_caches },
	{ "cpu/type", read_pmu },	  { "lockdown", read_settings },
	{ "notes", read_notes },	  { "uname", read_release },
	{ "cmdline", read_command_line },
};

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_PARTS parts = parts__of(data, size);
	size_t started = 0, content = 0;

	fuzz__sink();
	FAKE_FILES(true);
	files = &parts;
	array_for_each(reader, readers) {
		char *text = parts__text(&parts, reader->part);

		started += text != NULL;
		content += text && reader->read(text);
	}
	fuzz__accepted = started && content == started;
	return 0;
}
