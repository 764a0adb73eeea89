/*
 * Cgroups' paths and the runtimes' state, under a root of its own. A part whose name starts with a
 * slash is a file there; the cgroups are in /cgroup. The others have one item on each line:
 *
 *     paths   cgroups to name
 *     wanted  what a user gave to --container and to --cgroup
 *
 * `mounted` is the cgroup that shows at /cgroup, and `news` a path as BPF sends it.
 */
#include "parts.h"

#include "base/thread.h"
#include "host/cgroups.h"
#include "host/container_search.h"
#include "host/runtimes.h"
#include "host/state_files.h"

#define MAX_NAME_BYTES 512
#define MAX_DEPTH 10
#define MAX_ITEMS 4

static char root[PATH_MAX / 2 + 8];

/* The namer then works in the caller's thread. It would abandon its own on a busy machine. */
bool thread__start(pthread_t *thread UNUSED, void *(*run)(void *)UNUSED, void *context UNUSED)
{
	return false;
}

/* A name that cannot be a file under the root is left out. There are no links to follow. */
static void write_file(const struct part *part)
{
	size_t depth = 0;
	AUTO_CLOSE int fd = -1;
	char path[PATH_MAX];

	if (part->name[0] != '/' || strstr(part->name, "..") || strlen(part->name) > MAX_NAME_BYTES)
		return;
	snprintf(path, sizeof(path), "%s%s", root, part->name);
	for (char *slash = path + strlen(root);
	     depth++ < MAX_DEPTH && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	CHECK(fd < 0 || file__write_all(fd, (const u8 *)part->text, part->size));
}

static bool is_within(const char *at, const char *path)
{
	return !at || (at >= path && at < path + strlen(path));
}

static bool name_cgroup(struct runtimes *runtimes, const char *path, const char *previous)
{
	const char *id = containers__id_in(path),
		   *telling = containers__telling_path(path, previous);
	struct container_names names;
	const char *const fields[] = { names.name, names.id, names.pod, names.pod_namespace };
	char uid[POD_UID_SIZE];
	bool is_complete = runtimes__name(runtimes, path, &names);

	CHECK(is_within(id, path) && is_within(containers__unit_in(path), path));
	CHECK(is_within(containers__pod_in(path, uid), path));
	CHECK(telling == path || telling == previous);
	array_for_each(field, fields)
		CHECK(memchr(*field, '\0', CONTAINER_NAME_SIZE));
	CHECK(!id || (*names.name && memcmp(names.id, id, CONTAINER_ID_DIGITS) == 0));
	CHECK(runtimes__may_know(path) || (is_complete && !*names.id && !*names.pod));
	return is_complete && *names.name;
}

static bool name_cgroups(const char *text)
{
	CLEANUP(vec_string__free) vec_string paths = lines_of(text);
	CLEANUP(runtimes__free) struct runtimes runtimes = {};
	bool all = true;

	for (size_t i = 0; i < MIN(paths.len, MAX_ITEMS); i++)
		all &= name_cgroup(&runtimes, paths.items[i], i ? paths.items[i - 1] : NULL);
	return all;
}

static bool find_target(const struct hierarchies *hierarchies, const char *given)
{
	CLEANUP(cgroup_dir__close) struct cgroup_dir container = {}, cgroup = {};
	struct cgroup_members members = {};
	struct error error = {};
	char text[64];
	struct writer title = writer__over(text, sizeof(text));

	if (container_search__find(&container, hierarchies, given, &title, &error))
		cgroup_dir__members(&container, &members);
	CHECK(container.path ? members.pids.len + members.hidden && *text : *error.message);
	vec_free(&members.pids);
	CHECK(cgroup_dir__find(&cgroup, hierarchies, given, &error) == (cgroup.path != NULL));
	return container.path || cgroup.path;
}

static bool find_targets(const char *text, char *mounted)
{
	CLEANUP(vec_string__free) vec_string wanted = lines_of(text);
	char point[sizeof(root) + 8];
	struct cgroup_mount mount = { .point = point, .root = mounted ?: "/" };
	struct hierarchy own = { HIERARCHY_V2, "", "/" };
	const struct hierarchies hierarchies = { .all = { &own, 1, 1 },
						 .mounts = { &mount, 1, 1 } };
	struct container_counts counts;
	struct stat status;
	bool all = true;

	snprintf(point, sizeof(point), "%s/cgroup", root);
	if (!wanted.len || stat(point, &status) != 0 || *mount.root != '/')
		return !wanted.len;
	mount.device = status.st_dev;
	mount.inode = status.st_ino;
	counts = container_search__count(&hierarchies);
	CHECK(counts.named <= counts.containers);
	for (size_t i = 0; i < MIN(wanted.len, MAX_ITEMS); i++)
		all &= find_target(&hierarchies, wanted.items[i]);
	return all;
}

static bool learn_path(const struct part *part)
{
	CLEANUP(cgroups__free) struct cgroups cgroups = {};
	struct news news = { .id = 1, .kind = NEWS_V2_CGROUP };
	size_t size = MIN(part->size, sizeof(news.names));
	const char *path;

	memcpy(news.names, part->text, size);
	cgroups__init(&cgroups);
	cgroups__learn(&cgroups, &news, size);
	namer__settle(cgroups.namer);
	path = cgroups__path(&cgroups, cgroup__key(news.id, 0), 0);
	CHECK(!path || (*path == '/' && strlen(path) == MAX(size - 1, 1)));
	return path;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_PARTS parts = parts__of(data, size);

	if (!*root) {
		snprintf(root, sizeof(root), "%s/root", fuzz__scratch());
		CHECK(setenv(HOST_ROOT_VARIABLE, root, 1) == 0);
	}
	CHECK(mkdir(root, 0700) == 0);
	fuzz__accepted = parts.len;
	parts_for_each(part, &parts) write_file(part);
	parts_for_each(part, &parts) fuzz__accepted &= !part__is(part, "news") || learn_path(part);
	fuzz__accepted &= name_cgroups(parts__text(&parts, "paths"));
	fuzz__accepted &=
		find_targets(parts__text(&parts, "wanted"), parts__text(&parts, "mounted"));
	CHECK(nftw(root, remove_scratch_entry, MAX_DEPTH, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0);
	return 0;
}
