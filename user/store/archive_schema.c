/* As in schema.c, every name here is in users' stores: add, but never rename. */
#include "store/archive_schema.h"

#include "store/store.h"

/*
 * No row table has an index, which would be a quarter of its size: a window's rows are written
 * together, and `extents` says where. The indexes are for finding a side row by what it means.
 */
static const char additions[] =
	"ALTER TABLE windows ADD COLUMN span INTEGER NOT NULL DEFAULT 0;\n"
	"ALTER TABLE windows ADD COLUMN rolled_up INTEGER NOT NULL DEFAULT 0;\n"
	"ALTER TABLE windows ADD COLUMN parts INTEGER NOT NULL DEFAULT 1;\n"
	"ALTER TABLE windows ADD COLUMN row_count INTEGER NOT NULL DEFAULT 0;\n"
	"ALTER TABLE events ADD COLUMN weighted_period INTEGER;\n"
	"ALTER TABLE images ADD COLUMN boot INTEGER NOT NULL DEFAULT 0;\n"
	"ALTER TABLE locations ADD COLUMN detail INTEGER NOT NULL DEFAULT 0;\n"
	"CREATE TABLE extents (\n"
	"  window_id INTEGER NOT NULL REFERENCES windows,\n"
	"  name TEXT NOT NULL,\n"
	"  first_id INTEGER NOT NULL,\n"
	"  last_id INTEGER NOT NULL,\n"
	"  PRIMARY KEY (window_id, name)\n"
	") WITHOUT ROWID;\n"
	"CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;\n"
	"CREATE TABLE uses (id INTEGER PRIMARY KEY, count INTEGER NOT NULL);\n"
	"CREATE INDEX windows_by_time ON windows (start_time);\n"
	"CREATE INDEX windows_by_tier ON windows (rolled_up, start_time, row_count);\n"
	"CREATE INDEX notes_by_window ON notes (window_id);\n"
	"CREATE INDEX events_by_window ON events (window_id);\n"
	"CREATE INDEX images_by_pid ON images (pid, start_time, comm);\n"
	"CREATE INDEX contexts_by_image ON contexts (image_id, tid, cpu, cgroup);\n"
	"CREATE INDEX objects_by_name ON objects (name, image_id, build_id, instance);\n"
	"CREATE INDEX inlined_calls_by_line ON inlined_calls (call_line, outer_id);\n"
	"CREATE INDEX types_by_shape ON types (shape, size);\n"
	"CREATE INDEX members_by_owner ON members (owner_id);\n"
	"CREATE INDEX locations_by_offset ON locations (object_id, offset);\n"
	"CREATE INDEX functions_by_start ON functions (object_id, start);\n"
	"CREATE INDEX source_files_by_path ON source_files (path);\n"
	"CREATE INDEX code_lines_by_function ON code_lines (function_id);\n"
	"CREATE INDEX labels_by_function ON labels (function_id);\n"
	"CREATE INDEX frames_by_location ON frames (location_id, caller_id);\n"
	"CREATE INDEX places_by_object ON places (object_id, variable_start, inode, site_id);\n"
	"CREATE INDEX mappings_by_image ON mappings (image_id);\n"
	"INSERT INTO places (kind, variable_start, variable_size, device, inode, allocation)\n"
	"  VALUES ('unknown', 0, 0, 0, 0, 'unknown');\n";

int archive_schema__create(sqlite3 *db)
{
	int result = sqlite3_exec(db, "PRAGMA page_size = 4096; PRAGMA auto_vacuum = INCREMENTAL",
				  NULL, NULL, NULL);

	result = result ?: schema__create(db, STORE_VERSION_OF_DAEMON);
	return result ?: sqlite3_exec(db, additions, NULL, NULL, NULL);
}
