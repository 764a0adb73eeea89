#include "symbols/recorded.h"

#include <fcntl.h>

#include "base/file.h"
#include "host/mounts.h"
#include "sample.h"
#include "symbols/held.h"
#include "symbols/variants.h"

/* Opens what an O_PATH descriptor stands for, but only a regular file with the mapped inode. */
static int open_checked(const struct binary *binary, int handle, bool check_device)
{
	struct stat status;

	if (handle >= 0 && (fstat(handle, &status) != 0 || status.st_ino != binary->inode ||
			    (check_device && status.st_dev != binary->device)))
		close(take_fd(&handle));
	return file__reopen_regular(handle);
}

/* Whether our own root is on a file system whose stat reports another device than maps does. */
static bool is_on_stacked_file_system(const struct binary *binary)
{
	AUTO_CLOSE int handle = file__handle_under("/", binary->path);
	AUTO_FCLOSE FILE *mounts = file__open("/proc/self/mountinfo");
	AUTO_FREE char *line = NULL;
	struct statx status;
	size_t capacity = 0;
	struct mount mount;

	if (handle < 0 || statx(handle, "", AT_EMPTY_PATH, STATX_MNT_ID, &status) != 0)
		return false;
	while (mounts && getline(&line, &capacity, mounts) > 0) {
		if (mount__parse(line, &mount) && mount.id == status.stx_mnt_id)
			return strcmp(mount.type, "overlay") == 0 ||
			       strcmp(mount.type, "btrfs") == 0;
	}
	return false;
}

int binaries__open_here(const struct binary *binary)
{
	int fd = open_checked(binary, file__handle_under("/", binary->path), true);

	if (fd < 0 && is_on_stacked_file_system(binary))
		fd = open_checked(binary, file__handle_under("/", binary->path), false);
	return fd;
}

static bool try_place(struct binary *binary, enum search_place place)
{
	binary->found_in = place;
	held__adopt(binary, search__open(binary->owner->search, binary, place));
	if (binary->recorded_id && (!build_id__matches(binary->recorded_id, binary->build_id) ||
				    !binary__has_code(binary)))
		held__reject(binary);
	return binary->opened;
}

/* Takes the first copy that has all its symbols, or else the first. */
static void search_for(struct binary *binary)
{
	enum search_place first = SEARCH_PLACES;

	for (enum search_place place = 0; place < SEARCH_PLACES; place++) {
		if (!try_place(binary, place))
			continue;
		if (!binary->recorded_id || binary->symtab_bytes)
			return;
		first = MIN(first, place);
		held__reject(binary);
	}
	if (first != SEARCH_PLACES)
		try_place(binary, first);
}

void recorded__fetch(struct binary *binary)
{
	if (binary->opened || !binary->tried || !binary->recorded_id || binary->asked_servers)
		return;
	binary->asked_servers = true;
	binary->fetched = debuginfod__fetch(binary->owner->builds.debuginfod, FETCH_PROGRAM,
					    binary->recorded_id, binary->name);
	if (binary->fetched)
		try_place(binary, SEARCH_FETCHED);
}

/* perf reads a path's build id when it ends, so that is only the id of the last file there. */
static void succeed(struct binary *binary, struct inode_key key)
{
	struct inode_entry *last;

	key.inode = UINT64_MAX;
	last = table__intern(&binary->owner->by_inode, &key);
	if (last->binary) {
		binary->successions = last->binary->successions + 1;
		free(last->binary->recorded_id);
		last->binary->recorded_id = NULL;
		last->binary->replaced = true;
		held__reject(last->binary);
	}
	last->binary = binary;
}

struct binary *recorded__file(struct binaries *binaries, const struct mapping *mapping)
{
	const char *path = mapping->path;
	const char *id = mapping->build_id ?: "";
	struct inode_key key = { mapping->device, mapping->inode,
				 hash__mix(hash__text(path) + mapping__is_wide_vdso(mapping),
					   hash__text(id)) };
	struct inode_entry *entry = table__intern(&binaries->by_inode, &key);
	struct binary *binary = entry->binary;

	/* What perf reads from /proc has no generation. */
	if (!binary || (binary->generation && mapping->generation &&
			binary->generation != mapping->generation)) {
		binary = binaries__add(binaries, entry, path);
		binary->is_wide_vdso = mapping__is_wide_vdso(mapping);
		binary->mapped_by = mapping->mapped_by;
		if (*id && !search__was_replaced(binaries->search, mapping))
			binary->recorded_id = alloc__string(id);
		if (*id && mapping->inode)
			succeed(binary, key);
	}
	binary->generation = mapping->generation ?: binary->generation;
	if (!mapping->executable || binary->tried)
		return binary;
	search_for(binary);
	/*
	 * An id beside an inode is from perf's list of the files that have samples. Fetched this
	 * early, such a file gives names to its variables too.
	 */
	if (mapping->inode)
		recorded__fetch(binary);
	variants__number(binary);
	return binary;
}

void binaries__learn_build_id(struct binaries *binaries, const char *path, const char *build_id)
{
	vec_for_each(known, &binaries->all) {
		struct binary *binary = *known;

		if (binary->recorded_id || strcmp(binary->path, path) != 0 ||
		    build_id__matches(build_id, binary->build_id))
			continue;
		held__reject(binary);
		binary->recorded_id = alloc__string(build_id);
		search_for(binary);
	}
}
