#include "host/runtimes.h"

#include <errno.h>
#include <limits.h>

#include "base/file.h"
#include "base/units.h"
#include "host/state_files.h"

#define TASKS "/io.containerd.runtime.v2.task"
/* What CRI-O and Docker call the container that holds a pod's namespaces. */
#define SANDBOX_NAME "POD"
#define SETTLING_TIME NS_PER_SECOND
#define AUTO_STRINGS CLEANUP(vec_string__free)

/* One of Podman's lists of all containers, or a directory of logs, kept until it changes. */
struct name_list {
	char *path;
	struct stat status;
	json_t *names; /* by id */
};

struct lookup {
	struct runtimes *runtimes;
	const char *root;
	const char *id;
	struct container_names found;
};

struct state_place {
	const char *runtime;
	const char *directory; /* absolute; or under the home of the user who runs the container */
	void (*read)(struct lookup *lookup, const char *directory);
};

/* The first to give a name wins. One that does not fit is none. */
static void keep(char field[CONTAINER_NAME_SIZE], const char *text, size_t length)
{
	if (text && !field[0] && length < CONTAINER_NAME_SIZE && !memchr(text, '\0', length))
		memcpy(field, text, length);
}

static void keep_member(char field[CONTAINER_NAME_SIZE], const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	keep(field, json_string_value(value), json_string_length(value));
}

static void read_labels(struct container_names *names, const json_t *labels)
{
	const json_t *type = json_object_get(labels, "io.kubernetes.cri.container-type");

	if (text__same(json_string_value(type), "sandbox"))
		keep(names->name, SANDBOX_NAME, strlen(SANDBOX_NAME));
	keep_member(names->name, labels, "io.kubernetes.container.name");
	keep_member(names->name, labels, "io.kubernetes.cri.container-name");
	keep_member(names->name, labels, "nerdctl/name");
	keep_member(names->pod, labels, "io.kubernetes.pod.name");
	keep_member(names->pod, labels, "io.kubernetes.cri.sandbox-name");
	keep_member(names->pod_namespace, labels, "io.kubernetes.pod.namespace");
	keep_member(names->pod_namespace, labels, "io.kubernetes.cri.sandbox-namespace");
}

static void read_docker(struct lookup *lookup, const char *directory)
{
	AUTO_JSON json_t *config = state__parse(state__open(
		lookup->root, "%s/containers/%s/config.v2.json", directory, lookup->id));
	const json_t *labels = json_object_get(json_object_get(config, "Config"), "Labels");
	const json_t *name = json_object_get(config, "Name");
	const char *text = json_string_value(name);

	/* A container has its image's labels too, so they count only where they name a pod. */
	if (json_object_get(labels, "io.kubernetes.pod.name"))
		read_labels(&lookup->found, labels);
	if (text)
		keep(lookup->found.name, text + (*text == '/'),
		     json_string_length(name) - (*text == '/'));
}

static void read_moved_docker(struct lookup *lookup, const char *directory)
{
	AUTO_JSON json_t *config =
		state__parse(state__open(lookup->root, "%s/daemon.json", directory));
	const char *moved = json_string_value(json_object_get(config, "data-root"));

	if (moved)
		read_docker(lookup, moved);
}

static void read_containerd(struct lookup *lookup, const char *directory)
{
	AUTO_STRINGS vec_string namespaces = {};

	state__list(lookup->root, directory, &namespaces);
	vec_for_each(name, &namespaces) {
		AUTO_JSON json_t *config = state__parse(state__open(
			lookup->root, "%s/%s/%s/config.json", directory, *name, lookup->id));

		read_labels(&lookup->found, json_object_get(config, "annotations"));
	}
}

static struct name_list *list_at(struct runtimes *runtimes, const char *path)
{
	vec_for_each(list, &runtimes->lists) {
		if (strcmp(list->path, path) == 0)
			return list;
	}
	vec_push(&runtimes->lists, (struct name_list){ .path = alloc__string(path) });
	return &runtimes->lists.items[runtimes->lists.len - 1];
}

static void read_list(struct lookup *lookup, const char *path)
{
	AUTO_CLOSE int fd = state__open(lookup->root, "%s", path);
	struct name_list *list;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return;
	list = list_at(lookup->runtimes, path);
	if (!file__is_same_version(&list->status, &status)) {
		AUTO_JSON json_t *all = state__parse(take_fd(&fd));

		json_decref(list->names);
		list->names = json_object();
		list->status = status;
		for (size_t i = 0; i < json_array_size(all); i++) {
			const json_t *entry = json_array_get(all, i);

			json_object_set(list->names,
					json_string_value(json_object_get(entry, "id")),
					json_array_get(json_object_get(entry, "names"), 0));
		}
	}
	keep_member(lookup->found.name, list->names, lookup->id);
}

