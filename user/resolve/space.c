#include "resolve/space.h"

#include "base/text.h"
#include "base/units.h"

#define MIN_CHECK_INTERVAL (500 * NS_PER_MS)

struct space *space__new(u32 pid, u64 start_time, const struct space *parent)
{
	struct space *space = NEW(struct space);

	space->pid = space->mapper.pid = pid;
	space->start_time = space->checked = start_time;
	space->image = NO_ID;
	if (parent) {
		timeline__copy(&space->mappings, &parent->mappings);
		timeline__copy(&space->modules, &parent->modules);
		memcpy(space->comm, parent->comm, sizeof(space->comm));
		space->complete = parent->complete;
		space->read_at = parent->read_at;
		space->checked_spans = parent->checked_spans;
		space->mapper.parent = parent->pid;
		space->mapper.root = parent->mapper.root;
	}
	return space;
}

void space__free(struct space *space)
{
	while (space) {
		struct space *previous = space->previous;

		timeline__free(&space->mappings);
		timeline__free(&space->modules);
		free(space);
		space = previous;
	}
}

void space__forget(struct space *space, u64 time)
{
	timeline__forget(&space->mappings, time);
	timeline__forget(&space->modules, time);
}

size_t space__bytes(const struct space *space)
{
	return sizeof(*space) + sizeof(struct span) * (timeline__capacity(&space->mappings) +
						       timeline__capacity(&space->modules));
}

void space__clear(struct space *space)
{
	timeline__free(&space->mappings);
	timeline__free(&space->modules);
	space->complete = false;
	space->checked = space->start_time;
	space->read_at = 0;
	space->changes++;
	space->code_changes++;
}

static bool is_anonymous(const char *path)
{
	return !path[0] || text__starts_with(path, "//") || text__starts_with(path, "[anon") ||
	       strcmp(path, "/dev/zero") == 0 || strcmp(path, "/dev/zero (deleted)") == 0 ||
	       strcmp(path, "/anon_hugepage (deleted)") == 0;
}

static bool has_numbers(const struct binary *file, u64 device, u64 inode)
{
	return file && inode && file->inode == inode && file->device == device;
}

static const char *last_part(const char *path)
{
	return strrchr(path, '/') ?: path;
}

/* A renamed file is the same file. On overlayfs, /proc and the records can number one apart. */
static bool is_shown_as(const struct binary *file, const struct mapping *mapping)
{
	if (!file || !mapping->inode)
		return false;
	return has_numbers(file, mapping->device, mapping->inode) ||
	       (file->device != mapping->device &&
		(!file->opened || file->status.st_ino == mapping->inode) &&
		text__starts_with(last_part(mapping->path), last_part(file->path)));
}

/* The file that is known to be there already, if the mapping can only be of that. */
static struct binary *known_file(const struct space *space, const struct mapping *mapping, u64 bias,
				 bool from_proc)
{
	const struct span *span =
		timeline__next(from_proc ? &space->mappings : &space->modules, mapping->start);
	struct binary *file =
		span && span->range.start <= mapping->start ? span->backing.file : NULL;

	/* Its numbers may have stood for another process's file since its code was mapped. */
	if (!from_proc)
		return !mapping->executable && has_numbers(file, mapping->device, mapping->inode)
			       ? file
			       : NULL;
	return is_shown_as(file, mapping) && span->backing.bias == bias ? file : NULL;
}

static struct binary *file_of(struct space *space, struct binaries *binaries,
			      const struct mapping *mapping, u64 bias, bool from_proc)
{
	struct binary *known =
		binaries->search ? NULL : known_file(space, mapping, bias, from_proc);
	struct binary *file;

	if (known && (known->opened || !mapping->executable))
		return known;
	file = binaries__for_mapper(binaries, &space->mapper, mapping);
	return known && !file->opened ? known : file;
}

