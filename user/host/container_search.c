#include "host/container_search.h"

#include <errno.h>
#include <limits.h>

#include "base/strings.h"
#include "host/runtimes.h"

/* What an error has room for. */
#define LIST_BYTES 280
#define FULL_NAME_SIZE (3 * CONTAINER_NAME_SIZE)

enum kind {
	KIND_CONTAINER,
	KIND_POD,
	KIND_UNIT
};

/* The best first. */
enum match {
	MATCH_ID,
	MATCH_NAME, /* plus the kind */
	MATCH_UNIT_NAME = MATCH_NAME + KIND_UNIT,
	MATCH_SERVICE,
	MATCH_ID_PREFIX,
	MATCH_NONE
};

struct candidate {
	enum kind kind;
	enum match match;
	const char *directory;
	const char *path;
	const char *id;	  /* "" if it has none */
	const char *name; /* in a pod: NAMESPACE/POD/NAME */
	const char *pod, *pod_namespace;
	bool is_near; /* to what the user typed */
};

struct search {
	struct runtimes runtimes;
	struct strings pool;
	struct table seen; /* ids, and the paths of what has none */
	VEC(struct candidate) found;
	const struct cgroup_mount *mount;
};

static void search__free(struct search *search)
{
	runtimes__free(&search->runtimes);
	strings__free(&search->pool);
	table__free(&search->seen);
	vec_free(&search->found);
}

static bool is_first_sight(struct search *search, const char *text)
{
	const char *key = strings__intern(&search->pool, text);
	u32 known = search->seen.len;

	return table__intern_id(&search->seen, &key) == known;
}

/* False unless the last name of the path is what makes it a container, a pod or a unit. */
static bool classify(const char *path, const struct container_names *names, enum kind *kind)
{
	const char *last = basename(path), *id = containers__id_in(path);
	char uid[POD_UID_SIZE];
	const char *pod = containers__pod_in(path, uid);

	/* A container that manages cgroups can repeat its own path below itself. */
	if (id ? id >= last && !memmem(path, id - path, id, CONTAINER_ID_DIGITS)
	       : names->id[0] && strcmp(names->id, last) == 0)
		*kind = KIND_CONTAINER;
	else if (pod && pod >= last && names->pod[0])
		*kind = KIND_POD;
	else if (!id && !pod && containers__unit_in(path) == last && !strstr(last, "-conmon-"))
		*kind = KIND_UNIT;
	else
		return false;
	return true;
}

/* Without the kubelet's logs, only a pod's containers know its name. They have just been seen. */
static void name_pod_after_containers(const struct search *search, const char *path,
				      struct container_names *names)
{
	char uid[POD_UID_SIZE];

	if (containers__id_in(path) || !containers__pod_in(path, uid))
		return;
	for (size_t i = search->found.len; i-- > 0 && !names->pod[0];) {
		const struct candidate *inner = &search->found.items[i];

		if (!text__starts_with(inner->path, path))
			break;
		snprintf(names->pod, sizeof(names->pod), "%s", inner->pod);
		snprintf(names->pod_namespace, sizeof(names->pod_namespace), "%s",
			 inner->pod_namespace);
	}
}

static void visit(void *context, const char *directory, bool populated)
{
	struct search *search = context;
	char path[2 * PATH_MAX], name[FULL_NAME_SIZE];
	struct writer out = writer__over(name, sizeof(name));
	struct container_names names;
	struct candidate found = {};

	snprintf(path, sizeof(path), "%s%s", cgroup_mount__prefix(search->mount),
		 directory + strlen(search->mount->point));
	if (!populated || !is_first_sight(search, path))
		return;
	runtimes__name(&search->runtimes, path, &names);
	if (!names.pod[0])
		name_pod_after_containers(search, path, &names);
	if (!classify(path, &names, &found.kind) ||
	    (found.kind == KIND_CONTAINER && containers__id_in(path) &&
	     !is_first_sight(search, names.id)))
		return;
	if (names.pod[0])
		writer__add(&out, "%s%s%s%s", names.pod_namespace,
			    names.pod_namespace[0] ? "/" : "", names.pod,
			    found.kind == KIND_POD ? "" : "/");
	if (found.kind != KIND_POD)
		writer__add(&out, "%s", found.kind == KIND_UNIT ? basename(path) : names.name);
	found.directory = strings__intern(&search->pool, directory);
	found.path = strings__intern(&search->pool, path);
	found.id = strings__intern(&search->pool, found.kind == KIND_CONTAINER ? names.id : "");
	found.name = strings__intern(&search->pool, name);
	found.pod = strings__intern(&search->pool, names.pod);
	found.pod_namespace = strings__intern(&search->pool, names.pod_namespace);
	vec_push(&search->found, found);
}

