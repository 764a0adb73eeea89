/*
 * Every name here is part of format 1, which must open forever: add, but never rename. A later
 * column belongs to a new enum addition. One that splits rows, or a new word for an enum, needs a
 * new format number, since this reader would take such a store for a damaged one.
 */
#include "store/schema.h"

#include "profile/slim.h"
#include "profile/stacks.h"
#include "store/store.h"

_Static_assert(FOLDED_CODE == 4294967294, "the view `code` knows it");
_Static_assert(LATENCY_BUCKETS == 64, "format 1 numbers the buckets of latency__bucket()");
_Static_assert(LOSS_COUNT == 5 && VERDICT_COUNT == 12, "each needs a column of `events`");

#define FIELD(column, member, ...)                                                             \
	{                                                                                      \
		column, offsetof(struct stored, member), sizeof(((struct stored *)0)->member), \
			.type = __VA_ARGS__                                                    \
	}
#define NUMBER(column, member) FIELD(column, member, FIELD_NUMBER)
#define NUMBER_OR(column, member, none) \
	FIELD(column, member, FIELD_NUMBER, .nullable = true, .null = (none))
#define BELOW(column, member, end) FIELD(column, member, FIELD_NUMBER, .limit = (end))
#define FLAG(column, member, bit) FIELD(column, member, FIELD_FLAG, bit, .limit = 2)
#define BOOLEAN(column, member) BELOW(column, member, 2)
#define GUARDED(column, member, guard) \
	FIELD(column, member, FIELD_GUARDED, offsetof(struct stored, guard), .nullable = true)
#define NAME(column, member, list) \
	FIELD(column, member, FIELD_NAME, .names = (list), .limit = ARRAY_SIZE(list))
#define TEXT(column, member) FIELD(column, member, FIELD_TEXT)
#define TEXT_OR_NULL(column, member) FIELD(column, member, FIELD_TEXT, .nullable = true)
#define REFERENCE(column, member, table) \
	FIELD(column, member, FIELD_REFERENCE, table, .null = NO_ID)
#define REFERENCE_OR(column, member, table, none) \
	FIELD(column, member, FIELD_REFERENCE, table, .nullable = true, .null = (none))
#define ADDED(column, member, ...) FIELD(column, member, __VA_ARGS__, .added = ADDED_NAMES)
#define ADDED_TEXT(column, member) ADDED(column, member, FIELD_TEXT, .nullable = true)
#define ADDED_CALL(column, member) \
	ADDED(column, member, FIELD_REFERENCE, TABLE_INLINED_CALLS, .nullable = true)
#define ANNOTATING(column, member, ...) \
	FIELD(column, member, __VA_ARGS__, .added = ADDED_ANNOTATION)
#define ANNOTATING_REFERENCE(column, member, ...) \
	ANNOTATING(column, member, FIELD_REFERENCE, __VA_ARGS__, .null = NO_ID)
#define OF_DATA(column, member, ...) FIELD(column, member, __VA_ARGS__, .added = ADDED_DATA)
#define DATA_NUMBER(column, member) OF_DATA(column, member, FIELD_NUMBER)
#define DATA_TYPE(column, member) \
	OF_DATA(column, member, FIELD_REFERENCE, TABLE_TYPES, .nullable = true)
#define DATA_NAME(column, member, list) \
	OF_DATA(column, member, FIELD_NAME, .names = (list), .limit = ARRAY_SIZE(list))
#define TOTALS(row)                                                                 \
	NUMBER("samples", row.totals.samples), NUMBER("period", row.totals.period), \
		NUMBER("weight", row.totals.weight), NUMBER("weighed", row.totals.weighed)

static const char *const symbol_levels[] = {
	[SYMBOLS_UNKNOWN] = "unknown",
	[SYMBOLS_NONE] = "none",
	[SYMBOLS_EXPORTED] = "exported",
	[SYMBOLS_ALL] = "all",
};

