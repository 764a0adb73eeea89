#include "pipeline/scribe.h"

#include <limits.h>
#include <malloc.h>
#include <sys/prctl.h>

#include "base/locked_files.h"
#include "enrich/missing.h"
#include "enrich/variables.h"
#include "pipeline/page_survey.h"
#include "pipeline/scribe_source.h"
#include "store/store.h"
#include "symbols/symtab.h"
#include "symbols/upkeep.h"

#define MAX_TABLE_BYTES (3 << 20)
#define LARGE_BLOCK_BYTES (1 << 20)

struct scribe {
	struct binaries binaries; /* borrowed */
	struct savings savings;
	struct page_survey survey;
	size_t undescribed; /* windows of the last delivery */
};

struct borrowed {
	u32 key; /* the loan's id */
	u32 binary;
};

void scribe__protect_store(const char *path)
{
	static const char *const suffixes[] = { "", LOG_SUFFIX, LOG_INDEX_SUFFIX };
	/* SQLite puts the others beside the file that a link leads to. */
	AUTO_FREE char *real = realpath(path, NULL);
	char name[PATH_MAX + sizeof(LOG_SUFFIX)];

	array_for_each(suffix, suffixes) {
		snprintf(name, sizeof(name), "%s%s", real ?: path, *suffix);
		locked_files__add(name);
	}
}

/*
 * Left to itself, glibc raises the size from which it maps blocks by themselves, and then keeps
 * the largest that was ever freed; and each thread that reads a table would leave an arena.
 * A huge page would make a few live bytes cost 2 MB.
 */
static void keep_heap_small(void)
{
	mallopt(M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TRIM_THRESHOLD, LARGE_BLOCK_BYTES);
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	malloc_trim(0);
}

struct scribe *scribe__new(const struct load_options *options, u32 open_limit)
{
	struct scribe *scribe = NEW(struct scribe);

	binaries__init(&scribe->binaries, open_limit);
	scribe->binaries.continuous = true;
	/* It gets no debuginfod, whose servers could keep it waiting. */
	scribe->binaries.builds.debug_dirs = &options->debug_dirs;
	scribe->survey = page_survey__start_thrifty();
	keep_heap_small();
	return scribe;
}

void scribe__free(struct scribe **pointer)
{
	struct scribe *scribe = *pointer;

	if (!scribe)
		return;
	binaries__free(&scribe->binaries);
	savings__free(&scribe->savings);
	free(scribe);
	*pointer = NULL;
}

static struct table borrowed_by_loan(const struct scribe *scribe)
{
	struct table table = TABLE_OF(struct borrowed);

	binaries_for_each(binary, &scribe->binaries)
		((struct borrowed *)table__intern(&table, &binary->loan))->binary = binary->id;
	return table;
}

static u32 binary_of(const struct table *borrowed, u32 loan)
{
	const struct borrowed *found = table__find(borrowed, &loan);

	return found ? found->binary : NO_ID;
}

void scribe__accept(struct scribe *scribe, struct delivery *delivery)
{
	CLEANUP(table__free) struct table borrowed = {};

	if (scribe->undescribed)
		binaries__sweep(&scribe->binaries);
	vec_for_each(loan, &delivery->loans)
		loan__accept(loan, &scribe->binaries);
	borrowed = borrowed_by_loan(scribe);
	vec_for_each(window, &delivery->windows) {
		table_for_each(struct object, object, &(*window)->objects)
			object->binary = binary_of(&borrowed, object->binary);
	}
	vec_for_each(loan, &delivery->ended_loans) {
		u32 id = binary_of(&borrowed, *loan);

		if (id != NO_ID)
			scribe->binaries.all.items[id]->is_over = true;
	}
	scribe->undescribed = delivery->windows.len;
}

static void worksheet__free(struct worksheet *sheet)
{
	vec_for_each(part, &sheet->parts)
		vec_free(&part->locations);
	vec_free(&sheet->parts);
	recall__free(&sheet->recall);
	enricher__free(&sheet->enricher);
}

static void divide(struct worksheet *sheet)
{
	const struct profile *window = sheet->enricher.profile;

	for (u32 object = 0; object < window->objects.len; object++)
		vec_push(&sheet->parts, (struct object_part){ .object = object,
							      .binary = enricher__binary(
								      &sheet->enricher, object) });
	sheet->details->len = 0;
	for (u32 id = 0; id < window->locations.len; id++) {
		vec_push(&sheet->parts.items[profile__location(window, id)->key.object].locations,
			 id);
		vec_push(sheet->details, DETAIL_NONE);
	}
}

/* The sampler has named the kernel's code. Generated code has only its instructions. */
static void name_fileless(struct worksheet *sheet, const struct object_part *part)
{
	vec_for_each(id, &part->locations) {
		enricher__name(&sheet->enricher, *id);
		sheet->details->items[*id] = DETAIL_SOURCE;
	}
}

/* False if some code needed names, and its file is gone or has changed. */
static bool name_in_file(struct worksheet *sheet, const struct object_part *part)
{
	struct enricher *enricher = &sheet->enricher;
	AUTO_VEC vec_u32 unknown = {};

	vec_for_each(id, &part->locations) {
		if (sheet->recall.details.items[*id] == DETAIL_NONE)
			vec_push(&unknown, *id);
	}
	if (!unknown.len)
		return true;
	worksheet__focus(sheet, part);
	vec_for_each(id, &unknown) {
		enricher->skips_disassembly = sheet->recall.fleeting.items[*id];
		enricher__name(enricher, *id);
	}
	enricher->skips_disassembly = false;
	symtab__focus(part->binary, NULL);
	binaries__shed_tables(enricher->binaries, MAX_TABLE_BYTES);
	/* A later window may have another copy of the same build. */
	if (binaries__descriptor(part->binary) < 0)
		return !part->binary->inode;
	vec_for_each(id, &unknown)
		sheet->details->items[*id] =
			sheet->recall.fleeting.items[*id] ? DETAIL_NONE : DETAIL_NAMES;
	return true;
}

static void name(struct worksheet *sheet)
{
	struct enricher *enricher = &sheet->enricher;
	bool has_all_files = true;

	vec_for_each(part, &sheet->parts) {
		if (part->binary)
			has_all_files &= name_in_file(sheet, part);
		else
			name_fileless(sheet, part);
	}
	if (!has_all_files)
		missing__note_lost_file(enricher->profile, NULL);
	variables__attribute(enricher);
	enricher->locations_done = enricher->profile->locations.len;
	enricher__catch_up(enricher);
}

void scribe__describe(struct scribe *scribe, struct profile *window, struct archive *archive,
		      u64 allowance, vec_u8 *details)
{
	struct worksheet sheet = { .enricher = enricher__of(window, &scribe->binaries, NULL),
				   .details = details };

	/* What the sampler has freed in this window would add to the peak. */
	malloc_trim(0);
	sheet.enricher.skips_kernel = true;
	archive__recall(archive, window, &sheet.recall);
	divide(&sheet);
	name(&sheet);
	worksheet__add_source(&sheet, &scribe->savings, allowance);
	worksheet__free(&sheet);
	if (allowance)
		page_survey__step(&scribe->survey, window, true);
	if (scribe->undescribed && !--scribe->undescribed)
		binaries__sweep(&scribe->binaries);
	binaries__shed_tables(&scribe->binaries, MAX_TABLE_BYTES);
	malloc_trim(0);
}
