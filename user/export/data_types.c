#include "export/data_types.h"

#include "export/caveats.h"
#include "export/csv.h"
#include "export/json_value.h"
#include "profile/event.h"

/* One type in one event. */
struct sheet {
	const struct type_report *report;
	const struct type_layout *layout;
	size_t event;
};

/* Where the fields of one object go: JSON's members, CSV's cells, or CSV's header. */
struct sink {
	FILE *out;
	void (*write)(const struct sink *sink, const char *name, const struct cell *cell);
	size_t written;
};

static void put(struct sink *sink, const char *name, const struct cell *cell)
{
	sink->write(sink, name, cell);
	sink->written++;
}

static void put_text(struct sink *sink, const char *name, const char *text)
{
	struct cell cell;

	cell__clear(&cell);
	cell__set_text(&cell, text);
	put(sink, name, &cell);
}

static void put_known(struct sink *sink, const char *name, u64 count, bool is_known)
{
	struct cell cell;

	cell__clear(&cell);
	if (is_known)
		cell__set_integer(&cell, count);
	put(sink, name, &cell);
}

static void put_count(struct sink *sink, const char *name, u64 count)
{
	put_known(sink, name, count, true);
}

static void put_flag(struct sink *sink, const char *name, bool value)
{
	struct cell cell;

	cell__clear(&cell);
	cell__set_boolean(&cell, value);
	put(sink, name, &cell);
}

/* A share of nothing is unknown. */
static void put_share(struct sink *sink, const char *name, const struct event *event,
		      const struct totals *part, const struct totals *whole)
{
	struct cell cell;

	cell__clear(&cell);
	if (whole->samples)
		cell__set_real(&cell, event__share(event, part, whole), 2);
	put(sink, name, &cell);
}

static void put_shape(struct sink *sink, const struct type_part *part)
{
	static const char *const kinds[PART_KINDS] = { "member", "base", "hole", "padding",
						       "undecided" };
	char declaration[CELL_TEXT_SIZE];
	struct writer out = writer__over(declaration, sizeof(declaration));

	type_part__declare(part, &out);
	put_text(sink, "kind", part->depth ? kinds[part->kind] : "type");
	put_count(sink, "depth", part->depth);
	put_text(sink, "name", part->name);
	put_text(sink, "path", part->path);
	put_text(sink, "member_type", part->type ? part->type->key.name : NULL);
	put_text(sink, "declaration", part->type ? declaration : NULL);
	put_count(sink, "offset", part->offset);
	put_count(sink, "size", part->size);
	put_known(sink, "bit_offset", part->bit_offset, part->bit_size);
	put_known(sink, "bit_size", part->bit_size, part->bit_size);
	put_count(sink, "cache_line", part->offset / CACHE_LINE_BYTES);
	put_count(sink, "last_cache_line", type_part__last_line(part));
	put_flag(sink, "leaf", !part->is_open);
}

/* Page faults do not say which they are. */
static bool knows_ops(const struct type_use *use)
{
	return use->loads.samples || use->stores.samples;
}

static void put_use(struct sink *sink, const struct event *event, const struct type_use *use,
		    const struct type_use *whole)
{
	put_share(sink, "percent", event, &use->all, &whole->all);
	put_count(sink, "samples", use->all.samples);
	put_count(sink, "period", use->all.period);
	put_known(sink, "weight", use->all.weight, use->all.weighed);
	put_known(sink, "loads", use->loads.samples, knows_ops(whole));
	put_share(sink, "load_percent", event, &use->loads, &whole->loads);
	put_known(sink, "stores", use->stores.samples, knows_ops(whole));
	put_share(sink, "store_percent", event, &use->stores, &whole->stores);
	put_count(sink, "written_back", use->written_back);
	put_count(sink, "wider", use->wider);
}

static const struct event *event_of(const struct sheet *sheet)
{
	return sheet->report->profile->events.items[sheet->event];
}

static void put_part(struct sink *sink, const struct sheet *sheet, const struct type_part *part)
{
	put_shape(sink, part);
	put_use(sink, event_of(sheet),
		part->uses ? &part->uses[sheet->event] : &(struct type_use){},
		&sheet->layout->parts.items->uses[sheet->event]);
}

typedef void sheet_writer(FILE *out, const struct sheet *sheet, bool is_first);