static const char *const source_gaps[] = {
	[SOURCE_WHOLE] = "none",	   [SOURCE_NO_SPLIT_FILE] = "dwo",
	[SOURCE_NO_SHARED_FILE] = "dwz",   [SOURCE_UNREADABLE] = "unreadable",
	[SOURCE_NO_WORKER] = "no_process",
};

static const char *const coverages[] = {
	[COVERAGE_UNKNOWN] = "unknown",
	[COVERAGE_WHOLE] = "whole",
	[COVERAGE_WINDOW] = "window",
};

static const char *const object_kinds[] = {
	[OBJECT_UNKNOWN] = "unknown", [OBJECT_FILE] = "file", [OBJECT_ANONYMOUS] = "anonymous",
	[OBJECT_KERNEL] = "kernel",   [OBJECT_MARK] = "mark",
};

static const char *const place_kinds[] = {
	[PLACE_UNKNOWN] = "unknown", [PLACE_ANONYMOUS] = "anonymous", [PLACE_HEAP] = "heap",
	[PLACE_STACK] = "stack",     [PLACE_KERNEL] = "kernel",	      [PLACE_FILE] = "file",
	[PLACE_STATIC] = "static",
};

static const char *const allocations[] = {
	[ALLOCATION_UNKNOWN] = "unknown",
	[ALLOCATION_AT_SITE] = "site",
	[ALLOCATION_BEFORE_ATTACH] = "before_attach",
	[ALLOCATION_UNTRACKED] = "untracked",
};

static const char *const type_kinds[] = {
	[TYPE_SCALAR] = "scalar",
	[TYPE_STRUCT] = "struct",
	[TYPE_UNION] = "union",
	[TYPE_ARRAY] = "array",
};

static const char *const event_kinds[] = {
	[EVENT_STALL] = "stall",
	[EVENT_FAULTS] = "faults",
	[EVENT_MEMORY] = "memory",
	[EVENT_COUNTER] = "counter",
};

static const char *const grains[] = {
	[GRAIN_BYTE] = "byte",
	[GRAIN_LINE] = "line",
	[GRAIN_PAGE] = "page",
	[GRAIN_REGION] = "region",
};

static const struct field windows[] = {
	NUMBER_OR("start_time", window.start_time, 0),
	NUMBER_OR("duration", window.duration, 0),
	NAME("coverage", window.coverage, coverages),
	TEXT_OR_NULL("target", window.target),
	TEXT_OR_NULL("host", window.host),
	NUMBER_OR("l1_bytes", window.cache_bytes[1], 0),
	NUMBER_OR("l2_bytes", window.cache_bytes[2], 0),
	NUMBER_OR("l3_bytes", window.cache_bytes[3], 0),
	NUMBER("lost_mapping_records", window.lost_mapping_records),
	BOOLEAN("per_cpu", window.per_cpu),
	BOOLEAN("has_cpu", window.has_cpu),
	BOOLEAN("has_tid", window.has_tid),
	NUMBER_OR("arguments_hash", window.arguments, 0),
	NUMBER_OR("clock_start", window.clock_start, 0),
	TEXT_OR_NULL("boot_id", window.boot_id),
	TEXT_OR_NULL("machine", window.machine),
	ADDED("whole_host", window.whole_host, FIELD_NUMBER, .limit = 2),
	OF_DATA("has_allocs", window.allocs.recorded, FIELD_NUMBER, .limit = 2),
	DATA_NUMBER("alloc_calls", window.allocs.calls),
	DATA_NUMBER("allocs_tracked", window.allocs.tracked),
	DATA_NUMBER("allocs_lost", window.allocs.lost),
	DATA_NUMBER("alloc_cost", window.allocs.cost),
};

static const struct field notes[] = {
	REFERENCE("window_id", owner, TABLE_WINDOWS),
	TEXT("note", note),
};

static const struct field images[] = {
	NUMBER_OR("pid", image.pid, NO_ID),
	NUMBER_OR("start_time", image.start_time, 0),
	TEXT("comm", image.comm),
};

