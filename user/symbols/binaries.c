#include "symbols/binaries.h"

#include <sys/mman.h>

#include "base/text.h"
#include "base/units.h"
#include "sample.h"
#include "symbols/held.h"
#include "symbols/locate.h"
#include "symbols/recorded.h"
#include "symbols/variants.h"

#define MAX_ROOTS 256
/* Roots may take one in this many of the descriptors. */
#define ROOT_SHARE 4
#define ROOT_LOOK_INTERVAL (20 * NS_PER_MS)

void binaries__init(struct binaries *binaries, u32 open_limit)
{
	*binaries = (struct binaries){ .by_inode = TABLE_OF(struct inode_entry),
				       .open_limit = MAX(open_limit, 1) };
}

void binaries__free(struct binaries *binaries)
{
	binaries_for_each(binary, binaries) {
		held__let_go(binary);
		binary__free(binary);
	}
	roots__free(&binaries->roots);
	vec_free(&binaries->all);
	vec_free(&binaries->vacant);
	vec_free(&binaries->ended_loans);
	table__free(&binaries->by_inode);
	builds__free(&binaries->builds);
}

static struct binary *add_binary(struct binaries *binaries, const char *path)
{
	struct binary *binary = NEW(struct binary);
	const char *slash = text__starts_with(path, MEMFD_PREFIX) ? path : strrchr(path, '/');

	binary->owner = binaries;
	binary->id = binaries->vacant.len ? binaries->vacant.items[--binaries->vacant.len]
					  : binaries->all.len;
	binary->serial = binaries->serials++;
	binary->fd = binary->origin.original = -1;
	binary->path = alloc__string(path);
	binary->name = alloc__string(slash && slash[1] ? slash + 1 : path);
	if (binary->id == binaries->all.len)
		vec_push(&binaries->all, NULL);
	binaries->all.items[binary->id] = binary;
	return binary;
}

struct binary *binaries__add(struct binaries *binaries, struct inode_entry *entry, const char *path)
{
	entry->binary = add_binary(binaries, path);
	entry->binary->device = entry->key.device;
	entry->binary->inode = entry->key.inode;
	return entry->binary;
}

void binaries__end_loan(struct binary *binary)
{
	if (binary->lent && binary->owner->continuous)
		vec_push(&binary->owner->ended_loans, binary->loan);
	binary->lent = NOT_LENT;
}

u64 binaries__hold_root(struct binaries *binaries, int directory)
{
	return roots__hold(&binaries->roots, directory,
			   MIN(1 + binaries->open_limit / ROOT_SHARE, MAX_ROOTS));
}

void binaries__note_root(struct binaries *binaries, struct mapper *mapper)
{
	u64 now = binaries->continuous ? clock__now() : 0;
	AUTO_CLOSE int root = -1;

	/* Its mappings come in bursts, which have all happened by the time that they are seen. */
	if (now < mapper->next_look)
		return;
	mapper->next_look = now ? now + ROOT_LOOK_INTERVAL : 0;
	root = process__open_root(mapper->pid);
	mapper->root = binaries__hold_root(binaries, root) ?: mapper->root;
}

/* Whether a mapping must be of a file that is already open, so that there is no need to look. */
static bool is_surely(struct binary *binary, const struct mapping *mapping)
{
	return binary->origin.is_unique && held__is_intact(binary) &&
	       !locate__is_too_new(binary->status.st_ctim, mapping);
}

/* Tells apart the files that one key has stood for. All that were not found share one version. */
static u64 version_of(const struct located *located)
{
	const struct stat *status = &located->status;
	u64 facts[] = { status->st_dev, status->st_ino, status->st_size,
			clock__nanoseconds(status->st_ctim) };

	return hash__bytes(facts, sizeof(facts));
}

static void adopt_located(struct binary *binary, struct located *located)
{
	if (located->fd >= 0) {
		free(binary->path);
		binary->path = alloc__string(located->path);
	}
	binary->origin.is_unique = located->is_unique;
	binary->origin.is_layered = located->is_layered;
	binary->origin.is_pathless = located->is_pathless;
	held__adopt(binary, take_fd(&located->fd));
	variants__number(binary);
	held__confirm(binary, &located->status);
}

