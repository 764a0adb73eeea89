#include "hist/hist.h"

#include "base/text.h"
#include "hist/caller_keys.h"
#include "hist/container_filter.h"
#include "hist/grouping.h"
#include "hist/values.h"
#include "profile/slim.h"

/* Of the shown rows' overhead, for a default text report to have `typeoff`. */
#define LEAST_TYPED_SHARE 0.02

double hist__share(const struct hist *hist, const struct totals *totals)
{
	return event__share(hist->event, totals, &hist->whole);
}

bool hist__is_remainder(const struct hist *hist, const struct entry *entry)
{
	const struct location *at =
		row__is_other(&entry->first) ? NULL : row__location(&entry->first);

	if (!at || !location__is_folded(at))
		return false;
	vec_for_each(key, &hist->layout.keys) {
		if ((*key)->identify == identify_code_symbol ||
		    ((*key)->identify == identify_symbol && text__same(at->symbol, RARE_CODE)))
			return true;
	}
	return false;
}

static bool matches(const vec_string *names, const char *key, const struct row *row,
		    const char *other_name)
{
	struct cell cell;

	if (!names->len)
		return true;
	column__format(columns__named(key), &(struct entry){ .first = *row }, &cell);
	vec_for_each(name, names) {
		if ((cell.kind != CELL_UNKNOWN && strcmp(*name, cell.text) == 0) ||
		    (other_name && strcmp(*name, other_name) == 0))
			return true;
	}
	return false;
}

static bool is_in_containers(const vec_string *names, const struct row *row)
{
	const struct context *context = row__context(row);

	vec_for_each(name, names) {
		if (container__is_called(&context->container, *name))
			return true;
	}
	return !names->len;
}

bool hist__accepts(const struct view *view, const struct row *row)
{
	u32 object;

	if (!matches(&view->comms, "comm", row, NULL) || !is_in_containers(&view->containers, row))
		return false;
	if (view->under.len && !row__is_under(row, &view->under))
		return false;
	if (row__is_other(row))
		return !view->dsos.len && !view->symbols.len && !view->zooms[ZOOM_OBJECT].active &&
		       !view->zooms[ZOOM_VARIABLE].active && zooms__accept(view->zooms, row);
	if (!zooms__accept(view->zooms, row))
		return false;
	if (!view->dsos.len && !view->symbols.len)
		return true;
	object = row__location(row)->key.object;
	return matches(&view->dsos, "dso", row, profile__object(row->profile, object)->path) &&
	       matches(&view->symbols, "symbol", row, NULL);
}

static int compare_entries(const void *a, const void *b, void *grouping)
{
	return grouping__compare(grouping, a, b);
}

/* Sorts the entries that have a chance, and keeps those within the limit. */
static void sort_shown(struct grouping *grouping, u64 limit)
{
	struct hist *hist = grouping->hist;

	if (hist->shown)
		qsort_r(hist->entries.items, hist->shown, sizeof(struct entry), compare_entries,
			grouping);
	hist->shown = MIN(hist->shown, limit);
}

/* The top few of millions are found without sorting the rest. */
static void select_shown(struct grouping *grouping, u64 limit, double percent_limit)
{
	struct hist *hist = grouping->hist;
	struct entry *entries = hist->entries.items;
	bool has_last = false;

	vec_for_each(entry, &hist->entries) {
		struct entry displaced;

		entry->overhead = hist__share(hist, &entry->totals);
		if (entry->overhead < percent_limit ||
		    (has_last && compare_entries(entry, &entries[limit - 1], grouping) > 0))
			continue;
		displaced = entries[hist->shown];
		entries[hist->shown++] = *entry;
		*entry = displaced;
		if (hist->shown / 2 > limit) {
			sort_shown(grouping, limit);
			has_last = true;
		}
	}
	sort_shown(grouping, limit);
	for (size_t i = 0; i < hist->entries.len; i++)
		totals__add(i < hist->shown ? &hist->listed : &hist->omitted, &entries[i].totals);
}

/* A stray row in a library that has debug info is not worth the column. */
static void hide_unknown_types(struct hist *hist, const struct view *view)
{
	const struct column *typeoff = columns__named("typeoff");
	vec_column *shown = &hist->layout.shown;
	struct totals typed = {};

	if (vec_contains(&view->sort, typeoff) || vec_contains(&view->fields, typeoff))
		return;
	for (size_t i = 0; i < hist->shown; i++) {
		if (row__typed(&hist->entries.items[i].first))
			totals__add(&typed, &hist->entries.items[i].totals);
	}
	if (hist__share(hist, &typed) > hist__share(hist, &hist->listed) * LEAST_TYPED_SHARE)
		return;
	for (size_t i = 0; i < shown->len; i++) {
		if (shown->items[i] == typeoff)
			vec_remove(shown, i, 1);
	}
}

static struct hist build(const struct profile *profile, const struct event *event,
			 const struct view *view, struct layout layout,
			 const struct grouper *grouper, u64 default_limit)
{
	struct hist hist = { .profile = profile, .event = event, .layout = layout };
	CLEANUP(grouping__free) struct grouping grouping = {};
	u64 limit = view__limit(view, default_limit);

	grouping__init(&grouping, &hist, view, grouper);
	grouping__step(&grouping, SIZE_MAX);
	select_shown(&grouping, limit ?: UINT64_MAX, view->percent_limit);
	return hist;
}

struct hist hist__build(const struct profile *profile, const struct event *event,
			const struct view *view, bool for_programs, u64 default_limit)
{
	struct hist hist =
		build(profile, event, view, layout__of(view, profile, event, for_programs), NULL,
		      default_limit);

	if (!for_programs)
		hide_unknown_types(&hist, view);
	return hist;
}

struct hist hist__build_with(const struct profile *profile, const struct event *event,
			     const struct view *view, const struct grouper *grouper)
{
	struct layout layout = layout__of(view, profile, event, false);

	/* Only its order is of use. */
	layout.shown.len = layout.keys.len = 0;
	layout.flags = view__flags(view) | grouper->flags;
	return build(profile, event, view, layout, grouper, 0);
}

void hist__free(struct hist *hist)
{
	vec_for_each(block, &hist->latency_blocks)
		free(*block);
	vec_free(&hist->latency_blocks);
	vec_free(&hist->entries);
	vec_free(&hist->footprints);
	free(hist->entry_of_access);
	vec_free(&hist->last_rows);
	free(hist->earlier_rows);
	free(hist->other_rows);
	layout__free(&hist->layout);
}
