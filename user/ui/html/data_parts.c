/* Layouts and contended lines: what their own commands export, cut to what a page can hold. */
#include "export/data_types.h"
#include "export/sharing.h"
#include "ui/html/page.h"

#define MOST_TYPES 40
#define MOST_MEMBERS 5000
#define MOST_LINES 40
#define MOST_ACCESSES 100

/* Puts the type that was named first. Returns how many are notable with it. */
static size_t lead_with(const struct data_type *named, struct type_report *report, size_t notable)
{
	for (size_t i = 0; i < report->types.len; i++) {
		struct hot_type each = report->types.items[i];

		if (each.type != named)
			continue;
		vec_remove(&report->types, i, 1);
		vec_splice(&report->types, 0, 0, &each, 1);
		return notable + (i >= notable);
	}
	return notable;
}

static size_t types_that_fit(const struct type_report *report, size_t notable)
{
	size_t count = 0, members = 0;

	for (; count < MIN(notable, MOST_TYPES); count++) {
		const struct hot_type *hot = &report->types.items[count];
		CLEANUP(type_layout__free)
		struct type_layout layout = type_layout__of(report->profile, hot->type, &hot->hits);

		members += layout.parts.len * report->profile->events.len;
		if (count && members > MOST_MEMBERS)
			break;
	}
	return count;
}

void layouts__write(FILE *out, const struct page *page)
{
	CLEANUP(type_report__free)
	struct type_report report = type_report__of(page->profile, &page->filters);
	size_t notable = vec_partition(&report.types, it->overhead >= page->view->percent_limit);

	report.shown = types_that_fit(&report, lead_with(page->opening->type, &report, notable));
	data_types__write_json(out, &report);
}

/* A writer is kept even if it has few samples, as it is the cause. */
static int compare_claims(const void *a, const void *b)
{
	const struct line_access *left = a, *right = b;

	return COMPARE(right->writes, left->writes) ?: COMPARE(right->samples, left->samples);
}

/* `hottest` is where the line's own fields are then read from. */
static void cut_accesses(struct shared_line *line, struct line_access *hottest)
{
	*hottest = *line->hottest;
	line->hottest = hottest;
	vec_sort(&line->accesses, compare_claims);
	line->accesses.len = MOST_ACCESSES;
}

void contention__write(FILE *out, const struct page *page, struct sharing sharing,
		       struct finder *finder)
{
	CLEANUP(sharing_report__free) struct sharing_report report = {};
	struct line_access hottest[MOST_LINES];
	struct view view = page->filters;
	struct error error;

	if (!sharing_report__check(page->profile, &error)) {
		json__dump(out,
			   json_pack("{s[] so}", "lines", "why_empty", json__string(error.message)),
			   0);
		sharing__free(&sharing);
		return;
	}
	view.percent_limit = page->view->percent_limit;
	report = sharing_report__of(sharing, finder, &view, MOST_LINES);
	for (size_t i = 0; i < report.shown; i++) {
		if (report.sharing.lines.items[i].accesses.len > MOST_ACCESSES)
			cut_accesses(&report.sharing.lines.items[i], &hottest[i]);
	}
	sharing__write_json(out, &report);
}
