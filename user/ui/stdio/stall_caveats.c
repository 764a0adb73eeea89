#include "ui/stdio/stall_caveats.h"

#include "base/text.h"
#include "profile/data_src.h"
#include "ui/stdio/comment.h"

static bool is_block_copy(const struct entry *entry)
{
	const char *text = row__location(&entry->first)->instruction;

	return text && text__starts_with(text, "rep movs");
}

/* Whether two rows could be copies of one access: they differ in their operands at most. */
static bool look_alike(const struct entry *a, const struct entry *b)
{
	const struct location *here = row__location(&a->first), *there = row__location(&b->first);

	return here->has_function && here->function == there->function &&
	       here->key.object == there->key.object && here->instruction && there->instruction &&
	       strncmp(here->instruction, there->instruction,
		       strcspn(here->instruction, " ") + 1) == 0 &&
	       a->first.code->key.data_src == b->first.code->key.data_src &&
	       (!a->first.data || a->first.data->key.place == b->first.data->key.place);
}

/* An unrolled loop spreads one access over many rows, none of which looks important. */
static void add_unrolling_hint(vec_string *notes, const struct hist *hist)
{
	const struct entry *top = hist->entries.items;
	struct totals together = top->totals;
	bool has_twin = false;
	size_t rows = 1;

	vec_for_each(entry, &hist->entries) {
		if (entry->overhead < NOTABLE_PERCENT ||
		    row__location(&entry->first) == row__location(&top->first) ||
		    !look_alike(top, entry))
			continue;
		totals__add(&together, &entry->totals);
		has_twin |= row__location(&entry->first)->instruction ==
			    row__location(&top->first)->instruction;
		rows++;
	}
	if (has_twin || rows >= 4)
		notes__add(
			notes,
			"%zu rows like the top one make %.0f%%. In an unrolled loop they are one "
			"access: -s symbol,op,variable.",
			rows, hist__share(hist, &together));
}

static void add_cases(vec_string *notes, const struct hist *hist, const char *lead, int first,
		      int end)
{
	static const char *const phrases[VERDICT_COUNT] = {
		[VERDICT_OVERWRITTEN] = "overwrote its own address register",
		[VERDICT_UNCERTAIN_PATH] = "is the likely but not the only way there",
		[VERDICT_UNSUPPORTED_FORM] = "uses a vector index or %gs",
		[VERDICT_BRANCH_TARGET] = "at branch targets",
		[VERDICT_RETURN] = "after returns",
		[VERDICT_SLOW_ARITHMETIC] = "after divisions and roots",
		[VERDICT_RESTART] = "after faults",
		[VERDICT_UNDECODED] = "in code that could not be decoded",
	};
	char text[COMMENT_BYTES];
	struct writer writer = writer__over(text, sizeof(text));

	for (int verdict = first; verdict < end; verdict++) {
		double percent = 100 * event__case_share(hist->event, verdict, &hist->all);

		if (percent >= NOTABLE_PERCENT)
			writer__add(&writer, "%s%.0f%% %s", writer.length ? ", " : "", percent,
				    phrases[verdict]);
	}
	if (writer.length)
		notes__add(notes, "%s %s.", lead, text);
}

void stall_caveats__add(vec_string *notes, const struct hist *hist, const struct text_style *style)
{
	bool inferred = false, stores = false, copies = false;

	for (size_t i = 0; i < hist->shown; i++) {
		const struct entry *entry = &hist->entries.items[i];

		inferred |= entry->inferred;
		copies |= entry->overhead >= NOTABLE_PERCENT && is_block_copy(entry);
		stores |= entry->overhead >= NOTABLE_PERCENT &&
			  !(entry->first.code->key.flags & CODE_KERNEL) &&
			  data_src__is_plain_store(entry->first.code->key.data_src);
	}
	if (inferred && !style->separator)
		notes__add(notes, INFERRED_FOOTNOTE);
	else if (inferred)
		notes__add(notes, "Some rows' data is inferred: -F +inferred shows which.");
	if (stores)
		notes__add(notes, "Store rows are approximate: a store's wait can land on later "
				  "stores, or in other.");
	if (copies)
		notes__add(notes,
			   "rep movs is shown with its destination, but may be waiting for its "
			   "source.");
	if (hist->shown && !is_block_copy(hist->entries.items) &&
	    layout__has(&hist->layout, "symbol_iaddr") && !(hist->layout.flags & COLUMN_ADDRESS))
		add_unrolling_hint(notes, hist);
	if (hist->layout.flags & COLUMN_ADDRESS)
		notes__add(notes,
			   "Within one cache line, the first address touched takes the miss.");
	if (hist->layout.flags & COLUMN_DATA)
		add_cases(notes, hist, "No address where the access:", VERDICT_OVERWRITTEN,
			  VERDICT_NO_ACCESS);
	add_cases(notes, hist, "Other includes", VERDICT_BRANCH_TARGET, VERDICT_COUNT);
}
