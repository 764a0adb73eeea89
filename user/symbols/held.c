#include "symbols/held.h"

#include <sys/mman.h>

#include "base/file.h"
#include "base/units.h"
#include "sample.h"
#include "symbols/variants.h"

/* Half of the kernel's default limit on a process's mappings. */
#define MAX_PARKED 32768
#define MAX_COPY_BYTES (4 << 20)
#define MAX_COPIED_BYTES (16 << 20)
#define MAX_CONTINUOUS_COPIED_BYTES (4 << 20)
#define FRESH_AGE (600 * NS_PER_SECOND)

static u64 stamps_of(const struct stat *status)
{
	return hash__mix(hash__mix(0, clock__nanoseconds(status->st_ctim)),
			 clock__nanoseconds(status->st_mtim));
}

static void close_file(struct binary *binary)
{
	int fds[] = { take_fd(&binary->fd), take_fd(&binary->origin.original) };

	array_for_each(fd, fds) {
		binary->owner->open_count -= *fd >= 0;
		cleanup_fd(fd);
	}
}

static void take_file(struct binary *binary, int fd)
{
	binary->fd = fd;
	binary->owner->open_count += fd >= 0;
}

/* The page is never touched, so it does not matter if the file shrinks. */
static void park(struct binary *binary)
{
	struct binaries *binaries = binary->owner;
	void *page;

	if (binaries->search || binary->origin.parked || binary->origin.copy ||
	    binaries->parked_count >= MAX_PARKED)
		return;
	page = mmap(NULL, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, binary->fd, 0);
	if (page != MAP_FAILED) {
		binary->origin.parked = page;
		binaries->parked_count++;
	}
}

/* What it would risk to close a file. One under our own root is likely to stay there. */
static int risk_of(const struct binary *binary)
{
	if (binary->origin.copy)
		return 0;
	return 3 * binary->origin.sampled + (binary->origin.root != binary->owner->roots.own_id) +
	       binary->origin.is_pathless;
}

static struct binary *safest_to_close(const struct binaries *binaries)
{
	struct binary *best = NULL;

	binaries_for_each(binary, binaries) {
		if (MAX(binary->fd, binary->origin.original) >= 0 && binary != binaries->vdso &&
		    (!best || (COMPARE(risk_of(binary), risk_of(best))
				       ?: COMPARE(binary->last_use, best->last_use)) < 0))
			best = binary;
	}
	return best;
}

static bool is_newly_deleted(const struct binary *binary)
{
	struct stat now;

	return !binary->origin.copy && !binary->origin.is_pathless &&
	       fstat(binary->fd, &now) == 0 && !now.st_nlink;
}

static void make_room(struct binaries *binaries)
{
	struct binary *binary;

	while (binaries->open_count + binaries->roots.held.len >= binaries->open_limit &&
	       (binary = safest_to_close(binaries))) {
		if (is_newly_deleted(binary)) {
			binary->origin.is_pathless = true;
			continue;
		}
		park(binary);
		close_file(binary);
	}
}

void held__adopt(struct binary *binary, int fd)
{
	if (fd >= 0)
		make_room(binary->owner);
	take_file(binary, fd);
	binary->tried = true;
	binary->opened = fd >= 0 && fstat(fd, &binary->status) == 0;
	binary->origin.compared = stamps_of(&binary->status);
	binary__load_headers(binary);
}

void held__reject(struct binary *binary)
{
	close_file(binary);
	binary__unload(binary);
}

void held__confirm(struct binary *binary, const struct stat *accepted)
{
	struct stat now;

	if (!binary->opened)
		return;
	/* A writer can set mtime back, but not ctime. Deleting a file changes that too. */
	if (fstat(binary->fd, &now) != 0 || !file__is_same_version(&now, accepted) ||
	    (stamps_of(&now) != stamps_of(accepted) && now.st_nlink == accepted->st_nlink))
		held__reject(binary);
}

/* `was_held` says that the inode cannot have gone to another file. */
static bool is_unchanged(struct binary *binary, bool was_held)
{
	const struct stat *then = &binary->status;
	struct stat now;

	if (fstat(binary->fd, &now) != 0 || !file__is_same(&now, then) ||
	    now.st_size != then->st_size)
		return false;
	if (stamps_of(&now) == binary->origin.compared)
		return true;
	/* It may only have been touched, linked or deleted. */
	if (binary->build_id
		    ? !binary__has_same_build_id(binary) || !variants__has_same_names(binary)
		    : !was_held ||
			      clock__nanoseconds(now.st_mtim) != clock__nanoseconds(then->st_mtim))
		return false;
	binary->origin.compared = stamps_of(&now);
	return true;
}

