/* An event's rows, grouped as the view asks and in a few other ways, and the summary of them. */
#include "hist/time_split.h"
#include "ui/html/page.h"
#include "ui/stdio/stack_notes.h"
#include "ui/stdio/summary.h"

#define DEFAULT_ROWS 2000
#define MOST_ROWS 20000
#define ROWS_OF_OTHER_TABLES 300
#define ROWS_WITH_CALLERS 100

/* A table whose `needs` is unknown in every row is left out. */
static const struct other_table {
	const char *title, *keys, *needs;
	bool has_callers;
} other_tables[] = {
	{ "Instruction", "symbol_iaddr,insn,op,variable,typeoff", "symbol_iaddr", true },
	{ "Function", "symbol,dso", "symbol", true },
	{ "Object", "dso", "dso", false },
	{ "Variable", "variable,dso_daddr,footprint", "variable", true },
	{ "Member", "typeoff", "typeoff", true },
	{ "Allocation site", "alloc_site,footprint", "alloc_site", true },
	{ "Level", "mem", "mem", false },
	{ "Process", "pid", "pid", false },
	{ "Container", "container", "container", false },
};

static json_t *columns_of(const struct layout *layout)
{
	json_t *list = json_array();

	vec_for_each(column, &layout->shown)
		page__append(list, json_pack("{ss ss ss sb}", "name", (*column)->name, "header",
					     (*column)->header, "help", (*column)->help, "numeric",
					     !!((*column)->flags & COLUMN_NUMERIC)));
	return list;
}

/* A number comes with its value, to sort by. */
static json_t *cell_of(const struct column *column, const struct entry *entry)
{
	struct cell cell;

	column__format(column, entry, &cell);
	if (cell.kind == CELL_INTEGER || cell.kind == CELL_REAL)
		return json_pack("[oo]", page__cell(&cell), json__cell(&cell));
	return page__cell(&cell);
}

/* Which links hold for all the samples of a row, and not just for its first. */
struct links {
	bool instruction, function, member, type;
};

static struct links links_of(const struct layout *layout)
{
	bool instruction = layout__has(layout, "symbol_iaddr");
	bool member = instruction || layout__has(layout, "typeoff");

	return (struct links){ instruction, instruction || layout__has(layout, "symbol"), member,
			       member || layout__has(layout, "type") };
}

static json_t *row_of(const struct page *page, const struct hist *hist, const struct entry *entry,
		      struct links links)
{
	json_t *row = json_object(), *cells = json_array();

	vec_for_each(column, &hist->layout.shown)
		page__append(cells, cell_of(*column, entry));
	json__put(row, "cells", cells);
	json__put(row, "overhead", json_real(entry->overhead));
	if (entry->inferred)
		json__put(row, "inferred", json_true());
	if (links.function)
		page__link_code(page, row, entry->first.code->key.location, links.instruction);
	if (links.type)
		page__link_layout(page, row, row__typed(&entry->first), links.member);
	if (hist__has_callers(hist) && entry - hist->entries.items < ROWS_WITH_CALLERS)
		row_callers__put(row, hist, entry);
	return row;
}

static json_t *table_of(const struct page *page, const struct hist *hist, const char *title)
{
	json_t *table = json_object(), *rows = json_array();
	struct links links = links_of(&hist->layout);

	for (size_t i = 0; i < hist->shown; i++)
		page__append(rows, row_of(page, hist, &hist->entries.items[i], links));
	json__put(table, "title", json_string(title));
	json__put(table, "columns", columns_of(&hist->layout));
	json__put(table, "rows", rows);
	json__put_count(table, "omitted_rows", hist->entries.len - hist->shown);
	json__put(table, "omitted_overhead", json_real(hist__share(hist, &hist->omitted)));
	return table;
}

static bool knows(const struct hist *hist, const char *key)
{
	struct cell cell;

	for (size_t i = 0; i < hist->shown; i++) {
		column__format(columns__named(key), &hist->entries.items[i], &cell);
		if (cell.kind != CELL_UNKNOWN)
			return true;
	}
	return false;
}

static void add_other_table(json_t *tables, const struct page *page, const struct event *event,
			    const struct other_table *other, u64 limit)
{
	CLEANUP(view__free) struct view view = view__copy(&page->filters);
	CLEANUP(hist__free) struct hist hist = {};
	struct error unused;

	view.percent_limit = page->view->percent_limit;
	view.callers = other->has_callers ? page->view->callers
					  : (struct callers_view){ .wish = CALLERS_HIDDEN };
	view__add_fields(&view,
			 event->has_weights ? "overhead,samples,local_weight" : "overhead,samples",
			 &unused);
	view__add_fields(&view, other->keys, &unused);
	if ((view__flags(&view) & COLUMN_ALLOCS) && !page->profile->info.allocs.recorded)
		return;
	hist = hist__build(page->profile, event, &view, false, limit);
	if (knows(&hist, other->needs))
		page__append(tables, table_of(page, &hist, other->title));
}

static json_t *time_split_of(const struct hist *hist)
{
	struct time_split split;

	if (hist->event->kind != EVENT_STALL || !hist->all.samples)
		return json_null();
	split = time_split__of(hist);
	return json_pack("[ffff]", split.wide, split.narrow, split.other, split.kernel);
}

static void put_summary(json_t *object, const struct hist *hist, const struct view *view)
{
	CLEANUP(vec_string__free) vec_string source = {}, caveats = {};
	struct headline headline = summary__headline(hist);

	summary__add_source(&source, hist, true);
	summary__add_caveats(&caveats, hist, view, &(struct text_style){});
	summary__add_blind_spot(&caveats, hist->event);
	if (stack_notes__would_help(hist))
		notes__add(&caveats, "Callers: add -g.");
	json__put_count(object, "samples", hist->all.samples);
	json__put(object, "headline",
		  json_pack("[ooo]", json__string(headline.samples), json__string(headline.facts),
			    json__string(headline.count)));
	json__put(object, "time_split", time_split_of(hist));
	json__put(object, "source", page__sentences(&source));
	json__put(object, "caveats", page__sentences(&caveats));
	json__put(object, "why_empty",
		  json__string(hist->all.samples ? NULL : summary__why_no_samples(hist)));
}

static u64 limit_of(const struct view *view)
{
	if (!view->has_limit)
		return DEFAULT_ROWS;
	return view->limit ? MIN(view->limit, MOST_ROWS) : MOST_ROWS;
}

void tables__put(json_t *object, const struct page *page, const struct event *event)
{
	u64 limit = limit_of(page->view);
	CLEANUP(hist__free) struct hist hist = {};
	struct view view = *page->view;
	json_t *tables = json_array();

	view.has_limit = false;
	hist = hist__build(page->profile, event, &view, false, limit);
	put_summary(object, &hist, &view);
	page__append(tables,
		     table_of(page, &hist, view__is_default(&view) ? "Default" : "As asked"));
	array_for_each(other, other_tables) {
		/* The first table is that one already. */
		if (other == other_tables && layout__has(&hist.layout, other->needs))
			continue;
		add_other_table(tables, page, event, other, MIN(limit, ROWS_OF_OTHER_TABLES));
	}
	json__put(object, "tables", tables);
}
