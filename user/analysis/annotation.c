#include "analysis/annotation.h"

#include <stdarg.h>

#include "analysis/steps.h"
#include "profile/slim.h"
#include "symbols/jit_names.h"

#define MAX_NOTES 8

void annotator__free(struct annotator *annotator)
{
	sources__free(&annotator->sources);
}

void annotator__add_types(struct annotator *annotator, const struct gathering *gathering)
{
	AUTO_VEC vec_u32 locations = {};

	vec_for_each(rows, &gathering->functions) {
		for (size_t i = 0; rows->events && i < gathering->event_count; i++) {
			const struct event *event = annotator->profile->events.items[i];

			if (event->kind == EVENT_COUNTER)
				continue;
			vec_for_each(id, &rows->events[i].code)
				vec_push(&locations, event__code_row(event, *id)->key.location);
		}
	}
	if (locations.len)
		finder__type_accesses(annotator->finder, locations.items, locations.len);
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

static vec_site find_sites(struct annotation *annotation, const struct function_rows *rows)
{
	const struct profile *profile = annotation->profile;
	CLEANUP(table__free) struct table locations = SET_OF(u32);
	vec_site sites = {};

	for (size_t i = 0; rows->events && i < profile->events.len; i++) {
		vec_for_each(id, &rows->events[i].code)
			table__intern(
				&locations,
				&event__code_row(profile->events.items[i], *id)->key.location);
	}
	table_for_each(u32, id, &locations) {
		const struct location *at = profile__location(profile, *id);

		annotation->has_start |= at->has_function;
		if (!location__is_folded(at))
			vec_push(&sites,
				 (struct site){ function__address(&rows->function, at), *id, 0 });
	}
	vec_sort(&sites, compare_sites);
	return sites;
}

struct line_samples *annotation__samples(struct annotation *annotation, size_t line, size_t event)
{
	struct line_samples **samples = &annotation->lines.items[line].samples;

	if (!*samples)
		*samples = alloc__zeroed(annotation->profile->events.len, sizeof(**samples));
	return &(*samples)[event];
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

struct annotation *annotation__of_rows(struct annotator *annotator, const struct view *view,
				       const struct function_rows *rows)
{
	const struct profile *profile = annotator->profile;
	struct annotation *annotation = NEW(struct annotation);
	AUTO_VEC vec_site sites = {};
	struct cell name;

	annotation->profile = profile;
	annotation->function = rows->function;
	annotation->events = alloc__zeroed(profile->events.len, sizeof(*annotation->events));
	strings__init(&annotation->strings);
	annotation->dso = function__name(&rows->function, profile, &name);
	if (name.kind != CELL_UNKNOWN)
		annotation->name = strings__intern(&annotation->strings, name.text);
	sites = find_sites(annotation, rows);
	disassembly__fill(annotation, annotator, &sites);
	tally__fill(annotation, view, rows, &sites);
	pointers__fill(annotation, annotator, &sites);
	cycles__fill(annotation, view, rows);
	interleave__source(annotation, annotator);
	link_jumps(annotation);
	return annotation;
}

struct annotation *annotation__of(struct annotator *annotator, const struct view *view,
				  struct function function)
{
	CLEANUP(gathering__free) struct gathering gathering = {};

	vec_push(&gathering.functions, (struct function_rows){ .function = function });
	gathering__fill(&gathering, annotator->profile);
	annotator__add_types(annotator, &gathering);
	return annotation__of_rows(annotator, view, gathering.functions.items);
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

static void write_label(struct writer *out, const char *name, u64 offset, bool with_zero)
{
	writer__add(out, "%s", name);
	if (offset || with_zero)
		writer__add(out, "+0x%" PRIx64, offset);
}

static void write_place(struct writer *out, const struct annotation *annotation, u64 address)
{
	const struct object *object =
		profile__object(annotation->profile, annotation->function.object);

	if (object->key.kind != OBJECT_FILE)
		writer__add(out, "%" PRIx64, address);
	else if ((s64)address < 0) /* the vDSO's data lies below it */
		writer__add(out, "%s-0x%" PRIx64, object->key.name, -address);
	else
		writer__add(out, "%s+0x%" PRIx64, object->key.name, address);
}

static void write_own_name(struct writer *out, const struct annotation *annotation)
{
	if (profile__object(annotation->profile, annotation->function.object)->key.kind ==
	    OBJECT_ANONYMOUS)
		jit_names__write_bare(annotation->name, out);
	else
		writer__add(out, "%s", annotation->name);
}

void annotation__write_text(const struct annotation *annotation, const struct line *line,
			    bool full_addresses, struct writer *out)
{
	const struct label *to = &line->reference;

	writer__add(out, "%s", line->text ?: "");
	if (!line->refers_to)
		return;
	writer__add(out, line->refers_to == REFERS_TO_DATA ? "  # " : " ");
	if (full_addresses) {
		writer__add(out, "%" PRIx64, to->address);
		if (to->name) {
			writer__add(out, " <");
			write_label(out, to->name, to->offset, false);
			writer__add(out, ">");
		}
	} else if (line->target_line != NO_LINE && annotation->name) {
		write_own_name(out, annotation);
		write_label(out, "", to->offset, true);
	} else if (!to->name) {
		write_place(out, annotation, to->address);
	} else {
		write_label(out, to->name, to->offset, false);
		/* An overload, or C++'s cold part, would pass for the function itself. */
		if (text__same(to->name, annotation->function.symbol) &&
		    to->address - to->offset != annotation->function.start) {
			writer__add(out, " (");
			write_place(out, annotation, to->address);
			writer__add(out, ")");
		}
	}
}
