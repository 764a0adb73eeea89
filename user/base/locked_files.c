#include "base/locked_files.h"

#define MAX_LOCKED_FILES 8

/* The locks belong to the whole process, so this must too. One thread adds, and any may read. */
static struct {
	struct locked_file {
		pid_t owner; /* a forked child inherits no locks */
		dev_t device;
		ino_t inode;
	} files[MAX_LOCKED_FILES];
	_Atomic size_t count;
} locked;

bool locked_files__add(const char *path)
{
	struct stat status;

	if (locked.count == MAX_LOCKED_FILES || stat(path, &status) != 0)
		return false;
	locked.files[locked.count] = (struct locked_file){ getpid(), status.st_dev, status.st_ino };
	locked.count++;
	return true;
}

bool locked_files__has(const struct stat *status)
{
	for (size_t i = 0, count = locked.count; i < count; i++) {
		const struct locked_file *file = &locked.files[i];

		if (file->inode == status->st_ino && file->device == status->st_dev &&
		    file->owner == getpid())
			return true;
	}
	return false;
}
