/* The heaviest callers of a table's row. */
#include "hist/callers.h"
#include "hist/short_name.h"
#include "ui/html/page.h"

/* A table's overheads add up to 100 at most, and so this bounds the sum too. */
#define CALLERS_OF_ANY_ROW 16
#define CALLERS_PER_PERCENT 4

/* The next caller to list of one that is listed. */
struct candidate {
	u32 node;
	u32 end;    /* past its last sibling */
	u32 callee; /* its number in the list, or NO_ID for the row */
};

typedef VEC(struct candidate) vec_candidate;

/* Returns how many callers the node has. */
static u32 offer_callers(struct callers *callers, u32 node, u32 number, vec_candidate *candidates)
{
	u32 count = callers__count(callers, node), first = callers__at(callers, node)->first;

	if (count)
		vec_push(candidates, (struct candidate){ first, first + count, number });
	return count;
}

/* By weight alone, one long chain would leave no room for the second of the direct callers. */
static double worth_of(const struct callers *callers, const struct candidate *candidate)
{
	const struct caller *node = callers__at(callers, candidate->node);

	return (double)event__measure(callers->event, &node->totals) / node->depth;
}

static struct candidate take_best(const struct callers *callers, vec_candidate *candidates)
{
	struct candidate *best = candidates->items, taken;

	vec_for_each(each, candidates) {
		if (worth_of(callers, each) > worth_of(callers, best))
			best = each;
	}
	taken = *best;
	if (++best->node == best->end)
		*best = candidates->items[--candidates->len];
	return taken;
}

void row_callers__put(json_t *row, const struct hist *hist, const struct entry *entry)
{
	CLEANUP(callers__free) struct callers callers = callers__of(hist, entry, true);
	size_t most = CALLERS_OF_ANY_ROW + (size_t)(entry->overhead * CALLERS_PER_PERCENT);
	AUTO_VEC vec_candidate candidates = {};
	u32 count = offer_callers(&callers, CALLERS_ROOT, NO_ID, &candidates);
	char name[CALLER_NAME_SIZE];
	json_t *list;

	if (!count)
		return;
	list = json_array();
	for (u32 number = 0; number < most && candidates.len; number++) {
		struct candidate next = take_best(&callers, &candidates);
		json_t *caller = json_object();

		json__put_known(caller, "callee", next.callee, next.callee != NO_ID);
		json__put(caller, "name",
			  page__text(name__abridge(callers__name(&callers, next.node, name))));
		json__put(caller, "overhead",
			  json_real(hist__share(hist, &callers__at(&callers, next.node)->totals)));
		json__put_count(caller, "count",
				offer_callers(&callers, next.node, number, &candidates));
		page__append(list, caller);
	}
	json__put(row, "callers", json_pack("{sI so}", "count", (json_int_t)count, "list", list));
}
