/* An annotation as the browser shows it: which lines, in which style, and the selected one. */
#pragma once

#include "ui/tui/scroll.h"
#include "ui/tui/tui.h"

/* Between a line's figures and its address. */
#define ARROW_COLUMNS 3

/* A line, by what stays the same when the annotation is made again. */
struct bookmark {
	u64 address;  /* of the instruction that it is, or that it is the source of */
	size_t above; /* how many lines above that instruction */
	size_t row;   /* on the screen */
};

/* A "line" is an index into the annotation, and an "item" one into `shown`. */
struct sheet {
	struct annotation *annotation;
	struct listing *listing;
	struct listing_style style;
	int columns;
	vec_u32 shown; /* lines, in order */
	vec_u32 hot;   /* the lines with samples, hottest first */
	struct scroll scroll;
};

/* Both keep the selection. The second does nothing if nothing has changed. */
void sheet__take_annotation(struct sheet *sheet, struct annotation *annotation);
void sheet__take_style(struct sheet *sheet, struct listing_style style, int columns);
void sheet__free(struct sheet *sheet);

/* NO_LINE if there are none. */
size_t sheet__selected(const struct sheet *sheet);
/* The item of a line; for one that is hidden, of the next that is not. */
size_t sheet__item_of(const struct sheet *sheet, size_t line);
void sheet__select(struct sheet *sheet, size_t line);
struct bookmark sheet__bookmark(const struct sheet *sheet);
void sheet__return_to(struct sheet *sheet, struct bookmark bookmark);

/* Selects the next cooler or hotter line, round and round. Returns its place in `hot`. */
size_t sheet__cycle_hot(struct sheet *sheet, bool hotter);

enum search_result {
	SEARCH_MISSED,
	SEARCH_FOUND,
	SEARCH_WRAPPED,
};

/* Selects the next line that shows a text. Case matters only if the text has a capital. */
enum search_result sheet__search(struct sheet *sheet, const char *text, bool backwards);

/* All but the status line. */
void sheet__draw(struct sheet *sheet, const struct tui *tui);
/* A window with all that is known of the selected line, and the notes. */
void sheet__open_details(const struct sheet *sheet, struct tui *tui);