static struct backing backing_of(struct space *space, struct binaries *binaries,
				 const struct mapping *mapping, bool from_proc)
{
	struct backing backing = { .bias = mapping->start - mapping->offset };
	bool anonymous = is_anonymous(mapping->path);

	if (strcmp(mapping->path, "[heap]") == 0)
		return (struct backing){ .kind = BACKING_HEAP };
	if (strcmp(mapping->path, "[stack]") == 0)
		return (struct backing){ .kind = BACKING_STACK };
	if (anonymous && (mapping->executable || !mapping->shared))
		return (struct backing){ .kind = mapping->executable ? BACKING_GENERATED_CODE
								     : BACKING_ANONYMOUS };
	backing.kind = anonymous ? BACKING_SHARED_ANONYMOUS : BACKING_FILE;
	if (mapping->shared && !anonymous)
		backing.kind = BACKING_SHARED_FILE;
	/* The offsets of the kernel's special mappings mean nothing. */
	if (!mapping->inode && mapping->path[0] != '/')
		backing.bias = mapping->start;
	backing.file = file_of(space, binaries, mapping, backing.bias, from_proc);
	return backing;
}

/* The segments before the code were mapped when the file was only known by its numbers. */
static void claim_segments(struct space *space, struct range whole, struct binary *file, u64 time)
{
	const struct span *span;

	for (u64 at = whole.start; at < whole.end &&
				   (span = timeline__next(&space->mappings, at)) &&
				   span->range.start < whole.end;) {
		struct backing backing = span->backing;
		struct range overlap = range__intersection(span->range, whole);

		at = span->range.end;
		if (backing.file == file || !has_numbers(backing.file, file->device, file->inode))
			continue;
		backing.file = file;
		timeline__set(&space->mappings, overlap, backing, time);
	}
}

/*
 * Only the code mapping tells where an object was loaded: with lld and mold, one page of the file
 * can be mapped for three segments, at three addresses.
 */
static void add_module(struct space *space, struct range range, const struct backing *backing,
		       u64 time)
{
	struct backing module = { .kind = BACKING_NONE, .file = backing->file };
	u64 offset = range.start - backing->bias;
	struct range whole = { UINT64_MAX, 0 };

	vec_for_each(segment, &backing->file->segments) {
		whole.start = MIN(whole.start, segment->address);
		whole.end = MAX(whole.end, segment->address + segment->memory_size);
		if (segment->executable && offset + (range.end - range.start) > segment->offset &&
		    offset < segment->offset + segment->file_size && module.kind == BACKING_NONE) {
			module.kind = BACKING_MODULE;
			module.bias = backing->bias + segment->offset - segment->address;
		}
	}
	whole = (struct range){ whole.start + module.bias, whole.end + module.bias };
	if (module.kind != BACKING_MODULE || whole.start >= whole.end)
		return;
	timeline__set(&space->modules, whole, module, time);
	claim_segments(space, whole, backing->file, time);
}

static bool starts_bss(const struct backing *module, u64 address)
{
	vec_for_each(segment, &module->file->segments) {
		u64 start = module->bias + segment->address;

		if (segment->memory_size > segment->file_size &&
		    (address == PAGE_UP(start + segment->file_size) || address == PAGE_DOWN(start)))
			return true;
	}
	return false;
}

/* What is mapped over a library, other than its own segments, shows that it was unloaded. */
static void evict_modules(struct space *space, struct range range, const struct backing *backing,
			  u64 time)
{
	const struct span *module;

	for (u64 at = range.start;
	     (module = timeline__next(&space->modules, at)) && module->range.start < range.end;) {
		struct range overlap = { MAX(at, module->range.start),
					 MIN(range.end, module->range.end) };
		const struct backing *loaded = &module->backing;
		bool belongs =
			backing->file ? backing->file == loaded->file
				      : loaded->file->is_program || starts_bss(loaded, range.start);

		at = module->range.end;
		if (!belongs)
			timeline__clear(&space->modules, overlap, time);
	}
}

