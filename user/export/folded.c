#include "export/folded.h"

#include "base/text.h"
#include "export/stacks.h"

#define KERNEL_MARK "_[k]"
#define INLINED_MARK "_[i]"

typedef VEC(char) vec_char;

struct line {
	const char *key; /* the frames */
	u64 count;
};

struct folder {
	const struct profile *profile;
	const struct view *view;
	vec_column keys;
	const struct column *called; /* the key that the callers stand before, or NULL */
	const struct column *symbol, *inlined, *inline_chain;
	bool are_unwound;
	bool expands_callers; /* into the functions that were inlined at their calls */
	char **caller_frames; /* by location, made on first use */
	vec_u32 callers, inlined_calls;
	vec_char text;
	struct strings stacks;
	struct table lines;
};

static bool names_a_function(const struct column *key)
{
	return (key->flags & (COLUMN_FUNCTION | COLUMN_INSTRUCTION)) &&
	       !(key->flags & COLUMN_DISASSEMBLY);
}

static void choose_keys(struct folder *folder, const struct view *view)
{
	if (view__has_default_keys(view)) {
		vec_push(&folder->keys, columns__named("comm"));
		vec_push(&folder->keys, columns__named("symbol"));
	}
	stacks__add_keys(&folder->keys, view);
	vec_for_each(key, &folder->keys) {
		if (!folder->called && names_a_function(*key))
			folder->called = *key;
	}
	folder->expands_callers = vec_contains(&folder->keys, folder->inline_chain);
}

/* A new string that flame graph tools read as one frame. */
static char *frame_of(const char *name, bool in_kernel)
{
	char *frame = text__printable(name), *blank = strrchr(frame, ' ');
	size_t length = strlen(frame);

	for (char *at = frame; (at = strchr(at, ';'));)
		*at = ':';
	/* "worker 2 17" is a line with two counts, and one that starts with "# " is a comment. */
	if (blank && !blank[1 + strspn(blank + 1, "0123456789.")])
		*blank = '_';
	if (text__starts_with(frame, "# "))
		frame[1] = '_';
	if (in_kernel) {
		frame = alloc__resize(frame, length + sizeof(KERNEL_MARK), 1);
		memcpy(frame + length, KERNEL_MARK, sizeof(KERNEL_MARK));
	}
	return frame;
}

static void append_frame(struct folder *folder, const char *frame)
{
	size_t length = strlen(frame);

	if (folder->text.len)
		vec_push(&folder->text, ';');
	vec_splice(&folder->text, folder->text.len, 0, frame, length);
}

static void append_name(struct folder *folder, const char *name, bool in_kernel)
{
	AUTO_FREE char *frame = frame_of(name, in_kernel);

	append_frame(folder, frame);
}

static const char *caller_frame(struct folder *folder, u32 location)
{
	const struct profile *profile = folder->profile;
	u32 object = profile__location(profile, location)->key.object;
	struct cell cell;

	if (!folder->caller_frames[location])
		folder->caller_frames[location] =
			frame_of(stacks__function(profile, location, folder->are_unwound, &cell),
				 profile__object(profile, object)->key.kind == OBJECT_KERNEL);
	return folder->caller_frames[location];
}

/* Code that is not inlined has no such frame. */
static void append_inlined(struct folder *folder, u32 inlined, bool innermost_only)
{
	const struct inlined_key *call;
	char name[CELL_TEXT_SIZE];

	for (; (call = profile__inlined(folder->profile, inlined));
	     inlined = innermost_only ? 0 : call->outer)
		vec_push(&folder->inlined_calls, inlined);
	while (folder->inlined_calls.len) {
		call = profile__inlined(folder->profile,
					folder->inlined_calls.items[--folder->inlined_calls.len]);
		snprintf(name, sizeof(name), "%.4096s" INLINED_MARK,
			 call->function ?: UNKNOWN_FRAME);
		append_name(folder, name, false);
	}
}

static void append_callers(struct folder *folder, u32 stack)
{
	const struct profile *profile = folder->profile;
	const struct frame_key *frame;

	for (; (frame = profile__frame(profile, stack)); stack = frame->callers)
		vec_push(&folder->callers, frame->location);
	while (folder->callers.len) {
		u32 location = folder->callers.items[--folder->callers.len];

		append_frame(folder, caller_frame(folder, location));
		if (folder->expands_callers)
			append_inlined(folder, profile__location(profile, location)->inlined,
				       false);
	}
}

/* Which instruction of its innermost function was running is unknown, and so what was inlined. */
static void append_running(struct folder *folder, u32 stack)
{
	const struct frame_key *running = profile__frame(folder->profile, stack);

	if (!running)
		return;
	append_callers(folder, running->callers);
	append_frame(folder, caller_frame(folder, running->location));
}

static const char *unknown_value(const struct folder *folder, const struct row *row,
				 const struct column *key)
{
	if (key != folder->symbol)
		return UNKNOWN_FRAME;
	return stacks__unnamed(row->profile, row->code->key.location, folder->are_unwound);
}

