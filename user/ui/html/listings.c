/* The annotated code of the hottest functions. */
#include "ui/html/page.h"

#define MOST_FUNCTIONS 40
/* A longer function keeps its hottest instructions, and what is near them. */
#define MOST_LINES 600
#define MOST_LINES_IF_NAMED 20000
#define CONTEXT_LINES 8
#define TAB_COLUMNS 4

struct lister {
	const vec_u32 *events; /* those of the page */
	const struct annotation *annotation;
	json_t *listings;
	size_t most_lines; /* of the next function */
};

struct heated {
	size_t line;
	double heat;
};

static int compare_heat(const void *a, const void *b)
{
	const struct heated *left = a, *right = b;

	return COMPARE(right->heat, left->heat) ?: COMPARE(left->line, right->line);
}

/* A new array that says of each line whether it is kept. */
static bool *choose_lines(const struct annotation *annotation, size_t most)
{
	size_t count = annotation->lines.len, total = 0;
	bool *kept = alloc__zeroed(count, sizeof(*kept));
	AUTO_VEC VEC(struct heated) hottest = {};

	if (count <= most)
		return memset(kept, true, count);
	for (size_t i = 0; i < count; i++) {
		if (annotation->lines.items[i].heat > 0)
			vec_push(&hottest, (struct heated){ i, annotation->lines.items[i].heat });
	}
	vec_sort(&hottest, compare_heat);
	for (size_t rank = 0; rank < hottest.len && total < most; rank++) {
		size_t line = hottest.items[rank].line;

		for (size_t i = line - MIN(line, CONTEXT_LINES);
		     i < MIN(count, line + CONTEXT_LINES / 2); i++) {
			total += !kept[i];
			kept[i] = true;
		}
	}
	return kept;
}

static json_t *source_text(const char *text)
{
	char spaced[CELL_TEXT_SIZE];
	struct writer out = writer__over(spaced, sizeof(spaced));

	while (text && *text) {
		size_t length = strcspn(text, "\t");

		writer__add(&out, "%.*s", (int)MIN(length, sizeof(spaced)), text);
		text += length;
		if (*text) {
			writer__add(&out, "%*s", (int)(TAB_COLUMNS - out.length % TAB_COLUMNS), "");
			text++;
		}
	}
	return page__text(text ? spaced : NULL);
}

static json_t *source_of(const struct line *line)
{
	json_t *object = json_object();

	json__put(object, "source", source_text(line->text));
	json__put(object, "file",
		  page__text(line->source_file ? basename(line->source_file) : NULL));
	json__put_count(object, "line", line->source_line);
	return object;
}

static json_t *samples_of(const struct line_samples *samples)
{
	json_t *object;

	if (!samples->totals.samples && !samples->cycles && !(samples->ipc > 0))
		return json_null();
	object = json_object();
	json__put(object, "percent", json_real(samples->percent));
	json__put_count(object, "samples", samples->totals.samples);
	json__put(object, "op", page__text(samples->op.text));
	json__put(object, "variable", page__text(samples->data.text));
	json__put(object, "mem", page__text(samples->level.text));
	json__put(object, "inferred", json_boolean(samples->inferred));
	if (samples->totals.weighed)
		json__put(object, "latency", json_real(samples->latency));
	if (samples->ipc > 0)
		json__put(object, "ipc", json_real(samples->ipc));
	if (samples->cycles)
		json__put_count(object, "cycles", samples->cycles);
	return object;
}

static json_t *offset_of(const struct annotation *annotation, const struct line *line)
{
	return page__address(line->address - annotation->function.start);
}

static json_t *instruction_of(const struct lister *lister, const struct line *line)
{
	const struct annotation *annotation = lister->annotation;
	char text[CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));
	json_t *object = json_object(), *events;

	annotation__write_text(annotation, line, false, &out);
	json__put(object, "at", offset_of(annotation, line));
	json__put(object, "text", page__text(line->text ? text : NULL));
	if (line->target_line != NO_LINE)
		json__put(object, "jump",
			  offset_of(annotation, &annotation->lines.items[line->target_line]));
	if (line->member)
		json__put(object, "typeoff", page__text(line->member));
	if (line->origin)
		json__put(object, "origin", page__text(line->origin));
	if (!line->samples)
		return object;
	events = json_array();
	vec_for_each(event, lister->events)
		page__append(events, samples_of(&line->samples[*event]));
	json__put(object, "events", events);
	return object;
}

