#include "ui/stdio/callers.h"

#include "hist/callers.h"

#define MARGIN 10
#define BRANCH_WIDTH 3
#define SHARE_WIDTH 8
#define DEFAULT_PERCENT_LIMIT 0.5
/* The lines under a brief row: so many, and one more for so much of its overhead. */
#define BRIEF_LINES 1
#define PERCENT_PER_LINE 2.5
#define BRIEF_NAME_WIDTH 56
#define LEAST_NAME_WIDTH 20
/* A brief chain may take a second line from this overhead on. */
#define WRAPPED_PERCENT 5.0
/* Of branches within branches. Live stacks have fewer frames than that. */
#define MAX_LEVELS 512

struct tree_writer {
	FILE *out;
	const struct hist *hist;
	struct callers callers;
	u64 max_depth;
	double percent_limit;
	bool leaves_out;
	bool goes_on[MAX_LEVELS]; /* by level: whether a later branch needs its bar */
	size_t level;
	size_t column;
};

static double share_of(const struct tree_writer *writer, u32 node)
{
	return hist__share(writer->hist, &callers__at(&writer->callers, node)->totals);
}

/* With no share, it goes on from the line before. */
static void begin_line(struct tree_writer *writer, const struct totals *share)
{
	fprintf(writer->out, "%*s", MARGIN, "");
	for (size_t level = 0; level < writer->level + !share; level++)
		fputs(writer->goes_on[level] ? "|  " : "   ", writer->out);
	if (share)
		fprintf(writer->out, "%s%6.2f%% ", writer->goes_on[writer->level] ? "|- " : "`- ",
			hist__share(writer->hist, share));
	else
		fprintf(writer->out, "%*s", SHARE_WIDTH - 1, "");
	writer->column = MARGIN + (writer->level + 1) * BRANCH_WIDTH + SHARE_WIDTH - !share;
}

static void put(struct tree_writer *writer, const char *text)
{
	fputs(text, writer->out);
	writer->column += text__width(text);
}

/* The columns that are left for a name, if an ellipsis is to fit after it. */
static size_t room_of(const struct tree_writer *writer)
{
	size_t taken = writer->column + strlen(CALLED_BY MORE_CALLERS);

	return REPORT_WIDTH - MIN(taken, REPORT_WIDTH);
}

static char *name_of(const struct tree_writer *writer, u32 node, size_t width)
{
	char text[CALLER_NAME_SIZE];
	AUTO_FREE char *name = text__printable(callers__name(&writer->callers, node, text));

	return writer->callers.is_brief ? text__shorten(name, MAX(width, LEAST_NAME_WIDTH))
					: alloc__string(name);
}

/* Names the heaviest of some callers, after their number. */
static void write_rest(struct tree_writer *writer, u32 first, u32 count, bool are_all)
{
	struct totals sum = {};
	char lead[32];

	for (u32 i = 0; i < count; i++)
		totals__add(&sum, &callers__at(&writer->callers, first + i)->totals);
	begin_line(writer, &sum);
	snprintf(lead, sizeof(lead), "%u %s: ", count, are_all ? "callers" : "more");
	put(writer, lead);
	for (u32 i = 0; i < count; i++) {
		AUTO_FREE char *name =
			name_of(writer, first + i, MIN(room_of(writer), BRIEF_NAME_WIDTH));

		put(writer, i ? ", " : "");
		if (i && text__width(name) > room_of(writer)) {
			put(writer, MORE_CALLERS);
			break;
		}
		put(writer, name);
	}
	fputc('\n', writer->out);
	writer->leaves_out = true;
}

static bool is_deepest(const struct tree_writer *writer, u32 node)
{
	return callers__at(&writer->callers, node)->depth >= writer->max_depth;
}

/* Writes callers for as long as each has one. Returns the last, and leaves its line open. */
static u32 write_chain(struct tree_writer *writer, u32 node, size_t *spare)
{
	bool is_brief = writer->callers.is_brief;
	size_t wraps = is_brief ? share_of(writer, node) >= WRAPPED_PERCENT : SIZE_MAX;
	AUTO_FREE char *first = NULL;

	begin_line(writer, &callers__at(&writer->callers, node)->totals);
	first = name_of(writer, node, room_of(writer));
	put(writer, first);
	while (!is_deepest(writer, node) && callers__count(&writer->callers, node) == 1) {
		u32 next = callers__at(&writer->callers, node)->first;
		AUTO_FREE char *name = name_of(writer, next, BRIEF_NAME_WIDTH);

		if (strlen(CALLED_BY) + text__width(name) > room_of(writer)) {
			if (!wraps || !*spare)
				break;
			wraps--;
			--*spare;
			fputc('\n', writer->out);
			begin_line(writer, NULL);
		}
		put(writer, CALLED_BY);
		put(writer, name);
		node = next;
	}
	return node;
}

