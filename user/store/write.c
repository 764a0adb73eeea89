#include "store/write.h"

#include "profile/stacks.h"
#include "store/field.h"
#include "store/pack.h"
#include "store/rows.h"
#include "store/store.h"

struct builder {
	struct row_sink sink;
	sqlite3 *db;
	sqlite3_stmt *inserts[TABLE_COUNT];
	u32 additions;
	int result; /* the first failure, after which nothing is done */
};

static void insert(struct row_sink *sink, enum table_id id, const struct stored *row)
{
	struct builder *builder = (struct builder *)sink;
	const struct table_schema *table = &schema__tables[id];
	sqlite3_stmt **statement = &builder->inserts[id];
	int column = 0;

	if (!builder->result && !*statement)
		builder->result =
			schema__prepare_insert(builder->db, id, builder->additions, statement);
	for (size_t i = 0; !builder->result && i < table->count; i++) {
		if (field__is_in(&table->fields[i], builder->additions))
			builder->result = field__bind(&table->fields[i], row, *statement, ++column);
	}
	if (builder->result)
		return;
	sqlite3_step(*statement);
	builder->result = sqlite3_reset(*statement);
}

static void write_side_tables(struct row_sink *sink, const struct profile *profile)
{
	for (int id = 0; id < TABLE_COUNT; id++) {
		for (u32 number = 0; number < rows__count(profile, id); number++) {
			struct stored row = rows__entry(profile, id, number);

			insert(sink, id, &row);
		}
	}
	for (u32 number = 0; number < profile->types.len; number++)
		rows__put_members(sink, profile, number);
	for (u32 number = 0; number < profile->functions.len; number++) {
		rows__put_lines(sink, profile, number);
		rows__put_labels(sink, profile, number);
	}
}

/* Unlike a plain ":memory:", this database is one block of bytes, which can be had in place. */
static int begin(sqlite3 **db, int version, bool has_stacks)
{
	const unsigned flags = SQLITE_DESERIALIZE_RESIZEABLE | SQLITE_DESERIALIZE_FREEONCLOSE;
	const char *const start = "PRAGMA journal_mode = OFF; PRAGMA cache_size = 64; BEGIN";
	int result =
		sqlite3_open_v2(":memory:", db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);

	result = result ?: sqlite3_deserialize(*db, "main", NULL, 0, 0, flags);
	/* Each table wastes half a page, which counts where a file is to be small. */
	if (!result && has_stacks)
		result = sqlite3_exec(*db, "PRAGMA page_size = 1024", NULL, NULL, NULL);
	result = result ?: sqlite3_exec(*db, start, NULL, NULL, NULL);
	result = result ?: schema__create(*db, version);
	return result || !has_stacks ? result : schema__add_stacks(*db);
}

sqlite3 *store__build(const struct profile *profile, struct error *error)
{
	bool has_stacks = profile__has_stacks(profile);
	struct builder builder = { .sink = row_sink__new(insert),
				   .additions = has_stacks ? UINT32_MAX : ~(u32)ADDED_STACKS };

	builder.result = begin(&builder.db,
			       profile->info.allocs.recorded ? STORE_VERSION_WITH_SITES
							     : STORE_VERSION_WITHOUT_SITES,
			       has_stacks);
	write_side_tables(&builder.sink, profile);
	rows__put_window(&builder.sink, profile);
	if (!builder.result)
		builder.result = sqlite3_exec(builder.db, "COMMIT", NULL, NULL, NULL);
	if (!builder.result && has_stacks)
		builder.result = store__pack(builder.db);
	if (builder.result)
		error__set(error, false, "%s",
			   builder.result == SQLITE_FULL ? "it would exceed 1 GiB (record less)"
							 : sqlite3_errstr(builder.result));
	array_for_each(statement, builder.inserts)
		sqlite3_finalize(*statement);
	row_sink__free(&builder.sink);
	if (!builder.result)
		return builder.db;
	sqlite3_close(builder.db);
	return NULL;
}
