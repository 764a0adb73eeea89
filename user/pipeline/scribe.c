#include "pipeline/scribe.h"

#include <limits.h>

#include "base/locked_files.h"
#include "enrich/variables.h"

struct scribe {
	struct binaries binaries;
	struct kallsyms kallsyms;
	vec_u32 borrowed;
};

void scribe__protect_store(const char *path)
{
	static const char *const suffixes[] = { "", "-wal", "-shm" };
	/* SQLite puts the others beside the file that a link leads to. */
	AUTO_FREE char *real = realpath(path, NULL);
	char name[PATH_MAX + sizeof("-wal")];

	array_for_each(suffix, suffixes) {
		snprintf(name, sizeof(name), "%s%s", real ?: path, *suffix);
		locked_files__add(name);
	}
}

struct scribe *scribe__new(const struct load_options *options, u32 open_limit)
{
	struct scribe *scribe = NEW(struct scribe);

	binaries__init(&scribe->binaries, open_limit);
	scribe->binaries.builds.debug_dirs = &options->debug_dirs;
	kallsyms__init(&scribe->kallsyms, RUNNING_KALLSYMS);
	return scribe;
}

void scribe__free(struct scribe **pointer)
{
	struct scribe *scribe = *pointer;

	if (!scribe)
		return;
	binaries__free(&scribe->binaries);
	kallsyms__free(&scribe->kallsyms);
	vec_free(&scribe->borrowed);
	free(scribe);
	*pointer = NULL;
}

void scribe__accept(struct scribe *scribe, struct delivery *delivery)
{
	vec_for_each(loan, &delivery->loans) {
		u32 id = loan->id;

		while (scribe->borrowed.len <= id)
			vec_push(&scribe->borrowed, NO_ID);
		scribe->borrowed.items[id] = loan__accept(loan, &scribe->binaries)->id;
	}
}

void scribe__describe(struct scribe *scribe, struct profile *window, struct archive *archive UNUSED,
		      u64 allowance UNUSED, vec_u8 *details)
{
	CLEANUP(enricher__free)
	struct enricher enricher = enricher__of(window, &scribe->binaries, &scribe->kallsyms);

	table_for_each(struct object, object, &window->objects) {
		if (object->binary != NO_ID)
			object->binary = scribe->borrowed.items[object->binary];
	}
	variables__attribute(&enricher);
	enricher__catch_up(&enricher);
	details->len = 0;
	while (details->len < window->locations.len)
		vec_push(details, DETAIL_NAMES);
}
