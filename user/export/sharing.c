#include "export/sharing.h"

#include "base/text.h"
#include "export/caveats.h"
#include "export/csv.h"
#include "export/json_value.h"

vec_string sharing__caveats(const struct sharing_report *report)
{
	vec_string caveats = caveats__of(report->sharing.profile, report->view);

	vec_for_each(note, &report->notes)
		vec_push(&caveats, text__printable(*note));
	return caveats;
}

static void write_members(FILE *out, const struct sharing *sharing,
			  const struct sharing_field *fields, const struct shared_line *line,
			  const struct line_access *access)
{
	struct cell cell;

	for (const struct sharing_field *field = fields; field->name; field++) {
		if (!sharing_field__applies(field, sharing))
			continue;
		sharing_field__format(field, line, access, &cell);
		json__write_member(out, field == fields ? "{" : ", ", field->name, &cell);
	}
}

static json_t *summary_of(const struct sharing_report *report)
{
	CLEANUP(vec_string__free) vec_string caveats = sharing__caveats(report);
	const struct sharing *sharing = &report->sharing;
	json_t *summary = json_object(), *notes = json_array();

	vec_for_each(caveat, &caveats)
		json_array_append_new(notes, json__string(*caveat));
	json__put_count(summary, "schema", JSON_SCHEMA);
	json__put(summary, "target", json__string(sharing->profile->info.target));
	json__put(summary, "duration", json__duration(sharing->profile->info.duration));
	json__put_span(summary, "range", &sharing->profile->info.span);
	json__put_count(summary, "timer_samples", sharing->timer_samples);
	json__put_count(summary, "hardware_samples", sharing->hardware_samples);
	json__put_count(summary, "hidden_lines",
			sharing->lines.len - report->shown + sharing->filtered_lines);
	json__put(summary, "notes", notes);
	return summary;
}

void sharing__write_json(FILE *out, const struct sharing_report *report)
{
	json__open_list(out, summary_of(report), "lines");
	for (size_t i = 0; i < report->shown && !ferror(out); i++) {
		const struct shared_line *line = &report->sharing.lines.items[i];

		fputs(i ? ",\n" : "\n", out);
		write_members(out, &report->sharing, line_fields, line, line->hottest);
		fputs(", \"accesses\": [", out);
		vec_for_each(access, &line->accesses) {
			fputs(access == line->accesses.items ? "\n  " : ",\n  ", out);
			write_members(out, &report->sharing, access_fields, line, access);
			fputc('}', out);
		}
		fputs("]}", out);
	}
	fputs("]}\n", out);
}

static void write_cells(FILE *out, const struct sharing *sharing,
			const struct sharing_field *fields, const struct shared_line *line,
			const struct line_access *access, const char *end)
{
	struct cell cell;

	for (const struct sharing_field *field = fields; field->name; field++) {
		if (!sharing_field__applies(field, sharing))
			continue;
		sharing_field__format(field, line, access, &cell);
		fputs(field == fields ? "" : ",", out);
		csv__write_cell(out, &cell);
	}
	fputs(end, out);
}

void sharing__write_csv(FILE *out, const struct sharing_report *report)
{
	for (const struct sharing_field *field = line_fields; field->name; field++)
		fprintf(out, "line_%s,", field->name);
	for (const struct sharing_field *field = access_fields; field->name; field++) {
		if (sharing_field__applies(field, &report->sharing))
			fprintf(out, "%s%s", field == access_fields ? "" : ",", field->name);
	}
	fputs(CSV_LINE_END, out);
	for (size_t i = 0; i < report->shown && !ferror(out); i++) {
		const struct shared_line *line = &report->sharing.lines.items[i];

		vec_for_each(access, &line->accesses) {
			write_cells(out, &report->sharing, line_fields, line, line->hottest, ",");
			write_cells(out, &report->sharing, access_fields, line, access,
				    CSV_LINE_END);
		}
	}
}
