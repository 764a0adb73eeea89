#include "pipeline/load.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"
#include "enrich/containers.h"
#include "enrich/stored.h"
#include "pipeline/perf_file.h"
#include "profile/event.h"
#include "profile/stacks.h"

void load__configure(struct binaries *binaries, const struct load_options *options)
{
	binaries->builds.debug_dirs = &options->debug_dirs;
	binaries->builds.debuginfod = options->debuginfod;
}

bool load__is_recording(const char *path)
{
	AUTO_CLOSE int fd = file__reopen_regular(open(path, O_PATH | O_CLOEXEC));
	u8 magic[8] = {};

	file__read_at(fd, 0, magic, sizeof(magic));
	return store__has_magic(magic) || recording__has_magic(magic);
}

static const char *remedy_for(int cause)
{
	return cause == EACCES ? "ask its owner for access, or use sudo"
			       : "memtrace record makes a store; -i names a file";
}

static bool identify(struct input *input, struct error *error)
{
	struct stat status;
	u8 magic[8] = {};

	/* What cannot be looked into beforehand can only be a perf.data. */
	if (fstat(input->fd, &status) != 0 || !S_ISREG(status.st_mode))
		return true;
	if (!file__read_at(input->fd, 0, magic, sizeof(magic)))
		return fail(error, "%s is empty, so it is no store and no perf.data", input->name);
	input->is_store = store__has_magic(magic);
	return input->is_store || recording__has_magic(magic) ||
	       fail(error, "%s is not a memtrace store or a perf.data (memtrace record makes one)",
		    input->name);
}

bool input__open(struct input *input, const char *path, struct error *error)
{
	bool is_stdin = strcmp(path, "-") == 0;

	*input = (struct input){ .name = is_stdin ? "standard input" : path,
				 .path = is_stdin ? "/dev/stdin" : path,
				 .fd = is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						: open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) };
	if (input->fd < 0)
		return fail(error, "cannot read %s: %s (%s)", input->name, strerror(errno),
			    remedy_for(errno));
	if (isatty(input->fd))
		return fail(error, "%s is a terminal (pipe perf record -o - into it)", input->name);
	return identify(input, error);
}

void input__close(struct input *input)
{
	if (input->name)
		cleanup_fd(&input->fd);
}

static void fill_gaps(struct profile *profile, const struct load_options *options)
{
	CLEANUP(binaries__free) struct binaries binaries = {};

	binaries__init(&binaries, OPEN_BINARIES);
	binaries.search = &(struct search){ .symfs = options->symfs };
	load__configure(&binaries, options);
	stored__fill_gaps(profile, &binaries, options->needs & COLUMN_SOURCE, options->typing);
	enrich__containers(profile);
}

static bool lacks_stacks(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if (event__has_stacks(*event))
			return false;
	}
	return profile__samples(profile);
}

static bool check_needs(const struct profile *profile, const char *name, u32 named,
			struct error *error)
{
	if ((named & COLUMN_CPU) && !profile->info.has_cpu)
		return fail(error, "%s has no CPU numbers (record them with --sample-cpu)", name);
	if ((named & COLUMN_ALLOCS) && !profile->info.allocs.recorded)
		return fail(error, "%s has no allocation sites (record them with --allocs)", name);
	if ((named & COLUMN_CALLERS) && lacks_stacks(profile))
		return fail(error, "%s has no call stacks (record them with -g)", name);
	return true;
}

static struct excerpt excerpt_of(const struct load_options *options, struct wall_range range)
{
	bool wants_addresses = (options->needs | options->memory_needs) & COLUMN_ADDRESS;

	return (struct excerpt){
		.range = wall_range__within(options->range, range),
		.data_row_limit =
			wants_addresses ? DETAILED_DATA_ROW_LIMIT : DEFAULT_DATA_ROW_LIMIT,
		.stands_alone = !options->merges,
	};
}

static bool load_store(const struct input *input, const struct load_options *options,
		       struct excerpt *excerpts, size_t count, struct error *error)
{
	bool usable = store__read_excerpts(input->path, excerpts, count, error);

	for (size_t i = 0; usable && i < count; i++)
		usable = check_needs(excerpts[i].profile, input->name, options->named, error);
	for (size_t i = 0; i < count; i++) {
		if (usable)
			fill_gaps(excerpts[i].profile, options);
		else
			profile__free(&excerpts[i].profile);
	}
	return usable;
}

bool input__check_range(const struct input *input, struct wall_range range, struct error *error)
{
	return input->is_store || wall_range__is_all(range) ||
	       fail_usage(error,
			  "%s is a perf.data, and only a store has ranges of time (leave the range "
			  "out)",
			  input->name);
}

static struct profile *load_range(const struct input *input, const struct load_options *options,
				  struct wall_range range, struct error *error)
{
	CLEANUP(perf_file__close) struct perf_file file = {};
	struct excerpt excerpt = excerpt_of(options, range);
	struct profile *profile;

	if (input->is_store) {
		load_store(input, options, &excerpt, 1, error);
		return excerpt.profile;
	}
	if (!input__check_range(input, excerpt.range, error) ||
	    !perf_file__open(&file, input->fd, input->name, options, error) ||
	    !perf_file__read(&file, error))
		return NULL;
	profile = file.profile;
	file.profile = NULL;
	return profile;
}

struct profile *load__input(const struct input *input, const struct load_options *options,
			    struct error *error)
{
	return load_range(input, options, options->range, error);
}

static bool is_one_store(const struct input *a, const struct input *b)
{
	struct stat first, second;

	return a->is_store && fstat(a->fd, &first) == 0 && fstat(b->fd, &second) == 0 &&
	       file__is_same(&first, &second);
}

bool load__pair(const struct load_options *options, struct profile **old, struct profile **new,
		struct error *error)
{
	CLEANUP(input__close) struct input first = {}, second = {};
	const struct wall_range *sides = options->sides;
	struct excerpt excerpts[] = { excerpt_of(options, sides[0]),
				      excerpt_of(options, sides[1]) };

	if (!input__open(&first, options->paths.items[0], error) ||
	    !input__open(&second, options->paths.items[options->paths.len - 1], error))
		return false;
	if ((options->has_side[0] || options->has_side[1]) && is_one_store(&first, &second)) {
		load_store(&first, options, excerpts, ARRAY_SIZE(excerpts), error);
		*old = excerpts[0].profile;
		*new = excerpts[1].profile;
	} else {
		*old = load_range(&first, options, sides[0], error);
		*new = *old ? load_range(&second, options, sides[1], error) : NULL;
	}
	return *new;
}

bool load__found_nothing(const struct error *error)
{
	return text__starts_with(error->message, NO_WINDOWS_PHRASE);
}
