#include "hist/grouping_keys.h"

struct entry_key {
	u64 code;		/* a record of `code_keys` */
	struct identity data[]; /* for the keys that need the data row; or the grouper's */
};

struct decoded {
	u64 key;		      /* data_src */
	struct identity identities[]; /* by key of the layout */
};

/* If not, an entry has the number of its code key. */
static bool has_entry_keys(const struct grouping *grouping)
{
	return grouping->grouper || grouping__is_by_data(grouping);
}

void grouping__init_keys(struct grouping *grouping)
{
	u32 code_bytes = 0, entry_bytes = sizeof(struct entry_key);
	const struct hist *hist = grouping->hist;

	vec_for_each(key, &hist->layout.keys)
		*((*key)->flags & COLUMN_DATA ? &entry_bytes : &code_bytes) +=
			sizeof(struct identity);
	entry_bytes += grouping->grouper ? sizeof(struct identity) : 0;
	/* A table's records cannot be empty. */
	code_bytes = MAX(code_bytes, sizeof(struct identity));
	grouping->code_keys = (struct table){ .record_size = code_bytes, .key_size = code_bytes };
	grouping->entry_keys =
		(struct table){ .record_size = entry_bytes, .key_size = entry_bytes };
	grouping->accesses = TABLE_OF(struct decoded);
	grouping->accesses.record_size += hist->layout.keys.len * sizeof(struct identity);
	grouping->code_key = alloc__zeroed(code_bytes, 1);
	grouping->entry_key = alloc__zeroed(entry_bytes, 1);
	strings__init(&grouping->scratch);
}

void grouping__free_keys(struct grouping *grouping)
{
	strings__free(&grouping->scratch);
	table__free(&grouping->code_keys);
	table__free(&grouping->entry_keys);
	table__free(&grouping->accesses);
	free(grouping->code_key);
	free(grouping->entry_key);
}

/* These identities take long to work out, and there are few of them. */
static const struct identity *identify_access(struct grouping *grouping, const struct row *row)
{
	const vec_column *keys = &grouping->hist->layout.keys;
	u32 known = grouping->accesses.len;
	struct decoded *access = table__intern(&grouping->accesses, &row->code->key.data_src);

	for (size_t i = 0; grouping->accesses.len > known && i < keys->len; i++) {
		if (keys->items[i]->flags & COLUMN_DATA_SRC)
			access->identities[i] = keys->items[i]->identify(row, &grouping->scratch);
	}
	return access->identities;
}

static const void *make_code_key(struct grouping *grouping, const struct row *row)
{
	const struct layout *layout = &grouping->hist->layout;
	struct identity *next = grouping->code_key;
	const struct identity *access = NULL;

	vec_for_each(key, &layout->keys) {
		if ((*key)->flags & COLUMN_DATA_SRC) {
			access = access ?: identify_access(grouping, row);
			*next++ = access[key - layout->keys.items];
		} else if (!((*key)->flags & COLUMN_DATA)) {
			*next++ = (*key)->identify(row, &grouping->scratch);
		}
	}
	return grouping->code_key;
}

static const void *make_entry_key(struct grouping *grouping, const struct row *row, u32 code_key)
{
	struct identity *next = grouping->entry_key->data;

	grouping->entry_key->code = code_key;
	if (grouping->grouper)
		*next = grouping->grouper->identify(grouping->grouper->context, row);
	vec_for_each(key, &grouping->hist->layout.keys) {
		if ((*key)->flags & COLUMN_DATA)
			*next++ = (*key)->identify(row, &grouping->scratch);
	}
	return grouping->entry_key;
}

u32 grouping__intern(struct grouping *grouping, const struct row *row, u32 *code_key)
{
	if (*code_key == NOT_YET)
		*code_key = table__intern_id(&grouping->code_keys, make_code_key(grouping, row));
	if (!has_entry_keys(grouping))
		return *code_key;
	return table__intern_id(&grouping->entry_keys, make_entry_key(grouping, row, *code_key));
}

static u32 find_in(const struct table *table, const void *key)
{
	const void *record = table__find(table, key);

	return record ? table__id(table, record) : NO_ID;
}

u32 grouping__find_under(struct grouping *grouping, const struct row *row, u32 code_key)
{
	return find_in(&grouping->entry_keys, make_entry_key(grouping, row, code_key));
}

/* Where an entry's identities are, each kind in the order of the keys. */
struct identities {
	const struct identity *code, *data;
};

static struct identities identities_of(const struct grouping *grouping, u32 entry)
{
	const struct entry_key *key;

	if (!has_entry_keys(grouping))
		return (struct identities){ table__at(&grouping->code_keys, entry), NULL };
	key = table__at(&grouping->entry_keys, entry);
	return (struct identities){ table__at(&grouping->code_keys, key->code), key->data };
}

static const struct identity *next_identity(struct identities *from, const struct column *key)
{
	return key->flags & COLUMN_DATA ? from->data++ : from->code++;
}

const struct identity *grouping__identity(const struct grouping *grouping, u32 entry, size_t index)
{
	const struct column **keys = grouping->hist->layout.keys.items;
	struct identities identities = identities_of(grouping, entry);

	for (size_t i = 0; i < index; i++)
		next_identity(&identities, keys[i]);
	return next_identity(&identities, keys[index]);
}

static int compare_keys(const struct grouping *grouping, u32 a, u32 b)
{
	struct identities left = identities_of(grouping, a), right = identities_of(grouping, b);
	const vec_column *keys = &grouping->hist->layout.keys;
	int order = grouping->grouper ? identity__compare(left.data, right.data) : 0;

	for (size_t i = 0; !order && i < keys->len; i++)
		order = identity__compare(next_identity(&left, keys->items[i]),
					  next_identity(&right, keys->items[i]));
	return order;
}

int grouping__compare(const struct grouping *grouping, const struct entry *a, const struct entry *b)
{
	const vec_column *fields = &grouping->hist->layout.order;
	int order = 0;

	for (size_t i = 0; !order && i < fields->len; i++)
		order = fields->items[i]->compare(b, a);
	order = order
			?: COMPARE(hist__standing(grouping->hist, b),
				   hist__standing(grouping->hist, a));
	return order ?: compare_keys(grouping, a->id, b->id);
}

u32 grouping__find(struct grouping *grouping, const struct row *row)
{
	u32 id = find_in(&grouping->code_keys, make_code_key(grouping, row));

	if (id == NO_ID || !has_entry_keys(grouping))
		return id;
	if (!row->data && grouping->entry_keys.key_size > sizeof(struct entry_key))
		return NO_ID;
	return grouping__find_under(grouping, row, id);
}