static const struct field contexts[] = {
	REFERENCE("image_id", context.key.image, TABLE_IMAGES),
	TEXT_OR_NULL("comm", context.key.comm),
	TEXT_OR_NULL("cgroup", context.key.cgroup),
	NUMBER_OR("tid", context.key.tid, NO_ID),
	NUMBER_OR("cpu", context.key.cpu, NO_ID),
	ADDED_TEXT("container", context.container.name),
	ADDED_TEXT("container_id", context.container.id),
	ADDED_TEXT("pod", context.container.pod),
	ADDED_TEXT("namespace", context.container.pod_namespace),
};

static const struct field objects[] = {
	NAME("kind", object.key.kind, object_kinds),
	TEXT_OR_NULL("name", object.key.name),
	TEXT_OR_NULL("path", object.path),
	TEXT_OR_NULL("build_id", object.key.build_id),
	NUMBER("instance", object.key.instance),
	NAME("symbols", object.symbols, symbol_levels),
	REFERENCE_OR("image_id", object_image, TABLE_IMAGES, NO_ID),
	ADDED("source_gap", object.source_gap, FIELD_NAME, .names = source_gaps,
	      .limit = SOURCE_GAPS),
	ANNOTATING("foreign_root", object.foreign_root, FIELD_NUMBER, .limit = 2),
};

static const struct field inlined_calls[] = {
	ADDED_TEXT("function", inlined.function),
	ADDED_TEXT("call_file", inlined.call_file),
	ADDED("call_line", inlined.call_line, FIELD_NUMBER, .nullable = true),
	ADDED_CALL("outer_id", inlined.outer),
};

static const struct field types[] = {
	OF_DATA("name", type.key.name, FIELD_TEXT), DATA_NAME("kind", type.kind, type_kinds),
	DATA_NUMBER("size", type.key.size),	    DATA_NUMBER("shape", type.key.shape),
	DATA_TYPE("element_id", type.element),
};

static const struct field members[] = {
	OF_DATA("owner_id", owner, FIELD_REFERENCE, TABLE_TYPES, .null = NO_ID),
	OF_DATA("name", member.name, FIELD_TEXT, .nullable = true),
	OF_DATA("type_id", member.type, FIELD_REFERENCE, TABLE_TYPES),
	DATA_NUMBER("offset", member.offset),
	DATA_NUMBER("bit_offset", member.bit_offset),
	OF_DATA("bit_size", member.bit_size, FIELD_NUMBER, .nullable = true),
	OF_DATA("is_base", member.is_base, FIELD_NUMBER, .limit = 2),
};

static const struct field locations[] = {
	REFERENCE("object_id", location.key.object, TABLE_OBJECTS),
	NUMBER("offset", location.key.offset),
	NUMBER_OR("version", location.key.version, RETURN_ADDRESS),
	NUMBER("address", location.address),
	GUARDED("function", location.function, location.has_function),
	TEXT_OR_NULL("symbol", location.symbol),
	TEXT_OR_NULL("module", location.module),
	TEXT_OR_NULL("instruction", location.instruction),
	NUMBER_OR("bits", location.bits, 0),
	FIELD("bytes", blob, FIELD_BLOB, .limit = MAX_INSTRUCTION_BYTES + 1),
	TEXT_OR_NULL("source_file", location.source_file),
	NUMBER_OR("source_line", location.source_line, 0),
	TEXT_OR_NULL("linkage_name", location.linkage_name),
	ADDED_CALL("inlined_id", location.inlined),
	DATA_TYPE("type_id", location.typed.type),
	DATA_NUMBER("type_offset", location.typed.offset),
	OF_DATA("member", location.typed.member, FIELD_TEXT, .nullable = true),
	OF_DATA("access_size", location.typed.size, FIELD_NUMBER, .nullable = true),
};

static const struct field functions[] = {
	REFERENCE("object_id", function.object, TABLE_OBJECTS),
	NUMBER("start", function.start),
	FIELD("bytes", blob, FIELD_BLOB),
};

