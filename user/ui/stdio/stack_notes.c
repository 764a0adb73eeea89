#include "ui/stdio/stack_notes.h"

#include "profile/stacks.h"
#include "ui/stdio/comment.h"

#define TOP_ROWS 5
#define GENERIC_PERCENT 10.0
#define TEXT_OF(number) #number
#define LIMIT_OF(number) TEXT_OF(number)

static const struct {
	const char *phrase, *advice;
} causes[CUT_COUNT] = {
	[CUT_DEPTH] = { "too deep", "A stack keeps its innermost " LIMIT_OF(
					    MAX_USER_FRAMES) " frames of user code." },
	[CUT_NO_RULE] = { "without unwind information",
			  "Code with no .eh_frame needs frame pointers (-fno-omit-frame-pointer; "
			  "java: -XX:+PreserveFramePointer)." },
	[CUT_UNREADABLE] = { "unreadable", NULL },
	[CUT_NO_ROOM] = { "for lack of room",
			  "Stacks found no room: raise --table-size, or lower the rate." },
	[CUT_SKID] = { "in a function that had returned by the interrupt", NULL },
	[CUT_FOLDED] = { "to bound the profile's size", NULL },
};

static void add_truncated(struct writer *out, const struct stack_counts *counts)
{
	const char *separator = " (";
	u64 truncated = 0;

	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++)
		truncated += counts->by_cut[cut];
	writer__add(out, "%" PRIu64 " truncated", truncated);
	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		if (!counts->by_cut[cut])
			continue;
		writer__add(out, "%s%" PRIu64 " %s", separator, counts->by_cut[cut],
			    causes[cut].phrase);
		separator = ", ";
	}
	writer__add(out, "%s", truncated ? ")" : "");
}

void stack_notes__add_counts(vec_string *notes, const struct hist *hist)
{
	char text[COMMENT_BYTES];
	struct writer out = writer__over(text, sizeof(text));
	struct stack_counts counts;

	if (!hist->profile->frames.len || !event__has_stacks(hist->event))
		return;
	counts = event__count_stacks(hist->event, hist->profile);
	if (hist->event->imported) {
		writer__add(&out, "%" PRIu64 " from perf, which does not say if they are complete",
			    counts.by_cut[CUT_NONE]);
	} else {
		writer__add(&out, "%" PRIu64 " complete, ", counts.by_cut[CUT_NONE]);
		add_truncated(&out, &counts);
	}
	if (counts.without_callers)
		writer__add(&out, "; %" PRIu64 " sample%s with no caller", counts.without_callers,
			    plural(counts.without_callers));
	notes__add(notes, "Stacks: %s.", text);
	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		if (causes[cut].advice &&
		    100 * (double)counts.by_cut[cut] >= NOTABLE_PERCENT * (double)hist->all.samples)
			notes__add(notes, "%s", causes[cut].advice);
	}
}

static bool has_prefix(const char *text, const char *const *prefixes)
{
	while (text && *prefixes && !text__starts_with(text, *prefixes))
		prefixes++;
	return text && *prefixes;
}

static bool is_generic(const struct row *row)
{
	static const char *const libraries[] = { "libc.so",	"libc-",       "ld-musl",
						 "libstdc++",	"libc++",      "libjemalloc",
						 "libtcmalloc", "libmimalloc", NULL };
	/* As a static program has them. */
	static const char *const routines[] = { "memcpy", "memmove",	 "memset",
						"memcmp", "__mem",	 "__str",
						"_int_",  "runtime.mem", NULL };
	const struct location *location = row__location(row);

	return (row->code->key.flags & CODE_KERNEL) || has_prefix(location->symbol, routines) ||
	       has_prefix(profile__object(row->profile, location->key.object)->key.name, libraries);
}

bool stack_notes__would_help(const struct hist *hist)
{
	double generic = 0;

	if (hist->event->imported || !(hist->layout.flags & (COLUMN_FUNCTION | COLUMN_INSTRUCTION)))
		return false;
	for (size_t i = 0; i < MIN(hist->shown, TOP_ROWS); i++) {
		if (is_generic(&hist->entries.items[i].first))
			generic += hist->entries.items[i].overhead;
	}
	return generic >= GENERIC_PERCENT && !event__has_stacks(hist->event);
}
