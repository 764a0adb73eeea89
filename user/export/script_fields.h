/* What a line of `script` can show: any key of a report, and what only a sample has. */
#pragma once

#include <jansson.h>

#include "hist/column.h"
#include "perfdata/recording.h"

/* One sample of a perf.data, or one data row of a store. */
struct script_line {
	struct entry entry;
	const struct recorded_item *item; /* NULL for a stored row */
	bool has_data_src;
};

struct script_field {
	const char *name;
	const char *help;
	u32 flags; /* enum column_flag */
	void (*format)(const struct script_line *line, struct cell *cell);
	/* Optional: sets its members of a JSON object, where they are more than the cell. */
	void (*put)(json_t *object, const struct script_line *line);
	const struct column *column; /* in place of both, for a key or field of a report */
};

typedef VEC(struct script_field) vec_script_field;

/* Entry `index` of the fields that only `script` has, or NULL past their end. */
const struct script_field *script_fields__at(size_t index);
/* Adds those of a list that are not there yet. */
bool script_fields__parse(vec_script_field *fields, const char *list, struct error *error);
u32 script_fields__flags(const vec_script_field *fields);

void script_field__format(const struct script_field *field, const struct script_line *line,
			  struct cell *cell);