static const struct field source_files[] = {
	ANNOTATING("path", source_file, FIELD_TEXT),
};

static const struct field code_lines[] = {
	ANNOTATING_REFERENCE("function_id", owner, TABLE_FUNCTIONS),
	ANNOTATING("offset", line.offset, FIELD_NUMBER),
	ANNOTATING_REFERENCE("file_id", line.file, TABLE_SOURCE_FILES, .nullable = true),
	ANNOTATING("line", line.number, FIELD_NUMBER, .nullable = true),
};

static const struct field labels[] = {
	ANNOTATING_REFERENCE("function_id", owner, TABLE_FUNCTIONS),
	ANNOTATING("address", label.address, FIELD_NUMBER),
	ANNOTATING("name", label.name, FIELD_TEXT),
	ANNOTATING("offset", label.offset, FIELD_NUMBER),
};

static const struct field frames[] = {
	REFERENCE("location_id", frame.location, TABLE_LOCATIONS),
	REFERENCE_OR("caller_id", frame.callers, TABLE_FRAMES, 0),
};

static const struct field places[] = {
	NAME("kind", place.key.kind, place_kinds),
	REFERENCE_OR("object_id", place.key.object, TABLE_OBJECTS, NO_ID),
	TEXT_OR_NULL("variable", place.variable),
	NUMBER("variable_start", place.key.variable_start),
	NUMBER("variable_size", place.key.variable_size),
	NUMBER("device", place.key.device),
	NUMBER("inode", place.key.inode),
	DATA_TYPE("type_id", place.type),
	DATA_NAME("allocation", place.key.allocation, allocations),
	OF_DATA("site_id", place.key.site, FIELD_REFERENCE, TABLE_FRAMES, .nullable = true),
};

static const struct field mappings[] = {
	OF_DATA("image_id", paging.image, FIELD_REFERENCE, TABLE_IMAGES, .null = NO_ID),
	DATA_NUMBER("start_address", paging.start),
	DATA_NUMBER("end_address", paging.end),
	DATA_NUMBER("resident_bytes", paging.resident_bytes),
	DATA_NUMBER("huge_bytes", paging.huge_bytes),
};

static const struct field events[] = {
	REFERENCE("window_id", owner, TABLE_WINDOWS),
	TEXT("name", event.name),
	NAME("kind", event.kind, event_kinds),
	NUMBER_OR("sample_period", event.period, 0),
	BOOLEAN("imported", event.imported),
	BOOLEAN("counts_time", event.counts_time),
	BOOLEAN("has_weights", event.has_weights),
	GUARDED("expected_samples", event.expected, event.has_expected),
	NUMBER("lost_table_full", event.lost[LOSS_TABLE_FULL]),
	NUMBER("lost_ring_full", event.lost[LOSS_RING_FULL]),
	NUMBER("lost_skipped", event.lost[LOSS_SKIPPED]),
	NUMBER("lost_bypassed", event.lost[LOSS_BYPASSED]),
	NUMBER("lost_dropped", event.lost[LOSS_DROPPED]),
	NUMBER("lost_addresses", event.lost_addresses),
	NUMBER("case_exact", event.verdicts[VERDICT_EXACT]),
	NUMBER("case_inferred", event.verdicts[VERDICT_INFERRED]),
	NUMBER("case_variable_only", event.verdicts[VERDICT_ANCHORED]),
	NUMBER("case_base_overwritten", event.verdicts[VERDICT_OVERWRITTEN]),
	NUMBER("case_uncertain_path", event.verdicts[VERDICT_UNCERTAIN_PATH]),
	NUMBER("case_unsupported_form", event.verdicts[VERDICT_UNSUPPORTED_FORM]),
	NUMBER("case_no_access", event.verdicts[VERDICT_NO_ACCESS]),
	NUMBER("case_branch_target", event.verdicts[VERDICT_BRANCH_TARGET]),
	NUMBER("case_return", event.verdicts[VERDICT_RETURN]),
	NUMBER("case_slow_arithmetic", event.verdicts[VERDICT_SLOW_ARITHMETIC]),
	NUMBER("case_restart", event.verdicts[VERDICT_RESTART]),
	NUMBER("case_undecoded", event.verdicts[VERDICT_UNDECODED]),
	TEXT_OR_NULL("facility", event.hardware.facility),
	TEXT_OR_NULL("perf_events", event.hardware.perf_events),
	NUMBER_OR("ldlat", event.hardware.ldlat, 0),
	NUMBER("throttles", event.hardware.throttles),
	FIELD("running_share", event.hardware.running_share, FIELD_SHARE),
	BOOLEAN("coarsened", event.coarsened),
	NUMBER("data_row_limit", event.data_row_limit),
	NUMBER("access_capacity", event.reservoir.capacity),
	NUMBER("priority_limit", event.reservoir.limit),
};

