#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/syscall.h>

__attribute__((format(printf, 1, 0))) static FILE *open_formatted(const char *format,
								  va_list arguments)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), format, arguments);
	return fopen(path, "re");
}

FILE *file__open(const char *path_format, ...)
{
	va_list arguments;
	FILE *file;

	va_start(arguments, path_format);
	file = open_formatted(path_format, arguments);
	va_end(arguments);
	return file;
}

bool file__line(char *line, size_t size, const char *path_format, ...)
{
	AUTO_FCLOSE FILE *file = NULL;
	va_list arguments;

	va_start(arguments, path_format);
	file = open_formatted(path_format, arguments);
	va_end(arguments);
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

int file__handle_under(const char *root, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	AUTO_CLOSE int directory = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return directory < 0 ? -1 : (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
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
	if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode))
		fd = open(link, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	close(handle);
	return fd;
}
