#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <sys/prctl.h>

#include "base/text.h"
#include "cli/help.h"
#include "cli/perf_habits.h"
#include "pipeline/options_check.h"

static int run_help(int argc, char **argv);

/* clang-format off */
static const struct subcommand subcommands[] = {
	{ NULL, "TARGET [CAPTURE] [VIEW]", "sample, then print the report",
	  .command = COMMAND_SAMPLE, .run = cli__sample },
	{ "record", "TARGET [CAPTURE]", "sample into a store",
	  .command = COMMAND_RECORD, .run = cli__record },
	{ "report", "[-i FILE]... [VIEW]", "report on stores and perf.data files, merged",
	  .command = COMMAND_REPORT, .run = cli__report },
	{ "script", "[-i FILE] [-F FIELDS]", "print a line for each sample or stored row",
	  .command = COMMAND_SCRIPT, .run = cli__script },
	{ "annotate", "[-i FILE] [SYMBOL]", "show functions instruction by instruction; it takes a TARGET too",
	  .command = COMMAND_ANNOTATE, .run = cli__sample_or_report },
	{ "sharing", "[-i FILE | TARGET]", "list the cache lines that threads contend for (alias: c2c)",
	  .command = COMMAND_SHARING, .run = cli__sample_or_report, .alias = "c2c" },
	{ "diff", "OLD NEW [VIEW]", "show what changed between two recordings, or two ranges of one",
	  .command = COMMAND_DIFF, .run = cli__diff },
	{ "top", "TARGET [CAPTURE] [VIEW]", "browse the last few seconds, refreshed each second",
	  .command = COMMAND_TOP, .run = cli__top },
	{ "daemon", "--store FILE [TARGET]", "sample for good, within a budget; by default the whole host",
	  .command = COMMAND_DAEMON, .run = cli__daemon },
	{ "doctor", "[--self-test]", "say what works here, what does not, and how to get it",
	  .run_raw = cli__doctor },
	{ "help", "[COMMAND]", "show this help, or a command's", .run_raw = run_help },
	/* For the build and for shells. */
	{ "manual", "", NULL, .run_raw = cli__manual },
	{ "complete", "", NULL, .run_raw = cli__complete },
};
/* clang-format on */

const struct subcommand *subcommands__at(size_t index)
{
	return index < ARRAY_SIZE(subcommands) ? &subcommands[index] : NULL;
}

const struct subcommand *subcommands__named(const char *word)
{
	array_for_each(subcommand, subcommands) {
		if (text__same(word, subcommand->name) || text__same(word, subcommand->alias))
			return subcommand;
	}
	return NULL;
}

void cli__warn(const char *sentence)
{
	AUTO_FREE char *message = text__printable(sentence);

	fprintf(stderr, "memtrace: %s\n", message);
}

int cli__fail(const struct error *error)
{
	cli__warn(error->message);
	return error->usage ? STATUS_USAGE : STATUS_FAILURE;
}

/* With stdout closed, the next descriptor that we open would receive the report. */
static void occupy_standard_streams(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY | O_CLOEXEC) < 0)
			return;
	}
}

static int run(const struct subcommand *subcommand, int argc, char **argv)
{
	CLEANUP(debuginfod__free)
	struct debuginfod servers = { .tell = isatty(STDERR_FILENO) ? cli__warn : NULL };
	CLEANUP(options__free)
	struct options options = { .command = subcommand->command,
				   .load = { .warn = cli__warn, .debuginfod = &servers },
				   .output.warn = cli__warn };
	struct error error;

	if (subcommand->run_raw)
		return subcommand->run_raw(argc, argv);
	if (!cli__parse(argc, argv, subcommand, &options, &error))
		return cli__fail(&error);
	if (options.help)
		cli__print_help(subcommand);
	else if (options.version)
		puts("memtrace " MEMTRACE_VERSION);
	else if (!options__finish(&options, &error))
		return cli__fail(&error);
	else
		return subcommand->run(&options);
	return STATUS_OK;
}

static int dispatch(int argc, char **argv)
{
	const struct subcommand *named;
	struct suggestion suggestion = {};
	struct error error;

	if (argc < 2 || argv[1][0] == '-')
		return run(subcommands, argc, argv);
	if (!perf_habits__check_command(argc, argv, &error))
		return cli__fail(&error);
	named = subcommands__named(argv[1]);
	if (named)
		return run(named, argc - 1, argv + 1);
	suggestion.typed = argv[1];
	array_for_each(subcommand, subcommands) {
		if (subcommand__is_public(subcommand))
			suggestion__offer(&suggestion, subcommand->name);
	}
	if (suggestion.best)
		error__set(&error, true, "unknown command '%s'; did you mean '%s'?", argv[1],
			   suggestion.best);
	else
		error__set(&error, true,
			   "unknown command '%s' (to profile a program: memtrace -- PROGRAM, or "
			   "memtrace -p PID)",
			   argv[1]);
	return cli__fail(&error);
}

static int run_help(int argc, char **argv)
{
	const struct subcommand *named = argc > 1 ? subcommands__named(argv[1]) : NULL;

	if (named && subcommand__is_public(named))
		return run(named, 2, (char *[]){ argv[1], "--help", NULL });
	cli__print_help(subcommands);
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	struct error error;
	int status;

	/* Left alone, glibc raises this when libbpf frees the kernel's BTF, and then hoards memory.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	occupy_standard_streams();
	/* The daemon starts its queries as /proc/self/exe, which would make their name "exe". */
	prctl(PR_SET_NAME, program_invocation_short_name);
	status = dispatch(argc, argv);
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE || status != STATUS_OK)
		return status;
	error__set(&error, false, "cannot write to standard output: %s", strerror(errno));
	return cli__fail(&error);
}