static const struct field pmus[] = {
	REFERENCE("event_id", owner, TABLE_EVENTS),
	NUMBER("cpu", pmu.cpu),
	TEXT_OR_NULL("name", pmu.name),
};

static const struct field code_rows[] = {
	REFERENCE("event_id", owner, TABLE_EVENTS),
	REFERENCE("location_id", code.key.location, TABLE_LOCATIONS),
	REFERENCE("context_id", code.key.context, TABLE_CONTEXTS),
	REFERENCE_OR("frame_id", code.key.stack, TABLE_FRAMES, 0),
	NUMBER("data_src", code.key.data_src),
	FLAG("kernel", code.key.flags, CODE_KERNEL),
	FLAG("writes_back", code.key.flags, CODE_WRITES_BACK),
	FLAG("minor_fault", code.key.flags, CODE_MINOR_FAULT),
	FLAG("major_fault", code.key.flags, CODE_MAJOR_FAULT),
	FLAG("inexact", code.key.flags, CODE_INEXACT),
	OF_DATA("after_flush", code.key.flags, FIELD_FLAG, CODE_AFTER_FLUSH, .limit = 2),
	NAME("finest_grain", code.grain, grains),
	TOTALS(code),
};

static const struct field latencies[] = {
	REFERENCE("code_row_id", owner, TABLE_CODE_ROWS),
	BELOW("bucket", latency.bucket, LATENCY_BUCKETS),
	NUMBER("samples", latency.samples),
};

static const struct field data_rows[] = {
	REFERENCE("code_row_id", owner, TABLE_CODE_ROWS),
	REFERENCE("place_id", data.key.place, TABLE_PLACES),
	NUMBER("address", data.key.address),
	NUMBER("offset", data.key.offset),
	NAME("grain", data.key.grain, grains),
	BOOLEAN("inferred", data.key.inferred),
	BELOW("bucket", data.key.latency, LATENCY_BUCKETS),
	TOTALS(data),
};

static const struct field other_rows[] = {
	REFERENCE("event_id", owner, TABLE_EVENTS),
	REFERENCE("context_id", other.key.context, TABLE_CONTEXTS),
	TOTALS(other),
	FIELD("frame_id", other.key.stack, FIELD_REFERENCE, TABLE_FRAMES, .nullable = true,
	      .added = ADDED_STACKS),
};

static const struct field block_rows[] = {
	ANNOTATING_REFERENCE("event_id", owner, TABLE_EVENTS),
	ANNOTATING_REFERENCE("context_id", block.key.context, TABLE_CONTEXTS),
	ANNOTATING_REFERENCE("start_id", block.key.start, TABLE_LOCATIONS, .nullable = true),
	ANNOTATING_REFERENCE("end_id", block.key.end, TABLE_LOCATIONS),
	ANNOTATING("records", block.records, FIELD_NUMBER),
	ANNOTATING("cycles", block.cycles, FIELD_NUMBER),
};

