#include "host/cgroup_dir.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"

#define USUAL_MOUNT "/sys/fs/cgroup"
#define ANY_HIERARCHY NO_ID
#define MAX_WALK_DEPTH 64

struct walk {
	char directory[PATH_MAX];
	cgroup_visitor *visit;		/* optional */
	struct cgroup_members *members; /* optional */
	void *context;
};

static bool read_members(const struct walk *walk)
{
	AUTO_FCLOSE FILE *file = file__open("%s/cgroup.procs", walk->directory);
	bool any = false;
	char line[32];

	while (file && fgets(line, sizeof(line), file)) {
		u32 pid = strtoul(line, NULL, 10);

		any = true;
		if (!walk->members)
			break;
		if (pid)
			vec_push(&walk->members->pids, pid);
		walk->members->hidden += !pid;
	}
	return any;
}

static void list_children(const char *directory, vec_string *names)
{
	DIR *stream = opendir(directory);
	const struct dirent *entry;

	if (!stream)
		return;
	while ((entry = readdir(stream))) {
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") != 0 &&
		    strcmp(entry->d_name, "..") != 0)
			vec_push(names, alloc__string(entry->d_name));
	}
	closedir(stream);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_WALK_DEPTH bounds it. */
static bool walk_from(struct walk *walk, unsigned depth)
{
	CLEANUP(vec_string__free) vec_string children = {};
	size_t length = strlen(walk->directory), room = sizeof(walk->directory) - length;
	bool populated = read_members(walk);

	if (depth < MAX_WALK_DEPTH)
		list_children(walk->directory, &children);
	vec_for_each(child, &children) {
		if ((size_t)snprintf(walk->directory + length, room, "/%s", *child) < room)
			populated |= walk_from(walk, depth + 1);
	}
	walk->directory[length] = '\0';
	if (walk->visit)
		walk->visit(walk->context, walk->directory, populated);
	return populated;
}

void cgroup_dir__walk(const char *directory, cgroup_visitor *visit, void *context)
{
	struct walk walk = { .visit = visit, .context = context };

	snprintf(walk.directory, sizeof(walk.directory), "%s", directory);
	walk_from(&walk, 0);
}

static bool walk_members(const struct cgroup_dir *cgroup, struct cgroup_members *members)
{
	struct walk walk = { .members = members };

	snprintf(walk.directory, sizeof(walk.directory), "/proc/self/fd/%d", cgroup->fd);
	return walk_from(&walk, 0);
}

void cgroup_dir__members(const struct cgroup_dir *cgroup, struct cgroup_members *members)
{
	walk_members(cgroup, members);
}

bool cgroup_dir__is_threaded(const struct cgroup_dir *cgroup)
{
	char type[32];

	return file__line(type, sizeof(type), "/proc/self/fd/%d/cgroup.type", cgroup->fd) &&
	       strcmp(type, "threaded") == 0;
}

bool cgroup_dir__is_removed(const struct cgroup_dir *cgroup)
{
	struct stat status;

	return fstatat(cgroup->fd, "cgroup.procs", &status, 0) != 0 && errno == ENOENT;
}

const char *cgroup_mount__prefix(const struct cgroup_mount *mount)
{
	const char *root = mount->root;

	while (text__starts_with(root, "/..") && strchr("/", root[3]))
		root += strlen("/..");
	return strcmp(root, "/") == 0 ? "" : root;
}

/* What follows `start` in a path, if that is whole names; else NULL. */
static const char *below(const char *path, const char *start)
{
	return text__starts_with(path, start) && strchr("/", path[strlen(start)])
		       ? path + strlen(start)
		       : NULL;
}

/* Climbs to the mount that a cgroup was opened through. */
static const struct cgroup_mount *mount_above(const struct hierarchies *hierarchies, int fd,
					      u64 device, unsigned *levels)
{
	char up[PATH_MAX];
	struct writer out = writer__over(up, sizeof(up));
	const struct cgroup_mount *found = NULL;
	struct stat status;

	writer__add(&out, ".");
	for (unsigned level = 0;
	     level < sizeof(up) / 4 && fstatat(fd, up, &status, 0) == 0 && status.st_dev == device;
	     level++) {
		vec_for_each(mount, &hierarchies->mounts) {
			if (mount->device == device && mount->inode == status.st_ino) {
				found = mount;
				*levels = level;
			}
		}
		writer__add(&out, "/..");
	}
	return found;
}

bool cgroup_dir__open(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
		      const char *directory)
{
	AUTO_CLOSE int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char real[PATH_MAX], path[2 * PATH_MAX];
	const struct cgroup_mount *mount;
	const char *tail;
	struct stat status;
	unsigned levels = 0;

	if (fd < 0 || fstat(fd, &status) != 0 || !file__path_of(fd, real, sizeof(real)))
		return false;
	mount = mount_above(hierarchies, fd, status.st_dev, &levels);
	errno = ENOENT;
	if (!mount)
		return false;
	for (tail = real + strlen(real); levels && tail > real; levels -= *tail == '/')
		tail--;
	snprintf(path, sizeof(path), "%s%s", cgroup_mount__prefix(mount), tail);
	/* A cgroup's id is its directory's inode number. */
	*cgroup = (struct cgroup_dir){ take_fd(&fd), mount->hierarchy, status.st_ino,
				       alloc__string(*path ? path : "/") };
	return true;
}

void cgroup_dir__close(struct cgroup_dir *cgroup)
{
	if (cgroup->path)
		close(cgroup->fd);
	free(cgroup->path);
	*cgroup = (struct cgroup_dir){};
}

static bool open_under(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
		       const char *start, const char *path)
{
	char directory[2 * PATH_MAX];

	if (!start || !path)
		return false;
	snprintf(directory, sizeof(directory), "%s%s", start, path);
	return cgroup_dir__open(cgroup, hierarchies, directory);
}