static void place(struct space *space, const struct mapping *mapping, struct backing backing,
		  u64 time)
{
	struct range range = { mapping->start, mapping->end };

	timeline__set(&space->mappings, range, backing, time);
	if (backing.file && mapping->executable)
		add_module(space, range, &backing, time);
}

void space__map(struct space *space, struct binaries *binaries, const struct mapping *mapping,
		u64 time)
{
	struct backing backing = backing_of(space, binaries, mapping, false);

	evict_modules(space, (struct range){ mapping->start, mapping->end }, &backing, time);
	place(space, mapping, backing, time);
	space->changes++;
	space->code_changes += mapping->executable;
}

struct check {
	struct space *space;
	struct binaries *binaries;
	struct backlog backlog;
	bool overtaken; /* /proc is ahead of the records, which will tell exactly when it changed */
	u64 now;
	u64 reached; /* the end of the last mapping seen */
};

/* To be asked when /proc differs from what is known, and so after it was read. */
static bool is_overtaken(struct check *check)
{
	if (!check->overtaken && check->backlog.has_records)
		check->overtaken =
			check->backlog.has_records(check->backlog.context, check->space->pid);
	return check->overtaken;
}

static void remove_unmapped(struct check *check, u64 end)
{
	const struct span *known = timeline__next(&check->space->mappings, check->reached);
	struct range gap = { check->reached, end };

	/* Something else may have come and gone there, which the records have yet to tell. */
	if (gap.start < gap.end && known && known->range.start < end && is_overtaken(check))
		return;
	timeline__clear(&check->space->mappings, gap, check->now);
	timeline__clear(&check->space->modules, gap, check->now);
}

/* Kinds of anonymous memory only differ in name. */
static bool is_same_memory(const struct backing *known, const struct backing *seen)
{
	if (!known->file || !seen->file)
		return known->file == seen->file;
	return known->bias == seen->bias && known->file->inode == seen->file->inode &&
	       (known->file->opened || !seen->file->opened);
}

static void check_mapping(void *context, const struct mapping *mapping)
{
	struct check *check = context;
	struct space *space = check->space;
	struct backing backing = backing_of(space, check->binaries, mapping, true);
	const struct span *known;
	bool is_covered = true;
	u64 at = mapping->start;

	remove_unmapped(check, mapping->start);
	check->reached = mapping->end;
	while ((known = timeline__next(&space->mappings, at)) &&
	       known->range.start < mapping->end) {
		struct range overlap = { MAX(at, known->range.start),
					 MIN(mapping->end, known->range.end) };
		u64 doubtful_since = MAX(space->checked, known->born);

		is_covered &= known->range.start <= at;
		at = known->range.end;
		if (is_same_memory(&known->backing, &backing))
			continue;
		if (is_overtaken(check))
			return;
		evict_modules(space, overlap, &backing, doubtful_since);
		timeline__set(&space->mappings, overlap, (struct backing){}, doubtful_since);
		timeline__set(&space->mappings, overlap, backing, check->now);
		is_covered = false;
	}
	if (!is_covered || at < mapping->end)
		place(space, mapping, backing, space->checked);
}

bool space__check(struct space *space, struct binaries *binaries, struct backlog backlog, u64 now)
{
	struct check check = {
		.space = space, .binaries = binaries, .backlog = backlog, .now = now
	};

	if (!process__visit_mappings(space->pid, check_mapping, &check))
		return false;
	/* A process that exits meanwhile ends its list early, so the rest is left as it was. */
	if (check.reached && !check.overtaken)
		space->checked = now;
	space->first_check = space->first_check ?: now;
	space->checked_spans = space->mappings.live.len;
	return true;
}

bool space__is_due_for_check(const struct space *space, u64 time)
{
	u64 age = space->checked - MIN(space->checked, space->first_check);

	return space->checked == space->start_time ||
	       time > space->checked + MAX(age, MIN_CHECK_INTERVAL);
}
