#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "base/locked_files.h"

#define MAX_LOOKUP_ATTEMPTS 8

bool file__format_path(char path[PATH_MAX], const char *format, va_list arguments)
{
	if (vsnprintf(path, PATH_MAX, format, arguments) < PATH_MAX)
		return true;
	errno = ENAMETOOLONG;
	return false;
}

FILE *file__open(const char *path_format, ...)
{
	char path[PATH_MAX];

	return FORMAT_PATH(path, path_format) ? fopen(path, "re") : NULL;
}

bool file__line(char *line, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	AUTO_FCLOSE FILE *file = FORMAT_PATH(path, path_format) ? fopen(path, "re") : NULL;

	if (!file || !fgets(line, (int)size, file))
		return false;
	line[strcspn(line, "\n")] = '\0';
	return true;
}

long file__number(const char *path, long fallback)
{
	char line[32], *end;
	long value;

	if (!file__line(line, sizeof(line), "%s", path))
		return fallback;
	value = strtol(line, &end, 10);
	return end == line ? fallback : value;
}

size_t file__read_at(int fd, u64 offset, void *buffer, size_t size)
{
	size_t done = 0;

	while (done < size && offset <= INT64_MAX - size) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got < 0 && errno == EINTR)
			continue;
		if (got <= 0)
			break;
		done += got;
	}
	return done;
}

bool file__write_all(int fd, const u8 *bytes, size_t size)
{
	while (size) {
		ssize_t done = write(fd, bytes, size);

		if (done < 0 && errno != EINTR)
			return false;
		bytes += MAX(done, 0);
		size -= MAX(done, 0);
	}
	return true;
}

int file__handle_in(int root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	int handle = -1;

	/* The kernel gives up on a ".." if anything was renamed or mounted meanwhile, anywhere. */
	for (int attempt = 0; root >= 0 && attempt < MAX_LOOKUP_ATTEMPTS; attempt++) {
		handle = (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
		if (handle >= 0 || errno != EAGAIN)
			break;
	}
	return handle;
}

int file__handle_under(const char *root, const char *path)
{
	AUTO_CLOSE int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return file__handle_in(directory, path);
}

int file__handle(const char *path_format, ...)
{
	char path[PATH_MAX];

	return FORMAT_PATH(path, path_format) ? open(path, O_PATH | O_CLOEXEC) : -1;
}

int file__handle_by_id(const char *mount_point, int type, const void *id, size_t size)
{
	AUTO_FREE struct file_handle *handle = alloc__zeroed(1, sizeof(*handle) + size);
	AUTO_CLOSE int mount = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	handle->handle_type = type;
	handle->handle_bytes = size;
	memcpy(handle->f_handle, id, size);
	return mount < 0 ? -1 : open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
}

bool file__is_same_version(const struct stat *a, const struct stat *b)
{
	return file__is_same(a, b) && a->st_size == b->st_size &&
	       a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

const char *file__irregularity(const struct stat *status)
{
	if (S_ISDIR(status->st_mode))
		return "is a directory";
	return S_ISLNK(status->st_mode) ? "is a symbolic link" : "is not a regular file";
}

bool file__path_of(int fd, char *path, size_t size)
{
	char link[32];
	ssize_t length;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	length = readlink(link, path, size - 1);
	path[MAX(length, 0)] = '\0';
	return length > 0;
}

int file__reopen_regular(int handle)
{
	struct stat status;
	char link[32];
	int fd = -1;

	if (handle < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", handle);
	/* O_NONBLOCK keeps a lease on the file from stalling us. */
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && !locked_files__has(&status))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	close(handle);
	return fd;
}
