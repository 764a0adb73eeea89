#include "ui/listing.h"

#include "base/text.h"
#include "profile/data_src.h"

#define GAP "  "
#define MAX_TEXT_BYTES 2048
/* A longer instruction, or name of data, pushes on what follows it. */
#define INSTRUCTION_WIDTH 48
#define MIN_INSTRUCTION_WIDTH 20
#define DETAIL_WIDTH 32
#define ACCESS_WIDTH 100
/* Each takes two spans. */
#define MAX_FIGURES (MAX_SPANS / 2 - 8)

enum figure_kind {
	FIGURE_MEASURE,
	FIGURE_IPC,
	FIGURE_CYCLES,
};

/* A column of numbers, left of the margin. */
struct figure {
	enum figure_kind kind;
	size_t event;
	char *header;
	size_t width;
};

/* The columns after the instruction. */
enum detail {
	DETAIL_OP,
	DETAIL_DATA,
	DETAIL_LEVEL,
	DETAIL_LATENCY,
	DETAIL_ACCESS,
	DETAILS,
};

static const char *const detail_headers[DETAILS] = { "Op", "Data", "Level", "Latency", "Accesses" };

struct listing {
	const struct annotation *annotation;
	struct listing_style style;
	VEC(struct figure) figures;
	size_t address_width;
	size_t instruction_width;
	size_t detail_widths[DETAILS]; /* 0 if no line has it */
};

static size_t tinted__length(const struct tinted *out)
{
	return out->span_count ? out->spans[out->span_count - 1].end : 0;
}

/* `text` is printable. What has no room is left out whole, so no character is cut. */
static void tinted__add(struct tinted *out, enum tint tint, const char *text)
{
	size_t at = tinted__length(out), length = strlen(text);

	if (!length || at + length >= sizeof(out->text) || out->span_count == MAX_SPANS)
		return;
	memcpy(out->text + at, text, length + 1);
	if (!out->span_count || out->spans[out->span_count - 1].tint != tint || at == out->margin)
		out->span_count++;
	out->spans[out->span_count - 1] = (struct tinted_span){ at + length, tint };
}

static void tinted__pad(struct tinted *out, size_t width, const char *text)
{
	char blanks[64];

	snprintf(blanks, sizeof(blanks), "%*s", (int)(width - MIN(width, text__width(text))), "");
	tinted__add(out, TINT_PLAIN, blanks);
}

static void tinted__clear(struct tinted *out)
{
	out->text[0] = '\0';
	out->span_count = 0;
	out->margin = SIZE_MAX;
}

static void tinted__trim(struct tinted *out)
{
	size_t length = tinted__length(out);

	while (length > out->margin && out->text[length - 1] == ' ')
		out->text[--length] = '\0';
	while (out->span_count > 1 && out->spans[out->span_count - 2].end >= length)
		out->span_count--;
	if (out->span_count)
		out->spans[out->span_count - 1].end = length;
}

static char *fitted(const char *text, size_t width)
{
	AUTO_FREE char *printable = text__printable(text);

	return text__shorten(printable, width);
}

static enum tint tint_of(double percent)
{
	if (percent >= HOT_PERCENT)
		return TINT_HOT;
	return percent >= WARM_PERCENT ? TINT_WARM : TINT_PLAIN;
}

static void write_figure(const struct listing *listing, const struct figure *figure,
			 const struct line *line, struct writer *out)
{
	const struct line_samples *samples = line->samples ? &line->samples[figure->event] : NULL;

	if (!samples)
		return;
	if (figure->kind == FIGURE_IPC && samples->ipc > 0)
		writer__add(out, "%.2f", samples->ipc);
	if (figure->kind == FIGURE_CYCLES && samples->cycles)
		writer__add(out, "%" PRIu64, samples->cycles);
	if (figure->kind != FIGURE_MEASURE || !samples->totals.samples)
		return;
	if (listing->style.measure == MEASURE_PERCENT)
		writer__add(out, "%.2f", samples->percent);
	else
		writer__add(out, "%" PRIu64,
			    (u64)(listing->style.measure == MEASURE_SAMPLES
					  ? samples->totals.samples
					  : samples->totals.period));
}

static const struct commonest *commonest_of(const struct line_samples *samples, enum detail detail)
{
	const struct commonest *all[] = { &samples->op, &samples->data, &samples->level };

	return detail == DETAIL_LATENCY ? NULL : all[detail];
}

static bool knows(const struct line_samples *samples, enum detail detail)
{
	return detail == DETAIL_LATENCY ? samples->totals.weighed != 0
					: commonest_of(samples, detail)->text != NULL;
}

