/* The column names, the dotted line and the rows. */
#pragma once

#include "ui/stdio/report.h"

#define GRID_GAP 2
/* What `max_width` has to allow for `typeoff`. A wider one makes the lines longer. */
#define MEMBER_WIDTH 30
#define INFERRED_MARK " *"
#define COLOR_RED "\033[31m"
#define COLOR_GREEN "\033[32m"

struct grid_column {
	const char *header;
	bool numeric;
	unsigned give; /* how readily it gives up width; 0 if it is never cut */
};

/* Any table. Each function gets `context`. */
struct grid_source {
	const void *context;
	size_t rows, columns;
	struct grid_column (*column)(const void *context, size_t index);
	/* Fills the cell, and returns its colour or NULL. */
	const char *(*cell)(const void *context, size_t row, size_t index, struct cell *cell);
	bool (*inferred)(const void *context, size_t row);
};

/* Long names are cut to keep padded lines within `max_width`, unless that is 0. */
void grid__write_source(FILE *out, const struct grid_source *source, const struct text_style *style,
			size_t max_width);
/* The same for a report's rows. With `callers`, each has its own under it. */
void grid__write(FILE *out, const struct hist *hist, const struct text_style *style,
		 size_t max_width, const struct callers_view *callers);
