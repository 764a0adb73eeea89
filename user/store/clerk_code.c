/* Locations and functions: which are one, and how the stored ones learn more. */
#include "profile/slim.h"
#include "store/clerk.h"

/* The columns of the search for a location. */
enum {
	FOUND_ID,
	FOUND_AGREES,
	FOUND_DETAIL,
	FOUND_LACKS,
	FOUND_COLUMNS
};

enum lack {
	LACKS_SYMBOL = 1,
	LACKS_FUNCTION = 2,
	LACKS_INSTRUCTION = 4,
	LACKS_SOURCE = 8,
	LACKS_TYPE = 16,
};

static enum object_kind kind_of(const struct clerk *clerk, const struct location *location)
{
	return profile__object(clerk->profile, location->key.object)->key.kind;
}

/* A version that is none of the special ones. */
static u32 version_from(u64 hash)
{
	return hash % (FOLDED_CODE - 1) + 1;
}

/* Each run numbers the versions of generated code anew. In the store they go by their bytes. */
static struct stored location_row(const struct clerk *clerk, u32 number)
{
	struct stored row = rows__entry(clerk->profile, TABLE_LOCATIONS, number);
	struct location *location = &row.location;
	u32 version = location->key.version;

	if (!clerk->from_store && version && version < FOLDED_CODE && location->byte_count)
		location->key.version =
			version_from(hash__bytes(location->bytes, location->byte_count));
	return row;
}

/*
 * In a file or the kernel's own text, an offset always means the same, and either side may lack
 * the name. Elsewhere other code may have come to the address, and the names have to agree.
 */
static s64 search(struct clerk *clerk, const struct stored *row, s64 found[FOUND_COLUMNS])
{
	enum object_kind kind = kind_of(clerk, &row->location);
	bool is_folded = location__is_folded(&row->location);

	return sql__first(
		clerk->sql,
		CLERK_BIND(
			clerk,
			"SELECT id, ($1 OR $2) AND coalesce(module, :module) IS NULL AND (symbol"
			"  IS NULL OR :symbol IS NULL OR ($1 AND function IS :function))"
			" OR (symbol, module, function) IS (:symbol, :module, :function),"
			" detail, (symbol IS NULL) + 2 * (function IS NULL) + 4 * (instruction IS"
			"  NULL) + 8 * (coalesce(source_file, inlined_id) IS NULL)"
			"  + 16 * (type_id IS NULL) FROM locations"
			" WHERE object_id = :object_id AND offset = :offset AND version IS "
			":version",
			TABLE_LOCATIONS, row,
			kind == OBJECT_FILE && (!is_folded || row->location.has_function),
			kind == OBJECT_KERNEL && !is_folded),
		found, FOUND_COLUMNS);
}

static u32 knowledge_of(const struct location *location)
{
	return (location->symbol ? LACKS_SYMBOL : 0) |
	       (location->has_function ? LACKS_FUNCTION : 0) |
	       (location->instruction ? LACKS_INSTRUCTION : 0) |
	       (location->source_file || location->inlined ? LACKS_SOURCE : 0) |
	       (location->typed.type ? LACKS_TYPE : 0);
}

#define UPDATE_LOCATION(clerk, row, id, columns) \
	CLERK_RUN(clerk, "UPDATE locations SET " columns " WHERE id = $1", TABLE_LOCATIONS, row, id)

static void upgrade(struct clerk *clerk, const struct stored *row, s64 id, u32 lacks)
{
	u32 gains = lacks & knowledge_of(&row->location);

	if (gains & (LACKS_SYMBOL | LACKS_FUNCTION))
		UPDATE_LOCATION(clerk, row, id,
				"address = :address, function = :function, symbol = :symbol,"
				" linkage_name = :linkage_name, module = :module");
	if (gains & LACKS_INSTRUCTION)
		UPDATE_LOCATION(clerk, row, id,
				"instruction = :instruction, bits = :bits, bytes = :bytes");
	if (gains & LACKS_SOURCE) {
		UPDATE_LOCATION(clerk, row, id,
				"source_file = :source_file, source_line = :source_line,"
				" inlined_id = :inlined_id");
		clerk__hold(clerk, TABLE_INLINED_CALLS, row->location.inlined);
	}
	if (gains & LACKS_TYPE) {
		UPDATE_LOCATION(clerk, row, id,
				"type_id = :type_id, type_offset = :type_offset, member = :member,"
				" access_size = :access_size");
		clerk__hold(clerk, TABLE_TYPES, row->location.typed.type);
	}
}

/* Moves on to where other code at the same address goes. */
static void step_aside(struct location *location)
{
	const char *symbol = location->symbol ?: "";

	if (location__is_folded(location) || location->key.version == RETURN_ADDRESS)
		location->key.offset = location__next_offset(location);
	else
		location->key.version =
			version_from(hash__mix(hash__text(symbol), location->key.version + 1ULL));
}

