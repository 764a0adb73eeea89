#include "host/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

/* What kernfs calls its file handles: the id alone. */
#define FILEID_KERNFS 0xfe

struct cgroup_path {
	u64 key;
	char *path;
};

void cgroups__init(struct cgroups *cgroups)
{
	AUTO_FCLOSE FILE *mounts = file__open("/proc/self/mounts");
	const struct mntent *mount;

	*cgroups = (struct cgroups){ .paths = TABLE_OF(struct cgroup_path) };
	while (mounts && !cgroups->mount_point && (mount = getmntent(mounts))) {
		if (strcmp(mount->mnt_type, "cgroup2") == 0)
			cgroups->mount_point = alloc__string(mount->mnt_dir);
	}
}

void cgroups__free(struct cgroups *cgroups)
{
	table_for_each(struct cgroup_path, entry, &cgroups->paths)
		free(entry->path);
	table__free(&cgroups->paths);
	free(cgroups->mount_point);
}

/* Needs no privilege, but only works while the process is still in the cgroup. */
static char *path_by_process(int root, u64 id, u32 pid)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/%u/cgroup", pid);
	char line[PATH_MAX];
	struct stat status;

	while (file && fgets(line, sizeof(line), file)) {
		line[strcspn(line, "\n")] = '\0';
		/* A cgroup's id is its directory's inode number. */
		if (text__starts_with(line, "0::/") &&
		    fstatat(root, line + 4, &status, AT_EMPTY_PATH) == 0 && status.st_ino == id)
			return alloc__string(line + 3);
	}
	return NULL;
}

static char *path_by_handle(int root, const char *mount_point, u64 id)
{
	AUTO_FREE struct file_handle *handle = alloc__zeroed(1, sizeof(*handle) + sizeof(id));
	size_t prefix = strlen(mount_point);
	char link[32], path[PATH_MAX] = "";
	AUTO_CLOSE int fd = -1;

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));
	fd = open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fd < 0 || readlink(link, path, sizeof(path) - 1) < 0 ||
	    strncmp(path, mount_point, prefix) != 0)
		return NULL;
	return alloc__string(path[prefix] ? path + prefix : "/");
}

const char *cgroups__path(struct cgroups *cgroups, u64 id, u32 pid)
{
	struct cgroup_path *entry = table__find(&cgroups->paths, &id);
	AUTO_CLOSE int root = -1;

	if (entry)
		return entry->path;
	entry = table__intern(&cgroups->paths, &id);
	if (cgroups->mount_point)
		root = open(cgroups->mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (root >= 0)
		entry->path = path_by_process(root, id, pid)
				      ?: path_by_handle(root, cgroups->mount_point, id);
	return entry->path;
}
