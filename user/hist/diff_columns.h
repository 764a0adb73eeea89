/* The columns of a diff, which its text, JSON and CSV share. */
#pragma once

#include "base/units.h"
#include "hist/diff.h"

struct diff_column {
	char name[48];
	char header[48];
	bool numeric;
	bool is_key;
	bool shows_change; /* it takes the colour of the row's change */
	enum side side;
	const struct column *source; /* the report's key or field, if it is one */
	void (*format)(const struct diff_column *column, const struct diff_event *event,
		       const struct diff_row *row, struct cell *cell);
};

typedef VEC(struct diff_column) vec_diff_column;

enum audience {
	FOR_PEOPLE,
	FOR_TABLES,  /* every figure, unless -F names some */
	FOR_OBJECTS, /* every figure */
};

vec_diff_column diff_columns__of(const struct diff_event *event, enum audience audience);
void diff_column__format(const struct diff_column *column, const struct diff_event *event,
			 const struct diff_row *row, struct cell *cell);

/* A row's cost, for each operation if those are known: "1.25s", "3.10M". */
struct unit_text diff_row__cost_text(const struct diff_event *event, const struct diff_row *row,
				     enum side side);
/* How that changed: "+25%", "x12", "new" or "gone". */
struct unit_text diff_row__cost_change_text(const struct diff_event *event,
					    const struct diff_row *row);
/* A cost in the event's unit, likewise. */
struct unit_text diff_event__cost_text(const struct diff_event *event, double cost);
