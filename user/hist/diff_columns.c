#include "hist/diff_columns.h"

#include <math.h>

#define FORMATTER(name)                                                                     \
	static void name(const struct diff_column *column UNUSED,                           \
			 const struct diff_event *event UNUSED, const struct diff_row *row, \
			 struct cell *cell)

struct unit_text diff_event__cost_text(const struct diff_event *event, double cost)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const counts[] = { "", "K", "M", "G", "T", "P", "E", NULL };
	const char *const *unit = diff_event__side(event, SIDE_NEW)->counts_time ? times : counts;
	struct unit_text text;

	if (cost == 0 || (unit == counts && cost < 100000 && cost == floor(cost))) {
		snprintf(text.text, sizeof(text.text), "%.0f", cost);
		return text;
	}
	for (; cost >= 999.5 && unit[1]; unit++)
		cost /= 1000;
	if (cost < 1)
		snprintf(text.text, sizeof(text.text), "%.3g%s", cost, *unit);
	else
		snprintf(text.text, sizeof(text.text), "%.*f%s", (cost < 99.95) + (cost < 9.995),
			 cost, *unit);
	return text;
}

static double unit_cost(const struct diff_event *event, const struct diff_row *row, enum side side)
{
	return trial__unit_cost(&event->trial, row->amounts, side);
}

struct unit_text diff_row__cost_text(const struct diff_event *event, const struct diff_row *row,
				     enum side side)
{
	return diff_event__cost_text(event, event->diff->basis == BASIS_OPERATIONS ||
							    diff__is_of_ranges(event->diff)
						    ? unit_cost(event, row, side)
						    : row->amounts[side].cost);
}

struct unit_text diff_row__cost_change_text(const struct diff_event *event,
					    const struct diff_row *row)
{
	double old = unit_cost(event, row, SIDE_OLD), new = unit_cost(event, row, SIDE_NEW);
	struct unit_text text;

	if (old == 0 || new == 0)
		snprintf(text.text, sizeof(text.text), "%s", new ? "new" : old ? "gone" : "+0%");
	else if (new >= 10 * old)
		snprintf(text.text, sizeof(text.text), "x%.0f", new / old);
	else
		snprintf(text.text, sizeof(text.text), "%+d%%", (int)lround(100 * (new / old - 1)));
	return text;
}

static void set_real(struct cell *cell, const char *text, double value)
{
	cell__set_text(cell, text);
	cell->kind = CELL_REAL;
	cell->real = value;
}

FORMATTER(format_key)
{
	diff_row__format_key(event, row, column->source, cell);
}

FORMATTER(format_field)
{
	column__format(column->source, &row->entries[column->side], cell);
}

FORMATTER(format_delta)
{
	char text[16];

	snprintf(text, sizeof(text), "%+.2f", diff_row__delta(row));
	set_real(cell, text, diff_row__delta(row));
}

FORMATTER(format_cost)
{
	double cost = row->amounts[column->side].cost;

	set_real(cell, diff_event__cost_text(event, cost).text, cost);
	/* A real is written with nine digits, which is less than a second of nanoseconds. */
	if (cost < 0x1p63) {
		cell->kind = CELL_INTEGER;
		cell->integer = llround(cost);
	}
}

FORMATTER(format_exact_cost)
{
	format_cost(column, event, row, cell);
	if (cell->kind == CELL_INTEGER)
		cell__set_integer(cell, cell->integer);
}

FORMATTER(format_unit_cost)
{
	set_real(cell, diff_row__cost_text(event, row, column->side).text,
		 unit_cost(event, row, column->side));
}

FORMATTER(format_cost_change)
{
	cell__set_text(cell, diff_row__cost_change_text(event, row).text);
}

FORMATTER(format_significant)
{
	cell__set_boolean(cell, row->change != CHANGE_NONE);
}

FORMATTER(format_change)
{
	cell__set_text(cell, change__name(row->change));
}

FORMATTER(format_verdict)
{
	cell__set_text(cell, change__name(row->change) ?: "-");
}

