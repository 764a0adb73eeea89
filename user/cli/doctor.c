/* memtrace doctor: what works here, what does not, and how to get it. */
#include <limits.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/library.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cli.h"
#include "collect/lbr.h"
#include "host/container_search.h"
#include "host/pmu.h"
#include "host/privileges.h"
#include "host/runtimes.h"
#include "host/state_files.h"
#include "pipeline/self_test.h"

/* Larger than any L2, so that loads are slow enough for PEBS. */
#define TRIAL_BYTES (8 << 20)
#define TRIAL_CPU_TIME (300 * NS_PER_MS)
#define TRIAL_SAMPLES 50
/* The kernel's PROC_PID_INIT_INO. */
#define HOST_PID_NAMESPACE 0xeffffffc

#define USAGE                                                                                  \
	"Usage: memtrace doctor [--self-test]\n\n"                                             \
	"Tries each source, and says why any does not work. Exits with 1 if the default does " \
	"not.\n\n"                                                                             \
	"  --self-test   also check each working source against a built-in pointer chase,\n"   \
	"                and exit with 1 if one gives a wrong answer"

static void print_line(const char *name, const char *verdict, const char *text)
{
	printf("  %-13s %-4s %s\n", name, verdict, text);
}

static bool print_check(const char *name, bool works, const char *if_so, const char *if_not)
{
	print_line(name, works ? "yes" : "no", works ? if_so : if_not);
	return works;
}

static void print_machine(void)
{
	AUTO_FREE char *model = cpus__describe("model name");
	AUTO_FREE char *printable = text__printable(model ?: "unknown CPU");
	struct utsname host;

	uname(&host);
	printf("memtrace " MEMTRACE_VERSION " on Linux %s, %s, %ld CPUs\n%s%s\n", host.release,
	       host.machine, sysconf(_SC_NPROCESSORS_ONLN), printable,
	       cpus__are_virtual() ? ", in a virtual machine" : "");
}

static void check_uprobes(void)
{
	struct error error = {};
	char text[80];
	u64 cost;
	bool work = collector__try_allocs(&cost, &error);

	snprintf(text, sizeof(text), "for --allocs; they add about %" PRIu64 " ns to a malloc",
		 cost);
	print_check("uprobes", work, text, error.message);
}

static void check_host(void)
{
	CLEANUP(kallsyms__free) struct kallsyms kallsyms = {};
	struct error error = {};

	kallsyms__init(&kallsyms, RUNNING_KALLSYMS);
	puts("\nThis host:");
	print_check("privileges", privileges__check(&error), "may load BPF and open perf events",
		    error.message);
	print_check("BTF", privileges__check_btf(&error), KERNEL_BTF_PATH, error.message);
	print_check("kernel names", kallsyms__available(&kallsyms), RUNNING_KALLSYMS,
		    KALLSYMS_HIDDEN);
	print_check("branches", lbr__probe(&error),
		    "LBR, for -b; IPC and Cycle appear if its records count cycles", error.message);
	check_uprobes();
}

static void check_cgroups(const struct hierarchies *hierarchies)
{
	const char *v2 = NULL;
	char text[PATH_MAX + 64];
	AUTO_FREE char *printable = NULL;
	bool has_v1 = false;

	vec_for_each(mount, &hierarchies->mounts) {
		has_v1 |= mount->hierarchy != HIERARCHY_V2;
		if (mount->hierarchy == HIERARCHY_V2)
			v2 = v2 ?: mount->point;
	}
	snprintf(text, sizeof(text), "%s%s",
		 !v2	  ? "v1 only"
		 : has_v1 ? "hybrid, with v2 at "
			  : "v2 at ",
		 v2 ?: "");
	printable = text__printable(text);
	print_check("cgroups", hierarchies->mounts.len, printable,
		    "none is mounted, so --cgroup and --container find nothing");
}

static void print_state(void *context, const char *runtime, const char *path, int code)
{
	char text[PATH_MAX + 128];
	struct writer out = writer__over(text, sizeof(text));
	AUTO_FREE char *printable = NULL;

	writer__add(&out, "%s", path);
	if (code)
		writer__add(&out, ": %s (names take root, or CAP_DAC_READ_SEARCH)", strerror(code));
	printable = text__printable(text);
	print_line(runtime, code ? "no" : "yes", printable);
	*(bool *)context = true;
}

static bool has_host_pids(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) != 0 || status.st_ino == HOST_PID_NAMESPACE;
}

static bool may_open_under_roots(void)
{
	AUTO_CLOSE int handle = file__handle_under("/", ".");

	return handle >= 0;
}

static void check_containers(void)
{
	CLEANUP(hierarchies__free) struct hierarchies hierarchies = {};
	CLEANUP(runtimes__free) struct runtimes runtimes = {};
	struct container_counts counts;
	bool has_state = false;
	char text[160];

	puts("\nContainers:");
	hierarchies__read(&hierarchies);
	hierarchies__find_mounts(&hierarchies);
	check_cgroups(&hierarchies);
	print_check("host's pids", has_host_pids(), "all processes are visible",
		    "only this pid namespace is visible (--pid=host, or hostPID, shows all)");
	print_check("their files", privileges__may_trace(), "may open each container's binaries",
		    "opening a container's binaries takes CAP_SYS_PTRACE");
	if (!may_open_under_roots())
		print_line("openat2", "no",
			   "names need it, but a filter such as RestrictSUIDSGID forbids it");
	runtimes__survey(&runtimes, print_state, &has_state);
	if (!has_state)
		print_line("state", "no", "no runtime's files were found");
	counts = container_search__count(&hierarchies);
	snprintf(text, sizeof(text), "containers: %zu, of which %zu named; pods: %zu; units: %zu",
		 counts.containers, counts.named, counts.pods, counts.units);
	print_line("running", "", text);
	if (counts.named < counts.containers)
		print_line("", "",
			   "for names, mount the host's state and set " HOST_ROOT_VARIABLE
			   " to its root");
}

