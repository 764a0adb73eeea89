#include "resolve/resolver.h"

#include "base/text.h"
#include "symbols/held.h"
#include "symbols/recorded.h"
#include "symbols/symtab.h"

#define KERNEL_ADDRESSES ((struct range){ 0xff00000000000000ULL, UINT64_MAX })

void resolver__init(struct resolver *resolver, struct profile *profile, struct binaries *binaries,
		    s64 clock_offset)
{
	*resolver = (struct resolver){ .profile = profile };
	processes__init(&resolver->processes, binaries, clock_offset);
	binaries->builds.hurried = !binaries->search;
	cgroups__init(&resolver->cgroups);
	jit__init(&resolver->jit);
}

void resolver__free(struct resolver *resolver)
{
	jit__free(&resolver->jit);
	processes__free(&resolver->processes);
	cgroups__free(&resolver->cgroups);
	vec_free(&resolver->objects);
}

void resolver__move_to(struct resolver *resolver, struct profile *profile)
{
	resolver->profile = profile;
	resolver->objects.len = 0;
	jit__move_on(&resolver->jit);
	processes__forget_image_numbers(&resolver->processes);
}

void resolver__forget_files(struct resolver *resolver)
{
	binaries_for_each(binary, resolver->processes.binaries) {
		binary->origin.sampled = binary->id < resolver->objects.len &&
					 resolver->objects.items[binary->id] != NO_ID;
		/* Its borrower has the copy too. */
		if (held__drop_old_copy(binary))
			binaries__end_loan(binary);
	}
	processes__release_files(&resolver->processes);
}

u32 resolver__image(struct resolver *resolver, struct space *space)
{
	struct profile *profile = resolver->profile;

	if (space->image == NO_ID) {
		const char *comm = profile__string(profile, space->comm);

		space->image = profile->images.len;
		vec_push(&profile->images, (struct image){ space->pid, space->start_time, comm });
	}
	return space->image;
}

static u32 add_object(struct profile *profile, const struct binary *file)
{
	const char *id = binary__build_id(file);
	struct object object = {
		.key = { file->name, id, id ? file->successions : binary__fingerprint(file),
			 OBJECT_FILE },
		.path = file->path,
		.binary = file->id,
		.foreign_root = !file->owner->search &&
				file->origin.root != roots__own(&file->owner->roots),
	};
	u32 added = profile__add_object(profile, &object);

	/* Of a recording's files of one build, some may not have been found. */
	if (file->opened && file->recorded_id)
		profile__object(profile, added)->binary = file->id;
	return added;
}

static u32 object_of(struct resolver *resolver, struct binary *file)
{
	while (resolver->objects.len <= file->id)
		vec_push(&resolver->objects, NO_ID);
	if (resolver->objects.items[file->id] == NO_ID) {
		if (file->owner->search)
			recorded__fetch(file);
		resolver->objects.items[file->id] = add_object(resolver->profile, file);
		file->origin.sampled = true;
		file->last_use = ++file->owner->uses;
		/* Its debug file may go with its container. */
		if (file->segments.len && !file->owner->search)
			builds__of(file);
	}
	return resolver->objects.items[file->id];
}

static u32 fileless_object(struct resolver *resolver, enum object_kind kind, const char *name,
			   u32 instance)
{
	struct object object = { .key = { name, NULL, instance, kind }, .binary = NO_ID };

	return profile__add_object(resolver->profile, &object);
}

/* Equal addresses in two processes are not the same code. */
struct code_site resolver__unknown_code(struct resolver *resolver, struct space *space, u64 address)
{
	u32 image = resolver__image(resolver, space);

	return (struct code_site){ .object = fileless_object(resolver, OBJECT_UNKNOWN, NULL, image),
				   .offset = address };
}

static struct code_site generated_code(struct resolver *resolver, struct space *space,
				       struct range mapped, struct code_bytes ran,
				       struct time_range times)
{
	struct code_site site = { .object = fileless_object(resolver, OBJECT_ANONYMOUS, "[JIT]",
							    resolver__image(resolver, space)),
				  .mapped = mapped };