/* A new printable string, from the event with the most samples on the line of those that know. */
static char *detail_of(const struct listing *listing, const struct line *line, enum detail detail)
{
	const struct line_samples *best = NULL;
	const struct commonest *value;
	AUTO_FREE char *name = NULL;
	char text[MAX_TEXT_BYTES] = "";
	struct writer out = writer__over(text, sizeof(text));

	if (detail == DETAIL_ACCESS)
		return fitted(line->member ?: line->origin ?: "", ACCESS_WIDTH);
	for (size_t i = 0; line->samples && i < listing->annotation->profile->events.len; i++) {
		if (knows(&line->samples[i], detail) &&
		    (!best || line->samples[i].totals.samples > best->totals.samples))
			best = &line->samples[i];
	}
	value = best ? commonest_of(best, detail) : NULL;
	if (best && !value)
		writer__add(&out, "%.1f", best->latency);
	if (!value)
		return alloc__string(text);
	name = fitted(value->text, DETAIL_WIDTH);
	writer__add(&out, "%s%s", name, detail == DETAIL_DATA && best->inferred ? " *" : "");
	if (value->samples < best->totals.samples)
		writer__add(&out, " (%" PRIu64 "%%)",
			    100 * value->samples / (u64)best->totals.samples);
	return alloc__string(text);
}

static char *instruction_of(const struct listing *listing, const struct line *line)
{
	char text[2 * CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));

	annotation__write_text(listing->annotation, line, listing->style.full_addresses, &out);
	return fitted(line->text ? text : NOT_AVAILABLE, MAX_TEXT_BYTES / 4);
}

static bool shows_offsets(const struct listing *listing)
{
	return !listing->style.full_addresses && listing->annotation->has_start;
}

static const char *address_header(const struct listing *listing)
{
	return shows_offsets(listing) ? "Offset" : "Address";
}

static void write_address(const struct listing *listing, const struct line *line,
			  struct writer *out)
{
	writer__add(out, "%" PRIx64 ":",
		    line->address -
			    (shows_offsets(listing) ? listing->annotation->function.start : 0));
}

static void add_figure(struct listing *listing, enum figure_kind kind, size_t event,
		       const char *header)
{
	struct figure figure = { kind, event, fitted(header, EVENT_NAME_WIDTH), 0 };

	figure.width = text__width(figure.header);
	vec_push(&listing->figures, figure);
}

const char *listing__measure_header(enum measure measure)
{
	static const char *const headers[MEASURES] = { "Percent", "Samples", "Period" };

	return headers[measure];
}

/* With very many events, only those that have samples here get a column. */
static void choose_figures(struct listing *listing)
{
	const struct annotation *annotation = listing->annotation;
	size_t events = annotation->profile->events.len;

	for (size_t i = 0; i < events && listing->figures.len < MAX_FIGURES; i++) {
		if (events <= MAX_FIGURES / 3 || annotation->events[i].totals.samples)
			add_figure(listing, FIGURE_MEASURE, i,
				   events > 1 ? annotation->profile->events.items[i]->name
					      : listing__measure_header(listing->style.measure));
	}
	for (size_t i = 0; i < events && listing->figures.len < MAX_FIGURES; i++) {
		if (!annotation->events[i].has_blocks)
			continue;
		add_figure(listing, FIGURE_IPC, i, "IPC");
		add_figure(listing, FIGURE_CYCLES, i, "Cycle");
	}
}

static void measure_line(struct listing *listing, const struct line *line)
{
	AUTO_FREE char *instruction = instruction_of(listing, line);

	vec_for_each(figure, &listing->figures) {
		char text[32];
		struct writer out = writer__over(text, sizeof(text));

		write_figure(listing, figure, line, &out);
		figure->width = MAX(figure->width, out.length);
	}
	for (enum detail detail = 0; detail < DETAILS; detail++) {
		AUTO_FREE char *text = detail_of(listing, line, detail);
		size_t width = *text ? MAX(text__width(text), strlen(detail_headers[detail])) : 0;

		listing->detail_widths[detail] = MAX(listing->detail_widths[detail], width);
		if (width)
			listing->instruction_width =
				MAX(listing->instruction_width, text__width(instruction));
	}
}

struct listing *listing__of(const struct annotation *annotation, struct listing_style style,
			    size_t width)
{
	struct listing *listing = NEW(struct listing);
	size_t room = INSTRUCTION_WIDTH, used;
	char last[32];
	struct writer address = writer__over(last, sizeof(last));

	*listing =
		(struct listing){ annotation, style, .instruction_width = strlen("Instruction") };
	choose_figures(listing);
	vec_for_each(line, &annotation->lines) {
		if (line->samples)
			measure_line(listing, line);
	}
	if (annotation->lines.len)
		write_address(listing, &annotation->lines.items[annotation->lines.len - 1],
			      &address);
	listing->address_width = MAX(address.length, strlen(address_header(listing)));
	used = listing->address_width + 2 * strlen(GAP);
	vec_for_each(figure, &listing->figures)
		used += figure->width + 1;
	array_for_each(detail, listing->detail_widths)
		used += *detail ? *detail + strlen(GAP) : 0;
	if (width)
		room = MIN(room, MAX(width - MIN(width, used), MIN_INSTRUCTION_WIDTH));
	listing->instruction_width = MIN(listing->instruction_width, room);
	return listing;
}