/* CRI-O and Podman share a library, whose directories are named for its driver. */
static void read_storage(struct lookup *lookup, const char *directory)
{
	static const char *const drivers[] = { "overlay", "vfs", "btrfs", "zfs" };
	static const char *const lists[] = { "containers.json", "volatile-containers.json" };
	char path[PATH_MAX];

	array_for_each(driver, drivers) {
		AUTO_JSON json_t *config = state__parse(
			state__open(lookup->root, "%s/%s-containers/%s/userdata/config.json",
				    directory, *driver, lookup->id));

		read_labels(&lookup->found, json_object_get(config, "annotations"));
		array_for_each(list, lists) {
			snprintf(path, sizeof(path), "%s/%s-containers/%s", directory, *driver,
				 *list);
			if (!lookup->found.name[0])
				read_list(lookup, path);
		}
	}
}

/* Splits FIRST_SECOND_REST, and returns REST or NULL. No name in Kubernetes has an underscore. */
static char *split_log_name(char *name, char **second)
{
	char *first_end = strchr(name, '_'),
	     *second_end = first_end ? strchr(first_end + 1, '_') : NULL;

	if (!second_end)
		return NULL;
	*first_end = *second_end = '\0';
	*second = first_end + 1;
	return second_end + 1;
}

/* In POD_NAMESPACE_CONTAINER-ID.log, a name that would be too long loses the end of its id. */
static void index_container_log(json_t *names, const char *file)
{
	const char *dash = strrchr(file, '-');

	if (dash && strcspn(dash + 1, ".") >= CONTAINER_SHORT_ID_DIGITS)
		json_object_setn_new_nocheck(names, dash + 1, strcspn(dash + 1, "."),
					     json_string_nocheck(file));
}

/* NAMESPACE_POD_UID */
static void index_pod_log(json_t *names, const char *file)
{
	const char *uid = strrchr(file, '_');

	if (uid)
		json_object_set_new_nocheck(names, uid + 1, json_string_nocheck(file));
}

/* To list a directory for each of its thousands of containers would take minutes. */
static const json_t *index_of(struct lookup *lookup, const char *directory,
			      void (*add)(json_t *names, const char *file))
{
	AUTO_CLOSE int handle = file__handle_under(lookup->root, directory);
	AUTO_STRINGS vec_string files = {};
	struct name_list *list;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) != 0)
		return NULL;
	list = list_at(lookup->runtimes, directory);
	if (file__is_same_version(&list->status, &status))
		return list->names;
	/* A change that follows another closely may leave the time as it is. */
	list->status = clock__nanoseconds(status.st_mtim) + SETTLING_TIME < clock__wall()
			       ? status
			       : (struct stat){};
	json_decref(list->names);
	list->names = json_object();
	state__list(lookup->root, directory, &files);
	vec_for_each(file, &files)
		add(list->names, *file);
	return list->names;
}

static void read_container_logs(struct lookup *lookup, const char *directory)
{
	const json_t *logs = index_of(lookup, directory, index_container_log), *log = NULL;
	AUTO_FREE char *pod = NULL;
	char *space = NULL, *name;

	for (size_t digits = strlen(lookup->id); !log && digits >= CONTAINER_SHORT_ID_DIGITS;
	     digits--)
		log = json_object_getn(logs, lookup->id, digits);
	pod = alloc__string(json_string_value(log) ?: "");
	name = split_log_name(pod, &space);
	if (!name || !strchr(name, '-'))
		return;
	keep(lookup->found.name, name, strrchr(name, '-') - name);
	keep(lookup->found.pod, pod, strlen(pod));
	keep(lookup->found.pod_namespace, space, strlen(space));
}

/* CRI-O's own name for a container, in the list, must come after its annotations in /run. */
static const struct state_place places[] = {
	{ "Docker", "/var/lib/docker", read_docker },
	{ "Docker", "/var/snap/docker/common/var-lib-docker", read_docker },
	{ "Docker", "/etc/docker", read_moved_docker },
	{ "Docker", ".local/share/docker", read_docker },
	{ "containerd", "/run/containerd" TASKS, read_containerd },
	{ "k3s", "/run/k3s/containerd" TASKS, read_containerd },
	{ "k0s", "/run/k0s/containerd" TASKS, read_containerd },
	{ "MicroK8s", "/var/snap/microk8s/common/run/containerd" TASKS, read_containerd },
	{ "Podman, CRI-O", "/run/containers/storage", read_storage },
	{ "Podman, CRI-O", "/var/lib/containers/storage", read_storage },
	{ "Podman", ".local/share/containers/storage", read_storage },
	{ "kubelet", "/var/log/containers", read_container_logs },
};

/* A host has few of the places, and some take a dozen tries to search. */
static bool exists(int root, const char *directory)
{
	AUTO_CLOSE int handle = file__handle_in(root, directory);

	return handle >= 0;
}

