/* The source lines of an annotation, and what is wrong with them. */
#include "analysis/steps.h"
#include "base/units.h"
#include "enrich/names.h"

struct interleaver {
	struct annotation *annotation;
	struct sources *sources; /* NULL if no file may be read */
	struct source_search search;
	u64 built; /* no later than this, in nanoseconds since 1970; 0 if unknown */
	const char *first_missing;
};

static const char *text_of(struct interleaver *work, const struct line *line)
{
	struct annotation *annotation = work->annotation;
	struct source_key key = { line->source_file, annotation->function.object };
	const struct source_file *file;
	const char *text;

	if (!work->sources)
		return NULL;
	file = sources__file(work->sources, key, &work->search);
	text = source_file__line(file, line->source_line);
	if (!file->found_at && file->is_too_large)
		annotation__note(annotation, "%s has over %d MiB, so its text is not shown.",
				 line->source_file, MAX_SOURCE_BYTES >> 20);
	else if (!file->found_at)
		work->first_missing = work->first_missing ?: line->source_file;
	else if (!text)
		annotation__note(annotation,
				 "%s lacks some lines: it is not the file that was compiled.",
				 file->found_at);
	else if (work->built && file->modified > work->built &&
		 strcmp(file->found_at, line->source_file) == 0)
		annotation__note(annotation,
				 "%s is newer than the program, so its lines may be off.",
				 file->found_at);
	return strings__intern(&annotation->strings, text);
}

static struct interleaver interleaver__of(struct annotation *annotation,
					  struct annotator *annotator)
{
	u32 id = annotation->function.object;
	const struct binary *binary = finder__binary(annotator->finder, id);
	bool foreign = profile__object(annotation->profile, id)->foreign_root;
	struct interleaver work = { .annotation = annotation,
				    .sources = &annotator->sources,
				    .search = { .trees = &annotator->options->source_paths,
						.here = !foreign },
				    .built = annotation->profile->info.start_time };

	if (annotator->options->reads_no_source)
		work.sources = NULL;
	if (binary && foreign && !binary->owner->search)
		work.search.binary = binary;
	/* A package's files all have times of their own, and a library is older than its headers.
	 */
	if (binary && binary->opened && binary->has_dwarf)
		work.built =
			MIN(work.built ?: UINT64_MAX, clock__nanoseconds(binary->status.st_mtim));
	return work;
}

static bool is_linker_stub(const struct function *function)
{
	return function->symbol && strstr(function->symbol, PLT_SUFFIX);
}

void interleave__source(struct annotation *annotation, struct annotator *annotator)
{
	struct interleaver work = interleaver__of(annotation, annotator);
	typeof(annotation->lines) code = annotation->lines;
	const struct object *object =
		profile__object(annotation->profile, annotation->function.object);
	const struct line *last = NULL;

	memset(&annotation->lines, 0, sizeof(annotation->lines));
	vec_for_each(line, &code) {
		if (line->source_file && line->source_line &&
		    !(last && last->source_file == line->source_file &&
		      last->source_line == line->source_line)) {
			vec_push(&annotation->lines,
				 (struct line){ .kind = LINE_SOURCE,
						.text = text_of(&work, line),
						.source_file = line->source_file,
						.source_line = line->source_line,
						.address = line->address,
						.target_line = NO_LINE });
			last = line;
		}
		vec_push(&annotation->lines, *line);
	}
	vec_free(&code);
	if (!last && object->key.kind == OBJECT_FILE && object->symbols >= SYMBOLS_EXPORTED &&
	    !is_linker_stub(&annotation->function))
		annotation__note(annotation,
				 "No source lines: no debug information on this function was found "
				 "(build %s with -g, or install its debug file).",
				 object->key.name);
	else if (work.first_missing && !work.search.here && !work.search.binary)
		annotation__note(annotation,
				 "%s is a path under the root of a container, so it was not read "
				 "(--source-path DIR names a copy of its tree).",
				 work.first_missing);
	else if (work.first_missing)
		annotation__note(
			annotation,
			"%s was not found (--source-path DIR names a tree that has moved).",
			work.first_missing);
}