static const struct field accesses[] = {
	REFERENCE("code_row_id", owner, TABLE_CODE_ROWS),
	REFERENCE("place_id", access.place, TABLE_PLACES),
	NUMBER("time", access.time),
	NUMBER_OR("tid", access.tid, NO_ID),
	NUMBER_OR("cpu", access.cpu, NO_CPU),
	NUMBER("address", access.address),
	NUMBER("offset", access.offset),
	FIELD("size", access_size, FIELD_NUMBER, .limit = 1 << 15, .nullable = true),
	BOOLEAN("inferred", access_inferred),
	NUMBER("weight", access.weight),
	NUMBER("priority", access.priority),
};

static const struct field data_sources[] = {
	NUMBER("data_src", source.word),	 TEXT_OR_NULL("op", source.op),
	TEXT_OR_NULL("mem", source.level),	 TEXT_OR_NULL("snoop", source.snoop),
	TEXT_OR_NULL("tlb", source.tlb),	 TEXT_OR_NULL("locked", source.locked),
	TEXT_OR_NULL("blocked", source.blocked),
};

/* clang-format off */
#define TABLE(fields) { #fields, fields, ARRAY_SIZE(fields) }
/* clang-format on */

const struct table_schema schema__tables[TABLE_COUNT] = {
	[TABLE_WINDOWS] = TABLE(windows),
	[TABLE_NOTES] = TABLE(notes),
	[TABLE_IMAGES] = TABLE(images),
	[TABLE_CONTEXTS] = TABLE(contexts),
	[TABLE_OBJECTS] = TABLE(objects),
	[TABLE_INLINED_CALLS] = TABLE(inlined_calls),
	[TABLE_TYPES] = TABLE(types),
	[TABLE_MEMBERS] = TABLE(members),
	[TABLE_LOCATIONS] = TABLE(locations),
	[TABLE_FUNCTIONS] = TABLE(functions),
	[TABLE_SOURCE_FILES] = TABLE(source_files),
	[TABLE_CODE_LINES] = TABLE(code_lines),
	[TABLE_LABELS] = TABLE(labels),
	[TABLE_FRAMES] = TABLE(frames),
	[TABLE_PLACES] = TABLE(places),
	[TABLE_MAPPINGS] = TABLE(mappings),
	[TABLE_EVENTS] = TABLE(events),
	[TABLE_PMUS] = TABLE(pmus),
	[TABLE_CODE_ROWS] = TABLE(code_rows),
	[TABLE_LATENCIES] = TABLE(latencies),
	[TABLE_DATA_ROWS] = TABLE(data_rows),
	[TABLE_OTHER_ROWS] = TABLE(other_rows),
	[TABLE_BLOCK_ROWS] = TABLE(block_rows),
	[TABLE_ACCESSES] = TABLE(accesses),
	[TABLE_DATA_SOURCES] = TABLE(data_sources),
};

