/* The columns and rows of the hist view, fitted to the screen. */
#pragma once

#include "hist/roster.h"
#include "ui/tui/draw.h"
#include "ui/tui/scroll.h"

/* Widths follow the rows that have been on the screen, and only grow, so that columns keep still.
 */
struct hist_table {
	VEC(struct table_column {
		const struct column *column;
		size_t natural; /* the width that cuts nothing */
		size_t width;	/* 0 if there is no room for it */
		bool has_values;
	})
	columns;
	bool has_marks; /* of inferred rows */
};

/* Room for other lines, under the selected row. */
struct gap {
	size_t lines;
	size_t skipped; /* lines, rows included, that this pushes off the top */
	bool has_cursor;
};

void hist_table__free(struct hist_table *table);
/*
 * The heading and the rows that `scroll` shows. Once that is scrolled sideways, no column is cut
 * or left out.
 */
void hist_table__draw(struct hist_table *table, const struct roster *roster, struct scroll *scroll,
		      const struct terminal *terminal, struct box box, struct gap gap);
