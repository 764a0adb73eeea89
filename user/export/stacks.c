#include "export/stacks.h"

#include "profile/stacks.h"

static void add_keys(vec_column *keys, const vec_column *columns)
{
	vec_for_each(column, columns) {
		if ((*column)->identify && !vec_contains(keys, *column))
			vec_push(keys, *column);
	}
}

void stacks__add_keys(vec_column *keys, const struct view *view)
{
	add_keys(keys, &view->sort);
	add_keys(keys, &view->fields);
}

bool stacks__has_key(const struct row *row, const struct column *key)
{
	static const char *const of_thread[] = { "comm", "pid", "tid", "cpu" };

	if (!row__is_other(row) || (key->flags & COLUMN_CGROUP))
		return true;
	array_for_each(name, of_thread) {
		if (strcmp(key->name, *name) == 0)
			return true;
	}
	return false;
}

void stacks__format_key(const struct row *row, const struct column *key, struct cell *cell)
{
	struct entry entry = { .first = *row, .inferred = row->data && row->data->key.inferred };

	cell->kind = CELL_UNKNOWN;
	if (stacks__has_key(row, key))
		column__format(key, &entry, cell);
	/* Without its suffix, a page would pass for its first byte. */
	if (cell->kind == CELL_TEXT && (key->flags & COLUMN_ADDRESS)) {
		size_t length = strlen(cell->text);

		snprintf(cell->text + length, sizeof(cell->text) - length, "%s", cell->suffix);
	}
	if (cell->kind == CELL_TEXT && !cell->text[0])
		cell->kind = CELL_UNKNOWN;
}

u32 stacks__shown(const struct view *view, const struct row *row)
{
	return view->callers.wish == CALLERS_HIDDEN ? 0 : row->code->key.stack;
}

bool stacks__are_unwound(const struct profile *profile)
{
	vec_for_each(event, &profile->events) {
		if (profile->frames.len && !(*event)->imported && event__has_stacks(*event))
			return true;
	}
	return false;
}

const char *stacks__unnamed(const struct profile *profile, u32 location, bool are_unwound)
{
	const struct object_key *object =
		&profile__object(profile, profile__location(profile, location)->key.object)->key;

	return are_unwound && object->kind == OBJECT_ANONYMOUS && object->name ? object->name
									       : UNKNOWN_FRAME;
}

const char *stacks__function(const struct profile *profile, u32 location, bool are_unwound,
			     struct cell *cell)
{
	struct code_row code = { .key.location = location };

	stacks__format_key(&(struct row){ .profile = profile, .code = &code },
			   columns__named("symbol"), cell);
	return cell->kind == CELL_UNKNOWN ? stacks__unnamed(profile, location, are_unwound)
					  : cell->text;
}