/* Stands for the lines from `*at` that are not kept, and moves past them. */
static json_t *gap_of(const struct lister *lister, const bool *kept, size_t *at)
{
	const struct annotation *annotation = lister->annotation;
	size_t events = lister->events->len, instructions = 0;
	AUTO_FREE double *percents = alloc__zeroed(events, sizeof(*percents));
	json_t *shares = json_array();

	for (; *at < annotation->lines.len && !kept[*at]; ++*at) {
		const struct line *line = &annotation->lines.items[*at];

		instructions += line->kind == LINE_CODE;
		for (size_t i = 0; line->samples && i < events; i++)
			percents[i] += line->samples[lister->events->items[i]].percent;
	}
	for (size_t i = 0; i < events; i++)
		page__append(shares, json_real(percents[i]));
	return json_pack("{sI so}", "gap", (json_int_t)instructions, "percents", shares);
}

static json_t *lines_of(const struct lister *lister)
{
	const struct annotation *annotation = lister->annotation;
	AUTO_FREE bool *kept = choose_lines(annotation, lister->most_lines);
	json_t *lines = json_array();

	for (size_t at = 0; at < annotation->lines.len;) {
		const struct line *line = &annotation->lines.items[at];

		if (!kept[at]) {
			page__append(lines, gap_of(lister, kept, &at));
			continue;
		}
		page__append(lines, line->kind == LINE_SOURCE ? source_of(line)
							      : instruction_of(lister, line));
		at++;
	}
	return lines;
}

static bool add_listing(void *context, const struct annotation *annotation)
{
	struct lister *lister = context;
	json_t *listing = json_object(), *events = json_array(), *notes = json_array();

	lister->annotation = annotation;
	vec_for_each(event, lister->events) {
		const struct annotated_event *sum = &annotation->events[*event];

		page__append(events, json_pack("{sf sI}", "overhead", sum->overhead, "samples",
					       (json_int_t)sum->totals.samples));
	}
	vec_for_each(note, &annotation->notes)
		page__append(notes, page__text(*note));
	json__put(listing, "symbol", page__text(annotation->name));
	json__put(listing, "dso", page__text(annotation->dso));
	json__put(listing, "events", events);
	json__put(listing, "notes", notes);
	json__put(listing, "lines", lines_of(lister));
	page__append(lister->listings, listing);
	lister->most_lines = MOST_LINES;
	return true;
}

/* Puts the function that was named first. Returns how many are notable with it. */
static size_t lead_with_named(const struct page *page, vec_ranked *functions, size_t notable)
{
	struct function_identity named = function__identity(page->opening->function, page->profile);

	for (size_t i = 0; i < functions->len; i++) {
		struct ranked each = functions->items[i];
		struct function_identity identity =
			function__identity(&each.function, page->profile);

		if (memcmp(&identity, &named, sizeof(named)) != 0)
			continue;
		vec_remove(functions, i, 1);
		vec_splice(functions, 0, 0, &each, 1);
		return notable + (i >= notable);
	}
	return notable;
}

json_t *listings__of(struct page *page, struct annotator *annotator)
{
	CLEANUP(selection__free)
	struct selection selection = { .annotator = annotator,
				       .view = &page->filters,
				       .functions = choice__rank(page->profile, &page->filters) };
	size_t notable =
		vec_partition(&selection.functions, it->overhead >= page->view->percent_limit);
	struct lister lister = { &page->events, NULL, json_array(), MOST_LINES };

	if (page->opening->function) {
		notable = lead_with_named(page, &selection.functions, notable);
		lister.most_lines = MOST_LINES_IF_NAMED;
	}
	selection.shown = MIN(notable, MOST_FUNCTIONS);
	for (size_t i = 0; i < selection.shown; i++) {
		struct function_identity identity =
			function__identity(&selection.functions.items[i].function, page->profile);

		table__intern(&page->annotated, &identity);
	}
	selection__annotate(&selection, add_listing, &lister);
	return json_pack("{so sI}", "functions", lister.listings, "hidden_functions",
			 (json_int_t)(selection.functions.len - selection.shown));
}