static void write_sheets(FILE *out, const struct type_report *report, sheet_writer *write)
{
	size_t written = 0;

	for (size_t i = 0; i < report->shown && !ferror(out); i++) {
		const struct hot_type *hot = &report->types.items[i];
		CLEANUP(type_layout__free)
		struct type_layout layout = type_layout__of(report->profile, hot->type, &hot->hits);

		for (size_t event = 0; event < report->profile->events.len; event++) {
			if (layout.parts.items->uses[event].all.samples)
				write(out, &(struct sheet){ report, &layout, event }, !written++);
		}
	}
}

static void write_member(const struct sink *sink, const char *name, const struct cell *cell)
{
	json__write_member(sink->out, sink->written ? ", " : "{", name, cell);
}

static void write_json_type(FILE *out, const struct sheet *sheet, bool is_first)
{
	const struct type_layout *layout = sheet->layout;
	const struct type_part *root = layout->parts.items;
	const struct type_use *use = &root->uses[sheet->event];
	struct sink sink = { out, write_member, 0 };

	fputs(is_first ? "\n" : ",\n", out);
	put_text(&sink, "type", root->type->key.name);
	put_count(&sink, "size", root->size);
	put_text(&sink, "event", event_of(sheet)->name);
	put_share(&sink, "overhead", event_of(sheet), &use->all,
		  &sheet->report->events[sheet->event].whole);
	put_count(&sink, "samples", use->all.samples);
	put_count(&sink, "period", use->all.period);
	put_known(&sink, "loads", use->loads.samples, knows_ops(use));
	put_known(&sink, "stores", use->stores.samples, knows_ops(use));
	put_known(&sink, "holes", layout->holes, !layout->is_cut);
	put_known(&sink, "hole_bits", layout->hole_bits, !layout->is_cut);
	put_known(&sink, "padding", layout->padding, !layout->is_cut);
	put_flag(&sink, "complete", !layout->is_cut);
	fputs(", \"members\": [", out);
	for (size_t i = 1; i < layout->parts.len; i++) {
		fputs(i > 1 ? ",\n  " : "\n  ", out);
		put_part(&(struct sink){ out, write_member, 0 }, sheet, &layout->parts.items[i]);
		fputc('}', out);
	}
	fputs("]}", out);
}

static void write_json_event(FILE *out, const struct event *event, const struct typed_event *sum)
{
	struct sink sink = { out, write_member, 0 };

	put_text(&sink, "name", event->name);
	put_count(&sink, "samples", sum->accesses.all.samples);
	put_count(&sink, "untyped_samples", sum->untyped.samples);
	put_share(&sink, "untyped_overhead", event, &sum->untyped, &sum->whole);
	fputc('}', out);
}

void data_types__write_json(FILE *out, const struct type_report *report)
{
	CLEANUP(vec_string__free) vec_string caveats = caveats__of(report->profile, report->view);
	json_t *all = json_object(), *notes = json_array();

	vec_for_each(note, &report->notes)
		json_array_append_new(notes, json__string(*note));
	vec_for_each(caveat, &caveats)
		json_array_append_new(notes, json__string(*caveat));
	json__put_count(all, "schema", JSON_SCHEMA);
	json__put_span(all, "range", &report->profile->info.span);
	json__put_count(all, "hidden_types", report->types.len - report->shown);
	json__put(all, "notes", notes);
	json__open_list(out, all, "events");
	for (size_t i = 0; i < report->profile->events.len; i++) {
		fputs(i ? ", " : "", out);
		write_json_event(out, report->profile->events.items[i], &report->events[i]);
	}
	fputs("], \"types\": [", out);
	write_sheets(out, report, write_json_type);
	fputs("]}\n", out);
}

static void write_cell(const struct sink *sink, const char *name UNUSED, const struct cell *cell)
{
	fputs(sink->written ? "," : "", sink->out);
	csv__write_cell(sink->out, cell);
}

static void write_name(const struct sink *sink, const char *name, const struct cell *cell UNUSED)
{
	fprintf(sink->out, ",%s", name);
}

static void write_csv_type(FILE *out, const struct sheet *sheet, bool is_first UNUSED)
{
	vec_for_each(part, &sheet->layout->parts) {
		struct sink sink = { out, write_cell, 0 };

		put_text(&sink, "type", sheet->layout->parts.items->type->key.name);
		put_text(&sink, "event", event_of(sheet)->name);
		put_part(&sink, sheet, part);
		fputs(CSV_LINE_END, out);
	}
}

void data_types__write_csv(FILE *out, const struct type_report *report)
{
	struct sink header = { out, write_name, 0 };

	fputs("type,event", out);
	put_shape(&header, &(struct type_part){});
	put_use(&header, NULL, &(struct type_use){}, &(struct type_use){});
	fputs(CSV_LINE_END, out);
	write_sheets(out, report, write_csv_type);
}
