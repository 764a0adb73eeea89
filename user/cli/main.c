#include <errno.h>
#include <fcntl.h>
#include <malloc.h>

#include "base/text.h"
#include "cli/cli.h"

static int run_help(int argc UNUSED, char **argv UNUSED)
{
	cli__print_help();
	return STATUS_OK;
}

static const struct subcommand subcommands[] = {
	{ "doctor", "say what works here, what does not, and how to get it", cli__doctor },
	{ "help", "show this help", run_help },
};

const struct subcommand *subcommands__at(size_t index)
{
	return index < ARRAY_SIZE(subcommands) ? &subcommands[index] : NULL;
}

int cli__fail(const struct error *error)
{
	AUTO_FREE char *message = text__printable(error->message);

	fprintf(stderr, "memtrace: %s\n", message);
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

static int dispatch(int argc, char **argv)
{
	struct suggestion suggestion = {};
	struct error error;

	if (argc < 2 || argv[1][0] == '-')
		return cli__sample(argc, argv);
	suggestion.typed = argv[1];
	array_for_each(subcommand, subcommands) {
		if (strcmp(argv[1], subcommand->name) == 0)
			return subcommand->run(argc - 1, argv + 1);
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

int main(int argc, char **argv)
{
	struct error error;
	int status;

	/* Left alone, glibc raises this when libbpf frees the kernel's BTF, and then hoards memory.
	 */
	mallopt(M_MMAP_THRESHOLD, 128 << 10);
	occupy_standard_streams();
	status = dispatch(argc, argv);
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE || status != STATUS_OK)
		return status;
	error__set(&error, false, "cannot write to standard output: %s", strerror(errno));
	return cli__fail(&error);
}
