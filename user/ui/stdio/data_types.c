#include "ui/stdio/data_types.h"

#include "export/caveats.h"
#include "profile/event.h"
#include "ui/stdio/annotate.h"
#include "ui/stdio/grid.h"

#define INDENT 4
#define DECLARATION_WIDTH 120
#define WRITTEN_BACK "written back"

/* A column of numbers. */
struct figure {
	size_t event;
	size_t totals; /* their offset in struct type_use */
	char *header;
	int width;
};

struct printer {
	FILE *out;
	const struct type_report *report;
	enum measure measure;
	bool color;
	bool has_members, has_written_back; /* in any type so far */

	const struct type_layout *layout;
	VEC(struct figure) figures;
	int place_width;
	u64 cache_line; /* the last that was announced */
};

static const struct totals *totals_of(const struct figure *figure, const struct type_part *part)
{
	return (const void *)((const char *)&part->uses[figure->event] + figure->totals);
}

static void add_figure(struct printer *printer, size_t event, size_t totals, const char *header)
{
	AUTO_FREE char *printable = text__printable(header);
	struct figure figure = { event, totals, text__shorten(printable, EVENT_NAME_WIDTH), 0 };
	const struct totals *most = totals_of(&figure, printer->layout->parts.items);

	figure.width = (int)MAX(text__width(figure.header), strlen("100.00"));
	if (printer->measure != MEASURE_PERCENT)
		figure.width = MAX(figure.width,
				   snprintf(NULL, 0, "%llu",
					    printer->measure == MEASURE_SAMPLES ? most->samples
										: most->period));
	vec_push(&printer->figures, figure);
}

/* Of several events, one that has only loads or only stores needs only one column. */
static void choose_figures(struct printer *printer)
{
	const struct profile *profile = printer->report->profile;
	bool is_alone = profile->events.len == 1;

	for (size_t i = 0; i < profile->events.len; i++) {
		const struct type_use *all = &printer->report->events[i].accesses;

		if (!printer->layout->parts.items->uses[i].all.samples)
			continue;
		add_figure(printer, i, offsetof(struct type_use, all),
			   is_alone ? listing__measure_header(printer->measure)
				    : profile->events.items[i]->name);
		if ((all->loads.samples != 0) + (all->stores.samples != 0) + is_alone < 2)
			continue;
		add_figure(printer, i, offsetof(struct type_use, loads), "Loads");
		add_figure(printer, i, offsetof(struct type_use, stores), "Stores");
	}
}

static const char *color_of(const struct printer *printer, const struct type_part *part)
{
	const struct profile *profile = printer->report->profile;
	double heat = 0;

	for (size_t i = 0; part->uses && !part->is_open && i < profile->events.len; i++)
		heat = MAX(heat, event__share(profile->events.items[i], &part->uses[i].all,
					      &printer->layout->parts.items->uses[i].all));
	if (!printer->color || heat < WARM_PERCENT)
		return NULL;
	return heat >= HOT_PERCENT ? COLOR_RED : COLOR_GREEN;
}

static void write_figure(const struct printer *printer, const struct figure *figure,
			 const struct type_part *part)
{
	const struct totals *totals = part && part->uses ? totals_of(figure, part) : NULL;

	if (!totals || !totals->samples)
		fprintf(printer->out, " %*s ", figure->width, "");
	else if (printer->measure == MEASURE_PERCENT)
		fprintf(printer->out, " %*.2f ", figure->width,
			event__share(printer->report->profile->events.items[figure->event], totals,
				     totals_of(figure, printer->layout->parts.items)));
	else
		fprintf(printer->out, " %*llu ", figure->width,
			printer->measure == MEASURE_SAMPLES ? totals->samples : totals->period);
}

/* All that is left of a declaration. Without a part it is blank. */
static void write_margin(const struct printer *printer, const struct type_part *part, u32 depth)
{
	char offset[32] = "", size[32] = "";

	fputc(' ', printer->out);
	vec_for_each(figure, &printer->figures)
		write_figure(printer, figure, part);
	if (part && part->bit_size) {
		snprintf(offset, sizeof(offset), "%" PRIu64 ":%u", part->offset, part->bit_offset);
		snprintf(size, sizeof(size), ":%" PRIu64, part->bit_size);
	} else if (part) {
		snprintf(offset, sizeof(offset), "%" PRIu64, part->offset);
		snprintf(size, sizeof(size), "%" PRIu64, part->size);
	}
	fprintf(printer->out, " %*s  %*s  %*s", printer->place_width, offset, printer->place_width,
		size, (int)depth * INDENT, "");
}

