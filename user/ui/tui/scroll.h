/* A selection that moves in a list, and the part of the list that is shown. */
#pragma once

#include "ui/tui/bindings.h"

struct scroll {
	size_t count;
	size_t selected; /* 0 in an empty list */
	size_t top;	 /* the first item shown */
	size_t rows;	 /* how many are shown */
	size_t shift;	 /* the columns scrolled off to the left */
};

/* Before drawing: takes the list's length and the room, and brings the selection into view. */
void scroll__fit(struct scroll *scroll, size_t count, int rows);
/* Keeps `shift` within what the widest line needs. */
void scroll__fit_width(struct scroll *scroll, size_t widest, int columns);
/* Puts the selection in the middle of so many rows. */
void scroll__center(struct scroll *scroll, int rows);
/* Selects an item. One that is out of view comes to the middle. */
void scroll__go_to(struct scroll *scroll, size_t item);
/* False if the action is not a movement. */
bool scroll__act(struct scroll *scroll, enum action action);
