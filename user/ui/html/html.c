#include "ui/html/html.h"

#include "export/json.h"
#include "ui/html/document.h"
#include "ui/html/page.h"
#include "ui/stdio/summary.h"

#define MOST_EVENTS 8

static void page__free(struct page *page)
{
	table__free(&page->annotated);
	vec_free(&page->events);
}

/* Where there are too many, those with no samples give way first. */
static vec_u32 choose_events(const struct profile *profile)
{
	size_t count = profile->events.len;
	vec_u32 chosen = {};

	for (u32 i = 0; i < count && chosen.len < MOST_EVENTS; i++) {
		if (count - i <= MOST_EVENTS - chosen.len ||
		    event__all_totals(profile->events.items[i]).samples)
			vec_push(&chosen, i);
	}
	return chosen;
}

static struct view filters_of(const struct view *view)
{
	return (struct view){ .comms = view->comms,
			      .containers = view->containers,
			      .dsos = view->dsos,
			      .symbols = view->symbols,
			      .under = view->under };
}

static json_t *filter_options(const struct view *view)
{
	return json_pack("{so so so so so}", "comms", page__sentences(&view->comms), "containers",
			 page__sentences(&view->containers), "dsos", page__sentences(&view->dsos),
			 "symbols", page__sentences(&view->symbols), "under",
			 page__sentences(&view->under));
}

static json_t *run_of(const struct page *page)
{
	const struct capture_info *info = &page->profile->info;
	CLEANUP(vec_string__free) vec_string notes = {};
	json_t *run = json_object();

	summary__add_notes(&notes, page->profile);
	if (page->events.len < page->profile->events.len)
		notes__add(&notes,
			   "Left out of this page: %zu of %zu events. --format json has all.",
			   page->profile->events.len - page->events.len, page->profile->events.len);
	json__put(run, "target", page__text(info->target));
	json__put(run, "host", page__text(info->host));
	json__put(run, "start", page__time(info->span.start ?: info->start_time));
	json__put(run, "end", page__time(info->span.end));
	json__put(run, "filters", filter_options(page->view));
	json__put(run, "notes", page__sentences(&notes));
	return run;
}

static json_t *event_of(const struct page *page, u32 index)
{
	const struct event *event = page->profile->events.items[index];
	json_t *object = json_object();

	json__put(object, "name", json__string(event->name));
	json__put_count(object, "index", index);
	tables__put(object, page, event);
	json__put(object, "flame", flame__of(page, event));
	json__put(object, "heat", heat_map__of(page, event));
	json__put(object, "timeline", timeline__of(page, index));
	return object;
}

static json_t *opening_of(const struct opening *opening)
{
	static const char *const sections[] = { [OPEN_SUMMARY] = "summary",
						[OPEN_LAYOUTS] = "layouts",
						[OPEN_SHARING] = "sharing",
						[OPEN_CODE] = "code" };

	return json_pack("{ss sb}", "section", sections[opening->section], "is_named",
			 opening->function || opening->type);
}

static void write_member(FILE *out, const char *name, json_t *value)
{
	fprintf(out, ",\n\"%s\": ", name);
	json__dump(out, value, JSON_COMPACT | JSON_ENCODE_ANY);
}

void html__write_report(FILE *out, struct annotator *annotator, const struct view *view,
			const struct opening *opening, bool is_served)
{
	CLEANUP(page__free)
	struct page page = { .profile = annotator->profile,
			     .view = view,
			     .opening = opening,
			     .filters = filters_of(view),
			     .annotated = SET_OF(struct function_identity),
			     .events = choose_events(annotator->profile) };
	FILE *data = document__begin(out);
	struct sharing sharing;
	json_t *findings;

	fprintf(data, "{\"served\": %s", is_served ? "true" : "false");
	write_member(data, "opening", opening_of(opening));
	write_member(data, "code", listings__of(&page, annotator));
	sharing = sharing__find(page.profile, &page.filters);
	findings = json__findings(page.profile, &page.filters, &sharing);
	fputs(",\n\"sharing\": ", data);
	contention__write(data, &page, sharing, annotator->finder);
	fputs(",\n\"layouts\": ", data);
	layouts__write(data, &page);
	write_member(data, "findings", findings);
	write_member(data, "run", run_of(&page));
	fputs(",\n\"events\": [", data);
	for (u32 i = 0; i < page.events.len && !ferror(out); i++) {
		fputs(i ? ",\n" : "\n", data);
		json__dump(data, event_of(&page, page.events.items[i]), JSON_COMPACT);
	}
	fputs("]}", data);
	document__end(out, data);
}

void html__write_failure(FILE *out, const char *sentence)
{
	FILE *data = document__begin(out);

	json__dump(data, json_pack("{so}", "failure", json__string(sentence)), JSON_COMPACT);
	document__end(out, data);
}
