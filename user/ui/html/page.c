#include "ui/html/page.h"

#include "export/stacks.h"
#include "profile/slim.h"

/* In columns. A C++ name can have thousands. */
#define LONGEST_NAME 400

json_t *page__text(const char *text)
{
	AUTO_FREE char *printable = text ? text__printable(text) : NULL;
	AUTO_FREE char *cut = text ? text__shorten(printable, LONGEST_NAME) : NULL;

	return json__string(cut);
}

json_t *page__sentences(const vec_string *sentences)
{
	json_t *list = json_array();

	vec_for_each(sentence, sentences) {
		AUTO_FREE char *printable = text__printable(*sentence);

		page__append(list, json__string(printable));
	}
	return list;
}

json_t *page__cell(const struct cell *cell)
{
	char text[CELL_SHOWN_SIZE];

	if (cell->kind == CELL_UNKNOWN)
		return json_null();
	cell__shown(cell, text);
	/* Only the kernel's mark tells anything. */
	return page__text(text + (text__same(cell->prefix, "[.] ") ? strlen(cell->prefix) : 0));
}

json_t *page__key(const struct row *row, const char *key)
{
	struct cell cell;

	stacks__format_key(row, columns__named(key), &cell);
	return page__text(cell.kind == CELL_UNKNOWN ? NULL : cell.text);
}

json_t *page__time(u64 nanoseconds)
{
	return nanoseconds ? json_integer((json_int_t)(nanoseconds / NS_PER_MS)) : json_null();
}

json_t *page__address(u64 address)
{
	return json_sprintf("0x%" PRIx64, address);
}

void page__append(json_t *list, json_t *value)
{
	json_array_append_new(list, value);
}

void page__link_code(const struct page *page, json_t *object, u32 location, bool exact)
{
	const struct location *at = profile__location(page->profile, location);
	struct function function = function__of(page->profile, at);
	struct function_identity identity = function__identity(&function, page->profile);
	const void *listed = table__find(&page->annotated, &identity);

	if (!listed)
		return;
	json__put_count(object, "code", table__id(&page->annotated, listed));
	if (exact && !location__is_folded(at))
		json__put(object, "at", page__address(at->address - function.start));
}

void page__link_layout(const struct page *page, json_t *object, const struct typed_access *typed,
		       bool exact)
{
	const struct data_type *type = typed ? profile__type(page->profile, typed->type) : NULL;
	json_t *link;

	if (!type)
		return;
	link = json_object();
	json__put(link, "type", json__string(type->key.name));
	json__put_count(link, "size", type->key.size);
	json__put_known(link, "offset", typed->offset, exact);
	json__put(object, "layout", link);
}
