#include "resolve/kernel.h"

#include "base/text.h"

/* "/lib/modules/6.1/kernel/snd-pcm.ko.xz" is "[snd_pcm]", as in kallsyms. */
static const char *module_name(struct profile *profile, const char *path)
{
	const char *file = basename(path);
	const char *extension = strstr(file, ".ko");
	char name[256];

	if (!extension)
		return profile__string(profile, file);
	snprintf(name, sizeof(name), "[%.*s]", (int)(extension - file), file);
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	return profile__string(profile, name);
}

/* Puts `part`, or nothing, in place of all that overlaps a range. */
static void replace(struct recorded_kernel *kernel, struct range range,
		    const struct kernel_part *part)
{
	size_t first = vec_partition(&kernel->parts, it->range.end <= range.start);
	size_t end = vec_partition(&kernel->parts, it->range.start < range.end);

	if (range.start >= range.end)
		return;
	if (part)
		vec_splice(&kernel->parts, first, end - first, part, 1);
	else if (end > first)
		vec_remove(&kernel->parts, first, end - first);
}

void kernel__apply(struct recorded_kernel *kernel, const struct record *record)
{
	const struct mapping *mapping = &record->mapping;
	struct kernel_part part = { .range = { mapping->start, mapping->end },
				    .generated = record->kind != RECORD_KERNEL_MAPPING,
				    .version = ++kernel->changes };
	struct profile *profile = kernel->profile;

	if (record->kind == RECORD_KERNEL_SYMBOL_GONE) {
		replace(kernel, part.range, NULL);
	} else if (!part.generated && text__starts_with(mapping->path, KERNEL_OBJECT)) {
		/* The path ends in the name of a symbol, and the offset is its address. */
		kernel->text = part.range;
		kernel->layout.anchor =
			profile__string(profile, mapping->path + strlen(KERNEL_OBJECT));
		kernel->layout.anchor_address = mapping->offset;
		if (record->build_id[0])
			kernel->build_id = profile__string(profile, record->build_id);
	} else if (part.generated || strchr("/[", mapping->path[0])) {
		part.name = part.generated ? profile__string(profile, mapping->path)
					   : module_name(profile, mapping->path);
		replace(kernel, part.range, &part);
	}
}

void kernel__free(struct recorded_kernel *kernel)
{
	vec_free(&kernel->parts);
	vec_free(&kernel->layout.modules);
}

static const struct kernel_part *part_at(const struct recorded_kernel *kernel, u64 address)
{
	size_t at = vec_partition(&kernel->parts, it->range.end <= address);

	return at < kernel->parts.len && kernel->parts.items[at].range.start <= address
		       ? &kernel->parts.items[at]
		       : NULL;
}

static bool is_in_text(const struct recorded_kernel *kernel, u64 address)
{
	/* A recording of user code has no kernel, but a few samples that skidded into it. */
	if (!kernel->layout.anchor)
		return kernel->layout.proof == PROOF_USER;
	return kernel->text.start >= kernel->text.end || range__has(kernel->text, address);
}

u32 kernel__locate(struct recorded_kernel *kernel, u64 address, u32 version)
{
	const struct kernel_part *part = part_at(kernel, address);
	bool known = part || is_in_text(kernel, address);
	struct object object = { .key = { .name = known ? KERNEL_OBJECT : NULL,
					  .instance = part ? part->version : 0,
					  .kind = OBJECT_KERNEL },
				 .binary = NO_ID };
	struct location_key key = { address, profile__add_object(kernel->profile, &object),
				    version };
	u32 id = profile__add_location(kernel->profile, &key);
	struct location *location = profile__location(kernel->profile, id);

	location->module = part ? part->name : NULL;
	if (part && part->generated) {
		location->symbol = part->name;
		location->function = part->range.start;
		location->has_function = true;
	}
	return id;
}

void kernel__find_symbols(struct recorded_kernel *kernel, const struct search *search,
			  const char *path, struct kallsyms *kallsyms)
{
	const char *id = kernel->build_id, *cached = id ? kernel->cached_kallsyms : NULL;
	bool runs_here = id ? search__is_running_kernel(id) : search->same_release;

	vec_for_each(part, &kernel->parts) {
		if (!part->generated)
			vec_push(&kernel->layout.modules,
				 (struct loaded_module){ part->range.start, part->range.end,
							 part->name });
	}
	/* Nobody can vouch for another build. */
	if (path && id && !runs_here && strcmp(path, RUNNING_KALLSYMS) == 0)
		path = NULL;
	if (id)
		search__cached_kallsyms(id, kernel->cached_kallsyms, PATH_MAX);
	if (path)
		kernel->layout.proof = PROOF_USER;
	else
		kernel->layout.proof = id ? PROOF_BUILD_ID : PROOF_NONE;
	kallsyms__init(kallsyms, path ?: (runs_here ? RUNNING_KALLSYMS : NULL));
	kallsyms->fallback = path ? NULL : cached;
	kallsyms->layout = &kernel->layout;
}
