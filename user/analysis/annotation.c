#include "analysis/annotation.h"

#include <stdarg.h>

#include "analysis/cycles.h"
#include "analysis/steps.h"

#define MAX_NOTES 8

void annotator__free(struct annotator *annotator)
{
	sources__free(&annotator->sources);
}

void annotation__note(struct annotation *annotation, const char *format, ...)
{
	const char *note;
	va_list arguments;
	char text[512];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	note = strings__intern(&annotation->strings, text);
	if (annotation->notes.len < MAX_NOTES && !vec_contains(&annotation->notes, note))
		vec_push(&annotation->notes, note);
}

static int compare_sites(const void *a, const void *b)
{
	const struct site *left = a, *right = b;

	return COMPARE(left->address, right->address) ?: COMPARE(left->location, right->location);
}

/* Callers' return addresses and the ends of blocks are locations too, but need no line. */
static vec_site find_sites(struct annotation *annotation, u32 *site_of)
{
	const struct profile *profile = annotation->profile;
	const struct function *function = &annotation->function;
	vec_site sites = {};

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows) {
			const struct location *at = profile__location(profile, row->key.location);
			u64 moved = at->has_function ? function->start - at->function : 0;

			if (!function__holds(function, profile, at) || site_of[row->key.location])
				continue;
			site_of[row->key.location] = 1;
			annotation->has_start |= at->has_function;
			vec_push(&sites,
				 (struct site){ at->address + moved, row->key.location, 0 });
		}
	}
	vec_sort(&sites, compare_sites);
	vec_for_each(site, &sites)
		site_of[site->location] = site - sites.items + 1;
	return sites;
}

static void link_jumps(struct annotation *annotation)
{
	vec_for_each(line, &annotation->lines) {
		const struct label *to = &line->reference;

		if (line->refers_to == REFERS_TO_TARGET && line->transfer == TRANSFER_JUMP &&
		    to->address - to->offset == annotation->function.start)
			line->target_line = annotation__line_at(annotation, to->address);
	}
}

struct annotation *annotation__of(struct annotator *annotator, const struct view *view,
				  struct function function)
{
	const struct profile *profile = annotator->profile;
	AUTO_FREE u32 *site_of = alloc__zeroed(profile->locations.len, sizeof(*site_of));
	struct annotation *annotation = NEW(struct annotation);
	AUTO_VEC vec_site sites = {};
	struct cell name;

	annotation->profile = profile;
	annotation->function = function;
	annotation->events = alloc__zeroed(profile->events.len, sizeof(*annotation->events));
	strings__init(&annotation->strings);
	annotation->dso = function__name(&function, profile, &name);
	if (name.kind != CELL_UNKNOWN)
		annotation->name = strings__intern(&annotation->strings, name.text);
	sites = find_sites(annotation, site_of);
	disassembly__fill(annotation, annotator, &sites);
	tally__fill(annotation, view, &sites, site_of);
	cycles__fill(annotation, view);
	interleave__source(annotation, annotator);
	link_jumps(annotation);
	return annotation;
}

void annotation__free(struct annotation **pointer)
{
	struct annotation *annotation = *pointer;

	if (!annotation)
		return;
	vec_for_each(line, &annotation->lines)
		free(line->samples);
	vec_free(&annotation->lines);
	vec_free(&annotation->notes);
	strings__free(&annotation->strings);
	free(annotation->events);
	free(annotation);
	*pointer = NULL;
}

/* A source line has the address of the instruction after it. */
size_t annotation__line_at(const struct annotation *annotation, u64 address)
{
	size_t next = vec_partition(&annotation->lines, it->address <= address);

	return next && address - annotation->lines.items[next - 1].address < MAX_INSTRUCTION_BYTES
		       ? next - 1
		       : NO_LINE;
}

static void write_label(struct writer *out, const struct label *label, bool with_zero)
{
	writer__add(out, "%s", label->name);
	if (label->offset || with_zero)
		writer__add(out, "+0x%" PRIx64, label->offset);
}

void annotation__write_text(const struct annotation *annotation, const struct line *line,
			    bool full_addresses, struct writer *out)
{
	const struct object *object =
		profile__object(annotation->profile, annotation->function.object);
	const struct label *to = &line->reference;

	writer__add(out, "%s", line->text ?: "");
	if (!line->refers_to)
		return;
	writer__add(out, line->refers_to == REFERS_TO_DATA ? "  # " : " ");
	if (to->name && full_addresses) {
		writer__add(out, "%" PRIx64 " <", to->address);
		write_label(out, to, false);
		writer__add(out, ">");
	} else if (to->name) {
		write_label(out, to, line->target_line != NO_LINE);
	} else if (object->key.kind == OBJECT_FILE && !full_addresses) {
		writer__add(out, "%s+0x%" PRIx64, object->key.name, to->address);
	} else {
		writer__add(out, "%" PRIx64, to->address);
	}
}
