#include "symbols/locate.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "host/inodes.h"

#define MAX_DESCRIPTORS_SEARCHED 1024
#define MAX_ROOT_DEPTH 64

struct hunt {
	struct binaries *binaries;
	const struct mapper *mapper;
	const struct mapping *mapping;
	u32 tid;
	bool is_still_mapped; /* by the process, if the candidate is right */
	bool is_foreign;      /* the candidate is from a root that is not the process's */
	struct located found;
};

bool locate__is_too_new(struct timespec stamp, const struct mapping *mapping)
{
	u64 time = clock__nanoseconds(stamp);

	/* A time in the future is from another machine's clock, and says nothing. */
	return mapping->mapped_by && time > mapping->mapped_by && time <= clock__wall();
}

static bool is_on_overlay(int fd)
{
	struct statfs system;

	return fstatfs(fd, &system) == 0 && system.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* Takes the handle. Opening a file can have effects, so what stat can refuse is refused first. */
static bool accept_file(struct hunt *hunt, int handle, const struct stat *status)
{
	const struct mapping *mapping = hunt->mapping;
	bool is_plain = status->st_dev == mapping->device, is_layered = is_on_overlay(handle);
	struct located *found = &hunt->found;
	AUTO_CLOSE int fd = handle;

	/* Whoever overwrites a file can set its mtime back, but not its ctime. */
	if (locate__is_too_new(hunt->is_still_mapped ? status->st_mtim : status->st_ctim, mapping))
		return false;
	/* The subvolumes of btrfs have devices of their own in stat, and number inodes alike. */
	if (!is_layered && (status->st_ino != mapping->inode || (hunt->is_foreign && !is_plain)))
		return false;
	fd = file__reopen_regular(take_fd(&fd));
	if (fd < 0 || !inodes__is_mapped(fd, mapping))
		return false;
	found->fd = take_fd(&fd);
	found->status = *status;
	found->is_layered = is_layered;
	/* Only the inode of a layer has a generation. An overlay's own numbers can collide. */
	found->is_unique = is_plain || (is_layered && mapping->generation);
	return true;
}

/* A handle_visitor. Once the file is found, it only accepts other ways to that file. */
static bool offer(void *context, int handle)
{
	struct hunt *hunt = context;
	AUTO_CLOSE int owned = handle;
	struct stat status;

	if (handle < 0 || fstat(handle, &status) != 0)
		return false;
	if (hunt->found.fd < 0)
		return accept_file(hunt, take_fd(&owned), &status);
	return file__is_same(&status, &hunt->found.status);
}

/* The links in /proc reach deleted files too. */
static bool offer_mapped(struct hunt *hunt, int handle)
{
	bool found;

	hunt->is_still_mapped = true;
	found = offer(hunt, handle);
	hunt->is_still_mapped = false;
	return found;
}

/* A memfd has no path, but whoever made it may still have it open. */
static bool try_descriptors(struct hunt *hunt, u32 pid)
{
	char directory[32], path[PATH_MAX];
	const struct dirent *entry;
	bool found = false;
	DIR *links;

	snprintf(directory, sizeof(directory), "/proc/%u/fd", pid);
	links = opendir(directory);
	for (int i = 0; links && !found && i < MAX_DESCRIPTORS_SEARCHED && (entry = readdir(links));
	     i++) {
		ssize_t length = readlinkat(dirfd(links), entry->d_name, path, sizeof(path) - 1);

		path[MAX(length, 0)] = '\0';
		found = mapping__trim_deleted(path) && strcmp(path, hunt->mapping->path) == 0 &&
			offer(hunt, file__handle("%s/%s", directory, entry->d_name));
	}
	if (links)
		closedir(links);
	return found;
}

static bool settle(struct hunt *hunt, int root, const char *path)
{
	hunt->found.root = binaries__hold_root(hunt->binaries, root) ?: hunt->mapper->root;
	hunt->found.path = alloc__string(path);
	return true;
}

static bool try_under(struct hunt *hunt, int root, const char *path)
{
	return path && offer(hunt, file__handle_in(root, path)) && settle(hunt, root, path);
}

static bool try_held(struct hunt *hunt, u64 id)
{
	AUTO_CLOSE int root = roots__open(&hunt->binaries->roots, id);

	return try_under(hunt, root, hunt->mapping->path);
}

/*
 * /proc spells a path from our root, or from the top of another mount namespace. This is the rest
 * of it below a process's root, or NULL if it lies outside.
 */
static const char *below(int root, const char *path)
{
	char prefix[PATH_MAX];
	size_t length;

	if (!file__path_of(root, prefix, sizeof(prefix)))
		return NULL;
	length = strcmp(prefix, "/") == 0 ? 0 : strlen(prefix);
	return strncmp(path, prefix, length) == 0 && path[length] == '/' ? path + length : NULL;
}

/* Where those paths start: the root that a daemon had before it called chroot. Or -1. */
static int open_outer_root(int root)
{
	AUTO_CLOSE int at = fcntl(root, F_DUPFD_CLOEXEC, 0);

	for (int depth = 0; at >= 0 && depth < MAX_ROOT_DEPTH; depth++) {
		int parent = openat(at, "..", O_PATH | O_CLOEXEC);
		bool is_top = roots__identify(parent) == roots__identify(at);

		close(at);
		at = parent;
		if (is_top)
			return depth ? take_fd(&at) : -1;
	}
	return -1;
}

/* A record spells a path from the root that the process had at the time. */
static bool try_own_roots(struct hunt *hunt, int root)
{
	const char *path = hunt->mapping->path;
	AUTO_CLOSE int outer = -1;

	if (try_under(hunt, root, hunt->mapping->mapped_by ? path : below(root, path)))
		return true;
	outer = open_outer_root(root);
	return try_under(hunt, outer, path) || try_held(hunt, hunt->mapper->root) ||
	       try_held(hunt, roots__own(&hunt->binaries->roots));
}

static bool try_other_roots(struct hunt *hunt)
{
	const struct roots *roots = &hunt->binaries->roots;

	hunt->is_foreign = true;
	for (size_t i = roots->held.len; i-- > 0;) {
		if (try_held(hunt, roots->held.items[i].id))
			return true;
	}
	return false;
}

/*
 * For a file that is open but was at no path: it has been deleted or renamed, or the record gave
 * its path within a layer of an overlay.
 */
static void settle_pathless(struct hunt *hunt, int root)
{
	AUTO_CLOSE int outer = -1;
	char path[PATH_MAX];

	hunt->found.is_pathless = true;
	if (root < 0 || !file__path_of(hunt->found.fd, path, sizeof(path)) ||
	    text__starts_with(path, MEMFD_PREFIX)) {
		settle(hunt, root, hunt->mapping->path);
		return;
	}
	mapping__trim_deleted(path);
	outer = below(root, path) ? -1 : open_outer_root(root);
	settle(hunt, outer < 0 ? root : outer, below(root, path) ?: path);
}

struct located locate__file(struct binaries *binaries, const struct mapper *mapper,
			    const struct mapping *mapping)
{
	struct hunt hunt = { .binaries = binaries,
			     .mapper = mapper,
			     .mapping = mapping,
			     .tid = process__living_thread(mapper->pid),
			     .found.fd = -1 };
	AUTO_CLOSE int root = process__open_root(hunt.tid);
	bool is_memfd = text__starts_with(mapping->path, MEMFD_PREFIX);

	if (mapping->path[0] != '/')
		return hunt.found;
	/* This is the surest way, but takes more privilege than the others. */
	offer_mapped(&hunt, file__handle("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, hunt.tid,
					 mapping->start, mapping->end));
	if (try_own_roots(&hunt, root))
		return hunt.found;
	if (hunt.found.fd >= 0 || offer_mapped(&hunt, file__handle("/proc/%u/exe", hunt.tid)) ||
	    (is_memfd &&
	     (try_descriptors(&hunt, hunt.tid) || try_descriptors(&hunt, mapper->parent))))
		settle_pathless(&hunt, root);
	else if (!is_memfd && !try_other_roots(&hunt) && inodes__search(mapping, offer, &hunt))
		settle_pathless(&hunt, -1);
	return hunt.found;
}

/* Where the start of a file lies in a process that has this mapping of its code. Or 0. */
static u64 header_address(const struct binary *binary, const struct mapping *mapping)
{
	const struct segment *first = binary->segments.items;

	vec_for_each(code, &binary->segments) {
		if (code->executable && !first->offset &&
		    PAGE_DOWN(code->offset) == mapping->offset)
			return mapping->start - PAGE_DOWN(code->address) + first->address;
	}
	return 0;
}

bool locate__differs_in_memory(struct binary *binary, u32 pid, const struct mapping *mapping)
{
	size_t size = binary->build_id ? binary->build_id_offset + strlen(binary->build_id) / 2 : 0;
	u64 address = header_address(binary, mapping);
	AUTO_CLOSE int memory = address ? process__open_memory(pid) : -1;
	u8 loaded[PAGE_BYTES], stored[PAGE_BYTES];

	size = MAX(size <= PAGE_BYTES ? size : 0, sizeof(Elf32_Ehdr));
	return memory >= 0 && file__read_at(memory, address, loaded, size) == size &&
	       file__read_at(binaries__descriptor(binary), 0, stored, size) == size &&
	       memcmp(loaded, stored, size) != 0;
}

void located__free(struct located *located)
{
	cleanup_fd(&located->fd);
	free(located->path);
}