void listing__free(struct listing **pointer)
{
	if (!*pointer)
		return;
	vec_for_each(figure, &(*pointer)->figures)
		free(figure->header);
	vec_free(&(*pointer)->figures);
	free(*pointer);
	*pointer = NULL;
}

static void add_right(struct tinted *out, enum tint tint, const char *text, size_t width)
{
	tinted__pad(out, width, text);
	tinted__add(out, tint, text);
}

static void add_left(struct tinted *out, enum tint tint, const char *text, size_t width)
{
	tinted__add(out, TINT_PLAIN, GAP);
	tinted__add(out, tint, text);
	tinted__pad(out, width, text);
}

void listing__header(const struct listing *listing, struct tinted *out)
{
	tinted__clear(out);
	vec_for_each(figure, &listing->figures)
		add_right(out, TINT_PLAIN, figure->header, figure->width + 1);
	out->margin = tinted__length(out);
	add_right(out, TINT_PLAIN, address_header(listing), listing->address_width + strlen(GAP));
	add_left(out, TINT_PLAIN, "Instruction", listing->instruction_width);
	for (enum detail detail = 0; detail < DETAILS; detail++) {
		if (listing->detail_widths[detail])
			add_left(out, TINT_PLAIN, detail_headers[detail],
				 listing->detail_widths[detail]);
	}
	tinted__trim(out);
}

/* Lines come in the order of the code, where their indentation would say nothing. */
static void add_source(const struct line *line, struct tinted *out)
{
	const char *text = line->text ? line->text + strspn(line->text, " \t") : "";
	char whole[MAX_TEXT_BYTES];
	AUTO_FREE char *printable = NULL;

	snprintf(whole, sizeof(whole), GAP "%.255s:%u" GAP "%s", basename(line->source_file),
		 line->source_line, text);
	for (char *tab = whole; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	printable = fitted(whole, MAX_TEXT_BYTES / 4);
	tinted__add(out, TINT_SOURCE, printable);
}

static void add_code(const struct listing *listing, const struct line *line, struct tinted *out)
{
	AUTO_FREE char *instruction = instruction_of(listing, line);
	char address[32];
	struct writer writer = writer__over(address, sizeof(address));

	write_address(listing, line, &writer);
	add_right(out, TINT_ADDRESS, address, listing->address_width + strlen(GAP));
	add_left(out, tint_of(line->heat), instruction, listing->instruction_width);
	for (enum detail detail = 0; line->samples && detail < DETAILS; detail++) {
		AUTO_FREE char *text = detail_of(listing, line, detail);

		if (listing->detail_widths[detail])
			add_left(out, TINT_PLAIN, text, listing->detail_widths[detail]);
	}
}

void listing__line(const struct listing *listing, size_t index, struct tinted *out)
{
	const struct line *line = &listing->annotation->lines.items[index];

	tinted__clear(out);
	vec_for_each(figure, &listing->figures) {
		bool is_share = figure->kind == FIGURE_MEASURE && line->samples;
		char text[32];
		struct writer writer = writer__over(text, sizeof(text));

		write_figure(listing, figure, line, &writer);
		add_right(out, tint_of(is_share ? line->samples[figure->event].percent : 0), text,
			  figure->width + 1);
	}
	out->margin = tinted__length(out);
	if (line->kind == LINE_SOURCE)
		add_source(line, out);
	else
		add_code(listing, line, out);
	tinted__trim(out);
}

char *listing__title(const struct annotation *annotation)
{
	char text[3 * CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));
	bool any = false;

	writer__add(&out, "%s in %s", annotation->name ?: "Code with no name",
		    annotation->dso ?: NOT_AVAILABLE);
	for (size_t i = 0; i < annotation->profile->events.len; i++) {
		const struct annotated_event *event = &annotation->events[i];

		if (!event->totals.samples)
			continue;
		writer__add(&out, "%s %" PRIu64 " sample%s, %.2f%% of '%s'", any ? ";" : ":",
			    (u64)event->totals.samples, plural(event->totals.samples),
			    event->overhead, annotation->profile->events.items[i]->name);
		any = true;
	}
	if (!any)
		writer__add(&out, ": no samples");
	return text__printable(text);
}
