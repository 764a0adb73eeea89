#include "export/annotate.h"

#include "export/caveats.h"
#include "export/csv.h"
#include "export/json_value.h"

/* One instruction in one event. */
struct item {
	const struct annotation *annotation;
	const struct event *event;
	const struct line *line;
	struct line_samples samples;
};

static void put_offset(const struct item *item, struct cell *cell)
{
	if (item->annotation->has_start)
		cell__set_integer(cell, item->line->address - item->annotation->function.start);
}

static void put_address(const struct item *item, struct cell *cell)
{
	cell__print(cell, "0x%" PRIx64, item->line->address);
}

static void put_text(const struct item *item, struct cell *cell)
{
	struct writer out = writer__over(cell->text, sizeof(cell->text));

	annotation__write_text(item->annotation, item->line, false, &out);
	cell->kind = item->line->text ? CELL_TEXT : CELL_UNKNOWN;
}

static void put_source_line(const struct item *item, struct cell *cell)
{
	if (item->line->source_file && item->line->source_line)
		cell__print(cell, "%s:%u", basename(item->line->source_file),
			    item->line->source_line);
}

static void put_percent(const struct item *item, struct cell *cell)
{
	cell__set_real(cell, item->samples.percent, 2);
}

static void put_samples(const struct item *item, struct cell *cell)
{
	cell__set_integer(cell, item->samples.totals.samples);
}

static void put_period(const struct item *item, struct cell *cell)
{
	cell__set_integer(cell, item->samples.totals.period);
}

static void put_weight(const struct item *item, struct cell *cell)
{
	if (item->event->has_weights)
		cell__set_integer(cell, item->samples.totals.weight);
}

static void put_ipc(const struct item *item, struct cell *cell)
{
	if (item->samples.ipc > 0)
		cell__set_real(cell, item->samples.ipc, 2);
}

static void put_cycles(const struct item *item, struct cell *cell)
{
	if (item->samples.cycles)
		cell__set_integer(cell, item->samples.cycles);
}

static void put_op(const struct item *item, struct cell *cell)
{
	cell__set_text(cell, item->samples.op.text);
}

static void put_variable(const struct item *item, struct cell *cell)
{
	cell__set_text(cell, item->samples.data.text);
}

static void put_inferred(const struct item *item, struct cell *cell)
{
	if (item->samples.data.text)
		cell__set_boolean(cell, item->samples.inferred);
}

static void put_level(const struct item *item, struct cell *cell)
{
	cell__set_text(cell, item->samples.level.text);
}

static void put_latency(const struct item *item, struct cell *cell)
{
	if (item->samples.totals.weighed)
		cell__set_real(cell, item->samples.latency, 2);
}

static void put_member(const struct item *item, struct cell *cell)
{
	cell__set_text(cell, item->line->member);
}

static void put_origin(const struct item *item, struct cell *cell)
{
	cell__set_text(cell, item->line->origin);
}

static void put_dependence(const struct item *item, struct cell *cell)
{
	static const char *const names[] = { [DEPENDENCE_NONE] = "none",
					     [DEPENDENCE_LINK] = "link",
					     [DEPENDENCE_PAYLOAD] = "payload" };

	cell__set_text(cell, names[item->line->dependence.kind]);
}

static void put_link(const struct item *item, struct cell *cell)
{
	if (dependence__is_chained(item->line->dependence))
		cell__set_integer(cell,
				  item->line->dependence.link - item->annotation->function.start);
}

static const struct member {
	const char *name;
	void (*put)(const struct item *item, struct cell *cell);
} members[] = {
	{ "offset", put_offset },
	{ "address", put_address },
	{ "text", put_text },
	{ "srcline", put_source_line },
	{ "percent", put_percent },
	{ "samples", put_samples },
	{ "period", put_period },
	{ "weight", put_weight },
	{ "ipc", put_ipc },
	{ "cycles", put_cycles },
	{ "op", put_op },
	{ "variable", put_variable },
	{ "inferred", put_inferred },
	{ "mem", put_level },
	{ "local_weight", put_latency },
	{ "typeoff", put_member },
	{ "origin", put_origin },
	{ "dependence", put_dependence },
	{ "link", put_link },
};

