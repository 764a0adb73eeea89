#include <stdarg.h>

#include "profile/data_src.h"
#include "ui/tui/sheet.h"
#include "ui/tui/widgets.h"

PRINTF_LIKE(3) static void add(vec_string *lines, const char *name, const char *format, ...)
{
	va_list arguments;
	char text[8192];
	int length = snprintf(text, sizeof(text), "%-11.100s  ", name);

	va_start(arguments, format);
	vsnprintf(text + length, sizeof(text) - length, format, arguments);
	va_end(arguments);
	vec_push(lines, alloc__string(text));
}

static void add_commonest(vec_string *lines, const char *name, const struct line_samples *samples,
			  const struct commonest *value)
{
	if (value->text)
		add(lines, name, "%s (%.0f%% of its samples%s)", value->text,
		    100.0 * (double)value->samples / (double)samples->totals.samples,
		    value == &samples->data && samples->inferred ? ", inferred" : "");
}

static void add_samples(vec_string *lines, const struct annotation *annotation,
			const struct line *line)
{
	for (size_t i = 0; line->samples && i < annotation->profile->events.len; i++) {
		const struct line_samples *samples = &line->samples[i];

		if (!samples->totals.samples)
			continue;
		add(lines, annotation->profile->events.items[i]->name,
		    "%.2f%% of the function, %llu samples, period %llu", samples->percent,
		    samples->totals.samples, samples->totals.period);
		add_commonest(lines, "  Op", samples, &samples->op);
		add_commonest(lines, "  Data", samples, &samples->data);
		add_commonest(lines, "  Level", samples, &samples->level);
		if (samples->totals.weighed)
			add(lines, "  Latency", "%.0f cycles on average", samples->latency);
	}
}

static void add_line(vec_string *lines, const struct annotation *annotation,
		     const struct line *line)
{
	if (line->source_file)
		add(lines, "Source", "%s:%u", line->source_file, line->source_line);
	if (line->kind != LINE_CODE)
		return;
	add(lines, "Address", "%#" PRIx64, line->address);
	if (line->refers_to != REFERS_TO_NOTHING && line->reference.name)
		add(lines, "Refers to", "%s+0x%" PRIx64, line->reference.name,
		    line->reference.offset);
	if (line->member)
		add(lines, "Member", "%s", line->member);
	if (line->origin)
		add(lines, "Pointer", "%s", line->origin);
	add_samples(lines, annotation, line);
}

void sheet__open_details(const struct sheet *sheet, struct tui *tui)
{
	const struct annotation *annotation = sheet->annotation;
	CLEANUP(vec_string__free) vec_string lines = {};

	add(&lines, "Function", "%s", annotation->name ?: NOT_AVAILABLE);
	add(&lines, "Object", "%s", annotation->dso ?: NOT_AVAILABLE);
	if (sheet__selected(sheet) != NO_LINE)
		add_line(&lines, annotation, &annotation->lines.items[sheet__selected(sheet)]);
	vec_for_each(note, &annotation->notes) {
		vec_push(&lines, alloc__string(""));
		vec_push(&lines, alloc__string(*note));
	}
	pager__open(tui, "Details", &lines);
}