/* Where perf's controller is, the kernel can keep its events to the cgroup; so that comes first. */
static void search__run(struct search *search, const struct hierarchies *hierarchies)
{
	const u32 order[] = { hierarchies__with(hierarchies, "perf_event"), HIERARCHY_V2,
			      hierarchies__telling_v1(hierarchies) };
	AUTO_VEC vec_u32 done = {};

	*search = (struct search){ .seen = SET_OF(const char *) };
	strings__init(&search->pool);
	array_for_each(id, order) {
		if (vec_contains(&done, *id))
			continue;
		vec_push(&done, *id);
		vec_for_each(mount, &hierarchies->mounts) {
			search->mount = mount;
			if (mount->hierarchy == *id)
				cgroup_dir__walk(mount->point, visit, search);
		}
	}
}

static bool has_name(const struct candidate *candidate)
{
	const struct container names = { .name = basename(candidate->name), .id = candidate->id };

	return !containers__id_in(candidate->id) || !container__goes_by_id(&names);
}

void container_search__names(const struct hierarchies *hierarchies, vec_string *names)
{
	CLEANUP(search__free) struct search search;

	search__run(&search, hierarchies);
	vec_for_each(candidate, &search.found)
		vec_push(names, alloc__string(candidate->name));
}

struct container_counts container_search__count(const struct hierarchies *hierarchies)
{
	CLEANUP(search__free) struct search search;
	struct container_counts counts = {};

	search__run(&search, hierarchies);
	vec_for_each(candidate, &search.found) {
		counts.containers += candidate->kind == KIND_CONTAINER;
		counts.named += candidate->kind == KIND_CONTAINER && has_name(candidate);
		counts.pods += candidate->kind == KIND_POD;
		counts.units += candidate->kind == KIND_UNIT;
	}
	return counts;
}

static enum match match_of(const struct candidate *candidate, const char *wanted)
{
	const char *name = candidate->name;
	size_t length = strlen(wanted);
	bool has_hex_id = containers__id_in(candidate->id);

	if (has_hex_id && strcasecmp(candidate->id, wanted) == 0)
		return MATCH_ID;
	/* NAME, POD/NAME or NAMESPACE/POD/NAME. */
	for (const char *tail = name; tail;
	     tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL) {
		if (strcmp(tail, wanted) == 0)
			return MATCH_NAME + candidate->kind;
	}
	if (candidate->kind == KIND_UNIT && text__starts_with(name, wanted) &&
	    strcmp(name + length, ".service") == 0)
		return MATCH_SERVICE;
	return has_hex_id && strncasecmp(candidate->id, wanted, length) == 0 ? MATCH_ID_PREFIX
									     : MATCH_NONE;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(a->match, b->match)	  ?:
	       COMPARE(b->is_near, a->is_near) ?:
	       COMPARE(a->kind, b->kind)	  ?:
						     strcmp(a->name, b->name);
}

