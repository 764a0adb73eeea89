#include "store/archive_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/file.h"
#include "base/locked_files.h"
#include "base/text.h"
#include "store/archive_schema.h"
#include "store/open.h"
#include "store/owner.h"
#include "store/read_windows.h"
#include "store/store.h"

#define NEW_SUFFIX "-new"
#define ANOTHER_FILE "choose another file with --store"
/* For a user's own writes. It is also how long we wait for a reader that replays the log. */
#define BUSY_MILLISECONDS 2000

struct file_name {
	char text[PATH_MAX + 16];
};

static struct file_name name_of(const struct archive_file *file, const char *suffix)
{
	struct file_name name;

	snprintf(name.text, sizeof(name.text), "%s%s", file->real, suffix);
	return name;
}

static const char *remedy_for(int cause)
{
	if (cause == ENOSPC || cause == EDQUOT)
		return "free some space, or lower --max-size";
	return cause == EFBIG ? "raise ulimit -f, or lower --max-size" : ANOTHER_FILE;
}

static bool fail_errno(const struct archive_file *file, int cause, struct error *error)
{
	return fail(error, "cannot write %s: %s (%s)", file->path, strerror(cause),
		    remedy_for(cause));
}

static int cause_of(const struct sql *sql)
{
	return sql->cause ?: sql->result == SQLITE_FULL ? ENOSPC : 0;
}

bool archive_file__is_full(const struct archive_file *file)
{
	int cause = cause_of(&file->sql);

	return cause == ENOSPC || cause == EDQUOT || cause == EFBIG;
}

bool archive_file__fail(struct archive_file *file, struct error *error)
{
	struct sql *sql = &file->sql;
	AUTO_FREE char *message = text__printable(sql->message);

	if (cause_of(sql))
		fail_errno(file, cause_of(sql), error);
	else if (sql->result == SQLITE_READONLY_DBMOVED)
		error__set(error, false,
			   "cannot write %s: it was moved or removed (restart the daemon)",
			   file->path);
	else if (sql->result == SQLITE_NOMEM)
		error__set(error, false,
			   "cannot write %s: out of memory (free some, or raise the limit on it)",
			   file->path);
	else if (sql->result == SQLITE_BUSY)
		error__set(error, false,
			   "cannot write %s: another program is changing it (end its transaction)",
			   file->path);
	else
		error__set(error, false,
			   "cannot write %s: %s (if that lasts, move it away and start again)",
			   file->path, message);
	sql__recover(sql);
	return false;
}

/* The file itself is not followed. In a directory like /tmp, anybody could have planted it. */
static bool check_entry(const struct archive_file *file, const char *suffix, bool is_shared,
			struct error *error)
{
	struct stat status;
	const char *cause;

	if (lstat(name_of(file, suffix).text, &status))
		return errno == ENOENT || fail_errno(file, errno, error);
	if (!S_ISREG(status.st_mode))
		cause = file__irregularity(&status);
	else if (is_shared && status.st_uid != geteuid() && status.st_uid != owner__sudo_user())
		cause = "belongs to another user";
	else
		return true;
	return fail(error, "cannot write %s: %s%s %s (" ANOTHER_FILE ")", file->path,
		    *suffix ? file->path : "it", suffix, cause);
}

static bool find(struct archive_file *file, struct error *error)
{
	static const char *const suffixes[] = { "", LOG_SUFFIX, LOG_INDEX_SUFFIX, JOURNAL_SUFFIX,
						LOCK_SUFFIX };
	const char *name = basename(file->path);
	AUTO_FREE char *given = strndup(file->path, name - file->path), *directory = NULL;
	struct stat status;

	directory = given ? realpath(*given || !*name ? given : ".", NULL) : NULL;
	if (!directory || stat(directory, &status))
		return fail_errno(file, errno, error);
	file->real = alloc__zeroed(strlen(directory) + strlen(name) + 2, 1);
	sprintf(file->real, "%s/%s", strcmp(directory, "/") ? directory : "", name);
	array_for_each(suffix, suffixes) {
		if (!check_entry(file, *suffix, status.st_mode & S_ISVTX, error))
			return false;
	}
	return true;
}

static bool lock(struct archive_file *file, struct error *error)
{
	struct file_name name = name_of(file, LOCK_SUFFIX);

	file->lock = owner__lock(AT_FDCWD, name.text);
	if (file->lock >= 0) {
		owner__give_to_sudo_user(file->lock);
		locked_files__add(name.text);
		return true;
	}
	if (errno != EAGAIN)
		return fail_errno(file, errno, error);
	return fail(error, "cannot write %s: it is in use by %s (stop that, or " ANOTHER_FILE ")",
		    file->path, owner__describe(owner__lock_holder(AT_FDCWD, name.text)).text);
}

static bool write_empty_store(int fd)
{
	CLEANUP(cleanup_database) sqlite3 *db = NULL;
	sqlite3_int64 size;
	bool written;
	u8 *bytes;

	errno = ENOMEM;
	if (sqlite3_open(":memory:", &db) || archive_schema__create(db))
		return false;
	bytes = sqlite3_serialize(db, "main", &size, 0);
	if (!bytes)
		return false;
	/* The file format's versions for writing and reading: 2 is WAL. */
	bytes[18] = bytes[19] = 2;
	written = file__write_all(fd, bytes, size) && (fsync(fd) == 0 || errno == EINVAL);
	sqlite3_free(bytes);
	return written;
}

