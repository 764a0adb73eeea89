#include "ui/stdio/sharing.h"

#include "base/text.h"
#include "base/units.h"
#include "ui/stdio/grid.h"
#include "ui/stdio/summary.h"

#define DEFAULT_ACCESSES 16
#define NAME_WIDTH 48
#define TARGET_WIDTH 28

/* When a column is worth its width. */
enum showing {
	SHOW_ALWAYS,
	SHOW_IF_KNOWN, /* and not 0, for some access */
	SHOW_FOR_PROCESSES,
	SHOW_FOR_VARIABLES, /* unless the title and the offset tell it */
};

static const struct access_column {
	const char *field;
	struct grid_column shape;
	enum showing showing;
} columns[] = {
	{ "offset", { "Offset", true, 0 }, SHOW_ALWAYS },
	{ "size", { "Size", true, 0 }, SHOW_IF_KNOWN },
	{ "samples", { "Samples", true, 0 }, SHOW_ALWAYS },
	{ "local_hitm", { "Local HitM", true, 0 }, SHOW_IF_KNOWN },
	{ "remote_hitm", { "Remote HitM", true, 0 }, SHOW_IF_KNOWN },
	{ "peer", { "Peer", true, 0 }, SHOW_IF_KNOWN },
	{ "pid", { "Pid", true, 0 }, SHOW_FOR_PROCESSES },
	{ "tid", { "Tid", true, 0 }, SHOW_ALWAYS },
	{ "op", { "Op", false, 0 }, SHOW_ALWAYS },
	{ "symbol_iaddr", { "Code Symbol", false, 0 }, SHOW_ALWAYS },
	{ "srcline", { "Source", false, 0 }, SHOW_IF_KNOWN },
	{ "caller", { "Main Caller", false, 0 }, SHOW_IF_KNOWN },
	{ "symbol_daddr", { "Data Symbol", false, 0 }, SHOW_FOR_VARIABLES },
	{ "typeoff", { "Member", false, 0 }, SHOW_IF_KNOWN },
};

struct access_table {
	const struct shared_line *line;
	VEC(const struct line_access *) rows;
	const struct access_column *columns[ARRAY_SIZE(columns)];
	size_t column_count;
	bool is_whole; /* no row is left out, and no name is cut */
};

static void format_access(const struct access_table *table, size_t row, const char *field,
			  struct cell *cell)
{
	sharing_field__format(sharing_fields__named(access_fields, field), table->line,
			      table->rows.items[row], cell);
}

static bool lies_elsewhere(const struct shared_line *line, const struct line_access *access)
{
	const struct place *place = profile__place(access->row.profile, access->place);

	return place->variable &&
	       (access->place != line->hottest->place ||
		access->place_offset - place->key.variable_start != access->offset);
}

static bool is_wanted(const struct access_table *table, const struct access_column *column)
{
	if (column->showing == SHOW_ALWAYS || column->showing == SHOW_FOR_PROCESSES)
		return column->showing == SHOW_ALWAYS || table->line->processes > 1;
	for (size_t row = 0; row < table->rows.len; row++) {
		const struct line_access *access = table->rows.items[row];
		struct cell cell;

		format_access(table, row, column->field, &cell);
		if (column->showing == SHOW_FOR_VARIABLES
			    ? lies_elsewhere(table->line, access)
			    : cell.kind == CELL_TEXT || (cell.kind == CELL_INTEGER && cell.integer))
			return true;
	}
	return false;
}

/* C++ can give a thread's function a name of several lines. */
static void shorten(struct cell *cell)
{
	AUTO_FREE char *printable = text__printable(cell->text);
	AUTO_FREE char *fitted = text__shorten(printable, NAME_WIDTH);

	cell__set_text(cell, fitted);
}

static struct grid_column table_column(const void *context, size_t index)
{
	const struct access_table *table = context;

	return table->columns[index]->shape;
}

