#include "ui/stdio/stack_notes.h"

#include "hist/generic_code.h"
#include "profile/stacks.h"
#include "ui/stdio/comment.h"

#define TOP_ROWS 5
#define GENERIC_PERCENT 10.0
#define BROKEN_CHAINS_PERCENT 25.0
#define TEXT_OF(number) #number
#define LIMIT_OF(number) TEXT_OF(number)

static const struct {
	const char *phrase, *advice;
} causes[CUT_COUNT] = {
	[CUT_DEPTH] = { "too deep", "A stack keeps its innermost " LIMIT_OF(
					    MAX_USER_FRAMES) " frames of user code." },
	[CUT_NO_RULE] = { "without unwind information",
			  "Stacks are surest in code that was built with "
			  "-fasynchronous-unwind-tables, or that keeps frame pointers." },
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

/* Where code has no frame pointer, perf stops, or takes some data for a return address. */
static bool has_broken_chains(const struct hist *hist)
{
	const struct profile *profile = hist->profile;
	u64 broken = 0;

	table_for_each(struct code_row, row, &hist->event->code_rows) {
		const struct frame_key *frame = profile__frame(profile, row->key.stack);
		const struct location *call =
			frame ? profile__location(profile, frame->location) : NULL;

		if (!call || profile__object(profile, call->key.object)->key.kind == OBJECT_UNKNOWN)
			broken += row->totals.samples;
	}
	return 100 * (double)broken >= BROKEN_CHAINS_PERCENT * (double)hist->all.samples;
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
	if (hist->event->imported && has_broken_chains(hist))
		notes__add(notes,
			   "Many chains break at once: perf's need frame pointers, and those of "
			   "memtrace record -g do not.");
	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		if (causes[cut].advice &&
		    100 * (double)counts.by_cut[cut] >= NOTABLE_PERCENT * (double)hist->all.samples)
			notes__add(notes, "%s", causes[cut].advice);
	}
}

bool stack_notes__would_help(const struct hist *hist)
{
	double generic = 0;

	if (hist->event->imported || !(hist->layout.flags & (COLUMN_FUNCTION | COLUMN_INSTRUCTION)))
		return false;
	for (size_t i = 0; i < MIN(hist->shown, TOP_ROWS); i++) {
		const struct code_row_key *code = &hist->entries.items[i].first.code->key;

		if ((code->flags & CODE_KERNEL) ||
		    location__is_generic(hist->profile, code->location))
			generic += hist->entries.items[i].overhead;
	}
	return generic >= GENERIC_PERCENT && !event__has_stacks(hist->event);
}
