#include "store/open.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "store/store.h"

#define MAGIC "SQLite format 3"
#define WAL_MODE 2
#define BUSY_MILLISECONDS 5000
#define POLL_MILLISECONDS 5
/* SQLite's locks are on the page at 1 GiB, after its PENDING and RESERVED bytes. */
#define SHARED_FIRST (0x40000000 + 2)
#define SHARED_BYTES 510
#define LOG_INDEX_REGION 32768

/* The start of every SQLite file: sqlite.org/fileformat.html. Numbers are big-endian. */
struct header {
	char magic[16];
	u16 page_size; /* 1 means 65,536 */
	u8 write_version, read_version;
	u8 unused[8];
	u32 pages;
	u8 rest[68];
};

_Static_assert(sizeof(struct header) == 100, "it is read from the file as it is");

bool store__has_magic(const u8 bytes[8])
{
	return memcmp(bytes, MAGIC, 8) == 0;
}

bool store__fail_damaged(const char *path, struct error *error, const char *format, ...)
{
	AUTO_FREE char *printable = NULL;
	va_list arguments;
	char cause[160];

	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	printable = text__printable(cause);
	return fail(error, "%s is damaged: %s (copy or record it again)", path, printable);
}

static bool fail_locked(const char *path, struct error *error)
{
	return fail(error, "cannot read %s: another program has locked it (try again later)", path);
}

bool store__fail_reading(const char *path, sqlite3 *db, struct error *error)
{
	int code = sqlite3_errcode(db);

	if (code == SQLITE_BUSY)
		return fail_locked(path, error);
	if (code == SQLITE_READONLY)
		return fail(error,
			    "cannot read %s: a change to it was left unfinished (open it once with "
			    "sqlite3, as its owner)",
			    path);
	if (code == SQLITE_NOMEM)
		return fail(error,
			    "cannot read %s: out of memory (free some, or raise the limit on it)",
			    path);
	if (code == SQLITE_IOERR || code == SQLITE_FULL)
		return fail(error, "cannot read %s: %s (check that its disk works and is not full)",
			    path, sqlite3_errmsg(db));
	if (code == SQLITE_CANTOPEN)
		return fail(error,
			    "cannot read %s: %s (check the permissions of its -wal and -shm files)",
			    path, sqlite3_errmsg(db));
	return store__fail_damaged(path, error, "%s", sqlite3_errmsg(db));
}

static bool fail_errno(const char *path, struct error *error)
{
	return fail(error, "cannot read %s: %s (%s)", path, strerror(errno),
		    errno == EACCES ? "ask its owner for access, or use sudo"
				    : "name a recording with -i");
}

/* As SQLite's readers do. A writer needs these bytes to itself before it removes its log. */
static bool lock_for_reading(int fd)
{
	struct flock shared = { .l_type = F_RDLCK, .l_start = SHARED_FIRST, .l_len = SHARED_BYTES };

	for (int waited = 0; waited < BUSY_MILLISECONDS; waited += POLL_MILLISECONDS) {
		if (fcntl(fd, F_OFD_SETLK, &shared) == 0 || (errno != EAGAIN && errno != EACCES))
			return true;
		usleep(POLL_MILLISECONDS * 1000);
	}
	return false;
}

static bool open_file(struct snapshot *snapshot, const char *path, struct error *error)
{
	snapshot->fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (snapshot->fd < 0 || fstat(snapshot->fd, &snapshot->status))
		return fail_errno(path, error);
	if (!S_ISREG(snapshot->status.st_mode))
		return fail(error,
			    "cannot read %s: a store must be a regular file (copy it to one)",
			    path);
	if (!lock_for_reading(snapshot->fd))
		return fail_locked(path, error);
	snapshot->real_path = realpath(path, NULL);
	return (snapshot->real_path && fstat(snapshot->fd, &snapshot->status) == 0) ||
	       fail_errno(path, error);
}

static bool read_header(const char *path, int fd, struct header *header, struct error *error)
{
	size_t got = file__read_at(fd, 0, header, sizeof(*header));

	if (!got || memcmp(header->magic, MAGIC, MIN(got, sizeof(MAGIC))) != 0)
		return fail(error, "%s is not a memtrace store (memtrace record makes one)", path);
	return got == sizeof(*header) ||
	       store__fail_damaged(path, error, "it is cut short after %zu bytes", got);
}

