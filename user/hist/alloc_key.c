/* The key that says which code allocated the data. */
#include "base/text.h"
#include "hist/values.h"

struct source_call {
	const char *function;
	const char *file;
	u32 line;
};

/* Those of C and C++, wherever the compiler is installed, and Rust's standard library. */
static bool is_system_source(const char *file)
{
	return file && (text__starts_with(file, "/usr/include/") ||
			text__starts_with(file, "/rustc/") || strstr(file, "/include/c++/"));
}

/* The code cannot tell where an inlined function begins and ends, so its name must. */
static bool is_inlined_wrapper(const char *function, const char *file)
{
	static const char *const names[] = { "malloc",	 "calloc", "realloc", "zalloc", "xalloc",
					     "memalign", "strdup", "strndup", "memdup" };
	static const char *const folders[] = { "/library/alloc/src/", "/library/core/src/",
					       "/library/std/src/", "/hashbrown" };
	const char *scope = function ? strrchr(function, ':') : NULL;
	const char *name = scope ? scope + 1 : function ?: "";

	array_for_each(part, names) {
		if (strcasestr(name, *part) && !strcasestr(name, "prealloc"))
			return true;
	}
	array_for_each(folder, folders) {
		if (file && strstr(file, *folder))
			return true;
	}
	return !strcmp(name, "alloc") || !strcmp(name, "allocate");
}

/* The innermost of the inlined calls that is the program's own, else the outermost. */
static struct source_call call_at(const struct profile *profile, const struct location *at,
				  bool skips_wrappers)
{
	const struct inlined_key *inlined = profile__inlined(profile, at->inlined);
	struct source_call call = { .file = at->source_file, .line = at->source_line };

	for (; inlined && (is_system_source(call.file) ||
			   (skips_wrappers && is_inlined_wrapper(inlined->function, call.file)));
	     inlined = profile__inlined(profile, inlined->outer))
		call = (struct source_call){ .file = inlined->call_file,
					     .line = inlined->call_line };
	call.function = inlined ? inlined->function : at->symbol;
	return call;
}

static void set_site_of(struct cell *cell, const struct row *row)
{
	const struct profile *profile = row->profile;
	const struct place *place = profile__place(profile, row->data->key.place);
	const struct frame_key *frame = profile__frame(profile, place->key.site);
	const struct location *at = frame ? profile__location(profile, frame->location) : NULL;
	const struct object *object = at ? profile__object(profile, at->key.object) : NULL;
	/* Only a site that was found with -g has callers. */
	struct source_call call =
		at ? call_at(profile, at, frame->callers) : (struct source_call){};

	if (place->key.allocation == ALLOCATION_BEFORE_ATTACH)
		cell__set_text(cell, "(before attach)");
	else if (place->key.allocation == ALLOCATION_UNTRACKED)
		cell__set_text(cell, "(not tracked)");
	else if (call.function && call.file && call.line)
		cell__print(cell, "%.2048s %s:%u", call.function, basename(call.file), call.line);
	else if (at && at->symbol)
		cell__print(cell, "%.2048s+0x%" PRIx64, at->symbol, at->address - at->function);
	else if (object && object->key.name)
		cell__print(cell, "0x%" PRIx64 " in %.2048s", at->address, object->key.name);
	else if (at)
		cell__print(cell, "0x%" PRIx64, at->address);
}

struct identity identify_alloc_site(const struct row *row, struct strings *scratch)
{
	struct cell cell;

	cell__clear(&cell);
	set_site_of(&cell, row);
	return (struct identity){ .text = cell.kind ? strings__intern(scratch, cell.text) : NULL };
}

void format_alloc_site(const struct entry *entry, struct cell *cell)
{
	set_site_of(cell, &entry->first);
}
