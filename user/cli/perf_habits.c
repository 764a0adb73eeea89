#include "cli/perf_habits.h"

#include "base/text.h"

#define COMMANDS_THAT_ONLY_LOAD (COMMAND_REPORT | COMMAND_SCRIPT | COMMAND_DIFF)

struct habit {
	u32 commands; /* none of them takes this letter */
	char letter;
	const char *advice;
};

static const struct habit habits[] = {
	{ COMMAND_REPORT | COMMAND_SCRIPT, 'c', "--comms NAMES keeps some commands" },
	{ COMMAND_DIFF, 'C', "--comms NAMES keeps some commands" },
	{ COMMANDS_THAT_ONLY_LOAD, 'd', "--dsos NAMES keeps some objects" },
	{ COMMANDS_THAT_ONLY_LOAD, 'S', "--symbols NAMES keeps some functions" },
	{ COMMANDS_THAT_ONLY_LOAD, 'x', "-t SEP separates the columns" },
	{ COMMAND_REPORT, 'D', "memtrace script prints each sample" },
	{ COMMAND_ANNOTATE, 's', "name the function by itself, as in memtrace annotate main" },
	{ COMMAND_RECORD, 't', "--tid TID samples a thread, and -e loads or -e stores one op" },
	{ COMMANDS_THAT_SAMPLE, 'G', "--cgroup PATH samples a cgroup" },
};

static bool is_step(const char *word)
{
	return text__same(word, "record") || text__same(word, "report");
}

bool perf_habits__check_command(int argc, char **argv, struct error *error)
{
	if (argc > 1 && text__same(argv[1], "mem"))
		return fail_usage(error, "there is no command 'mem': perf mem record is memtrace "
					 "record -e mem, and perf mem report is memtrace report");
	/* A recording may have such a name. */
	if (argc > 2 && text__same(argv[1], "c2c") && is_step(argv[2]) &&
	    access(argv[2], F_OK) != 0)
		return fail_usage(error,
				  "c2c takes no '%s': memtrace c2c -- CMD samples and reports, and "
				  "memtrace c2c -i FILE reads a recording",
				  argv[2]);
	return true;
}

static bool is_perf_mem_type(const char *value)
{
	return text__same(value, "load") || text__same(value, "store") ||
	       text__same(value, "load,store");
}

bool perf_habits__check_option(enum command_id command, int letter, const char *value,
			       struct error *error)
{
	array_for_each(habit, habits) {
		if (habit->letter == letter && (habit->commands & command))
			return fail_usage(error, "this command takes no -%c: %s", letter,
					  habit->advice);
	}
	if (letter == 't' && is_perf_mem_type(value))
		return fail_usage(error,
				  "-t sets the separator of columns, and '%s' is none (-e loads or "
				  "-e stores samples one op)",
				  value);
	return true;
}