/* With `apart`, each comes with something that --container or --cgroup takes for it alone. */
static void list(const struct candidate *candidates, size_t count, bool apart, struct writer *out)
{
	for (size_t i = 0; i < count; i++) {
		const struct candidate *candidate = &candidates[i];
		char item[LIST_BYTES];
		struct writer text = writer__over(item, sizeof(item));

		writer__add(&text, "%s", candidate->name);
		if (apart && containers__id_in(candidate->id))
			writer__add(&text, " (%.*s)", CONTAINER_SHORT_ID_DIGITS, candidate->id);
		else if (apart && candidate->kind != KIND_POD)
			writer__add(&text, " (--cgroup %s)", candidate->path);
		if (i && out->length + text.length > LIST_BYTES) {
			writer__add(out, " and %zu more", count - i);
			return;
		}
		writer__add(out, "%s%s", i ? ", " : "", item);
	}
}

static bool refuse(const struct search *search, const struct hierarchies *hierarchies,
		   const char *given, size_t matches, struct error *error)
{
	char names[LIST_BYTES + 32];
	struct writer out = writer__over(names, sizeof(names));
	bool nameless = false;

	list(search->found.items, matches ?: search->found.len, matches, &out);
	vec_for_each(candidate, &search->found)
		nameless |= !has_name(candidate);
	if (matches)
		return fail(error,
			    "cannot sample container '%.80s': it could be %s; give one of these",
			    given, names);
	if (!hierarchies->mounts.len)
		return fail(
			error,
			"cannot sample container '%.80s': no cgroups are mounted (mount -t cgroup2 "
			"none /sys/fs/cgroup)",
			given);
	if (!search->found.len)
		return fail(error,
			    "cannot sample container '%.80s': no running container, pod or unit is "
			    "visible from here (see memtrace doctor)",
			    given);
	return fail(error,
		    "cannot sample container '%.80s': none that runs has this name or id "
		    "(there are: %s%s)",
		    given, names, nameless ? "; memtrace doctor says why some have no name" : "");
}

/* Takes kubectl's "containerd://ID" and "pod/NAME", and docker inspect's "/NAME". */
static char *plain_name(const char *given)
{
	const char *scheme = strstr(given, "://"), *start = scheme ? scheme + strlen("://") : given;
	char *name = alloc__string(start + strspn(start, "/ \t"));

	for (size_t length = strlen(name); length && strchr(" \t\r\n", name[length - 1]);)
		name[--length] = '\0';
	return name;
}

/* Puts the best matches first, and returns how many there are. */
static size_t rank(struct search *search, const char *wanted, bool pods_only)
{
	size_t matches = 0;

	vec_for_each(candidate, &search->found) {
		struct suggestion suggestion = { .typed = wanted };

		suggestion__offer(&suggestion, basename(candidate->name));
		candidate->is_near = suggestion.best || strcasestr(candidate->name, wanted);
		candidate->match = *wanted && (!pods_only || candidate->kind == KIND_POD)
					   ? match_of(candidate, wanted)
					   : MATCH_NONE;
	}
	vec_sort(&search->found, compare_candidates);
	vec_for_each(candidate, &search->found)
		matches += candidate->match != MATCH_NONE &&
			   candidate->match == search->found.items->match;
	return matches;
}

bool container_search__find(struct cgroup_dir *cgroup, const struct hierarchies *hierarchies,
			    const char *given, struct writer *title, struct error *error)
{
	static const char *const nouns[] = { "container", "pod", "unit" };
	AUTO_FREE char *wanted = plain_name(given);
	CLEANUP(search__free) struct search search;
	const struct candidate *best;
	size_t matches;

	search__run(&search, hierarchies);
	matches = rank(&search, wanted, false);
	if (!matches && (text__starts_with(wanted, "pod/") || text__starts_with(wanted, "pods/")))
		matches = rank(&search, strchr(wanted, '/') + 1, true);
	if (matches != 1)
		return refuse(&search, hierarchies, given, matches, error);
	best = search.found.items;
	writer__add(title, "%s %s", nouns[best->kind], best->name);
	return cgroup_dir__open(cgroup, hierarchies, best->directory) ||
	       fail(error, "cannot sample container '%.80s': %s", given,
		    errno == ENOENT ? "it has just ended" : strerror(errno));
}