static bool is_fresh(const struct binary *binary)
{
	return clock__nanoseconds(binary->status.st_mtim) + FRESH_AGE >= clock__wall();
}

void held__copy_if_fresh(struct binary *binary)
{
	size_t most = binary->owner->continuous ? MAX_CONTINUOUS_COPIED_BYTES : MAX_COPIED_BYTES;
	size_t size = binary->status.st_size;
	AUTO_FREE u8 *bytes = NULL;

	if (binary->origin.copy || binary->fd < 0 || !binary->segments.len ||
	    size > MAX_COPY_BYTES || binary->owner->copied_bytes + size > most || !is_fresh(binary))
		return;
	bytes = alloc__resize(NULL, size, 1);
	if (file__read_at(binary->fd, 0, bytes, size) != size || !is_unchanged(binary, true))
		return;
	/* The file could change in the middle of a read, so all reads go to the copy. */
	binary->origin.original = take_fd(&binary->fd);
	binary->origin.copy = bytes;
	binary->owner->copied_bytes += size;
	bytes = NULL;
}

static int open_copy(const struct binary *binary)
{
	const struct timespec times[] = { binary->status.st_atim, binary->status.st_mtim };
	AUTO_CLOSE int fd = memfd_create("memtrace", MFD_CLOEXEC);

	if (fd < 0 || !file__write_all(fd, binary->origin.copy, binary->status.st_size) ||
	    futimens(fd, times) != 0)
		return -1;
	return take_fd(&fd);
}

static bool try_file(struct binary *binary, int fd)
{
	take_file(binary, fd);
	if (fd >= 0 && !is_unchanged(binary, binary->origin.parked))
		close_file(binary);
	return binary->fd >= 0;
}

static bool try_handle(struct binary *binary, int handle)
{
	return try_file(binary, file__reopen_regular(handle));
}

static bool reopen(struct binary *binary)
{
	const struct search *search = binary->owner->search;
	uintptr_t page = (uintptr_t)binary->origin.parked;

	make_room(binary->owner);
	if (search)
		return try_file(binary, search__open(search, binary, binary->found_in));
	return (page &&
		try_handle(binary, file__handle("/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, page,
						page + (uintptr_t)PAGE_BYTES))) ||
	       try_handle(binary, origin__handle(binary, binary->path));
}

int binaries__descriptor(struct binary *binary)
{
	if (!binary->opened)
		return -1;
	binary->last_use = ++binary->owner->uses;
	if (!binary->origin.copy)
		return (binary->fd >= 0 ? is_unchanged(binary, true) : reopen(binary)) ? binary->fd
										       : -1;
	if (binary->fd < 0) {
		make_room(binary->owner);
		take_file(binary, open_copy(binary));
	}
	return binary->fd;
}

bool held__is_intact(struct binary *binary)
{
	struct stat now;

	if (binary->origin.copy)
		return fstat(binary->origin.original, &now) == 0 &&
		       stamps_of(&now) == binary->origin.compared;
	return (binary->fd >= 0 || binary->origin.parked) && binaries__descriptor(binary) >= 0;
}

bool held__is_overwritten(struct binary *binary)
{
	return binary->fd >= 0 && !binary->origin.copy && !is_unchanged(binary, true);
}

bool held__resume(struct binary *binary, int *fd)
{
	if (binary->origin.copy)
		return true;
	if (binary->fd >= 0)
		return binaries__descriptor(binary) >= 0;
	make_room(binary->owner);
	binary->last_use = ++binary->owner->uses;
	take_file(binary, take_fd(fd));
	return true;
}

static void free_copy(struct binary *binary)
{
	if (binary->origin.copy)
		binary->owner->copied_bytes -= binary->status.st_size;
	free(binary->origin.copy);
	binary->origin.copy = NULL;
}

bool held__drop_old_copy(struct binary *binary)
{
	int original;

	if (!binary->origin.copy || is_fresh(binary) || !held__is_intact(binary))
		return false;
	original = take_fd(&binary->origin.original);
	close_file(binary);
	binary->fd = original;
	free_copy(binary);
	return true;
}

void held__let_go(struct binary *binary)
{
	struct origin *origin = &binary->origin;

	close_file(binary);
	if (origin->parked) {
		munmap(origin->parked, PAGE_BYTES);
		binary->owner->parked_count--;
	}
	origin->parked = NULL;
	free_copy(binary);
}

void held__release_unwanted(struct binaries *binaries)
{
	binaries_for_each(binary, binaries) {
		if (binary->origin.sampled || binary->origin.wanted)
			roots__want(&binaries->roots, binary->origin.root);
		else if (binary != binaries->vdso)
			held__let_go(binary);
		binary->origin.wanted = false;
	}
	roots__release_unwanted(&binaries->roots);
}