static void check_libraries(void)
{
	static const struct {
		const char *use, *soname, *package;
	} libraries[] = { { "--listen", MHD_SONAME, MHD_PACKAGE },
			  { "--push", CURL_SONAME, CURL_PACKAGE },
			  { "debuginfod", "libdebuginfod.so.1", "libdebuginfod1" } };
	const char *const no_names[] = { NULL };
	struct error error = {};

	puts("\nLibraries that are loaded on demand:");
	array_for_each(library, libraries)
		print_check(
			library->use,
			library__load(library->soname, library->package, no_names, NULL, &error),
			library->soname, error.message);
}

static bool check_source(enum source_id id)
{
	struct trial trial = { id, TRIAL_SAMPLES, TRIAL_CPU_TIME };
	CLEANUP(collection__free) struct collection collection = {};
	CLEANUP(chain__free) struct chain chain = {};
	struct error error = {};

	collection__init(&collection);
	return print_check(sources__at(id)->name,
			   chain__make(&chain, TRIAL_BYTES, &error) &&
				   trial__run(&trial, &chain, &collection, &error),
			   sources__at(id)->summary, error.message);
}

static bool check_group(enum source_id group, u32 working)
{
	char names[64], uses[80], needs[80];
	struct writer out = writer__over(names, sizeof(names));
	u32 members = trial__expand(group);

	if (!members)
		return print_check(sources__at(group)->name, false, "", "it needs loads or stores");
	for (enum source_id id = 0; id < FIRST_SOURCE_GROUP; id++) {
		if (members & SOURCE_BIT(id))
			writer__add(&out, "%s%s", out.length ? " and " : "", sources__at(id)->name);
	}
	snprintf(uses, sizeof(uses), "uses %s", names);
	snprintf(needs, sizeof(needs), "it needs %s", names);
	return print_check(sources__at(group)->name, !(members & ~working), uses, needs);
}

/* Returns the set of those that work. */
static u32 check_sources(void)
{
	u32 working = 0;

	puts("\nSources (-e):");
	for (enum source_id id = 0; id < SOURCE_COUNT; id++) {
		if (id < FIRST_SOURCE_GROUP ? check_source(id) : check_group(id, working))
			working |= SOURCE_BIT(id);
	}
	return working;
}

/* `core` is the PMU to whose CPUs the test is kept, or NULL. */
static bool test_source(enum source_id id, const struct chain *chain, const char *core)
{
	struct self_test_result result;
	bool right = self_test__run(id, chain, &result);
	char text[sizeof(result.text) + PMU_NAME_SIZE + 8];

	snprintf(text, sizeof(text), "%s%s%s", result.text, core ? "; on " : "", core ?: "");
	print_line(sources__at(id)->name, right ? "ok" : "FAIL", text);
	if (result.perf_events[0])
		print_line("", "", result.perf_events);
	return right;
}

/* Each kind of core has hardware of its own. */
static bool test_on_each_core(enum source_id id, const struct chain *chain, const vec_pmu *cores)
{
	bool right = true;

	vec_for_each(core, cores) {
		CLEANUP(cpus__unpin) struct pinning pinning = pmu__pin(core);

		if (pinning.pinned)
			right &= test_source(id, chain, core->name);
	}
	return right;
}

static int run_self_test(u32 working)
{
	CLEANUP(chain__free) struct chain chain = {};
	AUTO_VEC vec_pmu cores = {};
	struct error error;
	bool right = true;

	printf("\nSelf-test, a pointer chase over %s:\n", units__bytes(SELF_TEST_BYTES).text);
	if (!chain__make(&chain, SELF_TEST_BYTES, &error))
		return cli__fail(&error);
	pmu__find_cores(PMU_DIRECTORY, &cores);
	for (enum source_id id = 0; id < FIRST_SOURCE_GROUP; id++) {
		if (!(working & SOURCE_BIT(id)))
			continue;
		if (sources__at(id)->kind == EVENT_MEMORY && cores.len > 1)
			right &= test_on_each_core(id, &chain, &cores);
		else
			right &= test_source(id, &chain, NULL);
	}
	return right ? STATUS_OK : STATUS_FAILURE;
}

int cli__doctor(int argc, char **argv)
{
	bool self_test = false;
	struct error error;
	u32 working;

	for (int i = 1; i < argc; i++) {
		if (strcmp(argv[i], "--help") == 0 || strcmp(argv[i], "-h") == 0) {
			puts(USAGE);
			return STATUS_OK;
		}
		if (strcmp(argv[i], "--self-test") != 0) {
			error__set(&error, true, "doctor takes only --self-test, but got '%s'",
				   argv[i]);
			return cli__fail(&error);
		}
		self_test = true;
	}
	print_machine();
	check_host();
	check_containers();
	check_libraries();
	working = check_sources();
	if (self_test && working && run_self_test(working) != STATUS_OK)
		return STATUS_FAILURE;
	return working & SOURCE_BIT(SOURCE_AUTO) ? STATUS_OK : STATUS_FAILURE;
}