/* Rows that read alike are one entry, so that the limits count lines. */
static struct identity identify_line(void *context, const struct row *row)
{
	struct folder *folder = context;
	bool owes_other = row__is_other(row), in_kernel = row->code->key.flags & CODE_KERNEL;
	u32 stack = stacks__shown(folder->view, row);
	struct cell cell;

	folder->text.len = 0;
	if (folder->profile->events.len > 1)
		append_name(folder, row->event->name, false);
	vec_for_each(key, &folder->keys) {
		if (!stacks__has_key(row, *key)) {
			/* Under a key such as `variable`, [other] is a branch beside its values. */
			if (*key == folder->called)
				append_running(folder, stack);
			if (owes_other)
				append_frame(folder, OTHER_ROW_NAME);
			owes_other = false;
			continue;
		}
		if (*key == folder->called)
			append_callers(folder, stack);
		if (*key == folder->inlined || *key == folder->inline_chain) {
			append_inlined(folder, row__location(row)->inlined,
				       *key == folder->inlined);
			continue;
		}
		stacks__format_key(row, *key, &cell);
		append_name(folder,
			    cell.kind == CELL_UNKNOWN ? unknown_value(folder, row, *key)
						      : cell.text,
			    in_kernel && names_a_function(*key));
	}
	if (owes_other || !folder->text.len)
		append_frame(folder, owes_other ? OTHER_ROW_NAME : UNKNOWN_FRAME);
	vec_push(&folder->text, '\0');
	return (struct identity){ .text = strings__intern(&folder->stacks, folder->text.items) };
}

static bool has_even_periods(const struct hist *hist)
{
	u64 period = totals__whole_period(&hist->all);
	bool even = true;

	table_for_each(struct code_row, row, &hist->event->code_rows)
		even &= row->totals.period == row->totals.samples * period;
	table_for_each(struct other_row, row, &hist->event->other_rows)
		even &= row->totals.period == row->totals.samples * period;
	vec_for_each(entry, &hist->entries)
		even &= entry->totals.period == entry->totals.samples * period;
	return even;
}

/* The field that the lines count, or NULL for the event's measure. */
static const struct column *counted_field(const struct hist *hist, const struct view *view)
{
	static const char *const countable[] = { "samples", "period", "weight" };

	vec_for_each(field, &view->fields) {
		array_for_each(name, countable) {
			if (*field == columns__named(*name))
				return *field;
		}
	}
	if (hist->event->kind != EVENT_MEMORY && has_even_periods(hist))
		return columns__named("samples");
	return NULL;
}

static u64 count_of(const struct entry *entry, const struct column *field)
{
	struct cell cell;

	if (!field)
		return event__measure(entry->first.event, &entry->totals);
	column__format(field, entry, &cell);
	return cell.kind == CELL_INTEGER ? cell.integer : 0;
}

static void fold_event(struct folder *folder, const struct event *event, const struct view *view)
{
	struct grouper grouper = { identify_line, folder, COLUMN_STACK };
	CLEANUP(hist__free)
	struct hist hist = hist__build_with(folder->profile, event, view, &grouper);
	const struct column *field = counted_field(&hist, view);

	for (size_t i = 0; i < hist.shown; i++) {
		const struct entry *entry = &hist.entries.items[i];
		const char *frames = identify_line(folder, &entry->first).text;
		struct line *line = table__intern(&folder->lines, &frames);

		line->count += count_of(entry, field);
	}
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct line *)a)->key, ((const struct line *)b)->key);
}

static void write_lines(FILE *out, const struct table *lines)
{
	AUTO_VEC VEC(struct line) sorted = {};

	table_for_each(struct line, line, lines) {
		if (line->count)
			vec_push(&sorted, *line);
	}
	vec_sort(&sorted, compare_lines);
	for (size_t i = 0; i < sorted.len && !ferror(out); i++)
		fprintf(out, "%s %" PRIu64 "\n", sorted.items[i].key, sorted.items[i].count);
}

static void folder__free(struct folder *folder)
{
	for (u32 i = 0; i < folder->profile->locations.len; i++)
		free(folder->caller_frames[i]);
	free(folder->caller_frames);
	vec_free(&folder->keys);
	vec_free(&folder->callers);
	vec_free(&folder->inlined_calls);
	vec_free(&folder->text);
	strings__free(&folder->stacks);
	table__free(&folder->lines);
}

void folded__write(FILE *out, const struct profile *profile, const struct view *view)
{
	CLEANUP(folder__free)
	struct folder folder = {
		.profile = profile,
		.view = view,
		.caller_frames = alloc__zeroed(profile->locations.len, sizeof(char *)),
		.are_unwound = stacks__are_unwound(profile),
		.symbol = columns__named("symbol"),
		.inlined = columns__named("inlined"),
		.inline_chain = columns__named("inline_chain"),
		.lines = TABLE_OF(struct line),
	};

	strings__init(&folder.stacks);
	choose_keys(&folder, view);
	vec_for_each(event, &profile->events)
		fold_event(&folder, *event, view);
	write_lines(out, &folder.lines);
}