/* `latest` is what the key has stood for so far. */
static struct binary *binary_for(struct located *located, struct binary *latest,
				 struct inode_key key, const struct mapping *mapping)
{
	struct binaries *binaries = latest->owner;
	struct inode_entry *version;
	struct binary *binary;

	key.path_hash = hash__mix(key.path_hash, version_of(located));
	version = table__intern(&binaries->by_inode, &key);
	binary = version->binary;
	if (!binary || (binary->opened && !held__resume(binary, &located->fd))) {
		binary = latest->tried ? binaries__add(binaries, version, mapping->path) : latest;
		version->binary = binary;
		adopt_located(binary, located);
	}
	binary->origin.root = located->root ?: binary->origin.root;
	return binary;
}

static struct binary *code_file(struct binary *binary, struct inode_key key, struct mapper *mapper,
				const struct mapping *mapping)
{
	struct binaries *binaries = binary->owner;

	binaries__note_root(binaries, mapper);
	if (!is_surely(binary, mapping)) {
		CLEANUP(located__free)
		struct located located = locate__file(binaries, mapper, mapping);

		binary = binary_for(&located, binary, key, mapping);
		((struct inode_entry *)table__intern(&binaries->by_inode, &key))->binary = binary;
	}
	if (!mapping->mapped_by && binary->origin.is_layered &&
	    locate__differs_in_memory(binary, mapper->pid, mapping))
		return binary_for(&(struct located){ .fd = -1 }, binary, key, mapping);
	/* What a process mapped before we came was not written for this run, if that is short. */
	if (mapping->mapped_by || binaries->continuous)
		held__copy_if_fresh(binary);
	binary->origin.pid = mapper->pid;
	binary->origin.wanted = true;
	return binary;
}

static struct binary *live_file(struct binaries *binaries, struct mapper *mapper,
				const struct mapping *mapping)
{
	struct inode_key key = { mapping->device, mapping->inode, hash__text(mapping->path) };
	struct inode_entry *entry = table__intern(&binaries->by_inode, &key);
	struct binary *binary = entry->binary;

	/* /proc gives no generation. */
	if (!binary ||
	    (entry->generation && mapping->generation && entry->generation != mapping->generation))
		binary = binaries__add(binaries, entry, mapping->path);
	entry->generation = mapping->generation ?: entry->generation;
	return mapping->executable ? code_file(binary, key, mapper, mapping) : binary;
}

static void copy_vdso(void *context, const struct mapping *mapping)
{
	int *fd = context;
	ssize_t size = (ssize_t)(mapping->end - mapping->start);

	if (strcmp(mapping->path, "[vdso]") != 0)
		return;
	*fd = memfd_create("vdso", MFD_CLOEXEC);
	if (*fd >= 0 && write(*fd, (const void *)(uintptr_t)mapping->start, size) != size)
		close(take_fd(fd));
}

int binaries__copy_vdso(void)
{
	int fd = -1;

	process__visit_mappings(getpid(), copy_vdso, &fd);
	return fd;
}

struct binary *binaries__for_mapper(struct binaries *binaries, struct mapper *mapper,
				    const struct mapping *mapping)
{
	AUTO_FREE char *path = alloc__string(mapping->path);
	struct mapping trimmed = *mapping;

	mapping__trim_deleted(path);
	trimmed.path = path;
	if (binaries->search)
		return recorded__file(binaries, &trimmed);
	if (!mapping__is_wide_vdso(mapping))
		return live_file(binaries, mapper, &trimmed);
	if (!binaries->vdso) {
		binaries->vdso = add_binary(binaries, path);
		held__adopt(binaries->vdso, binaries__copy_vdso());
	}
	return binaries->vdso;
}

struct binary *binaries__for_mapping(struct binaries *binaries, u32 pid,
				     const struct mapping *mapping)
{
	return binaries__for_mapper(binaries, &(struct mapper){ .pid = pid }, mapping);
}
