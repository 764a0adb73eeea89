#include "export/script.h"

#include "base/text.h"
#include "export/csv.h"
#include "export/json_value.h"
#include "profile/data_src.h"

/* One long name should not widen all the lines after it. */
#define MAX_PADDED_WIDTH 32

static void write_padded(struct script_writer *writer, size_t index, const char *text,
			 bool is_number)
{
	size_t width = text__width(text);
	int padding = 0;

	if (index == writer->widths.len)
		vec_push(&writer->widths, 0);
	if (width <= MAX_PADDED_WIDTH) {
		writer->widths.items[index] = MAX(writer->widths.items[index], width);
		padding = (int)(writer->widths.items[index] - width);
	}
	fprintf(writer->out, "%s%*s%s%*s", index ? "  " : "", is_number ? padding : 0, "", text,
		is_number || index + 1 == writer->fields.len ? 0 : padding, "");
}

static void write_text(struct script_writer *writer, const struct script_line *line)
{
	for (size_t i = 0; i < writer->fields.len; i++) {
		const struct script_field *field = &writer->fields.items[i];
		AUTO_FREE char *printable = NULL;
		char text[CELL_TEXT_SIZE + 32];
		struct cell cell;

		script_field__format(field, line, &cell);
		/* The suffix of a pid or tid is its name, which is a field of its own here. */
		snprintf(text, sizeof(text), "%s%s",
			 cell.kind == CELL_UNKNOWN ? NOT_AVAILABLE : cell.text,
			 cell.kind == CELL_INTEGER ? "" : cell.suffix);
		printable = text__printable(text);
		if (writer->separator)
			text__write_separated(writer->out, writer->separator, i == 0, printable);
		else
			write_padded(writer, i, printable, cell.kind == CELL_INTEGER);
	}
	fputc('\n', writer->out);
}

static void write_json(struct script_writer *writer, const struct script_line *line)
{
	json_t *object = json_object();
	bool shows_address = false;
	struct cell cell;

	vec_for_each(field, &writer->fields) {
		if (field->put) {
			field->put(object, line);
			continue;
		}
		script_field__format(field, line, &cell);
		json__put(object, field->name, json__cell(&cell));
		shows_address |=
			(field->flags & COLUMN_ADDRESS) || strcmp(field->name, "addr") == 0;
	}
	if (line->entry.inferred)
		json__put(object, "inferred", json_true());
	if (shows_address && line->entry.grain != GRAIN_BYTE &&
	    (line->entry.first.data->key.address ||
	     line->entry.first.data->key.place != UNKNOWN_PLACE))
		json__put(object, "granularity", json_string(grain__name(line->entry.grain)));
	/* Enough digits for nanoseconds in a year. */
	json__dump(writer->out, object, JSON_REAL_PRECISION(16));
	fputc('\n', writer->out);
}

static void write_csv_heading(const struct script_writer *writer)
{
	vec_for_each(field, &writer->fields)
		fprintf(writer->out, "%s%s", field == writer->fields.items ? "" : ",", field->name);
	fputs(CSV_LINE_END, writer->out);
}

static void write_csv(struct script_writer *writer, const struct script_line *line)
{
	struct cell cell;

	vec_for_each(field, &writer->fields) {
		script_field__format(field, line, &cell);
		if (field != writer->fields.items)
			fputc(',', writer->out);
		csv__write_cell(writer->out, &cell);
	}
	fputs(CSV_LINE_END, writer->out);
}

const struct script_format *script_formats__named(const char *name)
{
	static const struct script_format formats[] = {
		{ "text", NULL, write_text },
		{ "json", NULL, write_json },
		{ "csv", write_csv_heading, write_csv },
	};

	array_for_each(format, formats) {
		if (strcmp(format->name, name) == 0)
			return format;
	}
	return NULL;
}

void script_writer__free(struct script_writer *writer)
{
	vec_free(&writer->fields);
	vec_free(&writer->widths);
}