static void format_member(const struct member *member, const struct annotation *annotation,
			  size_t event, const struct line *line, struct cell *cell)
{
	struct item item = { annotation, annotation->profile->events.items[event], line,
			     line->samples ? line->samples[event] : (struct line_samples){} };

	cell__clear(cell);
	member->put(&item, cell);
}

struct exporter {
	FILE *out;
	void (*write)(FILE *out, const struct annotation *annotation, size_t event, bool is_first);
	size_t written;
};

static bool write_events(void *context, const struct annotation *annotation)
{
	struct exporter *exporter = context;

	for (size_t event = 0; event < annotation->profile->events.len; event++) {
		if (annotation->events[event].totals.samples ||
		    annotation->events[event].has_blocks)
			exporter->write(exporter->out, annotation, event, !exporter->written++);
	}
	return !ferror(exporter->out);
}

static json_t *list_of(const vec_text *texts)
{
	json_t *list = json_array();

	vec_for_each(text, texts)
		json_array_append_new(list, json__string(*text));
	return list;
}

static void write_json_function(FILE *out, const struct annotation *annotation, size_t event,
				bool is_first)
{
	const struct annotated_event *sum = &annotation->events[event];
	json_t *function = json_object();
	size_t written = 0;
	struct cell cell;

	json__put(function, "symbol", json__string(annotation->name));
	json__put(function, "dso", json__string(annotation->dso));
	json__put(function, "event", json__string(annotation->profile->events.items[event]->name));
	cell__clear(&cell);
	cell__set_real(&cell, sum->overhead, 2);
	json__put(function, "overhead", json__cell(&cell));
	json__put_count(function, "samples", sum->totals.samples);
	json__put_count(function, "period", sum->totals.period);
	json__put(function, "notes", list_of(&annotation->notes));
	fputs(is_first ? "\n" : ",\n", out);
	json__open_list(out, function, "lines");
	vec_for_each(line, &annotation->lines) {
		if (line->kind != LINE_CODE)
			continue;
		fputs(written++ ? ",\n  " : "\n  ", out);
		array_for_each(member, members) {
			format_member(member, annotation, event, line, &cell);
			json__write_member(out, member == members ? "{" : ", ", member->name,
					   &cell);
		}
		fputc('}', out);
	}
	fputs("]}", out);
}

void annotate__write_json(FILE *out, const struct selection *selection)
{
	CLEANUP(vec_string__free)
	vec_string caveats = caveats__of(selection->annotator->profile, selection->view);
	json_t *all = json_object();

	json__put_count(all, "schema", JSON_SCHEMA);
	json__put_span(all, "range", &selection->annotator->profile->info.span);
	json__put_count(all, "hidden_functions", selection->functions.len - selection->shown);
	json__put(
		all, "notes",
		list_of(&(vec_text){ .items = (const char **)caveats.items, .len = caveats.len }));
	json__open_list(out, all, "functions");
	selection__annotate(selection, write_events,
			    &(struct exporter){ out, write_json_function, 0 });
	fputs("]}\n", out);
}

static void write_csv_function(FILE *out, const struct annotation *annotation, size_t event,
			       bool is_first UNUSED)
{
	const char *leading[] = { annotation->name, annotation->dso,
				  annotation->profile->events.items[event]->name };
	struct cell cell;

	vec_for_each(line, &annotation->lines) {
		if (line->kind != LINE_CODE)
			continue;
		array_for_each(text, leading) {
			csv__write_text(out, *text);
			fputc(',', out);
		}
		array_for_each(member, members) {
			format_member(member, annotation, event, line, &cell);
			csv__write_cell(out, &cell);
			fputs(member < members + ARRAY_SIZE(members) - 1 ? "," : CSV_LINE_END, out);
		}
	}
}

void annotate__write_csv(FILE *out, const struct selection *selection)
{
	fputs("symbol,dso,event", out);
	array_for_each(member, members)
		fprintf(out, ",%s", member->name);
	fputs(CSV_LINE_END, out);
	selection__annotate(selection, write_events,
			    &(struct exporter){ out, write_csv_function, 0 });
}
