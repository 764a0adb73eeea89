#include "host/cgroups.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include "base/file.h"
#include "base/text.h"
#include "host/hierarchies.h"

/* What kernfs calls its file handles: the id alone. */
#define FILEID_KERNFS 0xfe
#define ROOT_CGROUP_ID 1
/* The kernel's PROC_CGROUP_INIT_INO. */
#define HOST_CGROUP_NAMESPACE 0xeffffffb
#define FEW_PATHS 64

struct known_path {
	u64 key; /* cgroup__key(), with 0 for the other hierarchy */
	char *path;
	bool is_doubtful; /* nothing has been heard of it since a purge began */
};

void cgroups__init(struct cgroups *cgroups)
{
	*cgroups = (struct cgroups){ .paths = TABLE_OF(struct known_path),
				     .chosen = TABLE_OF(struct known_path),
				     .namer = namer__new() };
}

void cgroups__free(struct cgroups *cgroups)
{
	namer__free(&cgroups->namer);
	table_for_each(struct known_path, known, &cgroups->paths)
		free(known->path);
	table__free(&cgroups->paths);
	table__free(&cgroups->chosen);
}

/* A new string, or NULL if the names do not reach the root. */
static char *join_names(const char *names, size_t size)
{
	char *path, *start;

	if (!size || names[size - 1] || (size > 1 && names[size - 2]))
		return NULL;
	if (size == 1)
		return alloc__string("/");
	path = alloc__zeroed(size, 1);
	start = path + size - 1;
	for (const char *name = names; start > path; name += strlen(name) + 1) {
		for (size_t left = strlen(name); left;)
			*--start = name[--left];
		*--start = '/';
	}
	return path;
}

/* Takes the path, which may be NULL. */
static void add_path(struct cgroups *cgroups, u64 key, char *path)
{
	struct known_path *known = table__intern(&cgroups->paths, &key);

	known->is_doubtful = false;
	if (known->path) {
		free(path);
		return;
	}
	known->path = path;
	if (path)
		namer__ask(cgroups->namer, path);
}

void cgroups__learn(struct cgroups *cgroups, const struct news *news, size_t size)
{
	add_path(cgroups,
		 news->kind == NEWS_V1_CGROUP ? cgroup__key(0, news->id) : cgroup__key(news->id, 0),
		 join_names(news->names, size));
}

/* A new string, or NULL. */
static char *path_of_process(u32 pid, u32 hierarchy)
{
	CLEANUP(hierarchies__free) struct hierarchies its = {};

	hierarchies__read_of(&its, pid);
	vec_for_each(line, &its.all) {
		if (line->id == hierarchy)
			return alloc__string(line->own_path);
	}
	return NULL;
}

static bool is_v2_root(const char *directory)
{
	struct statfs kind;
	struct stat status;

	return statfs(directory, &kind) == 0 && kind.f_type == CGROUP2_SUPER_MAGIC &&
	       stat(directory, &status) == 0 && status.st_ino == ROOT_CGROUP_ID;
}

const char *cgroups__plain_mount(const vec_u32 *pids, u32 v1_hierarchy)
{
	static const char *const usual[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/unified" };
	struct stat status;

	if (stat("/proc/self/ns/cgroup", &status) != 0 || status.st_ino != HOST_CGROUP_NAMESPACE)
		return NULL;
	for (size_t i = 0; v1_hierarchy && i < pids->len; i++) {
		AUTO_FREE char *v2 = path_of_process(pids->items[i], HIERARCHY_V2);
		AUTO_FREE char *v1 = path_of_process(pids->items[i], v1_hierarchy);

		if (!text__same(containers__telling_path(v2, v1), v2))
			return NULL;
	}
	array_for_each(directory, usual) {
		if (is_v2_root(*directory))
			return *directory;
	}
	return NULL;
}

void cgroups__learn_from_process(struct cgroups *cgroups, u32 pid)
{
	AUTO_FREE char *path = cgroups->v2_mount ? path_of_process(pid, HIERARCHY_V2) : NULL;
	char directory[PATH_MAX];
	struct stat status;

	if (!path)
		return;
	snprintf(directory, sizeof(directory), "%s%s", cgroups->v2_mount, path);
	/* A cgroup's id is its directory's inode number. */
	if (stat(directory, &status) == 0)
		add_path(cgroups, cgroup__key(status.st_ino, 0), alloc__string(path));
}

/* For a cgroup that its process has left. A new string, or NULL; it takes CAP_DAC_READ_SEARCH. */
static char *path_by_handle(const char *mount_point, u64 id)
{
	AUTO_CLOSE int fd = file__handle_by_id(mount_point, FILEID_KERNFS, &id, sizeof(id));
	size_t prefix = strlen(mount_point);
	char path[PATH_MAX];

	if (fd < 0 || !file__path_of(fd, path, sizeof(path)) ||
	    !text__starts_with(path, mount_point))
		return NULL;
	return alloc__string(path[prefix] ? path + prefix : "/");
}

static char *find(const struct table *table, u64 key)
{
	struct known_path *known = table__find(table, &key);

	if (known)
		known->is_doubtful = false;
	return known ? known->path : NULL;
}

const char *cgroups__path(struct cgroups *cgroups, u64 key, u32 pid)
{
	const char *chosen = find(&cgroups->chosen, key);
	char *v2, *v1;

	if (chosen)
		return chosen;
	if (cgroups->v2_mount && !table__find(&cgroups->paths, &key)) {
		cgroups__learn_from_process(cgroups, pid);
		if (!find(&cgroups->paths, key))
			add_path(cgroups, key, path_by_handle(cgroups->v2_mount, key));
	}
	v2 = find(&cgroups->paths, cgroup__key(key, 0));
	v1 = find(&cgroups->paths, cgroup__key(0, key >> 32));
	if (v1 && cgroups->prefers_v1 && (!v2 || containers__id_in(v1) || !containers__id_in(v2)))
		chosen = v1;
	else
		chosen = containers__telling_path(v2, v1);
	/* News that the ring had no room for comes later. */
	if (v2 && (v1 || !(key >> 32)))
		((struct known_path *)table__intern(&cgroups->chosen, &key))->path =
			chosen == v1 ? v1 : v2;
	return chosen;
}

static bool is_heard_of(void *record, void *namer)
{
	struct known_path *known = record;

	if (known->is_doubtful)
		free(known->path);
	else if (known->path)
		namer__keep(namer, known->path);
	return !known->is_doubtful;
}

bool cgroups__forget(struct cgroups *cgroups)
{
	if (cgroups->is_purging) {
		table__filter(&cgroups->paths, is_heard_of, cgroups->namer);
		namer__forget(cgroups->namer);
		cgroups->kept = cgroups->paths.len;
		cgroups->is_purging = false;
	} else if (cgroups->paths.len > 2 * cgroups->kept + FEW_PATHS) {
		table_for_each(struct known_path, known, &cgroups->paths)
			known->is_doubtful = true;
		cgroups->is_purging = true;
	} else {
		return false;
	}
	table__free(&cgroups->chosen);
	return cgroups->is_purging;
}
