#include "hist/view.h"

#include "base/text.h"
#include "profile/stacks.h"

static bool add_list(vec_column *columns, bool *extends, const char *list, const char *option,
		     struct error *error)
{
	CLEANUP(vec_string__free) vec_string names = {};

	text__split_list(list, &names);
	if (!columns->len)
		*extends = names.len && names.items[0][0] == '+';
	vec_for_each(name, &names) {
		const struct column *column =
			columns__parse(*name + strspn(*name, "+ "), option, error);

		if (!column)
			return false;
		vec_push_once(columns, column);
	}
	return names.len ||
	       fail_usage(error, "%s needs a key (memtrace --help lists them)", option);
}

bool view__add_sort(struct view *view, const char *list, struct error *error)
{
	return add_list(&view->sort, &view->sort_extends, list, "--sort", error);
}

bool view__add_fields(struct view *view, const char *list, struct error *error)
{
	return add_list(&view->fields, &view->fields_extend, list, "--fields", error);
}

static vec_column copy_columns(const vec_column *columns)
{
	vec_column copy = {};

	vec_for_each(column, columns)
		vec_push(&copy, *column);
	return copy;
}

static vec_string copy_names(const vec_string *names)
{
	vec_string copy = {};

	vec_for_each(name, names)
		vec_push(&copy, alloc__string(*name));
	return copy;
}

struct view view__copy(const struct view *view)
{
	struct view copy = *view;

	copy.sort = copy_columns(&view->sort);
	copy.fields = copy_columns(&view->fields);
	copy.comms = copy_names(&view->comms);
	copy.containers = copy_names(&view->containers);
	copy.dsos = copy_names(&view->dsos);
	copy.symbols = copy_names(&view->symbols);
	copy.under = copy_names(&view->under);
	return copy;
}

void view__free(struct view *view)
{
	vec_free(&view->sort);
	vec_free(&view->fields);
	vec_string__free(&view->comms);
	vec_string__free(&view->containers);
	vec_string__free(&view->dsos);
	vec_string__free(&view->symbols);
	vec_string__free(&view->under);
}

static u32 zoom_flags(const struct view *view)
{
	return view->zooms[ZOOM_VARIABLE].active ? COLUMN_DATA : 0;
}

static bool asks_for_callers(const struct callers_view *callers)
{
	return callers->wish == CALLERS_UNSAID
		       ? callers->has_max_depth || callers->has_percent_limit
		       : callers->wish == CALLERS_ASKED;
}

bool view__shows_callers(const struct view *view, const struct profile *profile,
			 const struct event *event)
{
	return view->callers.wish != CALLERS_HIDDEN && profile->frames.len &&
	       (!event->imported || asks_for_callers(&view->callers)) && event__has_stacks(event);
}

u32 view__flags(const struct view *view)
{
	u32 flags = zoom_flags(view);

	if (view->under.len || asks_for_callers(&view->callers))
		flags |= COLUMN_STACK | COLUMN_CALLERS;
	/* The row's own function counts too, and so do inlined ones. */
	if (view->under.len)
		flags |= COLUMN_FUNCTION | COLUMN_SOURCE;
	vec_for_each(column, &view->sort)
		flags |= (*column)->flags;
	vec_for_each(column, &view->fields)
		flags |= (*column)->flags;
	return flags;
}

bool view__is_default(const struct view *view)
{
	return !view->sort.len && !view->fields.len;
}

bool view__has_filters(const struct view *view)
{
	return view->comms.len || view->containers.len || view->dsos.len || view->symbols.len ||
	       view->under.len;
}

static bool names_a_key(const vec_column *columns)
{
	vec_for_each(column, columns) {
		if ((*column)->identify)
			return true;
	}
	return false;
}

bool view__has_default_keys(const struct view *view)
{
	return !(names_a_key(&view->sort) && !view->sort_extends) &&
	       !(names_a_key(&view->fields) && !view->fields_extend);
}

static bool has_several_programs(const struct profile *profile)
{
	const char *seen = NULL;
	bool differ = false;

	vec_for_each(image, &profile->images)
		differ |= image->comm != profile->images.items[0].comm;
	if (!differ)
		return false;
	/* For a moment after an exec, kernel code still runs under the old name. */
	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows) {
			u32 image = profile__context(profile, row->key.context)->key.image;
			const char *comm = profile->images.items[image].comm;

			if (!(row->key.flags & CODE_KERNEL) && seen && seen != comm)
				return true;
			seen = row->key.flags & CODE_KERNEL ? seen : comm;
		}
	}
	return false;
}

static bool shows_container(const struct profile *profile)
{
	table_for_each(struct context, context, &profile->contexts) {
		if (context->container.name != profile__context(profile, 0)->container.name)
			return true;
	}
	return profile->info.whole_host;
}

/* Pods often give their containers one name. */
static bool has_several_pods(const struct profile *profile)
{
	const struct container *seen = NULL;

	table_for_each(struct context, context, &profile->contexts) {
		const struct container *its = &context->container;

		if (seen && its->pod &&
		    (its->pod != seen->pod || its->pod_namespace != seen->pod_namespace))
			return true;
		seen = its->pod ? its : seen;
	}
	return false;
}