/* How many of a node's callers get lines of their own, if all may take so many. */
static u32 count_shown(struct tree_writer *writer, u32 node, size_t lines)
{
	u32 count = callers__count(&writer->callers, node), shown = 0;
	u32 first = callers__at(&writer->callers, node)->first;

	while (shown < count && shown + 1 < lines &&
	       share_of(writer, first + shown) >= writer->percent_limit)
		shown++;
	/* "1 more" would take a line as well. */
	return shown + (shown + 1 == count);
}

static size_t write_callers(struct tree_writer *writer, u32 node, size_t lines);

/* A chain, and the branches at its end. Returns how many of the spare lines are left. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_LEVELS bounds it. */
static size_t write_branch(struct tree_writer *writer, u32 node, size_t spare)
{
	u32 last = write_chain(writer, node, &spare);
	u32 count = callers__count(&writer->callers, last);
	bool branches = count > 1 && !is_deepest(writer, last) && writer->level + 1 < MAX_LEVELS &&
			count_shown(writer, last, spare);

	if (count && !branches) {
		put(writer, CALLED_BY MORE_CALLERS);
		writer->leaves_out = true;
	}
	fputc('\n', writer->out);
	if (!branches)
		return spare;
	writer->level++;
	spare = write_callers(writer, last, spare);
	writer->level--;
	return spare;
}

/* Each branch gets its share of the lines, and hands on what it does not use. Returns the rest. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static size_t write_callers(struct tree_writer *writer, u32 node, size_t lines)
{
	u32 shown = count_shown(writer, node, lines);
	u32 count = callers__at(&writer->callers, node)->count;
	u32 first = callers__at(&writer->callers, node)->first;
	size_t spare = lines - shown - (shown < count);
	double to_come = 0;

	for (u32 i = 0; i < shown; i++)
		to_come += share_of(writer, first + i);
	for (u32 i = 0; i < shown && !ferror(writer->out); i++) {
		double share = share_of(writer, first + i);
		size_t its = spare;

		if (writer->callers.is_brief && share < to_come)
			its = (size_t)((double)spare * share / to_come + 0.5);
		to_come -= share;
		writer->goes_on[writer->level] = i + 1 < count;
		spare = spare - its + write_branch(writer, first + i, its);
	}
	writer->goes_on[writer->level] = false;
	if (shown < count)
		write_rest(writer, first + shown, count - shown, !shown);
	return spare;
}

/* A heavy row has a few lines whatever the others have, and a light one its chain or a list. */
static size_t brief_lines(const struct entry *entry)
{
	return BRIEF_LINES + (size_t)(entry->overhead / PERCENT_PER_LINE) +
	       (entry->overhead >= NOTABLE_PERCENT);
}

/* Where all rows are light, as on a whole host, the first still get their callers. */
static bool is_negligible(const struct hist *hist, const struct entry *entry)
{
	return entry->overhead < MIN(DEFAULT_PERCENT_LIMIT, hist->entries.items->overhead / 10);
}

bool callers__write(FILE *out, const struct hist *hist, const struct entry *entry,
		    const struct callers_view *view)
{
	bool is_brief = !view->has_max_depth && !view->has_percent_limit;
	struct tree_writer writer = {
		.out = out,
		.hist = hist,
		.callers = callers__of(hist, entry, is_brief),
		.max_depth = view->max_depth ?: UINT64_MAX,
		.percent_limit =
			view->has_percent_limit ? view->percent_limit : DEFAULT_PERCENT_LIMIT,
	};

	if (is_brief ? is_negligible(hist, entry) : entry->overhead < writer.percent_limit)
		writer.leaves_out = callers__count(&writer.callers, CALLERS_ROOT);
	else
		write_callers(&writer, CALLERS_ROOT, is_brief ? brief_lines(entry) : SIZE_MAX);
	callers__free(&writer.callers);
	return writer.leaves_out;
}