	jit__locate(resolver, space, times, ran, &site);
	return site;
}

/* A JIT compiler that must not write where it runs maps one such file twice. */
static bool may_hold_generated_code(const struct span *span)
{
	const struct binary *file = span->backing.file;

	return !file->segments.len && file->path[0] == '/' &&
	       (file->opened || span->backing.kind == BACKING_SHARED_FILE ||
		text__starts_with(file->path, MEMFD_PREFIX));
}

struct code_site resolver__instruction(struct resolver *resolver, struct space *space,
				       struct code_bytes ran, struct time_range times)
{
	const struct span *span = timeline__find(&space->mappings, ran.address, times);
	struct code_site site;

	if (!span && processes__recheck(&resolver->processes, space, times.last))
		span = timeline__find(&space->mappings, ran.address, times);
	if (!span)
		return resolver__unknown_code(resolver, space, ran.address);
	if (!span->backing.file ||
	    (may_hold_generated_code(span) && jit__has_map(resolver, space, times.last)))
		return generated_code(resolver, space, span->range, ran, times);
	site = (struct code_site){ .object = object_of(resolver, span->backing.file),
				   .offset = ran.address - span->backing.bias,
				   .file = span->backing.file,
				   .mapped = span->range };
	if (!site.file->symtab_bytes && jit_runtimes__has_builtins(site.file))
		jit__locate_builtin(resolver, space, ran.address, &site);
	return site;
}

struct code_site resolver__code(struct resolver *resolver, struct space *space, u64 address,
				bool kernel, struct time_range times)
{
	if (!kernel)
		return resolver__instruction(resolver, space,
					     (struct code_bytes){ .address = address }, times);
	return (struct code_site){
		.object = fileless_object(resolver, OBJECT_KERNEL, KERNEL_OBJECT, 0),
		.offset = address,
		.mapped = KERNEL_ADDRESSES,
	};
}

/* `a[i - 1]` puts its anchor before `a`, in some other variable; `a[i - 1000]` far before. */
static bool is_sound_anchor(const struct symbol *variable, u64 address, u32 flags)
{
	if (flags & DATA_FOLDED)
		return variable && address - variable->start <= ANCHOR_MARGIN &&
		       variable->size >= PAGE_BYTES;
	return !variable || address == variable->start ||
	       variable->start + variable->size - address > ANCHOR_MARGIN;
}

static bool find_static(struct resolver *resolver, const struct span *module, u64 address,
			u32 flags, struct datum *datum)
{
	struct binary *file = module->backing.file;
	u64 bias = module->backing.bias, linked = address - bias;
	const struct segment *segment = binary__segment_at(file, linked);
	struct place_key place = { .kind = PLACE_STATIC };
	const struct symbol *variable;
	struct range around;

	if (!segment)
		return false;
	around = (struct range){ segment->address, segment->address + segment->memory_size };
	variable = symtab__variable(file, linked, &around);
	if ((flags & DATA_ANCHOR) && !is_sound_anchor(variable, linked, flags)) {
		*datum = (struct datum){ UNKNOWN_PLACE, address, { address, address + 1 } };
		return true;
	}
	if (variable) {
		place.variable_start = variable->start;
		place.variable_size = variable->size;
	}
	place.object = object_of(resolver, file);
	datum->place = profile__add_place(resolver->profile, &place);
	datum->offset = linked;
	datum->extent = range__intersection(
		(struct range){ around.start + bias, around.end + bias }, module->range);
	return true;
}

static struct place_key place_of_mapping(struct resolver *resolver, const struct backing *backing,
					 u32 flags)
{
	struct place_key place = { .object = NO_ID, .kind = PLACE_ANONYMOUS };

	if (backing->file && backing->kind != BACKING_FILE) {
		/* It is shared. */
		place.device = backing->file->device;
		place.inode = backing->file->inode;
	}
	if (backing->file && backing->kind != BACKING_SHARED_ANONYMOUS) {
		place.kind = PLACE_FILE;
		place.object = object_of(resolver, backing->file);
	} else if (backing->kind == BACKING_HEAP) {
		place.kind = PLACE_HEAP;
	} else if (backing->kind == BACKING_STACK || (flags & DATA_STACK)) {
		/* Only the main thread's stack has a name. */
		place.kind = PLACE_STACK;
	}
	return place;
}

