#include "store/open.h"

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "store/store.h"

#define MAGIC "SQLite format 3"
#define WAL_MODE 2
#define BUSY_MILLISECONDS 5000

/* The start of every SQLite file: sqlite.org/fileformat.html. Numbers are big-endian. */
struct header {
	char magic[16];
	u16 page_size; /* 1 means 65,536 */
	u8 write_version, read_version;
	u8 unused[8];
	u32 pages;
	u8 rest[68];
};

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

bool store__fail_reading(const char *path, sqlite3 *db, struct error *error)
{
	int code = sqlite3_errcode(db);

	if (code == SQLITE_BUSY)
		return fail(error,
			    "cannot read %s: another program has locked it (try again later)",
			    path);
	if (code == SQLITE_READONLY)
		return fail(error,
			    "cannot read %s: a change to it was left unfinished (open it once with "
			    "sqlite3, as its owner)",
			    path);
	if (code == SQLITE_CANTOPEN || code == SQLITE_NOMEM)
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

static bool read_header(const char *path, struct header *header, u64 *size, struct error *error)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat status;
	size_t got;

	if (fd < 0 || fstat(fd, &status))
		return fail_errno(path, error);
	if (!S_ISREG(status.st_mode))
		return fail(error,
			    "cannot read %s: a store must be a regular file (copy it to one)",
			    path);
	*size = status.st_size;
	got = file__read_at(fd, 0, header, sizeof(*header));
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

static bool has_side_file(const char *path, const char *suffix)
{
	char name[PATH_MAX + 8];

	snprintf(name, sizeof(name), "%s%s", path, suffix);
	return access(name, F_OK) == 0;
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

/* A view or a virtual table could pose as one of ours, and never end. */
static void distrust(sqlite3 *db)
{
	sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
	sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	sqlite3_drop_modules(db, NULL);
}

/* SQLite would create the -wal and -shm files of a store in WAL mode, even to read it. */
static int connect_to(const char *path, const struct header *header, sqlite3 **db)
{
	bool has_log = has_side_file(path, "-wal");
	bool lacks_index = has_log && !has_side_file(path, "-shm");
	const char *parameters = "";
	int result;

	if (lacks_index)
		parameters = "vfs=unix-none";
	else if (!has_log && header->read_version == WAL_MODE)
		parameters = "immutable=1";
	result = open_uri(path, parameters, db);
	if (result)
		return result;
	distrust(*db);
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
	return sqlite3_stricmp("id", name) == 0;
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
	array_for_each(table, schema__tables) {
		if (!check_columns(path, db, table, error))
			return false;
	}
	return true;
}

sqlite3 *store__open(const char *path, struct error *error)
{
	struct header header;
	char real[PATH_MAX];
	sqlite3 *db = NULL;
	u64 size = 0;

	if (!read_header(path, &header, &size, error))
		return NULL;
	if (!realpath(path, real)) {
		fail_errno(path, error);
		return NULL;
	}
	/* A log may hold the pages that the file lacks. */
	if (!has_side_file(real, "-wal") && !check_size(path, &header, size, error))
		return NULL;
	if (connect_to(real, &header, &db))
		store__fail_reading(path, db, error);
	else if (check_format(path, db, error) && check_tables(path, db, error))
		return db;
	sqlite3_close(db);
	return NULL;
}
