/* What the parts of a page share. assets/types.js describes the JSON that they make. */
#pragma once

#include "analysis/data_types.h"
#include "analysis/selection.h"
#include "analysis/sharing/sharing.h"
#include "export/json_value.h"
#include "hist/hist.h"
#include "ui/html/html.h"

struct page {
	const struct profile *profile;
	const struct view *view;
	const struct opening *opening;
	struct view filters;	/* only those of the view; it shares their names */
	struct table annotated; /* the struct function_identity of each listing, in order */
	vec_u32 events;		/* the numbers of those that it shows */
};

/* A name that is safe to show and of bounded length; null for NULL. */
json_t *page__text(const char *text);
json_t *page__sentences(const vec_string *sentences);
/* What people see of a cell; null if it is unknown. */
json_t *page__cell(const struct cell *cell);
/* The same for a key of one row. */
json_t *page__key(const struct row *row, const char *key);
/* Nanoseconds since 1970 as milliseconds, which JavaScript holds exactly; null for 0. */
json_t *page__time(u64 nanoseconds);
json_t *page__address(u64 address);
void page__append(json_t *list, json_t *value);
/* Sets "code" to a location's listing, if it has one; with `exact`, also "at" to its line. */
void page__link_code(const struct page *page, json_t *object, u32 location, bool exact);
/* Sets "layout" to a type, if there is one; with `exact`, to the member too. */
void page__link_layout(const struct page *page, json_t *object, const struct typed_access *typed,
		       bool exact);

/* The parts. listings__of() comes first, since the others link to what it chose. */
json_t *listings__of(struct page *page, struct annotator *annotator);
/* Sets the tables of an event, and the summary that goes with their rows. */
void tables__put(json_t *object, const struct page *page, const struct event *event);
/* Sets "callers" of a table's row, if it has any. The hist must have callers. */
void row_callers__put(json_t *row, const struct hist *hist, const struct entry *entry);
json_t *flame__of(const struct page *page, const struct event *event);
json_t *heat_map__of(const struct page *page, const struct event *event);
json_t *timeline__of(const struct page *page, u32 event);
/* These write the JSON of `annotate --data-type` and of `sharing`, cut to size. */
void layouts__write(FILE *out, const struct page *page);
/* It takes over `sharing`, which it reorders and cuts. */
void contention__write(FILE *out, const struct page *page, struct sharing sharing,
		       struct finder *finder);
