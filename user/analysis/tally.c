/* Each event's samples on the lines of an annotation. */
#include "analysis/steps.h"
#include "hist/hist.h"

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

struct tally {
	struct annotation *annotation;
	const struct view *view;
	size_t index; /* of the event */
	const struct event *event;
	u32 *line_of; /* by code row: its line + 1, or 0 */
	struct table shares;
};

static struct line_samples *samples_of(const struct tally *tally, u32 number)
{
	struct line *line = &tally->annotation->lines.items[number];

	if (!line->samples)
		line->samples = alloc__zeroed(tally->annotation->profile->events.len,
					      sizeof(*line->samples));
	return &line->samples[tally->index];
}

static void add_share(struct table *shares, struct share_key key, const struct row *row,
		      u64 samples, bool inferred)
{
	struct share *share = table__intern(shares, &key);

	share->first = share->samples ? share->first : *row;
	share->samples += samples;
	share->inferred |= inferred;
}

static void add_row(struct tally *tally, u32 line, const struct row *row,
		    const struct totals *totals)
{
	totals__add(&samples_of(tally, line)->totals, totals);
	add_share(&tally->shares, (struct share_key){ line, ASPECT_OP, row->code->key.data_src },
		  row, totals->samples, false);
	if (row->data)
		add_share(&tally->shares,
			  (struct share_key){ line, ASPECT_DATA, row->data->key.place }, row,
			  totals->samples, row->data->key.inferred);
}

/* A code row is the sum of its data rows, of which a filter may take only some. */
static void add_rows(struct tally *tally, const vec_site *sites, const u32 *site_of)
{
	const struct event *event = tally->event;
	struct row row = { .profile = tally->annotation->profile, .event = event };
	bool any = false;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		u32 site = site_of[(row.code = event__code_row(event, id))->key.location];

		if (!site || !hist__accepts(tally->view, &row))
			continue;
		tally->line_of[id] = sites->items[site - 1].line + 1;
		any = true;
		if (!event->data_rows.len)
			add_row(tally, tally->line_of[id] - 1, &row, &row.code->totals);
	}
	for (u32 id = 0; any && id < event->data_rows.len; id++) {
		u32 code_row;

		row.data = table__at(&event->data_rows, id);
		code_row = row.data->key.code_row;
		row.code = event__code_row(event, code_row);
		if (tally->line_of[code_row] && hist__accepts(tally->view, &row))
			add_row(tally, tally->line_of[code_row] - 1, &row, &row.data->totals);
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

static double percent_of(const struct event *event, const struct totals *part,
			 const struct totals *whole)
{
	return 100.0 * (double)event__measure(event, part) /
	       (double)MAX(event__measure(event, whole), 1);
}

static void add_up(const struct tally *tally)
{
	struct annotated_event *sum = &tally->annotation->events[tally->index];
	struct totals whole = event__whole(tally->event);

	vec_for_each(line, &tally->annotation->lines) {
		if (line->samples)
			totals__add(&sum->totals, &line->samples[tally->index].totals);
	}
	sum->overhead = percent_of(tally->event, &sum->totals, &whole);
	vec_for_each(line, &tally->annotation->lines) {
		struct line_samples *samples = line->samples ? &line->samples[tally->index] : NULL;

		if (!samples)
			continue;
		samples->percent = percent_of(tally->event, &samples->totals, &sum->totals);
		line->heat = MAX(line->heat, samples->percent);
	}
}

void tally__fill(struct annotation *annotation, const struct view *view, const vec_site *sites,
		 const u32 *site_of)
{
	for (size_t i = 0; i < annotation->profile->events.len; i++) {
		const struct event *event = annotation->profile->events.items[i];
		AUTO_FREE u32 *line_of = alloc__zeroed(event->code_rows.len, sizeof(*line_of));
		struct tally tally = {
			annotation, view, i, event, line_of, TABLE_OF(struct share)
		};

		add_rows(&tally, sites, site_of);
		find_commonest(&tally);
		add_up(&tally);
		table__free(&tally.shares);
	}
}
