/* memtrace doctor: what works here, what does not, and how to get it. */
#include <sys/utsname.h>

#include "cli/cli.h"
#include "collect/sources.h"
#include "host/privileges.h"
#include "pipeline/trial.h"
#include "symbols/kallsyms.h"

static bool print_check(const char *name, bool works, const char *if_so, const char *if_not)
{
	printf("  %-13s %-4s %s\n", name, works ? "yes" : "no", works ? if_so : if_not);
	return works;
}

static void check_host(void)
{
	CLEANUP(kallsyms__free) struct kallsyms kallsyms = {};
	struct error error = {};

	kallsyms__init(&kallsyms, "/proc/kallsyms");
	puts("\nThis host:");
	print_check("privileges", privileges__check(&error), "may load BPF and open perf events",
		    error.message);
	print_check("BTF", privileges__check_btf(&error), KERNEL_BTF_PATH, error.message);
	print_check("kernel names", kallsyms__available(&kallsyms), "/proc/kallsyms",
		    KALLSYMS_HIDDEN);
}

/* Returns whether the default source works. */
static bool check_sources(void)
{
	const struct source *source;
	bool has_default = false;

	puts("\nSources (-e):");
	for (size_t i = 0; (source = sources__at(i)); i++) {
		struct error error = {};

		if (print_check(source->name, trial__run(i, &error), source->summary,
				error.message))
			has_default |= source->kind == EVENT_STALL;
	}
	print_check("mem", false, "", "it is loads and stores together");
	return print_check("auto", has_default, "uses stall", "it needs stall");
}

int cli__doctor(int argc, char **argv)
{
	struct utsname host;
	struct error error;

	if (argc == 2 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
		puts("Usage: memtrace doctor\n\nTries each source, and says why any does not work. "
		     "Exits with 1 if the default does not.");
		return STATUS_OK;
	}
	if (argc > 1) {
		error__set(&error, true, "doctor takes no arguments, but got '%s'", argv[1]);
		return cli__fail(&error);
	}
	uname(&host);
	printf("memtrace " MEMTRACE_VERSION " on Linux %s, %s, %ld CPUs\n", host.release,
	       host.machine, sysconf(_SC_NPROCESSORS_ONLN));
	check_host();
	return check_sources() ? STATUS_OK : STATUS_FAILURE;
}
