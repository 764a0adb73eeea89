#include "ui/tui/sheet.h"

#include <ctype.h>

size_t sheet__selected(const struct sheet *sheet)
{
	return sheet->shown.len ? sheet->shown.items[sheet->scroll.selected] : NO_LINE;
}

size_t sheet__item_of(const struct sheet *sheet, size_t line)
{
	size_t item = vec_partition(&sheet->shown, *it < line);

	return item && item == sheet->shown.len ? item - 1 : item;
}

void sheet__select(struct sheet *sheet, size_t line)
{
	scroll__go_to(&sheet->scroll, sheet__item_of(sheet, line));
}

struct bookmark sheet__bookmark(const struct sheet *sheet)
{
	struct bookmark bookmark = { .row = sheet->scroll.selected - sheet->scroll.top };

	if (!sheet->shown.len)
		return bookmark;
	for (size_t at = sheet__selected(sheet); at < sheet->annotation->lines.len; at++) {
		bookmark.address = sheet->annotation->lines.items[at].address;
		if (sheet->annotation->lines.items[at].kind == LINE_CODE)
			break;
		bookmark.above++;
	}
	return bookmark;
}

/* The line at an address. Code that cannot be read has lines only where samples still are. */
static size_t line_near(const struct annotation *annotation, u64 address)
{
	size_t line = annotation__line_at(annotation, address);

	if (line != NO_LINE)
		return line;
	for (line = 0; line < annotation->lines.len; line++) {
		if (annotation->lines.items[line].kind == LINE_CODE &&
		    annotation->lines.items[line].address > address)
			break;
	}
	return line;
}

void sheet__return_to(struct sheet *sheet, struct bookmark bookmark)
{
	const struct line *lines = sheet->annotation->lines.items;
	size_t line = line_near(sheet->annotation, bookmark.address);
	struct scroll *scroll = &sheet->scroll;

	while (bookmark.above-- && line && lines[line - 1].kind == LINE_SOURCE)
		line--;
	scroll->selected = sheet__item_of(sheet, line);
	scroll->top = scroll->selected - MIN(bookmark.row, scroll->selected);
}

static void lay_out(struct sheet *sheet, struct bookmark bookmark)
{
	const struct annotation *annotation = sheet->annotation;

	listing__free(&sheet->listing);
	sheet->listing =
		listing__of(annotation, sheet->style, MAX(sheet->columns - ARROW_COLUMNS, 1));
	sheet->shown.len = 0;
	for (u32 line = 0; line < annotation->lines.len; line++) {
		if (annotation->lines.items[line].kind == LINE_CODE || !sheet->style.hides_source)
			vec_push(&sheet->shown, line);
	}
	sheet->scroll.count = sheet->shown.len;
	sheet__return_to(sheet, bookmark);
}

static int compare_heat(const void *a, const void *b, void *context)
{
	const struct line *lines = context;
	u32 first = *(const u32 *)a, second = *(const u32 *)b;

	return COMPARE(lines[second].heat, lines[first].heat) ?: COMPARE(first, second);
}

void sheet__take_annotation(struct sheet *sheet, struct annotation *annotation)
{
	struct bookmark bookmark = sheet__bookmark(sheet);

	listing__free(&sheet->listing);
	annotation__free(&sheet->annotation);
	sheet->annotation = annotation;
	sheet->hot.len = 0;
	for (u32 line = 0; line < annotation->lines.len; line++) {
		if (annotation->lines.items[line].kind == LINE_CODE &&
		    annotation->lines.items[line].heat > 0)
			vec_push(&sheet->hot, line);
	}
	if (sheet->hot.len)
		qsort_r(sheet->hot.items, sheet->hot.len, sizeof(u32), compare_heat,
			annotation->lines.items);
	lay_out(sheet, bookmark);
}

void sheet__take_style(struct sheet *sheet, struct listing_style style, int columns)
{
	if (columns == sheet->columns && style.measure == sheet->style.measure &&
	    style.full_addresses == sheet->style.full_addresses &&
	    style.hides_source == sheet->style.hides_source)
		return;
	sheet->style = style;
	sheet->columns = columns;
	if (sheet->annotation)
		lay_out(sheet, sheet__bookmark(sheet));
}

void sheet__free(struct sheet *sheet)
{
	listing__free(&sheet->listing);
	annotation__free(&sheet->annotation);
	vec_free(&sheet->shown);
	vec_free(&sheet->hot);
}

size_t sheet__cycle_hot(struct sheet *sheet, bool hotter)
{
	size_t count = sheet->hot.len, selected = sheet__selected(sheet), place = 0;

	while (place < count && sheet->hot.items[place] != selected)
		place++;
	if (hotter)
		place = (place ?: count) - 1;
	else
		place = place + 1 < count ? place + 1 : 0;
	sheet__select(sheet, sheet->hot.items[place]);
	return place;
}

static bool has_capital(const char *text)
{
	while (*text && !isupper((u8)*text))
		text++;
	return *text;
}

enum search_result sheet__search(struct sheet *sheet, const char *text, bool backwards)
{
	char *(*find)(const char *, const char *) = has_capital(text) ? strstr : strcasestr;
	size_t count = sheet->shown.len, from = sheet->scroll.selected;
	struct tinted line;

	for (size_t steps = 1; steps <= count; steps++) {
		size_t item = (from + (backwards ? count - steps : steps)) % count;

		listing__line(sheet->listing, sheet->shown.items[item], &line);
		if (!find(line.text + line.margin, text))
			continue;
		scroll__go_to(&sheet->scroll, item);
		return (backwards ? item >= from : item <= from) ? SEARCH_WRAPPED : SEARCH_FOUND;
	}
	return SEARCH_MISSED;
}
