#include "export/json_value.h"

#include "base/moment.h"
#include "base/text.h"
#include "base/units.h"

#define USUAL_PRECISION JSON_REAL_PRECISION(9)

json_t *json__string(const char *text)
{
	json_t *string = text ? json_string(text) : json_null();
	AUTO_FREE char *printable = string ? NULL : text__printable(text);

	return string ?: json_string(printable);
}

/* jansson's integers are signed. */
static json_t *count_of(u64 count)
{
	return count > INT64_MAX ? json_real((double)count) : json_integer((json_int_t)count);
}

json_t *json__cell(const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_TEXT:
		return json__string(cell->text);
	case CELL_INTEGER:
		return count_of(cell->integer);
	case CELL_REAL:
		return json_real(cell->real);
	case CELL_BOOLEAN:
		return json_boolean(cell->integer);
	default:
		return json_null();
	}
}

void json__put(json_t *object, const char *name, json_t *value)
{
	json_object_set_new_nocheck(object, name, value);
}

void json__put_count(json_t *object, const char *name, u64 count)
{
	json__put(object, name, count_of(count));
}

void json__put_known(json_t *object, const char *name, u64 count, bool known)
{
	json__put(object, name, known ? count_of(count) : json_null());
}

void json__put_span(json_t *object, const char *name, const struct time_span *span)
{
	json_t *range;

	if (!span->windows)
		return;
	range = json_object();
	json__put(range, "start", json_string(moment__iso(span->start).text));
	json__put(range, "end", json_string(moment__iso(span->end).text));
	json__put_count(range, "windows", span->windows);
	json__put_count(range, "rolled_up", span->rolled_up);
	json__put_count(range, "gaps", span->gaps);
	json__put(range, "gap_duration", json_real((double)span->gap_time / NS_PER_SECOND));
	json__put(object, name, range);
}

void json__put_column(json_t *row, const struct column *column, const struct entry *entry)
{
	struct cell cell;

	column__format(column, entry, &cell);
	json__put(row, column->name, json__cell(&cell));
}

void json__dump(FILE *out, json_t *value, size_t flags)
{
	/* ASCII only, so that no name can steer a terminal. */
	flags |= JSON_ENSURE_ASCII;
	json_dumpf(value, out, flags & JSON_REAL_PRECISION(31) ? flags : flags | USUAL_PRECISION);
	json_decref(value);
}

void json__write_member(FILE *out, const char *before, const char *name, const struct cell *cell)
{
	const char *pieces[] = { before, "\"", name, "\": " };

	array_for_each(piece, pieces)
		fputs_unlocked(*piece, out);
	if (cell->kind == CELL_UNKNOWN)
		fputs_unlocked("null", out);
	else if (cell->kind == CELL_INTEGER)
		fprintf(out, "%" PRIu64, cell->integer);
	else
		json__dump(out, json__cell(cell), JSON_ENCODE_ANY);
}

void json__open_list(FILE *out, json_t *object, const char *name)
{
	fputc('{', out);
	json__dump(out, object, JSON_EMBED);
	fprintf(out, ", \"%s\": [", name);
}

json_t *json__duration(u64 nanoseconds)
{
	return nanoseconds ? json_real((double)nanoseconds / NS_PER_SECOND) : json_null();
}