/* For users' own queries; memtrace never reads them. */
static const char views[] =
	"CREATE UNIQUE INDEX data_sources_by_word ON data_sources (data_src);\n"
	"CREATE VIEW code AS SELECT\n"
	"  r.id, e.window_id, e.name AS event, i.pid, c.tid, c.cpu, c.comm, c.cgroup,\n"
	"  coalesce(l.module, o.name) AS dso, l.symbol,\n"
	"  l.symbol || iif(l.version = 4294967294, '+?', printf('+0x%x', l.address - l.function))\n"
	"    AS symbol_iaddr,\n"
	"  l.instruction AS insn, r.kernel, s.op, s.mem, s.snoop, s.tlb,\n"
	"  r.samples, r.period, r.weight,\n"
	"  c.container, c.pod, c.namespace, l.source_file, l.source_line, n.function AS inlined,\n"
	"  t.name AS type, iif(t.id, l.type_offset, NULL) AS type_offset, iif(t.id, l.member, "
	"NULL) AS member\n"
	"FROM code_rows r\n"
	"  JOIN events e ON e.id = r.event_id\n"
	"  JOIN contexts c ON c.id = r.context_id\n"
	"  JOIN images i ON i.id = c.image_id\n"
	"  JOIN locations l ON l.id = r.location_id\n"
	"  JOIN objects o ON o.id = l.object_id\n"
	"  LEFT JOIN inlined_calls n ON n.id = l.inlined_id\n"
	"  LEFT JOIN types t ON t.id = l.type_id AND NOT r.inexact\n"
	"  LEFT JOIN data_sources s ON s.data_src = r.data_src;\n"
	"CREATE VIEW data AS SELECT\n"
	"  d.id, c.window_id, c.event, c.pid, c.tid, c.cpu, c.comm, c.cgroup,\n"
	"  c.dso, c.symbol, c.symbol_iaddr, c.insn, c.kernel, c.op, c.mem, c.snoop, c.tlb,\n"
	"  coalesce(p.variable, o.name, CASE p.kind WHEN 'unknown' THEN NULL\n"
	"    WHEN 'anonymous' THEN '[anon]' ELSE '[' || p.kind || ']' END) AS variable,\n"
	"  CASE WHEN d.grain != 'region' THEN d.address END AS address,\n"
	"  d.grain, d.inferred, d.samples, d.period, d.weight,\n"
	"  c.container, c.pod, c.namespace, c.source_file, c.source_line, c.inlined,\n"
	"  c.type, c.type_offset, c.member, p.allocation,\n"
	"  a.symbol AS alloc_symbol, a.source_file AS alloc_file, a.source_line AS alloc_line\n"
	"FROM data_rows d\n"
	"  JOIN code c ON c.id = d.code_row_id\n"
	"  JOIN places p ON p.id = d.place_id\n"
	"  LEFT JOIN frames f ON f.id = p.site_id\n"
	"  LEFT JOIN locations a ON a.id = f.location_id\n"
	"  LEFT JOIN objects o ON o.id = p.object_id;\n";

_Static_assert(CUT_DEPTH == 1 && CUT_FOLDED == 5 && CUT_COUNT == 7, "stores have these numbers");

/*
 * The view goes from the outermost frames inwards, so it takes one step for each frame. The LIMIT
 * does what MATERIALIZED would, for which SQLite before 3.35 refuses the whole file.
 */
static const char stack_additions[] =
	"ALTER TABLE other_rows ADD COLUMN frame_id INTEGER REFERENCES frames;\n"
	"CREATE VIEW IF NOT EXISTS stacks AS WITH RECURSIVE\n"
	"  named AS (SELECT f.id, f.caller_id, coalesce(l.module, o.name) AS dso,\n"
	"      l.symbol, l.source_file, l.source_line,\n"
	"      CASE iif(o.kind = 'mark', l.offset, 0) WHEN 1 THEN 'too_deep' WHEN 2 THEN "
	"'no_rule'\n"
	"        WHEN 3 THEN 'unreadable' WHEN 4 THEN 'no_room' WHEN 5 THEN 'folded'\n"
	"        WHEN 6 THEN 'skid' END AS cut\n"
	"    FROM frames f\n"
	"      JOIN locations l ON l.id = f.location_id\n"
	"      JOIN objects o ON o.id = l.object_id LIMIT -1),\n"
	"  walk (frame_id, caller_id, dso, symbol, source_file, source_line, truncated, depth, "
	"path)\n"
	"  AS (SELECT *, 1, coalesce(symbol, dso, '[unknown]') FROM named WHERE caller_id IS NULL\n"
	"    UNION ALL SELECT n.id, n.caller_id, n.dso, n.symbol, n.source_file, n.source_line,\n"
	"      truncated, depth + 1, path || ';' || coalesce(n.symbol, n.dso, '[unknown]')\n"
	"    FROM walk JOIN named n ON n.caller_id = frame_id)\n"
	"SELECT * FROM walk;\n";