/* It gets its name when it is whole. SQLite would apply an earlier file's log to it. */
static bool create(const struct archive_file *file, struct error *error)
{
	static const char *const leftovers[] = { NEW_SUFFIX, LOG_SUFFIX, LOG_INDEX_SUFFIX,
						 JOURNAL_SUFFIX };
	struct file_name draft = name_of(file, NEW_SUFFIX);
	AUTO_CLOSE int fd = -1;

	array_for_each(suffix, leftovers)
		unlink(name_of(file, *suffix).text);
	fd = open(draft.text, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return fail_errno(file, errno, error);
	owner__give_to_sudo_user(fd);
	if (write_empty_store(fd) && rename(draft.text, file->real) == 0)
		return true;
	fail_errno(file, errno, error);
	unlink(draft.text);
	return false;
}

/* With a reader's care, so that a file that is refused is left as it was. */
static bool check_kind(const struct archive_file *file, struct error *error)
{
	CLEANUP(snapshot__close) struct snapshot snapshot;

	return snapshot__open(&snapshot, file->path, error) &&
	       (store__is_archive(snapshot.db) ||
		fail(error,
		     "cannot write %s: it is a recording, and a daemon continues only a "
		     "daemon's store (" ANOTHER_FILE ")",
		     file->path));
}

static int note_log(void *file, sqlite3 *db UNUSED, const char *name UNUSED, int pages)
{
	((struct archive_file *)file)->logged_pages = pages;
	return SQLITE_OK;
}

/* Its owner may be a user, whose triggers must not run as root. */
static bool connect_to(struct archive_file *file, struct error *error)
{
	const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_NOFOLLOW;
	struct sql *sql = &file->sql;

	file->fd = open(file->real, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (file->fd < 0)
		return fail_errno(file, errno, error);
	if (!sql__check(sql, sqlite3_open_v2(file->real, &sql->db, flags, NULL)))
		return archive_file__fail(file, error);
	sqlite3_db_config(sql->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
	store__distrust(sql->db);
	sqlite3_busy_timeout(sql->db, BUSY_MILLISECONDS);
	sqlite3_wal_hook(sql->db, note_log, file);
	sql__exec(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
		       "PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY;"
		       "PRAGMA secure_delete = OFF; PRAGMA cell_size_check = ON");
	file->page_bytes = SQL_RUN(sql, "PRAGMA page_size");
	sql__learn_schema(sql);
	return !sql->result || archive_file__fail(file, error);
}

bool archive_file__open(struct archive_file *file, const char *path, struct error *error)
{
	*file = (struct archive_file){
		.path = alloc__string(path), .lock = -1, .fd = -1, .sql = sql__new()
	};
	return find(file, error) && lock(file, error) &&
	       (archive_file__bytes(file, "") ? check_kind(file, error) : create(file, error)) &&
	       connect_to(file, error);
}

void archive_file__close(struct archive_file *file)
{
	sql__close(&file->sql);
	cleanup_fd(&file->fd);
	if (file->lock >= 0)
		unlink(name_of(file, LOCK_SUFFIX).text);
	cleanup_fd(&file->lock);
	free(file->real);
	free(file->path);
}

u64 archive_file__bytes(const struct archive_file *file, const char *suffix)
{
	struct stat status;

	return lstat(name_of(file, suffix).text, &status) ? 0 : status.st_size;
}

/* A log whose pages found no room in the file could never be emptied, nor anything deleted. */
static int reserve(const struct archive_file *file, u64 bytes)
{
	struct rlimit limit;
	struct stat status;

	if (fstat(file->fd, &status) || bytes <= (u64)status.st_size)
		return 0;
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes > limit.rlim_cur)
		return EFBIG;
	if (fallocate(file->fd, FALLOC_FL_KEEP_SIZE, status.st_size, (off_t)bytes - status.st_size))
		return errno == ENOSPC || errno == EDQUOT ? errno : 0;
	return 0;
}

/* SQLite would go on writing to a file that nobody can find. */
static bool is_in_place(const struct archive_file *file)
{
	struct stat open, named;

	return fstat(file->fd, &open) == 0 && lstat(file->real, &named) == 0 &&
	       open.st_ino == named.st_ino;
}

bool archive_file__commit(struct archive_file *file)
{
	struct sql *sql = &file->sql;
	int cause = reserve(file, SQL_RUN(sql, "PRAGMA page_count") * file->page_bytes);

	if (cause)
		sql__fail(sql, SQLITE_FULL, cause, "");
	if (!is_in_place(file))
		sql__fail(sql, SQLITE_READONLY_DBMOVED, 0, "");
	SQL_RUN(sql, "COMMIT");
	return !sql->result;
}

/* No reader is waited for. */
static void checkpoint(struct archive_file *file, int mode)
{
	sqlite3 *db = file->sql.db;
	int result;

	sqlite3_busy_timeout(db, 0);
	result = sqlite3_wal_checkpoint_v2(db, "main", mode, NULL, NULL);
	sqlite3_busy_timeout(db, BUSY_MILLISECONDS);
	file->log_is_held = result == SQLITE_BUSY;
	if (!result)
		file->logged_pages = 0;
}

void archive_file__restart_log(struct archive_file *file)
{
	checkpoint(file, SQLITE_CHECKPOINT_RESTART);
}

void archive_file__empty_log(struct archive_file *file, u64 bytes)
{
	if (archive_file__bytes(file, LOG_SUFFIX) > 2 * bytes)
		checkpoint(file, SQLITE_CHECKPOINT_TRUNCATE);
	else if (file->logged_pages * file->page_bytes > bytes)
		archive_file__restart_log(file);
}
