#include "ui/stdio/callers.h"

#include "hist/callers.h"
#include "hist/short_name.h"

#define MARGIN "          "
#define DEFAULT_PERCENT_LIMIT 0.5
/* The lines under a brief row: so many, and one more for so much of its overhead. */
#define BRIEF_LINES 1
#define PERCENT_PER_LINE 2.5
#define LEAST_NAME_WIDTH 20
/* A brief chain may take one more line for so much overhead, up to a limit. */
#define PERCENT_PER_WRAP 5.0
#define MOST_WRAPS 4
/* Of a brief chain: what may branch off it on the way without breaking its line. */
#define TRIFLE 0.02
/* Of branches within branches. Live stacks have fewer frames than that. */
#define MAX_LEVELS 512

struct tree_writer {
	FILE *out;
	const struct hist *hist;
	struct callers callers;
	u64 max_depth;
	double percent_limit;
	bool leaves_out;
	bool is_trial;		  /* nothing is written */
	bool goes_on[MAX_LEVELS]; /* by level: whether a later branch needs its bar */
	size_t level;
	size_t column;
};

/* The last line of a fork, for what has none of its own. */
struct rest {
	struct totals totals;
	u32 strays; /* small branches off the other lines */
	bool has_line;
	bool is_next;
};

static double share_of(const struct tree_writer *writer, u32 node)
{
	return hist__share(writer->hist, &callers__at(&writer->callers, node)->totals);
}

static void put(struct tree_writer *writer, const char *text)
{
	if (!writer->is_trial)
		fputs(text, writer->out);
	writer->column += text__width(text);
}

/* With no share, it goes on from the line before. */
static void begin_line(struct tree_writer *writer, const struct totals *share)
{
	char text[32] = "       ";

	writer->column = 0;
	put(writer, MARGIN);
	for (size_t level = 0; level < writer->level + !share; level++)
		put(writer, writer->goes_on[level] ? "|  " : "   ");
	if (share)
		snprintf(text, sizeof(text), "%s%6.2f%% ",
			 writer->goes_on[writer->level] ? "|- " : "`- ",
			 hist__share(writer->hist, share));
	put(writer, text);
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

	if (!writer->callers.is_brief)
		return alloc__string(name);
	if (text__width(name) > MIN(width, BRIEF_NAME_WIDTH))
		name__drop_template_arguments(name);
	return text__shorten(name, MAX(width, LEAST_NAME_WIDTH));
}

/* As many of these siblings' names as fit, but at least one. */
static void put_names(struct tree_writer *writer, u32 first, u32 count, bool are_more)
{
	for (u32 i = 0; i < count + are_more; i++) {
		AUTO_FREE char *name = i < count ? name_of(writer, first + i,
							   i ? BRIEF_NAME_WIDTH : room_of(writer))
						 : NULL;

		put(writer, i ? ", " : "");
		if (!name || (i && text__width(name) > room_of(writer))) {
			put(writer, MORE_CALLERS);
			break;
		}
		put(writer, name);
	}
}

/* Names the heaviest of the callers that have no lines, after the number of all such branches. */
static void write_rest(struct tree_writer *writer, u32 first, u32 count, struct rest rest,
		       bool are_all)
{
	char lead[48];

	for (u32 i = 0; i < count; i++)
		totals__add(&rest.totals, &callers__at(&writer->callers, first + i)->totals);
	begin_line(writer, &rest.totals);
	if (count)
		snprintf(lead, sizeof(lead), "%u %s: ", count + rest.strays,
			 are_all ? "callers" : "more");
	else
		snprintf(lead, sizeof(lead), "%u side branch%s", rest.strays,
			 rest.strays == 1 ? "" : "es");
	put(writer, lead);
	put_names(writer, first, count, count && rest.strays);
	put(writer, "\n");
	writer->leaves_out = true;
}

static bool is_deepest(const struct tree_writer *writer, u32 node)
{
	return callers__at(&writer->callers, node)->depth >= writer->max_depth;
}

/* One line's callers: each is the only one of the last, or else has all but a trifle of it. */
struct chain {
	u32 first, last;
	u32 strays;   /* the branches that it passed */
	double least; /* the share with which a caller at a fork still belongs to it */
	size_t spare; /* lines */
};

static bool is_longer(struct tree_writer *writer, const struct chain *chain)
{
	u32 count =
		is_deepest(writer, chain->last) ? 0 : callers__count(&writer->callers, chain->last);

	return count == 1 ||
	       (count &&
		share_of(writer, callers__at(&writer->callers, chain->last)->first) > chain->least);
}

