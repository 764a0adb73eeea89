/* What the user asked to see, and the columns that follow from it for one event. */
#pragma once

#include "hist/zoom.h"

typedef VEC(const struct column *) vec_column;

enum callers_wish {
	CALLERS_UNSAID, /* a perf.data's are then left out */
	CALLERS_ASKED,
	CALLERS_HIDDEN,
};

/* With neither limit, a text report has as many callers as are quick to read. */
struct callers_view {
	enum callers_wish wish;
	bool has_max_depth, has_percent_limit;
	u64 max_depth; /* 0 for all */
	double percent_limit;
};

struct view {
	vec_column sort;
	vec_column fields;
	bool sort_extends; /* "+KEY": add to the defaults */
	bool fields_extend;

	vec_string comms;
	vec_string containers;
	vec_string dsos;
	vec_string symbols;
	vec_string under; /* functions, anywhere in the stack */
	struct zoom zooms[ZOOM_KINDS];
	char text[256]; /* for a ranking: only the entries that show it; see text_filter.h */
	bool has_limit;
	u64 limit; /* 0 for all */
	double percent_limit;
	struct callers_view callers;
};

/* Each takes the text of its option, and can be called again for more. */
bool view__add_sort(struct view *view, const char *list, struct error *error);
bool view__add_fields(struct view *view, const char *list, struct error *error);
/* The copy shares nothing with the original. */
struct view view__copy(const struct view *view);
void view__free(struct view *view);

/* The flags of all columns that it names, and of the stacks if it asks for them. */
u32 view__flags(const struct view *view);
/* Whether it leaves the choice of columns to memtrace. */
bool view__is_default(const struct view *view);
bool view__has_default_keys(const struct view *view);
bool view__has_filters(const struct view *view);

/* How many rows to show; 0 for all. */
static inline u64 view__limit(const struct view *view, u64 default_limit)
{
	return view->has_limit ? view->limit : default_limit;
}

bool view__shows_callers(const struct view *view, const struct profile *profile,
			 const struct event *event);
/* The flags of all that its report reads of an event, default columns and filters included. */
u32 view__needs(const struct view *view, enum event_kind kind, bool for_programs);

struct layout {
	vec_column shown;
	vec_column keys;
	vec_column order; /* fields to sort by, greatest first, before overhead */
	u32 flags;
};

/* With `for_programs`, the default also has the keys that its other keys imply. */
struct layout layout__of(const struct view *view, const struct profile *profile,
			 const struct event *event, bool for_programs);
void layout__free(struct layout *layout);
bool layout__has(const struct layout *layout, const char *name);