/* Keeps a mapping's extent clear of the .bss that it may have been joined with. */
static struct range outside_modules(const struct space *space, struct range range, u64 address)
{
	const struct span *module;

	for (u64 at = range.start;
	     (module = timeline__next(&space->modules, at)) && module->range.start < range.end;
	     at = module->range.end) {
		if (module->range.end <= address)
			range.start = module->range.end;
		else if (module->range.start > address)
			range.end = module->range.start;
		else
			range = (struct range){ address, address + 1 };
	}
	return range;
}

/* Only a program's file says how much of the anonymous memory after it is its .bss. */
static bool may_be_unknown_bss(struct space *space, const struct span *span,
			       struct time_range times)
{
	const struct span *before;

	if (span->backing.kind != BACKING_ANONYMOUS)
		return false;
	before = timeline__next(&space->mappings, span->range.start - 1);
	return before && before->range.end == span->range.start && before->born <= times.first &&
	       before->backing.file && before->backing.file->inode && before->backing.file->tried &&
	       !before->backing.file->opened;
}

static struct datum in_region(struct resolver *resolver, enum place_kind kind, u64 address,
			      struct range extent)
{
	struct place_key place = { .kind = kind, .object = NO_ID };

	return (struct datum){ profile__add_place(resolver->profile, &place), address, extent };
}

static bool is_stale_anonymous(const struct span *span, u32 flags)
{
	return (flags & DATA_FILE) && span->backing.kind == BACKING_ANONYMOUS;
}

struct datum resolver__data(struct resolver *resolver, struct space *space, u64 address, u32 flags,
			    bool kernel, struct time_range times)
{
	struct range page = { PAGE_DOWN(address), (PAGE_DOWN(address) + PAGE_BYTES) ?: UINT64_MAX };
	const struct span *span, *module;
	struct place_key place;
	struct datum datum;

	if (kernel && address >= KERNEL_ADDRESSES.start)
		return in_region(resolver, PLACE_KERNEL, address, KERNEL_ADDRESSES);
	if ((flags & DATA_HEAP) && !(flags & DATA_FOLDED))
		return in_region(resolver, PLACE_HEAP, address, page);

	module = timeline__find(&space->modules, address, times);
	span = timeline__find(&space->mappings, address, times);
	/* Memory that mremap moved is in no known mapping, or in one that it has replaced. */
	if ((!span || (span->backing.file && !module) || is_stale_anonymous(span, flags) ||
	     space__is_due_for_check(space, times.last)) &&
	    processes__recheck(&resolver->processes, space, times.last)) {
		module = timeline__find(&space->modules, address, times);
		span = timeline__find(&space->mappings, address, times);
	}
	if ((flags & DATA_ANONYMOUS) && (!span || span->backing.file))
		return in_region(resolver, PLACE_ANONYMOUS, address, page);
	if (!span || is_stale_anonymous(span, flags))
		return in_region(resolver, PLACE_UNKNOWN, address, page);
	if (module && (!span->backing.file || span->backing.file == module->backing.file) &&
	    find_static(resolver, module, address, flags, &datum))
		return datum;
	/* Few of a foreign recording's files are found, and perf calls such memory anonymous. */
	if ((flags & DATA_FOLDED) ||
	    (!resolver->processes.binaries->search && may_be_unknown_bss(space, span, times)))
		return in_region(resolver, PLACE_UNKNOWN, address, page);
	place = place_of_mapping(resolver, &span->backing, flags);
	return (struct datum){ .place = profile__add_place(resolver->profile, &place),
			       .offset = address - span->backing.bias,
			       .extent = outside_modules(space, span->range, address) };
}
