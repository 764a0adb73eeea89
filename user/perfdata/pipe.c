#include "perfdata/pipe.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "base/file.h"

ssize_t pipe__read(int fd, void *buffer, size_t size)
{
	for (;;) {
		ssize_t got = read(fd, buffer, size);

		if (got >= 0 || (errno != EINTR && errno != EAGAIN))
			return got;
		if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, -1);
	}
}

ssize_t pipe__read_all(int fd, void *buffer, size_t size)
{
	ssize_t done = 0, got = 1;

	for (; (size_t)done < size && got > 0; done += got)
		got = pipe__read(fd, (u8 *)buffer + done, size - done);
	return got < 0 ? -1 : done;
}

static int open_temporary(const char *folder)
{
	char path[PATH_MAX];
	int fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd >= 0)
		return fd;
	snprintf(path, sizeof(path), "%s/memtrace-XXXXXX", folder);
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

int pipe__spool(int fd, const void *start, size_t start_size, u64 most, const char *folder)
{
	AUTO_CLOSE int copy = open_temporary(folder);
	u8 buffer[64 << 10];
	ssize_t got = 0;

	if (copy < 0 || !file__write_all(copy, start, start_size))
		return -1;
	for (; most && (got = pipe__read(fd, buffer, MIN(sizeof(buffer), most))) > 0; most -= got) {
		if (!file__write_all(copy, buffer, got))
			return -1;
	}
	return got < 0 ? -1 : take_fd(&copy);
}