static void find_by_id(struct lookup *lookup, u32 user)
{
	AUTO_CLOSE int root = file__handle("%s", lookup->root);
	AUTO_FREE char *home = user == NO_ID ? NULL : state__home(lookup->root, user);
	char path[PATH_MAX];

	array_for_each(place, places) {
		bool is_absolute = place->directory[0] == '/';
		const char *directory = is_absolute ? place->directory : path;

		snprintf(path, sizeof(path), "%s/%s", home ?: "", place->directory);
		if (!lookup->found.name[0] && (is_absolute || home) && exists(root, directory))
			place->read(lookup, directory);
	}
}

static void find_pod(struct lookup *lookup, const char *uid)
{
	const json_t *logs = index_of(lookup, "/var/log/pods", index_pod_log);
	AUTO_FREE char *space = alloc__string(json_string_value(json_object_get(logs, uid)) ?: "");
	char *pod = NULL;

	if (!text__same(split_log_name(space, &pod), uid))
		return;
	keep(lookup->found.pod, pod, strlen(pod));
	keep(lookup->found.pod_namespace, space, strlen(space));
}

/* The first "/A/B" from `at` on that is not of systemd's making, or NULL. */
static const char *plain_pair(const char *at, size_t *length)
{
	for (const char *second; at && *at && (second = strchr(at + 1, '/')); at = second) {
		*length = strchrnul(second + 1, '/') - at;
		if (!memmem(at, second - at, ".slice", strlen(".slice")))
			return at;
	}
	return NULL;
}

/* Outside Kubernetes, containerd takes any name as an id, and makes the cgroup /NAMESPACE/NAME. */
static void find_by_name(struct lookup *lookup, const char *cgroup)
{
	size_t length;

	for (const char *pair = cgroup; (pair = plain_pair(pair, &length));) {
		const char *name = strchr(pair + 1, '/') + 1;

		array_for_each(place, places) {
			AUTO_CLOSE int fd = -1;

			if (place->read == read_containerd)
				fd = state__open(lookup->root, "%s%.*s/config.json",
						 place->directory, (int)length, pair);
			if (fd < 0)
				continue;
			keep(lookup->found.name, name, pair + length - name);
			keep(lookup->found.id, name, pair + length - name);
		}
		pair = name - 1;
	}
}

bool runtimes__may_know(const char *cgroup)
{
	char uid[POD_UID_SIZE];
	size_t length;

	return containers__id_in(cgroup) || containers__pod_in(cgroup, uid) ||
	       plain_pair(cgroup, &length);
}

bool runtimes__name(struct runtimes *runtimes, const char *cgroup, struct container_names *names)
{
	struct lookup lookup = { .runtimes = runtimes, .id = names->id };
	const struct container_names *found = &lookup.found;
	char uid[POD_UID_SIZE];
	bool in_pod = containers__pod_in(cgroup, uid), has_id = containers__id_in(cgroup);

	containers__name_by_path(cgroup, names);
	if (!runtimes->roots.len)
		state__roots(&runtimes->roots);
	vec_for_each(root, &runtimes->roots) {
		lookup.root = *root;
		if (has_id)
			find_by_id(&lookup, containers__user_in(cgroup));
		else if (!in_pod)
			find_by_name(&lookup, cgroup);
		if (in_pod && !found->pod[0])
			find_pod(&lookup, uid);
	}
	if (found->name[0])
		memcpy(names->name, found->name, sizeof(names->name));
	if (found->id[0])
		memcpy(names->id, found->id, sizeof(names->id));
	memcpy(names->pod, found->pod, sizeof(names->pod));
	memcpy(names->pod_namespace, found->pod_namespace, sizeof(names->pod_namespace));
	return (!has_id || found->name[0]) && (!in_pod || found->pod[0]);
}

void runtimes__survey(struct runtimes *runtimes, state_visitor *visit, void *context)
{
	char path[PATH_MAX];

	if (!runtimes->roots.len)
		state__roots(&runtimes->roots);
	vec_for_each(root, &runtimes->roots) {
		array_for_each(place, places) {
			AUTO_STRINGS vec_string names = {};
			int code;

			if (place->directory[0] != '/')
				continue;
			code = state__list(*root, place->directory, &names) ? 0 : errno;
			snprintf(path, sizeof(path), "%s%s", strcmp(*root, "/") == 0 ? "" : *root,
				 place->directory);
			if (code != ENOENT && code != ENOTDIR)
				visit(context, place->runtime, path, code);
		}
	}
}

void runtimes__free(struct runtimes *runtimes)
{
	vec_for_each(list, &runtimes->lists) {
		free(list->path);
		json_decref(list->names);
	}
	vec_free(&runtimes->lists);
	vec_string__free(&runtimes->roots);
}
