#include "pipeline/loaded.h"

#include "enrich/missing.h"
#include "profile/merge.h"

static bool keep_perf_file(struct loaded *loaded, const struct load_options *options,
			   struct error *error)
{
	struct perf_file *file = &loaded->file;

	if (!input__check_range(&loaded->input, options->range, error) ||
	    !perf_file__open(file, loaded->input.fd, loaded->input.name, options, error))
		return false;
	file->stays_open = true;
	if (!perf_file__read(file, error))
		return false;
	loaded->profile = file->profile;
	loaded->binaries = &file->binaries;
	return true;
}

/* Of several inputs, one that has nothing in the range is only named in `skipped`. */
static bool add_input(struct loaded *loaded, const struct load_options *options, vec_text *skipped,
		      struct error *error)
{
	struct profile *more = load__input(&loaded->input, options, error);

	if (!more) {
		vec_push(skipped, loaded->input.name);
		return load__found_nothing(error);
	}
	if (loaded->profile) {
		profile__merge(loaded->profile, more);
		profile__free(&more);
	} else {
		loaded->profile = more;
	}
	return true;
}

bool loaded__open(struct loaded *loaded, const struct load_options *options, bool keeps_files,
		  struct error *error)
{
	AUTO_VEC vec_text skipped = {};

	vec_for_each(path, &options->paths) {
		input__close(&loaded->input);
		if (!input__open(&loaded->input, *path, error))
			return false;
		if (keeps_files && options->paths.len == 1 && !loaded->input.is_store
			    ? !keep_perf_file(loaded, options, error)
			    : !add_input(loaded, options, &skipped, error))
			return false;
	}
	if (!loaded->profile)
		return false;
	vec_for_each(name, &skipped)
		profile__note(loaded->profile, NOTHING_IN_RANGE_NOTE, *name);
	missing__advise(loaded->profile, options->named & COLUMN_SOURCE, options->typing);
	return true;
}

void loaded__close(struct loaded *loaded)
{
	if (!loaded->binaries)
		profile__free(&loaded->profile);
	perf_file__close(&loaded->file);
	input__close(&loaded->input);
}
