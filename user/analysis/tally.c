/* Each event's samples on the lines of an annotation. */
#include "analysis/steps.h"
#include "hist/hist.h"
#include "profile/event.h"

enum aspect {
	ASPECT_OP,
	ASPECT_LEVEL,
	ASPECT_DATA,
	ASPECTS,
};

/* The samples of one line that agree on something. */
struct share {
	struct share_key {
		u32 line;
		u32 aspect;
		u64 value;
	} key;
	u64 samples;
	bool inferred;
	struct row first;
};

struct placed {
	u32 key; /* a location */
	u32 line;
};

struct tally {
	struct annotation *annotation;
	const struct view *view;
	size_t index; /* of the event */
	const struct event *event;
	const struct event_rows *rows;
	const struct table *placed;
	struct table shares;
	struct totals folded; /* known to be in the function, but at no instruction */
};

static struct line_samples *samples_of(const struct tally *tally, u32 number)
{
	return annotation__samples(tally->annotation, number, tally->index);
}

static void add_share(struct table *shares, struct share_key key, const struct row *row,
		      u64 samples, bool inferred)
{
	struct share *share = table__intern(shares, &key);

	share->first = share->samples ? share->first : *row;
	share->samples += samples;
	share->inferred |= inferred;
}

static void add_row(struct tally *tally, const struct row *row, const struct totals *totals)
{
	const struct placed *placed = table__find(tally->placed, &row->code->key.location);
	u32 line;

	if (!hist__accepts(tally->view, row))
		return;
	if (!placed) {
		totals__add(&tally->folded, totals);
		return;
	}
	line = placed->line;
	totals__add(&samples_of(tally, line)->totals, totals);
	tally->annotation->lines.items[line].is_access |=
		code_row__is_exact(tally->event, row->code);
	add_share(&tally->shares, (struct share_key){ line, ASPECT_OP, row->code->key.data_src },
		  row, totals->samples, false);
	if (row->data)
		add_share(&tally->shares,
			  (struct share_key){ line, ASPECT_DATA, row->data->key.place }, row,
			  totals->samples, row->data->key.inferred);
}

/* A code row is the sum of its data rows, of which a filter may take only some. */
static void add_rows(struct tally *tally)
{
	struct row row = { .profile = tally->annotation->profile, .event = tally->event };

	for (size_t i = 0; !tally->rows->data.len && i < tally->rows->code.len; i++) {
		row.code = event__code_row(row.event, tally->rows->code.items[i]);
		add_row(tally, &row, &row.code->totals);
	}
	vec_for_each(id, &tally->rows->data) {
		row.data = table__at(&row.event->data_rows, *id);
		row.code = event__code_row(row.event, row.data->key.code_row);
		add_row(tally, &row, &row.data->totals);
	}
}

static void add_by_text(const struct tally *tally, struct table *by_text, const struct share *share,
			enum aspect aspect)
{
	static const char *const keys[ASPECTS] = { "op", "mem", "variable" };
	const char *text;
	struct cell cell;

	column__format(columns__named(keys[aspect]), &(struct entry){ .first = share->first },
		       &cell);
	if (cell.kind == CELL_UNKNOWN)
		return;
	text = strings__intern(&tally->annotation->strings, cell.text);
	add_share(by_text, (struct share_key){ share->key.line, aspect, (uintptr_t)text },
		  &share->first, share->samples, share->inferred);
}

/* Many data_src words and many places read alike. */
static void find_commonest(const struct tally *tally)
{
	CLEANUP(table__free) struct table by_text = TABLE_OF(struct share);

	table_for_each(struct share, share, &tally->shares) {
		add_by_text(tally, &by_text, share, share->key.aspect);
		if (share->key.aspect == ASPECT_OP)
			add_by_text(tally, &by_text, share, ASPECT_LEVEL);
	}
	table_for_each(struct share, share, &by_text) {
		struct line_samples *samples = samples_of(tally, share->key.line);
		struct commonest *all[ASPECTS] = { &samples->op, &samples->level, &samples->data };

		if (share->samples <= all[share->key.aspect]->samples)
			continue;
		*all[share->key.aspect] =
			(struct commonest){ (const char *)share->key.value, share->samples };
		if (share->key.aspect == ASPECT_DATA)
			samples->inferred = share->inferred;
	}
}

static void add_up(const struct tally *tally)
{
	struct annotated_event *sum = &tally->annotation->events[tally->index];

	sum->totals = tally->folded;
	vec_for_each(line, &tally->annotation->lines) {
		if (line->samples)
			totals__add(&sum->totals, &line->samples[tally->index].totals);
	}
	sum->overhead = event__share(tally->event, &sum->totals, &tally->rows->whole);
	if (tally->folded.samples)
		annotation__note(
			tally->annotation,
			"%.1f%% of '%s' here (%" PRIu64
			" samples) is on no line: the store did not keep its instructions.",
			event__share(tally->event, &tally->folded, &sum->totals),
			tally->event->name, (u64)tally->folded.samples);
	vec_for_each(line, &tally->annotation->lines) {
		struct line_samples *samples = line->samples ? &line->samples[tally->index] : NULL;

		if (!samples)
			continue;
		samples->latency = event__mean_weight(tally->event, &samples->totals);
		samples->percent = event__share(tally->event, &samples->totals, &sum->totals);
		line->heat = MAX(line->heat, samples->percent);
	}
}

void tally__fill(struct annotation *annotation, const struct view *view,
		 const struct function_rows *rows, const vec_site *sites)
{
	CLEANUP(table__free) struct table placed = TABLE_OF(struct placed);

	vec_for_each(site, sites)
		((struct placed *)table__intern(&placed, &site->location))->line = site->line;
	for (size_t i = 0; rows->events && i < annotation->profile->events.len; i++) {
		struct tally tally = { .annotation = annotation,
				       .view = view,
				       .index = i,
				       .event = annotation->profile->events.items[i],
				       .rows = &rows->events[i],
				       .placed = &placed,
				       .shares = TABLE_OF(struct share) };

		add_rows(&tally);
		find_commonest(&tally);
		add_up(&tally);
		table__free(&tally.shares);
	}
}