static void write_boundary(struct printer *printer, const struct type_part *part)
{
	u64 line = part->offset / CACHE_LINE_BYTES, into = part->offset % CACHE_LINE_BYTES;

	if (line <= printer->cache_line)
		return;
	printer->cache_line = line;
	write_margin(printer, NULL, part->depth);
	fprintf(printer->out, "/* --- cache line %" PRIu64 " (offset %" PRIu64 ")", line,
		line * CACHE_LINE_BYTES);
	if (into)
		fprintf(printer->out, " began %" PRIu64 " byte%s ago", into, plural(into));
	fputs(" --- */\n", printer->out);
}

static void write_remarks(struct printer *printer, const struct type_part *part)
{
	struct type_use sum = {};
	char text[160];
	struct writer out = writer__over(text, sizeof(text));

	for (size_t i = 0; part->uses && i < printer->report->profile->events.len; i++)
		type_use__add(&sum, &part->uses[i]);
	if (part->kind == PART_BASE)
		writer__add(&out, "; base class");
	if (!part->is_open && type_part__last_line(part) > part->offset / CACHE_LINE_BYTES)
		writer__add(&out, "; cache lines %" PRIu64 " to %" PRIu64,
			    part->offset / CACHE_LINE_BYTES, type_part__last_line(part));
	if (!part->is_open && sum.written_back) {
		writer__add(&out, "; " WRITTEN_BACK);
		printer->has_written_back = true;
	}
	if (sum.wider)
		writer__add(&out, "; accessed with what follows");
	if (out.length)
		fprintf(printer->out, "  /*%s */", text + 1);
}

static void write_declaration(struct printer *printer, const struct type_part *part)
{
	const char *color = color_of(printer, part);
	AUTO_FREE char *printable = NULL, *fitted = NULL;
	char text[CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));

	type_part__declare(part, &out);
	printable = text__printable(text);
	fitted = text__shorten(printable, DECLARATION_WIDTH);
	fprintf(printer->out, "%s%s%s%s", color ?: "", fitted, part->is_open ? " {" : ";",
		color ? "\033[0m" : "");
	write_remarks(printer, part);
}

static void write_undecided(FILE *out, const struct type_part *part)
{
	AUTO_FREE char *printable = text__printable(part->path ?: "");
	AUTO_FREE char *fitted = text__shorten(printable, DECLARATION_WIDTH);

	fprintf(out, "/* no one member is known%s%s */", *fitted ? ": " : "", fitted);
}

static void write_part(struct printer *printer, const struct type_part *part)
{
	u64 unused = part->bit_size ?: part->size;
	const char *unit = part->bit_size ? "bit" : "byte";

	write_boundary(printer, part);
	write_margin(printer, part, part->depth);
	if (part->kind == PART_HOLE)
		fprintf(printer->out, "/* %" PRIu64 "-%s hole */", unused, unit);
	else if (part->kind == PART_PADDING)
		fprintf(printer->out, "/* %" PRIu64 " %s%s of padding */", unused, unit,
			plural(unused));
	else if (part->kind == PART_UNDECIDED)
		write_undecided(printer->out, part);
	else
		write_declaration(printer, part);
	fputc('\n', printer->out);
}

static void write_parts(struct printer *printer)
{
	u32 open = 0;

	fputc('#', printer->out);
	vec_for_each(figure, &printer->figures)
		fprintf(printer->out, " %*s%s ", figure->width - (int)text__width(figure->header),
			"", figure->header);
	fprintf(printer->out, " %*s  %*s  Member\n", printer->place_width, "Offset",
		printer->place_width, "Size");
	for (size_t i = 0; i <= printer->layout->parts.len; i++) {
		const struct type_part *part =
			i < printer->layout->parts.len ? &printer->layout->parts.items[i] : NULL;

		while (open > (part ? part->depth : 0)) {
			write_margin(printer, NULL, --open);
			fputs("};\n", printer->out);
		}
		if (!part)
			break;
		write_part(printer, part);
		open += part->is_open;
	}
}

static void write_title(const struct printer *printer, const struct hot_type *hot)
{
	const struct type_part *root = printer->layout->parts.items;
	const struct type_report *report = printer->report;
	AUTO_FREE char *printable = NULL;
	char text[2 * CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));
	const char *before = ":";

	writer__add(&out, "%.2048s", hot->type->key.name ?: "?");
	if (hot->has_namesake)
		writer__add(&out, " (one of several of this name)");
	for (size_t i = 0; i < report->profile->events.len; i++) {
		const struct event *event = report->profile->events.items[i];
		const struct type_use *use = &root->uses[i];

		if (!use->all.samples)
			continue;
		writer__add(&out, "%s %llu sample%s", before, use->all.samples,
			    plural(use->all.samples));
		if (use->loads.samples || use->stores.samples)
			writer__add(&out, " (%llu load%s, %llu store%s)", use->loads.samples,
				    plural(use->loads.samples), use->stores.samples,
				    plural(use->stores.samples));
		writer__add(&out, ", %.2f%% of '%s'",
			    event__share(event, &use->all, &report->events[i].whole), event->name);
		before = ";";
	}
	printable = text__printable(text);
	fprintf(printer->out, "# %s\n", printable);
}

