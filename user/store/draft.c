/* Puts a store in place: whole or not at all, and without costing the earlier one. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/units.h"
#include "store/owner.h"
#include "store/store.h"
#include "store/write.h"

/* Each lost round means that another writer of the same path has finished. */
#define MAX_ROUNDS 100

struct draft {
	char *path;
	const char *name; /* the last part of `path` */
	char old_name[NAME_MAX + sizeof(".old")];
	int directory;
	/* Where the file system has no unnamed files, the name of the one being written. */
	char temporary[48];
};

static bool fail_errno(const struct draft *draft, struct error *error)
{
	const char *remedy = "choose another file with -o";

	if (errno == ENOSPC || errno == EDQUOT)
		remedy = "free some space, or choose another file with -o";
	else if (errno == EFBIG)
		remedy = "raise ulimit -f";
	return fail(error, "cannot write %s: %s (%s)", draft->path, strerror(errno), remedy);
}

static bool find_entry(const struct draft *draft, const char *name, struct stat *status)
{
	return fstatat(draft->directory, name, status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* In a directory like /tmp, only its owner may rename a file. */
static bool may_rename(const struct draft *draft, const struct stat *file)
{
	struct stat directory;

	return geteuid() == 0 || file->st_uid == geteuid() || fstat(draft->directory, &directory) ||
	       !(directory.st_mode & S_ISVTX) || directory.st_uid == geteuid();
}

/* A link is refused too: root must not follow a planted one, nor replace /dev/stdout. */
static bool check_replaceable(const struct draft *draft, const char *suffix, struct error *error)
{
	char name[PATH_MAX];
	struct stat status;
	const char *cause;

	snprintf(name, sizeof(name), "%s%s", draft->name, suffix);
	if (!find_entry(draft, name, &status))
		return errno == ENOENT || fail_errno(draft, error);
	if (!S_ISREG(status.st_mode))
		cause = file__irregularity(&status);
	else if (!may_rename(draft, &status))
		cause = "belongs to another user";
	else
		return true;
	return fail(error, "cannot write %s: %s%s %s (choose another file with -o)", draft->path,
		    *suffix ? draft->path : "it", suffix, cause);
}

static bool check_names(const struct draft *draft, struct error *error)
{
	static const char *const journals[] = { LOG_SUFFIX, JOURNAL_SUFFIX };
	char name[PATH_MAX];
	struct stat status;
	pid_t daemon;

	if (!check_replaceable(draft, "", error) || !check_replaceable(draft, ".old", error))
		return false;
	snprintf(name, sizeof(name), "%s" LOCK_SUFFIX, draft->name);
	daemon = owner__lock_holder(draft->directory, name);
	if (daemon)
		return fail(error,
			    "cannot write %s: %s has it open (stop it, or choose another file with "
			    "-o)",
			    draft->path, owner__describe(daemon).text);
	/* SQLite would apply the earlier file's journal to the new one. */
	array_for_each(suffix, journals) {
		snprintf(name, sizeof(name), "%s%s", draft->name, *suffix);
		if (find_entry(draft, name, &status))
			return fail(error,
				    "cannot write %s: %s%s shows that it is in use (close the "
				    "program that has it open, or choose another file with -o)",
				    draft->path, draft->path, *suffix);
	}
	return true;
}

static int create_unnamed(const struct draft *draft)
{
	return openat(draft->directory, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
}

static int create_named(struct draft *draft)
{
	int fd;

	snprintf(draft->temporary, sizeof(draft->temporary), ".memtrace-%x-%" PRIx64, getpid(),
		 clock__wall());
	fd = openat(draft->directory, draft->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC,
		    0600);
	if (fd < 0)
		draft->temporary[0] = '\0';
	return fd;
}

static void remove_temporary(struct draft *draft)
{
	if (draft->temporary[0])
		unlinkat(draft->directory, draft->temporary, 0);
	draft->temporary[0] = '\0';
}

static bool write_all(int fd, struct blob content)
{
	struct rlimit limit;

	/* A write past the limit would end the process with SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && content.size > limit.rlim_cur) {
		errno = EFBIG;
		return false;
	}
	return file__write_all(fd, content.bytes, content.size);
}

/* Writing a byte also finds a disk that is full already. */
static bool check_writable(struct draft *draft, struct error *error)
{
	AUTO_CLOSE int fd = create_unnamed(draft);
	bool writable;

	if (fd < 0)
		fd = create_named(draft);
	writable = (fd >= 0 && write_all(fd, (struct blob){ (const u8 *)"", 1 })) ||
		   fail_errno(draft, error);
	remove_temporary(draft);
	return writable;
}

struct draft *draft__open(const char *path, struct error *error)
{
	struct draft *draft = NEW(struct draft);
	AUTO_FREE char *directory = alloc__string(path);
	const char *slash = strrchr(path, '/');
	size_t length = slash ? slash + 1 - path : 0;

	draft->path = alloc__string(path);
	draft->name = length && !path[length] ? "." : draft->path + length;
	snprintf(draft->old_name, sizeof(draft->old_name), "%s.old", draft->name);
	directory[length] = '\0';
	draft->directory =
		open(length || !*path ? directory : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (draft->directory < 0)
		fail_errno(draft, error);
	else if (check_names(draft, error) && check_writable(draft, error))
		return draft;
	draft__close(&draft);
	return NULL;
}

/* Gives the file its name. Fails with EEXIST if that is taken. */
static bool take_name(struct draft *draft, int fd)
{
	int at = draft->directory;
	struct stat status;
	char unnamed[32];

	snprintf(unnamed, sizeof(unnamed), "/proc/self/fd/%d", fd);
	if (!draft->temporary[0])
		return linkat(AT_FDCWD, unnamed, at, draft->name, AT_SYMLINK_FOLLOW) == 0;
	if (renameat2(at, draft->temporary, at, draft->name, RENAME_NOREPLACE) == 0)
		return true;
	if (errno != EINVAL && errno != ENOSYS)
		return false;
	/* NFS and many FUSE file systems know only the plain rename. */
	if (!find_entry(draft, draft->name, &status))
		return renameat(at, draft->temporary, at, draft->name) == 0;
	errno = EEXIST;
	return false;
}

static bool move_aside(const struct draft *draft)
{
	struct stat file, old;

	/* rename() does nothing to two names of one file. */
	if (find_entry(draft, draft->old_name, &old) && find_entry(draft, draft->name, &file) &&
	    file__is_same(&file, &old) && file.st_nlink > 1)
		return unlinkat(draft->directory, draft->name, 0) == 0;
	return renameat(draft->directory, draft->name, draft->directory, draft->old_name) == 0;
}

/*
 * The earlier file moves first, so that no third name is ever needed: a kill in between leaves
 * it as PATH.old, and nothing else.
 */
static bool publish(struct draft *draft, int fd)
{
	bool moved = false;
	struct stat status;
	int cause;

	for (int round = 0; round < MAX_ROUNDS; round++) {
		if (take_name(draft, fd))
			return true;
		if (errno != EEXIST)
			break;
		if (move_aside(draft))
			moved = true;
		else if (errno != ENOENT)
			break;
	}
	cause = errno;
	if (moved && !find_entry(draft, draft->name, &status))
		renameat(draft->directory, draft->old_name, draft->directory, draft->name);
	errno = cause;
	return false;
}

static bool fill(int fd, struct blob content)
{
	owner__give_to_sudo_user(fd);
	return write_all(fd, content) && (fsync(fd) == 0 || errno == EINVAL);
}

static bool save(struct draft *draft, struct blob content)
{
	AUTO_CLOSE int fd = create_unnamed(draft);

	if (fd >= 0) {
		if (!fill(fd, content))
			return false;
		if (publish(draft, fd))
			return true;
		/* Linking needs /proc, and a file system that has links. */
		close(take_fd(&fd));
	}
	fd = create_named(draft);
	return fd >= 0 && fill(fd, content) && publish(draft, fd);
}

bool draft__commit(struct draft *draft, const struct profile *profile, struct error *error)
{
	CLEANUP(cleanup_database) sqlite3 *db = store__build(profile, error);
	AUTO_CLOSE int directory = -1;
	sigset_t all, previous;
	sqlite3_int64 size;
	const u8 *bytes;
	bool saved;

	if (!db)
		return fail(error, "cannot write %s: %s", draft->path, error->message);
	bytes = sqlite3_serialize(db, "main", &size, SQLITE_SERIALIZE_NOCOPY);
	/* The run may have been long. */
	if (!check_names(draft, error))
		return false;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &previous);
	saved = save(draft, (struct blob){ bytes, size }) || fail_errno(draft, error);
	remove_temporary(draft);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	directory = openat(draft->directory, ".", O_RDONLY | O_CLOEXEC);
	if (directory >= 0)
		fsync(directory);
	return saved;
}

void draft__close(struct draft **draft)
{
	if (!*draft)
		return;
	cleanup_fd(&(*draft)->directory);
	free((*draft)->path);
	free(*draft);
	*draft = NULL;
}
