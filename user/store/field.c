#include "store/field.h"

#include "base/text.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a number's low bytes come first");

static u64 get_number(const struct field *field, const struct stored *row)
{
	u64 number = 0;

	memcpy(&number, (const char *)row + field->offset, field->size);
	return number;
}

/* False if it does not fit. */
static bool set_number(const struct field *field, struct stored *row, u64 number)
{
	memcpy((char *)row + field->offset, &number, field->size);
	return field->size == sizeof(number) || number >> 8 * field->size == 0;
}

/* The member's value for the first row of the table that it refers to. */
static u32 first_number(const struct field *field)
{
	return field->null + 1;
}

/* Many SQLite clients fail on text that is not UTF-8, so an odd name is a blob. */
static int bind_text(sqlite3_stmt *statement, int index, const char *text)
{
	AUTO_FREE char *printable = text ? text__printable(text) : NULL;

	if (text && strcmp(printable, text) != 0)
		return sqlite3_bind_blob64(statement, index, text, strlen(text), SQLITE_STATIC);
	return sqlite3_bind_text(statement, index, text, -1, SQLITE_STATIC);
}

int field__bind(const struct field *field, const struct stored *row, sqlite3_stmt *statement,
		int index)
{
	const void *member = (const char *)row + field->offset;
	bool is_null;
	u64 number;

	if (field->type == FIELD_TEXT)
		return bind_text(statement, index, *(const char *const *)member);
	if (field->type == FIELD_SHARE)
		return sqlite3_bind_double(statement, index, *(const double *)member);
	if (field->type == FIELD_BLOB)
		return sqlite3_bind_blob64(statement, index, row->blob.bytes, row->blob.size,
					   SQLITE_STATIC);
	number = get_number(field, row);
	if (field->type == FIELD_NAME)
		return sqlite3_bind_text(statement, index,
					 number < field->limit ? field->names[number] : NULL, -1,
					 SQLITE_STATIC);
	is_null = field->nullable && number == field->null;
	if (field->type == FIELD_GUARDED)
		is_null = !*((const bool *)row + field->detail);
	else if (field->type == FIELD_FLAG)
		number = (number & field->detail) != 0;
	else if (field->type == FIELD_REFERENCE)
		number = number - first_number(field) + 1;
	return is_null ? sqlite3_bind_null(statement, index)
		       : sqlite3_bind_int64(statement, index, (s64)number);
}

static bool read_reference(const struct field *field, struct stored *row, s64 id,
			   const struct referents *referents)
{
	const typeof(*referents->ids) *ids = &referents->ids[field->detail];
	u64 at = (u64)id - 1;

	/* Deleted rows leave gaps. */
	if (at >= ids->len || ids->items[at] != id)
		at = vec_partition(ids, *it < id);
	return at < ids->len && ids->items[at] == id &&
	       set_number(field, row, at + first_number(field));
}

static bool read_integer(const struct field *field, struct stored *row, u64 number)
{
	if (field->limit && number >= field->limit)
		return false;
	if (field->type == FIELD_GUARDED)
		*((bool *)row + field->detail) = true;
	if (field->type == FIELD_FLAG)
		number = get_number(field, row) | (number ? field->detail : 0);
	return set_number(field, row, number);
}

static bool read_text(const struct field *field, struct stored *row, sqlite3_value *value,
		      struct strings *strings)
{
	const char *text = (const char *)sqlite3_value_text(value);

	if (!text || strlen(text) != (size_t)sqlite3_value_bytes(value))
		return false;
	if (field->type == FIELD_TEXT)
		return set_number(field, row, (uintptr_t)strings__intern(strings, text));
	for (u64 number = 0; number < field->limit; number++) {
		if (strcmp(field->names[number], text) == 0)
			return set_number(field, row, number);
	}
	return false;
}

bool field__read(const struct field *field, struct stored *row, sqlite3_value *value,
		 const struct referents *referents)
{
	int type = sqlite3_value_type(value);
	double share;

	if (type == SQLITE_NULL)
		return field->nullable && set_number(field, row, field->null);
	switch (field->type) {
	case FIELD_TEXT:
	case FIELD_NAME:
		return read_text(field, row, value, referents->strings);
	case FIELD_SHARE:
		share = sqlite3_value_double(value);
		memcpy((char *)row + field->offset, &share, sizeof(share));
		return type == SQLITE_FLOAT && share >= 0 && share <= 1;
	case FIELD_BLOB:
		row->blob.bytes = sqlite3_value_blob(value) ?: "";
		row->blob.size = sqlite3_value_bytes(value);
		return type == SQLITE_BLOB && (!field->limit || row->blob.size < field->limit);
	case FIELD_REFERENCE:
		return type == SQLITE_INTEGER &&
		       read_reference(field, row, sqlite3_value_int64(value), referents);
	default:
		return type == SQLITE_INTEGER &&
		       read_integer(field, row, sqlite3_value_int64(value));
	}
}
