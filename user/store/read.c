#include "store/read.h"

#include "base/text.h"
#include "profile/stacks.h"
#include "store/open.h"
#include "store/reader.h"

#define DETAIL_TABLES                                                                \
	(1U << TABLE_INLINED_CALLS | 1U << TABLE_TYPES | 1U << TABLE_MEMBERS |       \
	 1U << TABLE_FUNCTIONS | 1U << TABLE_SOURCE_FILES | 1U << TABLE_CODE_LINES | \
	 1U << TABLE_LABELS | 1U << TABLE_MAPPINGS)

bool reader__fail(const struct reader *reader)
{
	return store__fail_reading(reader->path, reader->db, reader->error);
}

bool reader__fail_excess(const struct reader *reader, const char *table)
{
	return store__fail_damaged(reader->path, reader->error,
				   "%s yields more than a file of this size can hold", table);
}

bool reader__prepare(struct reader *reader, enum table_id id, const char *columns,
		     sqlite3_stmt **select)
{
	char *sql =
		sqlite3_mprintf("SELECT id%s FROM %s WHERE rowid BETWEEN ? AND ? ORDER BY rowid",
				columns, schema__tables[id].name);
	int result = sql ? sqlite3_prepare_v2(reader->db, sql, -1, select, NULL) : SQLITE_NOMEM;

	sqlite3_free(sql);
	return result == SQLITE_OK || reader__fail(reader);
}

bool reader__find_extent(struct reader *reader, s64 window, enum table_id id,
			 struct id_range *extent)
{
	const char *sql = "SELECT first_id, last_id FROM extents WHERE window_id = ? AND name = ?";
	int result;

	*extent = (struct id_range){ 1, 0 };
	if (!reader->extents && sqlite3_prepare_v2(reader->db, sql, -1, &reader->extents, NULL))
		return reader__fail(reader);
	sqlite3_reset(reader->extents);
	sqlite3_bind_int64(reader->extents, 1, window);
	sqlite3_bind_text(reader->extents, 2, schema__tables[id].name, -1, SQLITE_STATIC);
	result = sqlite3_step(reader->extents);
	if (result != SQLITE_ROW)
		return result == SQLITE_DONE || reader__fail(reader);
	*extent = (struct id_range){ sqlite3_column_int64(reader->extents, 0),
				     sqlite3_column_int64(reader->extents, 1) };
	return true;
}

static bool prepare_select(struct reader *reader, enum table_id id)
{
	const struct table_schema *table = &schema__tables[id];
	char columns[2048];
	struct writer list = writer__over(columns, sizeof(columns));

	for (size_t i = 0; i < table->count; i++) {
		if (reader__wants_field(reader, &table->fields[i]))
			writer__add(&list, ", %s", table->fields[i].name);
	}
	return reader__prepare(reader, id, columns, &reader->selects[id]);
}

bool reader__read_rows(struct reader *reader, enum table_id id, struct id_range rows)
{
	int result;

	if (!reader__wants(reader, id))
		return true;
	if (!reader->selects[id] && !prepare_select(reader, id))
		return false;
	id_range__bind(rows, reader->selects[id]);
	while ((result = sqlite3_step(reader->selects[id])) == SQLITE_ROW) {
		if (!reader__add_row(reader, id, reader->selects[id], &reader->allowance.plain))
			return false;
	}
	return result == SQLITE_DONE || reader__fail(reader);
}

/* Checks the events that were read, and forgets their rows. */
static bool end_events(struct reader *reader)
{
	vec_for_each(event, &reader->events)
		event->sum->hardware.pmus.len = MIN(event->sum->hardware.pmus.len, event->pmus);
	for (size_t i = 0; i < reader->code_rows.len; i++) {
		const struct totals *rest = &reader->code_rows.items[i].unexplained;

		if (rest->samples || rest->period || rest->weight || rest->weighed)
			return store__fail_damaged(reader->path, reader->error,
						   "row %" PRId64
						   " of code_rows is not the sum of its data rows",
						   reader->referents.ids[TABLE_CODE_ROWS].items[i]);
	}
	reader->events.len = reader->code_rows.len = 0;
	for (int id = 0; id < TABLE_COUNT; id++) {
		if (table__is_per_window(id))
			reader->referents.ids[id].len = 0;
	}
	return true;
}

static void reader__init(struct reader *reader, sqlite3 *db, const char *path, struct error *error)
{
	*reader = (struct reader){ .db = db,
				   .path = path,
				   .error = error,
				   .additions = schema__additions(db),
				   .allowance = allowance__of(db),
				   .profile = profile__new(),
				   .unwanted = profile__new(),
				   .running_sums = TABLE_OF(struct running_sum),
				   .thinnings = TABLE_OF(struct thinning),
				   .notes = NOTE_TALLY };
	reader->referents.strings = &reader->profile->strings;
	array_for_each(needed, reader->needed)
		*needed = SET_OF(s64);
}

/* Frees all but the profile of a success. */
static struct profile *reader__finish(struct reader *reader, bool succeeded)
{
	for (int id = 0; id < TABLE_COUNT; id++) {
		sqlite3_finalize(reader->selects[id]);
		table__free(&reader->needed[id]);
		vec_free(&reader->referents.ids[id]);
	}
	sqlite3_finalize(reader->extents);
	vec_free(&reader->windows);
	vec_free(&reader->sums);
	vec_free(&reader->events);
	vec_free(&reader->code_rows);
	vec_free(&reader->source_files);
	vec_free(&reader->depths);
	vec_for_each(value, &reader->packed_values)
		sqlite3_value_free(*value);
	vec_free(&reader->packed_values);
	vec_free(&reader->slots);
	vec_free(&reader->periods);
	table__free(&reader->running_sums);
	table__free(&reader->thinnings);
	table__free(&reader->notes.kinds);
	table__free(&reader->shares);
	profile__free(&reader->unwanted);
	if (!succeeded)
		profile__free(&reader->profile);
	return reader->profile;
}