s64 clerk__enter_location(struct clerk *clerk, u32 number)
{
	struct stored row = location_row(clerk, number);
	const vec_u8 *details = clerk->details;
	s64 detail = details && number < details->len ? details->items[number] : DETAIL_NONE;
	s64 found[FOUND_COLUMNS], id;

	while ((id = search(clerk, &row, found)) && !found[FOUND_AGREES])
		step_aside(&row.location);
	if (!clerk->uses)
		return id;
	if (id)
		upgrade(clerk, &row, id, found[FOUND_LACKS]);
	else
		id = clerk__insert(clerk, TABLE_LOCATIONS, &row);
	if (detail > found[FOUND_DETAIL])
		SQL_RUN(clerk->sql, "UPDATE locations SET detail = ?2 WHERE id = ?1", id, detail);
	return id;
}

static void write_function(struct clerk *clerk, u32 number)
{
	struct stored row = rows__entry(clerk->profile, TABLE_FUNCTIONS, number);
	s64 known[3]; /* its id, and whether it takes lines, and labels */

	/* Those of other code would be wrong, and could lie outside this. */
	sql__first(clerk->sql,
		   CLERK_BIND(clerk,
			      "SELECT id, bytes = :bytes AND NOT EXISTS"
			      "  (SELECT 1 FROM code_lines WHERE function_id = f.id),"
			      " bytes = :bytes AND NOT EXISTS"
			      "  (SELECT 1 FROM labels WHERE function_id = f.id)"
			      " FROM functions f WHERE object_id = :object_id AND start = :start",
			      TABLE_FUNCTIONS, &row),
		   known, 3);
	if (!known[0] && row.blob.size > clerk->code_allowance)
		return;
	clerk->code_allowance -= known[0] ? 0 : row.blob.size;
	clerk__set_id(clerk, TABLE_FUNCTIONS, number,
		      known[0] ?: clerk__insert(clerk, TABLE_FUNCTIONS, &row));
	if (!known[0] || known[1])
		rows__put_lines(&clerk->sink, clerk->profile, number);
	if (!known[0] || known[2])
		rows__put_labels(&clerk->sink, clerk->profile, number);
}

void clerk__write_functions(struct clerk *clerk)
{
	CLEANUP(table__free) struct table written = SET_OF(struct function_key);
	const struct profile *profile = clerk->profile;

	for (u32 number = 0; profile->functions.len && number < clerk->ids[TABLE_LOCATIONS].len;
	     number++) {
		const struct location *location = profile__location(profile, number);
		s64 id = clerk->ids[TABLE_LOCATIONS].items[number];
		struct function_key key = { location->function, location->key.object };

		if (id <= 0 || location__is_folded(location))
			continue;
		if (!location->has_function)
			key.start = SQL_RUN(clerk->sql,
					    "SELECT function FROM locations WHERE id = ?1", id);
		table__intern(&written, &key);
	}
	table_for_each(struct function_code, code, &profile->functions) {
		if (table__find(&written, &code->key))
			write_function(clerk, table__id(&profile->functions, code));
	}
}

static void recall_location(struct clerk *clerk, u32 number, struct recall *recall)
{
	struct stored row = location_row(clerk, number);
	enum object_kind kind = kind_of(clerk, &row.location);
	s64 found[2];

	if (kind != OBJECT_FILE && kind != OBJECT_KERNEL)
		return;
	sql__first(clerk->sql,
		   CLERK_BIND(clerk,
			      "SELECT detail, EXISTS (SELECT 1 FROM functions"
			      "  WHERE object_id = l.object_id AND start = l.function)"
			      " FROM locations l WHERE object_id = :object_id AND offset = :offset"
			      " AND version IS :version AND module IS NULL",
			      TABLE_LOCATIONS, &row),
		   found, 2);
	recall->details.items[number] = MIN((u64)found[0], DETAIL_SOURCE);
	recall->has_code.items[number] = found[1];
}

void clerk__recall(struct clerk *clerk, struct recall *recall)
{
	for (u32 number = 0; number < clerk->profile->locations.len; number++) {
		vec_push(&recall->details, DETAIL_NONE);
		vec_push(&recall->has_code, recall->fleeting.items[number]);
		if (!recall->fleeting.items[number])
			recall_location(clerk, number, recall);
	}
}

static const char *column_text(struct profile *profile, sqlite3_stmt *select, int column)
{
	return profile__string(profile, (const char *)sqlite3_column_text(select, column));
}

void clerk__lend_names(struct clerk *clerk, struct profile *profile)
{
	for (u32 number = 0; number < profile->locations.len; number++) {
		struct location *location = profile__location(profile, number);
		sqlite3_stmt *select;

		if (location->symbol || location->has_function)
			continue;
		select = SQL_BIND(clerk->sql,
				  "SELECT symbol, linkage_name, function, address FROM locations"
				  " WHERE id = ?1",
				  clerk__id(clerk, TABLE_LOCATIONS, number));
		while (sql__next(clerk->sql, select)) {
			location->symbol = column_text(profile, select, 0);
			location->linkage_name = column_text(profile, select, 1);
			location->has_function = sqlite3_column_type(select, 2) != SQLITE_NULL;
			location->function = sqlite3_column_int64(select, 2);
			location->address = sqlite3_column_int64(select, 3);
		}
	}
}