static void add_definition(sqlite3_str *sql, const struct table_schema *table)
{
	static const char *const sql_types[] = {
		[FIELD_NUMBER] = "INTEGER",  [FIELD_FLAG] = "INTEGER",
		[FIELD_GUARDED] = "INTEGER", [FIELD_REFERENCE] = "INTEGER",
		[FIELD_NAME] = "TEXT",	     [FIELD_TEXT] = "TEXT",
		[FIELD_SHARE] = "REAL",	     [FIELD_BLOB] = "BLOB",
	};

	sqlite3_str_appendf(sql, "CREATE TABLE %s (\n  id INTEGER PRIMARY KEY", table->name);
	for (size_t i = 0; i < table->count; i++) {
		const struct field *field = &table->fields[i];

		if (field->added == ADDED_STACKS)
			continue;
		sqlite3_str_appendf(sql, ",\n  %s %s%s", field->name, sql_types[field->type],
				    field->nullable ? "" : " NOT NULL");
		if (field->type == FIELD_REFERENCE)
			sqlite3_str_appendf(sql, " REFERENCES %s",
					    schema__tables[field->detail].name);
	}
	sqlite3_str_appendall(sql, "\n);\n");
}

int schema__create(sqlite3 *db, int version)
{
	sqlite3_str *sql = sqlite3_str_new(db);
	char *text;
	int result;

	sqlite3_str_appendf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;\n",
			    APPLICATION_ID, version);
	array_for_each(table, schema__tables)
		add_definition(sql, table);
	sqlite3_str_appendall(sql, views);
	text = sqlite3_str_finish(sql);
	result = text ? sqlite3_exec(db, text, NULL, NULL, NULL) : SQLITE_NOMEM;
	sqlite3_free(text);
	return result;
}

int schema__add_stacks(sqlite3 *db)
{
	char text[64];

	snprintf(text, sizeof(text), "PRAGMA user_version = %d", STORE_VERSION_WITH_STACKS);
	return sqlite3_exec(db, stack_additions, NULL, NULL, NULL)
		       ?: sqlite3_exec(db, text, NULL, NULL, NULL);
}

static int prepare(sqlite3 *db, sqlite3_str *sql, sqlite3_stmt **statement)
{
	char *text = sqlite3_str_finish(sql);
	int result = text ? sqlite3_prepare_v2(db, text, -1, statement, NULL) : SQLITE_NOMEM;

	sqlite3_free(text);
	return result;
}

int schema__prepare_insert(sqlite3 *db, enum table_id id, u32 additions, sqlite3_stmt **statement)
{
	sqlite3_str *sql = sqlite3_str_new(db);

	sqlite3_str_appendf(sql, "INSERT INTO %s VALUES (NULL", schema__tables[id].name);
	for (size_t i = 0; i < schema__tables[id].count; i++) {
		if (field__is_in(&schema__tables[id].fields[i], additions))
			sqlite3_str_appendall(sql, ", ?");
	}
	sqlite3_str_appendall(sql, ")");
	return prepare(db, sql, statement);
}

static bool has_stacks(sqlite3 *db)
{
	CLEANUP(cleanup_statement) sqlite3_stmt *version = NULL;

	/* After a failure, asking for a column too many can only fail again. */
	return sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &version, NULL) ||
	       sqlite3_step(version) != SQLITE_ROW ||
	       sqlite3_column_int(version, 0) >= STORE_VERSION_WITH_STACKS;
}

static bool has_column(sqlite3 *db, const char *table, const char *column)
{
	return sqlite3_table_column_metadata(db, "main", table, column, NULL, NULL, NULL, NULL,
					     NULL) == SQLITE_OK;
}

bool schema__is_packed(sqlite3 *db, const struct table_schema *table)
{
	return !has_column(db, table->name, NULL) && has_column(db, "packed_columns", NULL) &&
	       has_stacks(db);
}

u32 schema__additions(sqlite3 *db)
{
	u32 additions = ~(u32)ADDED_STACKS;

	array_for_each(table, schema__tables) {
		if (schema__is_packed(db, table))
			continue;
		for (size_t i = 0; i < table->count; i++) {
			if ((table->fields[i].added & additions) &&
			    !has_column(db, table->name, table->fields[i].name))
				additions &= ~(u32)table->fields[i].added;
		}
	}
	return additions | (has_stacks(db) ? ADDED_STACKS : 0);
}
