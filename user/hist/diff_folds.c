/*
 * A daemon's store keeps less of old and crowded windows than of others. So a row can shrink only
 * because its samples went to one that has no name, and that is no change.
 */
#include <math.h>

#include "base/text.h"
#include "hist/diff_steps.h"
#include "profile/slim.h"
#include "profile/stacks.h"

#define NOTABLE_POINTS 1.0
#define MOSTLY 0.9
/* The keys whose values a store can lose. */
#define LOSABLE \
	(COLUMN_CALLERS | COLUMN_FUNCTION | COLUMN_INSTRUCTION | COLUMN_DATA | COLUMN_PROCESS)
/* With those, one row may be a sum of many that were each too cold to keep. */
#define POOLING                                                                            \
	(COLUMN_CALLERS | COLUMN_SOURCE | COLUMN_TYPE | COLUMN_DISASSEMBLY | COLUMN_DATA | \
	 COLUMN_PROCESS)

static bool may_have_lost_keys(const struct diff *diff)
{
	array_for_each(profile, diff->profiles) {
		if ((*profile)->info.span.rolled_up || profile__has_folds(*profile))
			return true;
	}
	return false;
}

static bool lacks_key(const struct diff *diff, const struct column *key, const struct entry *entry)
{
	enum grain wanted = key == columns__named("dcacheline") ? GRAIN_LINE : GRAIN_BYTE;
	struct cell cell;

	if (!entry->first.code || !(key->flags & LOSABLE))
		return false;
	stable__format(&diff->rename, key, entry, &cell);
	if (cell.kind == CELL_UNKNOWN || ((key->flags & COLUMN_ADDRESS) && entry->grain > wanted))
		return true;
	if (key->flags & COLUMN_CALLERS)
		return text__same(cell.text, TRUNCATED_FRAME);
	return (key->flags & (COLUMN_FUNCTION | COLUMN_INSTRUCTION)) &&
	       location__is_folded(row__location(&entry->first)) &&
	       (text__same(cell.text, RARE_CODE) || text__same(strrchr(cell.text, '+'), "+?"));
}

static bool is_vague(const struct diff_event *event, const struct diff_row *row)
{
	vec_for_each(key, &event->layout.keys) {
		if (lacks_key(event->diff, *key, &row->entries[SIDE_OLD]) ||
		    lacks_key(event->diff, *key, &row->entries[SIDE_NEW]))
			return true;
	}
	return false;
}

/* A function or instruction that is hot enough for a verdict on the whole is never the coldest. */
static bool may_have_lost(const struct diff_event *event, const struct diff_row *row)
{
	const struct row *first = &row->entries[!row->entries[SIDE_OLD].first.code].first;

	vec_for_each(key, &event->layout.keys) {
		if ((*key)->flags & LOSABLE && event->trial.ignored > MOSTLY)
			return !row->is_other;
		if (first->code && ((*key)->flags & POOLING ||
				    ((*key)->flags & LOSABLE && !row__location(first)->symbol)))
			return true;
	}
	return false;
}

/* Gives it up to so many points of that side, as far as the other side's share. */
static void refund(const struct diff_event *event, struct diff_row *row, enum side side,
		   double points)
{
	const struct amount *whole = &event->trial.whole[side];
	double part =
		fmin(points, row->entries[!side].overhead - row->entries[side].overhead) / 100;

	if (part > 0)
		amount__add(&row->judged[side],
			    &(struct amount){ whole->samples * part, whole->measure * part,
					      whole->squares * part, whole->cost * part });
}

void diff_event__allow_for_folds(struct diff *diff, struct diff_event *event)
{
	bool is_in_doubt = may_have_lost_keys(diff);
	double vague[SIDES] = {};
	enum side vaguer;

	vec_for_each(row, &event->rows) {
		memcpy(row->judged, row->amounts, sizeof(row->judged));
		row->is_vague = is_in_doubt && is_vague(event, row);
		for (enum side side = 0; row->is_vague && side < SIDES; side++)
			vague[side] += row->entries[side].overhead;
	}
	vaguer = vague[SIDE_NEW] > vague[SIDE_OLD] ? SIDE_NEW : SIDE_OLD;
	vec_for_each(row, &event->rows) {
		if (is_in_doubt && !row->is_vague && may_have_lost(event, row))
			refund(event, row, vaguer, vague[vaguer] - vague[!vaguer]);
	}
	if (vague[vaguer] - vague[!vaguer] > NOTABLE_POINTS * (1 - event->trial.ignored))
		notes__add(
			&diff->warnings,
			"The store does not have these keys for %.1f%% of '%s' in the old run and "
			"%.1f%% in the new. What that could explain gets no verdict; -s dso "
			"compares it all.",
			vague[SIDE_OLD], diff_event__side(event, SIDE_NEW)->name, vague[SIDE_NEW]);
}
