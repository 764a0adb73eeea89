#include "export/json_callers.h"

#include "hist/caller_keys.h"
#include "hist/callers.h"
#include "hist/values.h"
#include "profile/stacks.h"

struct named_function {
	struct identity key;
	char *json; /* a few names make up millions of frames, so each is encoded once */
};

struct link {
	struct link_key {
		u32 function; /* NO_ID for a mark */
		u32 callers;
		u32 cut; /* of the whole chain */
	} key;
};

struct chain {
	u32 key; /* as in `link_of` */
	struct totals totals;
};

struct chains chains__of(const struct hist *hist)
{
	return (struct chains){ .hist = hist,
				.functions = TABLE_OF(struct named_function),
				.links = TABLE_OF(struct link),
				.link_of =
					alloc__zeroed(hist->profile->frames.len + 1, sizeof(u32)) };
}

void chains__free(struct chains *chains)
{
	table_for_each(struct named_function, function, &chains->functions)
		free(function->json);
	table__free(&chains->functions);
	table__free(&chains->links);
	free(chains->link_of);
	vec_free(&chains->pending);
}

static u32 function_at(struct chains *chains, u32 location)
{
	struct code_row code;
	struct row row = row__at(chains->hist->profile, location, &code);
	struct identity identity = identify_symbol(&row, NULL);
	struct named_function *function = table__intern(&chains->functions, &identity);

	if (!function->json) {
		struct cell cell;
		json_t *name;

		column__format(columns__named("symbol"), &(struct entry){ .first = row }, &cell);
		name = json__cell(&cell);
		function->json = json_dumps(name, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		json_decref(name);
	}
	return table__id(&chains->functions, function);
}

static const struct link_key *link_at(const struct chains *chains, u32 link)
{
	return link ? table__at(&chains->links, link - 1) : NULL;
}

static enum stack_cut cut_of(const struct chains *chains, u32 link)
{
	return link ? link_at(chains, link)->cut : CUT_NONE;
}

static u32 link_of(struct chains *chains, u32 stack)
{
	const struct profile *profile = chains->hist->profile;

	for (u32 at = stack; at && !chains->link_of[at]; at = profile__frame(profile, at)->callers)
		vec_push(&chains->pending, at);
	while (chains->pending.len) {
		u32 at = chains->pending.items[--chains->pending.len];
		const struct frame_key *frame = profile__frame(profile, at);
		enum stack_cut mark = profile__mark(profile, frame->location);
		u32 callers = chains->link_of[frame->callers];
		struct link_key key = { mark ? NO_ID : function_at(chains, frame->location),
					callers, mark ?: cut_of(chains, callers) };

		chains->link_of[at] = table__intern_id(&chains->links, &key) + 1;
	}
	return chains->link_of[stack];
}

static void write_frames(FILE *out, const struct chains *chains, u32 at)
{
	const struct link_key *link;

	for (bool first = true; (link = link_at(chains, at)) && link->function != NO_ID;
	     at = link->callers, first = false) {
		const struct named_function *function =
			table__at(&chains->functions, link->function);

		fputs_unlocked(first ? "" : ", ", out);
		fputs_unlocked(function->json ?: "null", out);
	}
}

static void write_chain(FILE *out, const struct chains *chains, const struct chain *chain)
{
	enum stack_cut cut = cut_of(chains, chain->key);
	json_t *object = json_object();

	json__put(object, "overhead", json_real(hist__share(chains->hist, &chain->totals)));
	json__put_count(object, "samples", chain->totals.samples);
	json__put_count(object, "period", chain->totals.period);
	json__put_known(object, "weight", chain->totals.weight, chains->hist->event->has_weights);
	json__put(object, "truncated", json__string(cut ? stack_cut__name(cut) : NULL));
	json__open_list(out, object, "frames");
	write_frames(out, chains, chain->key);
	fputs("]}", out);
}

static int compare_chains(const void *left, const void *right, void *event)
{
	const struct chain *a = left, *b = right;

	return COMPARE(event__measure(event, &b->totals), event__measure(event, &a->totals))
		       ?: COMPARE(a->key, b->key);
}

void chains__write(FILE *out, struct chains *chains, const struct entry *entry)
{
	CLEANUP(table__free) struct table strands = hist__strands(chains->hist, entry);
	CLEANUP(table__free) struct table found = TABLE_OF(struct chain);

	table_for_each(struct strand, strand, &strands) {
		struct chain *chain = table__intern(&found, &(u32){ link_of(chains, strand->key) });

		totals__add(&chain->totals, &strand->totals);
	}
	if (found.len)
		qsort_r(found.records, found.len, found.record_size, compare_chains,
			(void *)chains->hist->event);
	for (u32 i = 0; i < found.len && !ferror(out); i++) {
		fputs(i ? ",\n    " : "\n    ", out);
		write_chain(out, chains, table__at(&found, i));
	}
}

json_t *json__stack_counts(const struct profile *profile, const struct event *event)
{
	struct stack_counts counts = event__count_stacks(event, profile);
	json_t *stacks = json_object(), *causes = json_object();
	u64 truncated = 0;

	for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
		json__put_count(causes, stack_cut__name(cut), counts.by_cut[cut]);
		truncated += counts.by_cut[cut];
	}
	json__put_known(stacks, "complete", counts.by_cut[CUT_NONE], !event->imported);
	json__put_known(stacks, "truncated", truncated, !event->imported);
	json__put_count(stacks, "without_callers", counts.without_callers);
	json__put(stacks, "causes", causes);
	return stacks;
}