static bool check_size(const char *path, const struct header *header, u64 size, struct error *error)
{
	u64 page_size = be16toh(header->page_size);
	u64 expected = (page_size == 1 ? 65536 : page_size) * be32toh(header->pages);

	return size >= expected ||
	       store__fail_damaged(path, error,
				   "it is cut short after %" PRIu64 " of %" PRIu64 " bytes", size,
				   expected);
}

/* A full disk leaves an index that is too short to use. */
static bool has_side_file(const char *path, const char *suffix)
{
	char name[PATH_MAX + 8];
	struct stat status;

	snprintf(name, sizeof(name), "%s%s", path, suffix);
	return stat(name, &status) == 0 &&
	       (strcmp(suffix, LOG_INDEX_SUFFIX) != 0 || status.st_size >= LOG_INDEX_REGION);
}

static int open_uri(const char *path, const char *parameters, sqlite3 **db)
{
	char uri[3 * PATH_MAX + 64];
	struct writer out = writer__over(uri, sizeof(uri));

	writer__add(&out, "file:");
	for (; *path; path++)
		writer__add(&out, isalnum((u8)*path) || *path == '/' ? "%c" : "%%%02x", (u8)*path);
	writer__add(&out, "?%s", parameters);
	return sqlite3_open_v2(uri, db,
			       SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, NULL);
}

void store__distrust(sqlite3 *db)
{
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_drop_modules(db, NULL);
}

/* SQLite would create the side file that a store in WAL mode lacks, even to read it. */
static int connect_to(const char *path, const char *lacked, sqlite3 **db)
{
	bool lacks_index = text__same(lacked, LOG_INDEX_SUFFIX);
	const char *parameters = lacks_index ? "vfs=unix-none" : lacked ? "immutable=1" : "";
	int result;

	result = open_uri(path, parameters, db);
	if (result)
		return result;
	store__distrust(*db);
	sqlite3_db_config(*db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_busy_timeout(*db, BUSY_MILLISECONDS);
	/* In this mode the log's index is kept in memory. */
	if (lacks_index)
		result = sqlite3_exec(*db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
	return result ?: sqlite3_exec(*db, "PRAGMA cell_size_check = ON; BEGIN", NULL, NULL, NULL);
}

static bool query_number(const char *path, sqlite3 *db, const char *sql, int *number,
			 struct error *error)
{
	CLEANUP(cleanup_statement) sqlite3_stmt *statement = NULL;

	if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) ||
	    sqlite3_step(statement) != SQLITE_ROW)
		return store__fail_reading(path, db, error);
	*number = sqlite3_column_int(statement, 0);
	return true;
}

static bool check_format(const char *path, sqlite3 *db, struct error *error)
{
	int application = 0, version = 0;

	if (!query_number(path, db, "PRAGMA application_id", &application, error) ||
	    !query_number(path, db, "PRAGMA user_version", &version, error))
		return false;
	if (application != APPLICATION_ID)
		return fail(error,
			    "%s is another program's SQLite database, not a memtrace store "
			    "(memtrace record makes one)",
			    path);
	if (version > STORE_VERSION)
		return fail(error,
			    "%s is a store of format %d, and this memtrace reads up to format %d "
			    "(use a newer memtrace)",
			    path, version, STORE_VERSION);
	return version > 0 || store__fail_damaged(path, error, "it has no format number");
}

static bool has_field(const struct table_schema *table, const char *name, u32 additions)
{
	for (size_t i = 0; i < table->count; i++) {
		if (sqlite3_stricmp(table->fields[i].name, name) == 0)
			return field__is_in(&table->fields[i], additions);
	}
	return sqlite3_stricmp("id", name) == 0 || sqlite3_stricmp("span", name) == 0 ||
	       sqlite3_stricmp("rolled_up", name) == 0 || sqlite3_stricmp("row_count", name) == 0 ||
	       sqlite3_stricmp("weighted_period", name) == 0;
}

