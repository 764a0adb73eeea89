#include "analysis/findings/wording.h"

#include <math.h>
#include <stdarg.h>

#include "base/text.h"

#define NAME_WIDTH 64

static const char *const subject_keys[] = { "symbol", "symbol_iaddr", "dso",	 "srcline",
					    "comm",   "variable",     "typeoff", "alloc_site" };

static struct evidence *find(const struct finding *finding, const char *name)
{
	vec_for_each(evidence, &finding->evidence) {
		if (strcmp(evidence->name, name) == 0)
			return evidence;
	}
	return NULL;
}

static void put(struct finding *finding, struct evidence evidence)
{
	struct evidence *old = find(finding, evidence.name);

	if (old) {
		free(old->text);
		*old = evidence;
	} else {
		vec_push(&finding->evidence, evidence);
	}
}

void finding__put_text(struct finding *finding, const char *name, const char *text)
{
	put(finding, (struct evidence){ name, text ? CELL_TEXT : CELL_UNKNOWN,
					.text = text ? alloc__string(text) : NULL });
}

void finding__put_cell(struct finding *finding, const char *name, const struct cell *cell)
{
	finding__put_text(finding, name, cell->kind == CELL_TEXT ? cell->text : NULL);
}

void finding__put_count(struct finding *finding, const char *name, u64 count)
{
	put(finding, (struct evidence){ name, CELL_INTEGER, .integer = count });
}

void finding__put_real(struct finding *finding, const char *name, double real)
{
	put(finding, (struct evidence){ name, CELL_REAL, .real = real });
}

struct finding *finding__new(vec_finding *found, const struct survey *survey, u64 samples,
			     double overhead)
{
	struct finding *finding;

	vec_push(found, (struct finding){ .event = survey->event,
					  .samples = samples,
					  .overhead = round(overhead * 100) / 100 });
	finding = &found->items[found->len - 1];
	array_for_each(key, subject_keys)
		finding__put_text(finding, *key, NULL);
	finding__put_text(finding, "footprint", NULL);
	finding__put_text(finding, "footprint_bound", NULL);
	return finding;
}

static void add_measure(struct writer *out, const struct event *event)
{
	AUTO_FREE char *name = text__printable(event->name);

	if (event->counts_time)
		writer__add(out, "CPU time");
	else if (event->kind == EVENT_MEMORY && event__row_totals(event).weighed)
		writer__add(out, "the latency of '%.64s'", name);
	else
		writer__add(out, "'%.64s'", name);
}