struct profile *store__read_whole(sqlite3 *db, const char *path, const vec_window *windows,
				  struct error *error)
{
	struct reader reader;
	bool succeeded = true;

	reader__init(&reader, db, path, error);
	reader.chosen = windows;
	for (int id = 0; succeeded && id < TABLE_COUNT; id++) {
		if (reader__wants(&reader, id) && schema__is_packed(db, &schema__tables[id]))
			succeeded = reader__unpack(&reader, id);
		else
			succeeded = reader__read_rows(&reader, id, ALL_IDS);
	}
	return reader__finish(&reader, succeeded && end_events(&reader));
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const s64 *)a, *(const s64 *)b);
}

/* Each run of consecutive ids takes one query. */
static bool read_needed(struct reader *reader, enum table_id id)
{
	AUTO_VEC VEC(s64) ids = {};

	table_for_each(s64, row, &reader->needed[id])
		vec_push(&ids, *row);
	table__free(&reader->needed[id]);
	vec_sort(&ids, compare_ids);
	for (size_t first = 0, last = 0; first < ids.len; first = ++last) {
		while (last + 1 < ids.len && ids.items[last + 1] - 1 == ids.items[last])
			last++;
		if (!reader__read_rows(reader, id,
				       (struct id_range){ ids.items[first], ids.items[last] }))
			return false;
	}
	return true;
}

static bool read_side_tables(struct reader *reader)
{
	if (!reader__find_side_rows(reader))
		return false;
	vec_for_each(window, reader->chosen)
		table__intern(&reader->needed[TABLE_WINDOWS], &window->id);
	for (int id = 0; id < TABLE_COUNT; id++) {
		if (!read_needed(reader, id))
			return false;
	}
	return reader->windows.len == reader->chosen->len ||
	       store__fail_damaged(reader->path, reader->error, "windows.id is not its rowid");
}

/* A wrong extent would leave rows out of the sum, or add those of another window twice. */
static bool read_window(struct reader *reader, const struct window *window)
{
	const s64 *window_ids = reader->referents.ids[TABLE_WINDOWS].items;
	bool are_its_own = true;
	struct id_range extent;
	s64 rows = 0;

	for (int id = 0; id < TABLE_COUNT; id++) {
		if (!table__is_per_window(id))
			continue;
		if (!reader__find_extent(reader, window->id, id, &extent) ||
		    !reader__read_rows(reader, id, extent))
			return false;
		rows += (s64)reader->referents.ids[id].len;
	}
	vec_for_each(event, &reader->events)
		are_its_own &= window_ids[event->window] == window->id;
	if (!end_events(reader))
		return false;
	return (are_its_own && rows == window->row_count) ||
	       store__fail_damaged(reader->path, reader->error,
				   "the rows of window %" PRId64 " do not match its extents",
				   window->id);
}

/* The clock of the earliest window serves for all, whatever their boots. */
static void set_clock(struct reader *reader)
{
	struct capture_info *info = &reader->profile->info;

	vec_for_each(window, &reader->windows) {
		if (window->start_time == info->start_time)
			info->clock_start = window->clock_start;
	}
	info->span = windows__span(reader->chosen);
}

static void note_mixed_stacks(struct reader *reader)
{
	bool some_have = false, some_lack = false;

	vec_for_each(window, &reader->windows) {
		some_have |= window->has_stacks;
		some_lack |= window->has_samples && !window->has_stacks;
	}
	if (some_have && some_lack)
		profile__note(reader->profile, MIXED_STACKS_NOTE);
}

static bool read_chosen(struct reader *reader)
{
	if (!read_side_tables(reader) || !reader__plan_thinning(reader))
		return false;
	set_clock(reader);
	reader__begin_history(reader);
	vec_for_each(window, reader->chosen) {
		if (!read_window(reader, window))
			return false;
	}
	reader__end_history(reader);
	note_tally__write(&reader->notes, reader->profile, reader->chosen->len);
	note_mixed_stacks(reader);
	return true;
}

struct profile *store__sum_windows(sqlite3 *db, const char *path, const vec_window *windows,
				   struct summing summing, struct error *error)
{
	struct reader reader;

	reader__init(&reader, db, path, error);
	reader.is_archive = true;
	reader.chosen = windows;
	reader.sums_windows = windows->len > 1;
	reader.tallies_notes = summing.tallies_notes && reader.sums_windows;
	reader.scales_weights = summing.scales_weights;
	reader.left_out = summing.is_bare ? DETAIL_TABLES : 0;
	reader.data_row_limit = summing.data_row_limit;
	return reader__finish(&reader, read_chosen(&reader));
}

struct profile *store__read_windows(sqlite3 *db, const char *path, const vec_u64 *ids,
				    struct summing summing, struct error *error)
{
	AUTO_VEC vec_window windows = {};

	vec_for_each(id, ids) {
		if (!windows__scan(db, path, (struct id_range){ (s64)*id, (s64)*id }, &windows,
				   error))
			return NULL;
	}
	if (windows.len && windows.len == ids->len)
		return store__sum_windows(db, path, &windows, summing, error);
	error__set(error, false, "cannot read a window of %s: it is no longer there", path);
	return NULL;
}