static const char *table_cell(const void *context, size_t row, size_t index, struct cell *cell)
{
	const struct access_table *table = context;
	const struct line_access *access = table->rows.items[row];
	const char *field = table->columns[index]->field;

	format_access(table, row, field, cell);
	if (cell->kind == CELL_TEXT && !table->is_whole)
		shorten(cell);
	if (strcmp(field, "offset") == 0 && cell->kind == CELL_INTEGER)
		cell__print(cell, "0x%x", access->offset);
	if (strcmp(field, "op") != 0 || !access->writes)
		return NULL;
	if (strcmp(cell->text, "load") == 0)
		cell__set_text(cell, "load+store");
	return COLOR_RED;
}

static bool is_never_inferred(const void *context UNUSED, size_t row UNUSED)
{
	return false;
}

/* A writer comes first even if it has few samples, as it is the cause. */
static int compare_importance(const void *a, const void *b)
{
	const struct line_access *left = *(const struct line_access *const *)a;
	const struct line_access *right = *(const struct line_access *const *)b;

	return COMPARE(snoops__total(right->transfers), snoops__total(left->transfers))
		       ?: COMPARE(right->writes, left->writes)
		       ?: COMPARE(right->samples, left->samples)
		       ?: COMPARE(left, right);
}

static int compare_positions(const void *a, const void *b)
{
	return COMPARE(*(const struct line_access *const *)a,
		       *(const struct line_access *const *)b);
}

static void write_accesses(FILE *out, const struct shared_line *line, bool is_whole,
			   const struct text_style *style)
{
	struct access_table table = { .line = line, .is_whole = is_whole };
	size_t omitted;

	vec_for_each(access, &line->accesses)
		vec_push(&table.rows, access);
	vec_sort(&table.rows, compare_importance);
	table.rows.len = MIN(table.rows.len, is_whole ? SIZE_MAX : DEFAULT_ACCESSES);
	omitted = line->accesses.len - table.rows.len;
	vec_sort(&table.rows, compare_positions);
	array_for_each(column, columns) {
		if (is_wanted(&table, column))
			table.columns[table.column_count++] = column;
	}
	grid__write_source(out,
			   &(struct grid_source){ &table, table.rows.len, table.column_count,
						  table_column, table_cell, is_never_inferred },
			   style, 0);
	if (omitted)
		comment(out, "%zu more row%s: --limit 0", omitted, plural(omitted));
	vec_free(&table.rows);
}

static void add_name(struct writer *title, const char *before, const struct shared_line *line,
		     const char *key)
{
	struct cell cell;

	line_access__key(line->hottest, key, &cell);
	if (cell.kind == CELL_UNKNOWN)
		return;
	shorten(&cell);
	writer__add(title, "%s%s", before, cell.text);
}

static void write_title(FILE *out, const struct shared_line *line)
{
	static const char *const kinds[][2] = {
		[SHARING_UNKNOWN] = { "Sharing of unknown kind" },
		[SHARING_FALSE] = { "False sharing", "False sharing, and some true" },
		[SHARING_TRUE] = { "True sharing", "True sharing, and some false" },
	};
	char text[COMMENT_BYTES];
	struct writer title = writer__over(text, sizeof(text));

	writer__add(&title, "%s: line 0x%" PRIx64, kinds[line->kind][line->mixed], line->address);
	add_name(&title, " of ", line, "variable");
	add_name(&title, ", allocation site ", line, "alloc_site");
	fprintf(out, "\n%s\n  %.2f%% of %s, %" PRIu64 " sample%s, %u thread%s", text,
		line->overhead, line->inferred ? "CPU time" : "sampled latency", line->samples,
		plural(line->samples), line->threads, plural(line->threads));
	if (line->processes > 1)
		fprintf(out, " of %u processes", line->processes);
	if (line->inferred)
		fprintf(out, ", on different CPUs within %.*f ms%s\n",
			line->window < NS_PER_MS / 2 ? 2 : 1, (double)line->window / NS_PER_MS,
			line->pooled ? " (judged with the lines like it)" : "");
	else
		fprintf(out, ", %" PRIu64 " HitM or peer\n", snoops__total(line->transfers));
}