void finding__say(struct finding *finding, const char *format, ...)
{
	struct writer out = writer__over(finding->text, sizeof(finding->text));
	AUTO_FREE char *printable = NULL;
	char claim[sizeof(finding->text) - 192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(claim, sizeof(claim), format, arguments);
	va_end(arguments);
	printable = text__printable(claim);
	writer__add(&out, "%s; %.0f%% of ", printable, finding->overhead);
	add_measure(&out, finding->event);
	writer__add(&out, ", %" PRIu64 " samples", finding->samples);
	if (finding->inferred)
		writer__add(&out, ", inferred%s",
			    finding->event->counts_time ? " from timer samples" : "");
	writer__add(&out, ".");
}

void finding__locate(struct finding *finding, const struct survey *survey,
		     const struct code_row *code, u32 place)
{
	struct data_row data = { .key = { .place = place, .grain = GRAIN_REGION } };
	struct entry entry = { .first = { survey->profile, survey->event, code, &data } };
	struct cell cell;

	array_for_each(key, subject_keys) {
		column__format(columns__named(*key), &entry, &cell);
		finding__put_cell(finding, *key, &cell);
	}
}

void finding__put_caller(struct finding *finding, const struct survey *survey,
			 const struct main_caller *caller, u64 samples)
{
	struct cell cell;

	main_caller__format(caller, survey->profile, &cell);
	if (cell.kind != CELL_TEXT)
		return;
	finding__put_cell(finding, "caller", &cell);
	finding__put_real(finding, "caller_percent",
			  100.0 * (double)caller->samples / (double)MAX(samples, 1));
}

const struct access *finding__locate_typical(struct finding *finding, const struct survey *survey,
					     const vec_access *accesses)
{
	CLEANUP(caller_tally__free) struct caller_tally tally = caller_tally__of(survey->profile);
	const struct access *typical = survey__typical(survey, accesses);
	struct main_caller caller = {};
	u64 samples = 0;

	if (!typical)
		return NULL;
	finding__locate(finding, survey, survey__row(survey, typical), typical->place);
	vec_for_each(access, accesses) {
		const struct code_row *row = survey__row(survey, *access);

		if ((*access)->place != typical->place ||
		    row->key.location != survey__row(survey, typical)->key.location)
			continue;
		caller_tally__add(&tally, 0, row, 1, &caller);
		samples++;
	}
	finding__put_caller(finding, survey, &caller, samples);
	return typical;
}

/* Adds nothing if the fact is unknown. */
static void add_fact(struct writer *out, const struct finding *finding, const char *before,
		     const char *name, const char *after)
{
	const char *text = find(finding, name)->text;
	AUTO_FREE char *printable = text ? text__printable(text) : NULL;
	AUTO_FREE char *shortened = text ? text__shorten(printable, NAME_WIDTH) : NULL;

	if (text)
		writer__add(out, "%s%s%s", out->length ? before : "", shortened, after);
}

struct phrase finding__code(const struct finding *finding)
{
	struct phrase phrase;
	struct writer out = writer__over(phrase.text, sizeof(phrase.text));
	const struct evidence *share = find(finding, "caller_percent");

	add_fact(&out, finding, "", "symbol_iaddr", "");
	/* The line of a generic routine is of less use than its caller. */
	if (share) {
		writer__add(&out, " (%.0f%% called", share->real);
		add_fact(&out, finding, " from ", "caller", ")");
	} else {
		add_fact(&out, finding, " (", "srcline", ")");
	}
	return phrase;
}

struct phrase finding__fact(const struct finding *finding, const char *name)
{
	struct phrase phrase;
	struct writer out = writer__over(phrase.text, sizeof(phrase.text));

	add_fact(&out, finding, "", name, "");
	return phrase;
}

/* "struct node +0x8 (next)" does; "long +0x0" and "long[2] +0x0 ([0])" do not. */
static bool names_member(const char *typeoff)
{
	const char *path = strrchr(typeoff, '(');

	return path && typeoff[strlen(typeoff) - 1] == ')' && path[strspn(path, "([]0123456789)")];
}

/* It leaves out what says little: a scalar's type, a region's name, "(before attach)". */
struct phrase finding__data(const struct finding *finding)
{
	const char *type = find(finding, "typeoff")->text,
		   *site = find(finding, "alloc_site")->text;
	const char *variable = find(finding, "variable")->text;
	bool has_member = type && names_member(type);
	bool has_site = site && site[0] != '(';
	struct phrase phrase;
	struct writer out = writer__over(phrase.text, sizeof(phrase.text));

	if (has_member || !variable)
		add_fact(&out, finding, "", "typeoff", "");
	if (variable && (variable[0] != '[' || !(has_member || has_site)))
		add_fact(&out, finding, " in ", "variable", "");
	if (!out.length)
		writer__add(&out, has_site ? "data" : "unknown data");
	if (has_site)
		add_fact(&out, finding, " allocated in ", "alloc_site", "");
	return phrase;
}

struct unit_text wording__bytes(u64 bytes)
{
	struct unit_text text = footprint__text(&(struct footprint){ .bytes = MAX(bytes, 1) });

	/* Without its sign. */
	memmove(text.text, text.text + 1, sizeof(text.text) - 1);
	return text;
}

struct phrase finding__footprint(struct finding *finding, const struct survey *survey,
				 const struct footprint *footprint)
{
	const u64 *caches = survey->profile->info.cache_bytes;
	struct phrase phrase;
	struct writer out = writer__over(phrase.text, sizeof(phrase.text));
	int level = 3;

	finding__put_count(finding, "footprint", footprint->bytes);
	finding__put_text(finding, "footprint_bound", footprint__bound_name(footprint));
	/* An upper bound alone would not explain what follows. */
	if (footprint->bound == BOUND_UPPER)
		writer__add(&out, "%s to %s", wording__bytes(footprint->at_least).text,
			    wording__bytes(footprint->bytes).text);
	else
		writer__add(&out, "%s", footprint__text(footprint).text);
	while (level > 1 && !(caches[level] && footprint->per_process > caches[level]))
		level--;
	if (level > 1)
		writer__add(&out, ", larger than L%d (%s)", level,
			    units__bytes(caches[level]).text);
	return phrase;
}