/* Such a class has a pointer to a table, which says where the base is. */
static bool may_have_virtual_base(const struct type_layout *layout)
{
	vec_for_each(part, &layout->parts) {
		if (part->path && text__starts_with(part->path, "_vptr"))
			return true;
	}
	return false;
}

static void write_sizes(FILE *file, const struct type_layout *layout)
{
	const struct type_part *root = layout->parts.items;
	u64 lines = type_part__last_line(root) + 1, bytes = layout->hole_bits / 8,
	    bits = layout->hole_bits % 8;
	char text[256];
	struct writer out = writer__over(text, sizeof(text));

	writer__add(&out, "%" PRIu64 " byte%s, %" PRIu64 " cache line%s", root->size,
		    plural(root->size), lines, plural(lines));
	if (layout->is_cut) {
		comment(file, "%s; too large or too deep to list whole", text);
		return;
	}
	if (layout->holes)
		writer__add(&out, "; %" PRIu64 " hole%s of %" PRIu64 " byte%s", layout->holes,
			    plural(layout->holes), bytes, plural(bytes));
	if (bits)
		writer__add(&out, " and %" PRIu64 " bit%s", bits, plural(bits));
	if (layout->padding)
		writer__add(&out, "; %" PRIu64 " byte%s of padding", layout->padding,
			    plural(layout->padding));
	if (layout->padding && may_have_virtual_base(layout))
		writer__add(&out, ", in which any virtual base lies");
	if (root->is_open)
		comment(file, "%s", text);
}

static void write_type(struct printer *printer, const struct hot_type *hot)
{
	CLEANUP(type_layout__free)
	struct type_layout layout =
		type_layout__of(printer->report->profile, hot->type, &hot->hits);

	printer->layout = &layout;
	printer->cache_line = 0;
	printer->has_members |= layout.parts.items->is_open;
	printer->place_width = MAX(snprintf(NULL, 0, "%" PRIu64 ":0", layout.parts.items->size),
				   (int)strlen("Offset"));
	choose_figures(printer);
	write_title(printer, hot);
	write_parts(printer);
	write_sizes(printer->out, &layout);
	vec_for_each(figure, &printer->figures)
		free(figure->header);
	vec_free(&printer->figures);
	printer->layout = NULL;
}

static void write_legend(const struct printer *printer)
{
	if (!printer->has_members)
		return;
	comment(printer->out, "Each column has a member's %s. Atomics count as stores.",
		printer->measure == MEASURE_PERCENT ? "share of its type's samples of that kind"
						    : "samples, or their period");
	if (printer->has_written_back)
		comment(printer->out, "A member that is '" WRITTEN_BACK
				      "' is also stored to, as in x += n, but the load takes the "
				      "samples.");
	comment(printer->out,
		"The first member touched takes its cache line's miss: the others on that line "
		"then look cheap, so judge whole lines.");
	comment(printer->out, "Cache lines assume an object that starts on a %d-byte boundary.",
		CACHE_LINE_BYTES);
}

static void write_untyped(FILE *out, const struct type_report *report)
{
	for (size_t i = 0; i < report->profile->events.len; i++) {
		const struct event *event = report->profile->events.items[i];
		const struct typed_event *sum = &report->events[i];

		if (sum->accesses.all.samples && event__samples_accesses(event))
			comment(out, "No type: %llu of %llu sampled accesses, %.2f%% of '%s'.",
				sum->untyped.samples, sum->accesses.all.samples,
				event__share(event, &sum->untyped, &sum->whole), event->name);
	}
	vec_for_each(note, &report->notes)
		comment(out, "%s", *note);
}

void data_types__write_text(FILE *out, const struct type_report *report, enum measure measure,
			    bool color)
{
	struct printer printer = {
		.out = out, .report = report, .measure = measure, .color = color
	};
	CLEANUP(vec_string__free) vec_string caveats = caveats__of(report->profile, report->view);

	annotate__write_headers(out, report->profile);
	for (size_t i = 0; i < report->shown && !ferror(out); i++) {
		write_type(&printer, &report->types.items[i]);
		fputc('\n', out);
	}
	annotate__write_left_out(out, report->view, "type", report->types.len, report->shown);
	write_legend(&printer);
	write_untyped(out, report);
	vec_for_each(caveat, &caveats)
		comment(out, "%s", *caveat);
}