/* What the sentences around the lines depend on. */
struct census {
	size_t kinds[SHARING_TRUE + 1];
	double overheads[SHARING_TRUE + 1];
	size_t inferred;
	double omitted;
};

static struct census census_of(const struct sharing_report *report)
{
	struct census census = {};

	for (size_t i = 0; i < report->sharing.lines.len; i++) {
		const struct shared_line *line = &report->sharing.lines.items[i];

		census.kinds[line->kind]++;
		census.overheads[line->kind] += line->overhead;
		census.inferred += line->inferred;
		census.omitted += i < report->shown ? 0 : line->overhead;
	}
	return census;
}

static void write_header(FILE *out, const struct sharing *sharing, const struct census *census)
{
	const struct profile *profile = sharing->profile;
	AUTO_FREE char *printable = text__printable(profile->info.target ?: "");
	AUTO_FREE char *target = text__shorten(printable, TARGET_WIDTH);
	CLEANUP(vec_string__free) vec_string span = {};
	char text[COMMENT_BYTES];
	struct writer kinds = writer__over(text, sizeof(text));

	vec_for_each(event, &profile->events) {
		struct hist hist = { .profile = profile,
				     .event = *event,
				     .all = event__all_totals(*event) };
		struct headline headline = summary__headline(&hist);

		if ((*event)->kind == EVENT_STALL || (*event)->kind == EVENT_MEMORY)
			comment(out, "%s      %s, %s", headline.samples, target, headline.facts);
	}
	summary__add_span(&span, profile);
	notes__write(out, &span);
	for (int kind = SHARING_TRUE; kind >= 0; kind--) {
		if (census->kinds[kind])
			writer__add(&kinds, "%s%zu %s (overhead %.2f%%)", kinds.length ? ", " : "",
				    census->kinds[kind],
				    sharing_kind__name(kind) ?: "of unknown kind",
				    MIN(census->overheads[kind], 100));
	}
	if (kinds.length)
		comment(out, "Contended cache lines: %s", text);
	else if (!sharing->filtered_lines)
		comment(out,
			"No contended cache lines among %" PRIu64 " samples that have an address.",
			sharing->timer_samples + sharing->hardware_samples);
}

static void write_footer(FILE *out, const struct sharing_report *report,
			 const struct census *census)
{
	const struct sharing *sharing = &report->sharing;
	size_t omitted = sharing->lines.len - report->shown;

	if (omitted)
		comment(out, "%zu more line%s (%.2f%%): --limit 0%s", omitted, plural(omitted),
			census->omitted,
			report->view->percent_limit > 0 ? " --percent-limit 0" : "");
	if (sharing->filtered_lines)
		comment(out, "The filters hide %zu contended line%s.", sharing->filtered_lines,
			plural(sharing->filtered_lines));
	if (census->inferred)
		comment(out, "Inferred from timer samples: threads were on the line at nearly the "
			     "same time, and one wrote it.");
	else if (sharing->timer_samples)
		comment(out, "Timer sampling sees a line only if a write to it takes samples.");
	if (census->kinds[SHARING_UNKNOWN])
		comment(out, "Unknown kind: a load took the line from another core, but no second "
			     "thread was sampled on it.");
	if (sharing->lines.len)
		comment(out, "Time on a line is evidence, not a predicted saving. The first access "
			     "takes the line's miss.");
}

void sharing__write_text(FILE *out, const struct sharing_report *report, const vec_string *caveats,
			 const struct text_style *style)
{
	struct census census = census_of(report);

	write_header(out, &report->sharing, &census);
	for (size_t i = 0; i < report->shown && !ferror(out); i++) {
		write_title(out, &report->sharing.lines.items[i]);
		write_accesses(out, &report->sharing.lines.items[i], report->view->has_limit,
			       style);
	}
	if (report->shown)
		fputc('\n', out);
	write_footer(out, report, &census);
	notes__write(out, caveats);
}