/* It leaves the line open. */
static struct chain write_chain(struct tree_writer *writer, struct chain chain,
				const struct totals *totals)
{
	bool is_brief = writer->callers.is_brief;
	size_t wraps = is_brief ? MIN((size_t)(share_of(writer, chain.first) / PERCENT_PER_WRAP),
				      MOST_WRAPS)
				: SIZE_MAX;
	AUTO_FREE char *first = NULL;

	begin_line(writer, totals);
	first = name_of(writer, chain.first, room_of(writer));
	put(writer, first);
	while (is_longer(writer, &chain)) {
		const struct caller *last = callers__at(&writer->callers, chain.last);
		AUTO_FREE char *name = name_of(writer, last->first, BRIEF_NAME_WIDTH);

		if (strlen(CALLED_BY) + text__width(name) > room_of(writer)) {
			if (!wraps || !chain.spare)
				break;
			wraps--;
			chain.spare--;
			put(writer, "\n");
			begin_line(writer, NULL);
		}
		put(writer, CALLED_BY);
		put(writer, name);
		chain.strays += last->count - 1;
		chain.last = last->first;
	}
	return chain;
}

/* A line starts with the share of its last caller, so it is laid out before it is written. */
static struct chain place_chain(struct tree_writer *writer, u32 node, size_t spare,
				struct rest *rest)
{
	double share = share_of(writer, node);
	bool may_pass = writer->callers.is_brief && (rest->has_line || spare);
	struct chain chain = { node, node, 0, 100, spare }, laid_out;
	struct totals totals = callers__at(&writer->callers, node)->totals;

	if (may_pass)
		chain.least = share - MIN(writer->percent_limit, share * TRIFLE);
	chain.spare -= may_pass && !rest->has_line;
	writer->is_trial = true;
	laid_out = write_chain(writer, chain, &totals);
	writer->is_trial = false;
	if (!laid_out.strays)
		chain = (struct chain){ node, node, 0, 100, spare };
	totals__add(&rest->totals, &totals);
	totals = callers__at(&writer->callers, laid_out.strays ? laid_out.last : node)->totals;
	totals__subtract(&rest->totals, &totals);
	rest->strays += laid_out.strays;
	rest->has_line |= laid_out.strays != 0;
	writer->goes_on[writer->level] = !rest->is_next || rest->has_line;
	return write_chain(writer, chain, &totals);
}

/* How many of a node's callers get lines of their own, if all may take so many. */
static u32 count_shown(struct tree_writer *writer, u32 node, size_t lines)
{
	u32 count = callers__count(&writer->callers, node), shown = 0;
	u32 first = callers__at(&writer->callers, node)->first;

	while (shown < count && shown + 1 < lines &&
	       share_of(writer, first + shown) >= writer->percent_limit)
		shown++;
	/* "1 more" would take a line as well, and a brief branch this small takes no more. */
	return shown + (shown + 1 == count && writer->callers.is_brief);
}

/* For callers that get no lines. What is left of this one can still name those of a fork. */
static void write_ending(struct tree_writer *writer, u32 node)
{
	const struct caller *last = callers__at(&writer->callers, node);
	AUTO_FREE char *heaviest = name_of(writer, last->first, BRIEF_NAME_WIDTH);

	put(writer, CALLED_BY);
	if (last->count > 1 && !is_deepest(writer, node) &&
	    text__width(heaviest) + strlen("{}") <= room_of(writer)) {
		put(writer, "{");
		writer->column += strlen("}");
		put_names(writer, last->first, last->count, false);
		put(writer, "}");
	} else {
		put(writer, MORE_CALLERS);
	}
	writer->leaves_out = true;
}

static size_t write_callers(struct tree_writer *writer, u32 node, size_t lines);

/* A chain, and the branches at its end. Returns how many of the spare lines are left. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_LEVELS bounds it. */
static size_t write_branch(struct tree_writer *writer, u32 node, size_t spare, struct rest *rest)
{
	struct chain chain = place_chain(writer, node, spare, rest);
	u32 last = chain.last;
	u32 count = callers__count(&writer->callers, last);
	bool branches = count > 1 && !is_deepest(writer, last) && writer->level + 1 < MAX_LEVELS &&
			chain.spare && share_of(writer, last) >= writer->percent_limit &&
			!is_longer(writer, &chain);

	if (count && !branches)
		write_ending(writer, last);
	put(writer, "\n");
	if (!branches)
		return chain.spare;
	writer->level++;
	spare = write_callers(writer, last, chain.spare);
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
	struct rest rest = { .has_line = shown < count };
	double to_come = 0;

	for (u32 i = 0; i < shown; i++)
		to_come += share_of(writer, first + i);
	for (u32 i = 0; i < shown && !ferror(writer->out); i++) {
		double share = share_of(writer, first + i);
		size_t its = spare;

		if (writer->callers.is_brief && share < to_come)
			its = (size_t)((double)spare * share / to_come + 0.5);
		to_come -= share;
		rest.is_next = i + 1 == shown;
		spare = spare - its + write_branch(writer, first + i, its, &rest);
	}
	writer->goes_on[writer->level] = false;
	if (rest.has_line)
		write_rest(writer, first + shown, count - shown, rest, !shown);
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