static void add_named(vec_column *shown, const char *const *names)
{
	for (; *names; names++)
		vec_push_once(shown, columns__named(*names));
}

#define ADD_NAMED(shown, ...) add_named(shown, (const char *const[]){ __VA_ARGS__, NULL })

/* All but the pod, container and command, which only some profiles show. */
static void add_default_keys(vec_column *shown, enum event_kind kind, bool for_programs)
{
	/* As in perf mem report. */
	if (kind == EVENT_MEMORY)
		ADD_NAMED(shown, "mem", "symbol", "dso", "symbol_daddr", "dso_daddr", "snoop",
			  "tlb", "locked", "blocked");
	/* As in perf report; and a script finds these whichever source `auto` picks. */
	if (for_programs || kind == EVENT_COUNTER)
		ADD_NAMED(shown, "dso", "symbol");
	if (for_programs || kind == EVENT_STALL || kind == EVENT_FAULTS)
		ADD_NAMED(shown, "symbol_iaddr", kind == EVENT_FAULTS ? "fault" : "op", "insn",
			  "variable");
}

static bool has_types(const struct profile *profile)
{
	table_for_each(struct location, location, &profile->locations) {
		if (location->typed.type)
			return true;
	}
	return false;
}

/* What the data is, and where it came from. */
static void add_data_keys(vec_column *shown, const struct profile *profile, enum event_kind kind,
			  bool for_programs)
{
	if (!for_programs && kind != EVENT_STALL && kind != EVENT_FAULTS)
		return;
	if (for_programs)
		ADD_NAMED(shown, "type");
	if (for_programs || has_types(profile))
		ADD_NAMED(shown, "typeoff");
	if (profile->info.allocs.recorded)
		ADD_NAMED(shown, "alloc_site");
}

static bool has_own_fields(const struct view *view)
{
	return view->fields.len && !view->fields_extend;
}

static void add_footprint(vec_column *shown, const struct view *view, enum event_kind kind,
			  bool for_programs)
{
	const struct column *footprint = columns__named("footprint");
	const struct column *bound = columns__named("footprint_bound");

	if (view__has_default_keys(view) && !has_own_fields(view) &&
	    (for_programs || kind == EVENT_STALL))
		vec_push_once(shown, footprint);
	/* A number of bytes does not say that it is a bound. */
	for (size_t i = 0; for_programs && !vec_contains(shown, bound) && i < shown->len; i++) {
		if (shown->items[i] == footprint)
			vec_splice(shown, i + 1, 0, &bound, 1);
	}
}

u32 view__needs(const struct view *view, enum event_kind kind, bool for_programs)
{
	AUTO_VEC vec_column keys = {};
	u32 flags = view__flags(view) | (view->symbols.len ? COLUMN_FUNCTION : 0);

	if (view__has_default_keys(view))
		add_default_keys(&keys, kind, for_programs);
	add_footprint(&keys, view, kind, for_programs);
	vec_for_each(key, &keys)
		flags |= (*key)->flags;
	/* The text report may end with its top instructions. */
	if (kind == EVENT_MEMORY && view__is_default(view))
		flags |= COLUMN_INSTRUCTION | COLUMN_DISASSEMBLY;
	return flags;
}

struct layout layout__of(const struct view *view, const struct profile *profile,
			 const struct event *event, bool for_programs)
{
	bool own_fields = has_own_fields(view);
	bool own_keys = !view__has_default_keys(view);
	struct layout layout = { .flags = zoom_flags(view) };

	if (!own_fields)
		ADD_NAMED(&layout.shown, "overhead", "samples");
	if (!own_fields && !own_keys && event->kind == EVENT_MEMORY)
		ADD_NAMED(&layout.shown, "local_weight");
	/* Added numbers stand with the other numbers, and added keys after the other keys. */
	vec_for_each(column, &view->fields) {
		if (own_fields || !(*column)->identify)
			vec_push_once(&layout.shown, *column);
	}
	if (!own_keys && has_several_pods(profile))
		ADD_NAMED(&layout.shown, "pod");
	if (!own_keys && shows_container(profile))
		ADD_NAMED(&layout.shown, "container");
	if (!own_keys && (event->kind == EVENT_COUNTER || has_several_programs(profile)))
		ADD_NAMED(&layout.shown, "comm");
	if (!own_keys) {
		add_default_keys(&layout.shown, event->kind, for_programs);
		add_data_keys(&layout.shown, profile, event->kind, for_programs);
	}
	vec_for_each(column, &view->sort) {
		vec_push_once(&layout.shown, *column);
		if (!(*column)->identify)
			vec_push_once(&layout.order, *column);
	}
	vec_for_each(column, &view->fields)
		vec_push_once(&layout.shown, *column);
	add_footprint(&layout.shown, view, event->kind, for_programs);
	vec_for_each(column, &layout.shown) {
		layout.flags |= (*column)->flags;
		if ((*column)->identify)
			vec_push(&layout.keys, *column);
	}
	return layout;
}

void layout__free(struct layout *layout)
{
	vec_free(&layout->shown);
	vec_free(&layout->keys);
	vec_free(&layout->order);
}

bool layout__has(const struct layout *layout, const char *name)
{
	const struct column *column = columns__named(name);

	return vec_contains(&layout->shown, column);
}
