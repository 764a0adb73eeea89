#include "ui/tui/scroll.h"

#define SHIFT_COLUMNS 8

static size_t minus(size_t a, size_t b)
{
	return a > b ? a - b : 0;
}

static void keep_in_view(struct scroll *scroll)
{
	size_t rows = MAX(scroll->rows, 1);

	scroll->selected = MIN(scroll->selected, minus(scroll->count, 1));
	scroll->top = MIN(scroll->top, MIN(scroll->selected, minus(scroll->count, rows)));
	scroll->top = MAX(scroll->top, minus(scroll->selected + 1, rows));
}

void scroll__fit(struct scroll *scroll, size_t count, int rows)
{
	scroll->count = count;
	scroll->rows = MAX(rows, 0);
	keep_in_view(scroll);
}

void scroll__fit_width(struct scroll *scroll, size_t widest, int columns)
{
	scroll->shift = MIN(scroll->shift, minus(widest, MAX(columns, 0)));
}

void scroll__center(struct scroll *scroll, int rows)
{
	scroll->rows = MAX(rows, 0);
	scroll->top = minus(scroll->selected, scroll->rows / 2);
}

void scroll__go_to(struct scroll *scroll, size_t item)
{
	scroll->selected = item;
	if (item < scroll->top || item - scroll->top >= scroll->rows)
		scroll__center(scroll, (int)scroll->rows);
}

bool scroll__act(struct scroll *scroll, enum action action)
{
	size_t page = MAX(scroll->rows, 1);

	switch (action) {
	case ACTION_UP:
		scroll->selected = minus(scroll->selected, 1);
		break;
	case ACTION_DOWN:
		scroll->selected++;
		break;
	case ACTION_PAGE_UP:
		scroll->selected = minus(scroll->selected, page);
		scroll->top = minus(scroll->top, page);
		break;
	case ACTION_PAGE_DOWN:
		scroll->selected += page;
		scroll->top += page;
		break;
	case ACTION_FIRST:
		scroll->selected = 0;
		break;
	case ACTION_LAST:
		scroll->selected = scroll->count;
		break;
	case ACTION_SCROLL_LEFT:
		scroll->shift = minus(scroll->shift, SHIFT_COLUMNS);
		break;
	case ACTION_SCROLL_RIGHT:
		scroll->shift += SHIFT_COLUMNS;
		break;
	default:
		return false;
	}
	keep_in_view(scroll);
	return true;
}
