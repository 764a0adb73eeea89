#include "store/owner.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#define LOCK_FLAGS (O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static u32 sudo_id(const char *variable)
{
	const char *text = getenv(variable);
	u64 id;

	return geteuid() == 0 && text && units__parse_number(text, &id) && id < NO_ID ? id : NO_ID;
}

u32 owner__sudo_user(void)
{
	return sudo_id("SUDO_UID");
}

void owner__give_to_sudo_user(int fd)
{
	u32 uid = owner__sudo_user(), gid = sudo_id("SUDO_GID");

	/* Some file systems have no owners. The recording is still worth having. */
	if (uid != NO_ID && gid != NO_ID)
		(void)!fchown(fd, uid, gid);
}

int owner__lock(int directory, const char *name)
{
	struct flock lock = { .l_type = F_WRLCK };
	struct stat held, named;

	/* Its last holder removes the file, maybe between our opening and our locking. */
	for (;;) {
		AUTO_CLOSE int fd = openat(directory, name, O_RDWR | O_CREAT | LOCK_FLAGS, 0600);

		if (fd < 0 || fstat(fd, &held))
			return -1;
		if (fcntl(fd, F_SETLK, &lock)) {
			errno = errno == EACCES ? EAGAIN : errno;
			return -1;
		}
		if (fstatat(directory, name, &named, AT_SYMLINK_NOFOLLOW) == 0) {
			if (named.st_ino == held.st_ino)
				return take_fd(&fd);
		} else if (errno != ENOENT) {
			return -1;
		}
	}
}

pid_t owner__lock_holder(int directory, const char *name)
{
	AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | LOCK_FLAGS);
	struct flock lock = { .l_type = F_WRLCK };

	if (fd < 0 || fcntl(fd, F_GETLK, &lock) || lock.l_type == F_UNLCK)
		return 0;
	return lock.l_pid > 0 ? lock.l_pid : -1;
}

struct holder_text owner__describe(pid_t holder)
{
	struct holder_text out = { "a memtrace daemon" };

	if (holder > 0)
		snprintf(out.text, sizeof(out.text), "a memtrace daemon (pid %d)", holder);
	return out;
}