static void add(vec_diff_column *columns, struct diff_column column)
{
	vec_for_each(known, columns) {
		if (strcmp(known->name, column.name) == 0)
			return;
	}
	vec_push(columns, column);
}

static void add_sides(vec_diff_column *columns, const char *name, const char *header,
		      struct diff_column column)
{
	for (enum side side = 0; side < SIDES; side++) {
		snprintf(column.name, sizeof(column.name), "%s%s", side == SIDE_OLD ? "old_" : "",
			 name);
		snprintf(column.header, sizeof(column.header), "%s %s",
			 side == SIDE_OLD ? "Old" : "New", header);
		column.numeric = true;
		column.side = side;
		add(columns, column);
	}
}

static void add_source(vec_diff_column *columns, const struct column *source)
{
	struct diff_column column = { .source = source, .format = format_field };
	bool is_overhead = source == columns__named("overhead");

	if (source->identify) {
		snprintf(column.name, sizeof(column.name), "%s", source->name);
		snprintf(column.header, sizeof(column.header), "%s", source->header);
		column.numeric = source->flags & COLUMN_NUMERIC;
		column.is_key = true;
		column.format = format_key;
		add(columns, column);
		return;
	}
	add_sides(columns, source->name, is_overhead ? "Share" : source->header, column);
	if (is_overhead)
		add(columns, (struct diff_column){ "delta", "Delta", .numeric = true,
						   .shows_change = true, .format = format_delta });
}

static void add_costs(vec_diff_column *columns, const struct diff_event *event, bool for_people)
{
	bool per_operation = event->diff->basis == BASIS_OPERATIONS;
	bool per_second = diff__is_of_ranges(event->diff);
	bool is_time = diff_event__side(event, SIDE_NEW)->counts_time;

	if (!for_people || !(per_operation || per_second))
		add_sides(columns, "cost", is_time ? "Time" : "Cost",
			  (struct diff_column){ .format = for_people ? format_cost
								     : format_exact_cost });
	if (per_operation)
		add_sides(columns, "cost_per_op", "/op",
			  (struct diff_column){ .format = format_unit_cost });
	if (per_second)
		add_sides(columns, "cost_per_second", is_time ? "Time/s" : "Cost/s",
			  (struct diff_column){ .format = format_unit_cost });
	if (for_people)
		add(columns,
		    (struct diff_column){ "cost_change", "Change", .numeric = true,
					  .shows_change = true, .format = format_cost_change });
}

static void add_verdict(vec_diff_column *columns, bool for_people)
{
	if (for_people) {
		add(columns, (struct diff_column){ "change", "Verdict", .shows_change = true,
						   .format = format_verdict });
		return;
	}
	add(columns, (struct diff_column){ "significant", .format = format_significant });
	add(columns, (struct diff_column){ "change", .format = format_change });
}

vec_diff_column diff_columns__of(const struct diff_event *event, enum audience audience)
{
	static const char *const sums[] = { "samples", "period", "weight" };
	const struct view *view = event->diff->view;
	bool chosen = view->fields.len && !view->fields_extend && audience != FOR_OBJECTS;
	bool for_people = audience == FOR_PEOPLE;
	vec_diff_column columns = {};

	if (!chosen) {
		add_source(&columns, columns__named("overhead"));
		for (size_t i = 0; !for_people && i < ARRAY_SIZE(sums); i++)
			add_source(&columns, columns__named(sums[i]));
		add_costs(&columns, event, for_people);
		add_verdict(&columns, for_people);
	}
	vec_for_each(source, &event->layout.shown) {
		if ((*source)->identify || vec_contains(&view->fields, *source) ||
		    vec_contains(&view->sort, *source))
			add_source(&columns, *source);
		if (!for_people && *source == columns__named("footprint"))
			add_source(&columns, columns__named("footprint_bound"));
	}
	add_verdict(&columns, for_people);
	return columns;
}

void diff_column__format(const struct diff_column *column, const struct diff_event *event,
			 const struct diff_row *row, struct cell *cell)
{
	cell__clear(cell);
	column->format(column, event, row, cell);
}