/* As /proc/PID/cgroup shows it to us; or else as it does to the host. */
static bool open_in_mount(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
			  const struct cgroup_mount *mount, const char *path)
{
	AUTO_FREE char *root = hierarchies__namespace_root(hierarchies, mount);
	bool shows_host = text__starts_with(mount->root, "/..");

	if (!open_under(cgroup, hierarchies, root, path) &&
	    !open_under(cgroup, hierarchies, mount->point, below(path, mount->root)) &&
	    !(shows_host && open_under(cgroup, hierarchies, mount->point, path)))
		return false;
	/* A ".." can lead out of the mount, and a name from there into another. */
	if (cgroup->hierarchy != mount->hierarchy)
		cgroup_dir__close(cgroup);
	return cgroup->path != NULL;
}

/* A path can be in several hierarchies. v2 comes first, unless only another has processes there. */
static bool open_in_any(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
			u32 wanted, const char *path)
{
	const u32 order[] = { HIERARCHY_V2, hierarchies__with(hierarchies, "perf_event"),
			      hierarchies__telling_v1(hierarchies), ANY_HIERARCHY };

	array_for_each(id, order) {
		vec_for_each(mount, &hierarchies->mounts) {
			CLEANUP(cgroup_dir__close) struct cgroup_dir other = {};
			bool populated;

			if ((*id != ANY_HIERARCHY && mount->hierarchy != *id) ||
			    (wanted != ANY_HIERARCHY && mount->hierarchy != wanted) ||
			    !open_in_mount(&other, hierarchies, mount, path))
				continue;
			populated = walk_members(&other, NULL);
			if (populated || !cgroup->path) {
				struct cgroup_dir earlier = *cgroup;

				*cgroup = other;
				other = earlier;
			}
			if (populated)
				return true;
		}
	}
	return cgroup->path != NULL;
}

/* Steps over the "4:memory:" of a line of /proc/PID/cgroup. */
static u32 take_hierarchy(const char **text)
{
	size_t digits = strspn(*text, DECIMAL_DIGITS);
	const char *path =
		digits && (*text)[digits] == ':' ? strchr(*text + digits + 1, ':') : NULL;
	u32 id = strtoul(*text, NULL, 10);

	if (!path || path[1] != '/')
		return ANY_HIERARCHY;
	*text = path + 1;
	return id;
}

static bool refuse(const struct hierarchies *hierarchies, const char *given, const char *path,
		   struct error *error)
{
	CLEANUP(cgroup_dir__close) struct cgroup_dir parent = {};
	CLEANUP(vec_string__free) vec_string siblings = {};
	AUTO_FREE char *above = alloc__string(path);
	char *name = strrchr(above, '/'), link[32];
	struct suggestion suggestion = { .typed = name + 1 };

	*name = '\0';
	if (open_in_any(&parent, hierarchies, ANY_HIERARCHY, above)) {
		snprintf(link, sizeof(link), "/proc/self/fd/%d", parent.fd);
		list_children(link, &siblings);
	}
	vec_for_each(sibling, &siblings)
		suggestion__offer(&suggestion, *sibling);
	if (suggestion.best)
		return fail(error,
			    "cannot sample cgroup %.200s: no such cgroup; did you mean %s/%s?",
			    given, above, suggestion.best);
	if (text__starts_with(path, "/../"))
		return fail(
			error,
			"cannot sample cgroup %.300s: it is outside this cgroup namespace (mount "
			"the host's " USUAL_MOUNT " here)",
			given);
	return fail(error, "cannot sample cgroup %.300s: %s", given,
		    hierarchies->mounts.len
			    ? "no such cgroup (cat /proc/PID/cgroup shows a process's)"
			    : "no cgroups are mounted (mount -t cgroup2 none " USUAL_MOUNT ")");
}

/* In a cgroup namespace, "/" is only our own container, which nobody means by it. */
static bool open_host_root(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies)
{
	vec_for_each(mount, &hierarchies->mounts) {
		if (mount->hierarchy == HIERARCHY_V2 && text__starts_with(mount->root, "/..") &&
		    !*cgroup_mount__prefix(mount))
			return cgroup_dir__open(cgroup, hierarchies, mount->point);
	}
	return false;
}

bool cgroup_dir__find(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
		      const char *given, struct error *error)
{
	const char *text = given + strspn(given, " \t"), *inner;
	u32 wanted = take_hierarchy(&text);
	char path[PATH_MAX];
	size_t length;

	*cgroup = (struct cgroup_dir){};
	snprintf(path, sizeof(path), "/%s", text + strspn(text, "/"));
	for (length = strlen(path); length > 1 && strchr("/ \t\r\n", path[length - 1]);)
		path[--length] = '\0';
	if (wanted == ANY_HIERARCHY && (strcmp(path, "/") == 0 || strcmp(path, USUAL_MOUNT) == 0) &&
	    open_host_root(cgroup, hierarchies))
		return true;
	if (wanted == ANY_HIERARCHY && cgroup_dir__open(cgroup, hierarchies, path))
		return true;
	if (wanted == ANY_HIERARCHY && *text != '/' &&
	    cgroup_dir__open(cgroup, hierarchies, path + 1))
		return true;
	if (*text == '.' && !text[strspn(text, "./")])
		return fail(error, "cannot sample cgroup %.300s: that directory is no cgroup",
			    given);
	/* A command that was written for a host with only v2 works on a hybrid one too. */
	inner = below(path, USUAL_MOUNT) ?: path;
	return open_in_any(cgroup, hierarchies, wanted, inner) ||
	       refuse(hierarchies, given, *inner ? inner : "/", error);
}