/* A generated column could make gigabytes of each row. */
static bool check_columns(const char *path, sqlite3 *db, const struct table_schema *table,
			  struct error *error)
{
	const int name_column = 1, hidden_column = 6;
	CLEANUP(cleanup_statement) sqlite3_stmt *columns = NULL;
	char sql[64];

	snprintf(sql, sizeof(sql), "PRAGMA table_xinfo(%s)", table->name);
	if (sqlite3_prepare_v2(db, sql, -1, &columns, NULL))
		return store__fail_reading(path, db, error);
	while (sqlite3_step(columns) == SQLITE_ROW) {
		const char *name = (const char *)sqlite3_column_text(columns, name_column);

		if (sqlite3_column_int(columns, hidden_column) &&
		    has_field(table, name, schema__additions(db)))
			return store__fail_damaged(path, error, "%s.%s is computed", table->name,
						   name);
	}
	return true;
}

static bool check_tables(const char *path, sqlite3 *db, struct error *error)
{
	static const struct field bounds[] = { { .name = "window_id" },
					       { .name = "name" },
					       { .name = "first_id" },
					       { .name = "last_id" } };
	static const struct field parts[] = {
		{ .name = "name" },	{ .name = "value" },	  { .name = "first_value" },
		{ .name = "key_bits" }, { .name = "low_bits" },	  { .name = "first_id" },
		{ .name = "bytes" },	{ .name = "is_relative" }
	};
	static const struct table_schema others[] = {
		{ "extents", bounds, ARRAY_SIZE(bounds) },
		{ "packed_values", parts, ARRAY_SIZE(parts) },
		{ "packed_columns", parts, ARRAY_SIZE(parts) },
		{ "packed_rows", parts, ARRAY_SIZE(parts) },
	};

	array_for_each(table, schema__tables) {
		if (!schema__is_packed(db, table) && !check_columns(path, db, table, error))
			return false;
	}
	array_for_each(table, others) {
		if (!check_columns(path, db, table, error))
			return false;
	}
	return true;
}

bool snapshot__open(struct snapshot *snapshot, const char *path, struct error *error)
{
	struct header header;
	bool has_log;

	*snapshot = (struct snapshot){};
	if (!open_file(snapshot, path, error) || !read_header(path, snapshot->fd, &header, error))
		return false;
	has_log = has_side_file(snapshot->real_path, LOG_SUFFIX);
	if (has_log && !has_side_file(snapshot->real_path, LOG_INDEX_SUFFIX))
		snapshot->lacked = LOG_INDEX_SUFFIX;
	else if (!has_log && header.read_version == WAL_MODE)
		snapshot->lacked = LOG_SUFFIX;
	/* A log may hold the pages that the file lacks. */
	if (!has_log && !check_size(path, &header, snapshot->status.st_size, error))
		return false;
	if (connect_to(snapshot->real_path, snapshot->lacked, &snapshot->db))
		return store__fail_reading(path, snapshot->db, error);
	return check_format(path, snapshot->db, error) && check_tables(path, snapshot->db, error);
}

bool snapshot__was_disturbed(const struct snapshot *snapshot)
{
	const struct stat *before = &snapshot->status;
	struct stat now;

	if (!snapshot->lacked)
		return false;
	return has_side_file(snapshot->real_path, snapshot->lacked) || fstat(snapshot->fd, &now) ||
	       now.st_size != before->st_size ||
	       clock__nanoseconds(now.st_mtim) != clock__nanoseconds(before->st_mtim);
}

void snapshot__close(struct snapshot *snapshot)
{
	sqlite3_close(snapshot->db);
	cleanup_fd(&snapshot->fd);
	free(snapshot->real_path);
}

sqlite3 *store__open_own(const char *path, struct error *error)
{
	AUTO_FREE char *real_path = realpath(path, NULL);
	sqlite3 *db = NULL;

	if (!real_path) {
		fail_errno(path, error);
		return NULL;
	}
	if (connect_to(real_path, NULL, &db) == SQLITE_OK)
		return db;
	store__fail_reading(path, db, error);
	sqlite3_close(db);
	return NULL;
}
