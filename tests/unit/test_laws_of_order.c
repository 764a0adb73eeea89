/* What holds for every column of the table, on random profiles: sums are kept, and orders total. */
#include "random_profile.h"

#include "hist/footprint.h"
#include "hist/grouping.h"
#include "profile/podium.h"

#define ROWS 30
#define MAX_ITEMS (2 * ROWS)

#define AUTO_VIEW CLEANUP(view__free) struct view
#define AUTO_HIST CLEANUP(hist__free) struct hist

static struct profile *profile_of(u64 seed)
{
	return random_profile((struct blueprint){ .world = seed, .rows = ROWS, .parts = 1 });
}

static const struct column *random_column(u64 *seed)
{
	size_t count = 1;

	while (columns__at(count))
		count++;
	return columns__at(random_below(seed, count));
}

static struct view random_view(u64 *seed)
{
	struct view view = {};
	struct error error;

	for (u32 count = 1 + random_below(seed, 5); count; count--)
		assert_true(view__add_sort(&view, random_column(seed)->name, &error));
	for (u32 count = random_below(seed, 3); count; count--)
		assert_true(view__add_fields(&view, random_column(seed)->name, &error));
	if (!random_below(seed, 4))
		vec_push(&view.comms, alloc__string("a"));
	return view;
}

static bool agree(const struct hist *hist, const struct row *a, const struct row *b,
		  struct strings *scratch)
{
	vec_for_each(key, &hist->layout.keys) {
		struct identity left = (*key)->identify(a, scratch);
		struct identity right = (*key)->identify(b, scratch);

		if (identity__compare(&left, &right))
			return false;
	}
	return true;
}

/* Without a table: each row that passes must agree with just one entry, and is added to it. */
static void assert_groups(const struct hist *hist, const struct view *view)
{
	CLEANUP(strings__free) struct strings scratch;
	struct totals sums[MAX_ITEMS] = {}, filtered = {};

	strings__init(&scratch);
	for (u32 id = 0; id < hist->event->data_rows.len; id++) {
		struct row row = hist__row(hist, id, true);
		size_t owners = 0;

		if (!hist__accepts(view, &row)) {
			totals__add(&filtered, &row.data->totals);
			continue;
		}
		for (size_t i = 0; i < hist->entries.len; i++) {
			if (agree(hist, &row, &hist->entries.items[i].first, &scratch)) {
				totals__add(&sums[i], &row.data->totals);
				owners++;
			}
		}
		assert_int_equal(owners, 1);
	}
	for (size_t i = 0; i < hist->entries.len; i++)
		assert_memory_equal(&hist->entries.items[i].totals, &sums[i], sizeof(*sums));
	assert_memory_equal(&hist->filtered, &filtered, sizeof(filtered));
}

static void assert_sums(const struct hist *hist)
{
	struct totals all = event__all_totals(hist->event), listed = {}, parts = hist->other;

	for (size_t i = 0; i < hist->shown; i++)
		totals__add(&listed, &hist->entries.items[i].totals);
	assert_memory_equal(&hist->listed, &listed, sizeof(listed));
	totals__add(&parts, &hist->listed);
	totals__add(&parts, &hist->omitted);
	totals__add(&parts, &hist->filtered);
	assert_memory_equal(&parts, &all, sizeof(all));
	assert_memory_equal(&hist->all, &all, sizeof(all));
}

static void assert_descends(const struct hist *hist)
{
	for (size_t i = 1; i < hist->shown; i++) {
		const struct entry *entry = &hist->entries.items[i];
		int order = 0;

		vec_for_each(field, &hist->layout.order)
			order = order ?: (*field)->compare(entry - 1, entry);
		assert_true(order ? order > 0 : entry[-1].overhead >= entry->overhead);
	}
}

static void assert_conserves(const struct profile *profile, struct view *view, u64 *seed)
{
	const struct event *event = profile->events.items[random_below(seed, profile->events.len)];
	AUTO_HIST whole = hist__build(profile, event, view, false, 0);
	AUTO_HIST top = {};

	view->percent_limit = (double)random_below(seed, 2);
	top = hist__build(profile, event, view, false, 1 + random_below(seed, 5));
	assert_int_equal(whole.shown, whole.entries.len);
	assert_groups(&whole, view);
	assert_descends(&whole);
	assert_sums(&whole);
	assert_sums(&top);
	for (size_t i = 0, at = 0; i < top.shown; i++, at++) {
		while (whole.entries.items[at].overhead < view->percent_limit)
			at++;
		assert_int_equal(top.entries.items[i].id, whole.entries.items[at].id);
	}
}

TEST(each_column_alone_conserves_totals)
{
	for_each_seed(seed, 30) {
		AUTO_PROFILE *profile = profile_of(seed);
		u64 chooser = seed;

		for (size_t i = 0; columns__at(i); i++) {
			AUTO_VIEW view = {};

			assert_true(view__add_sort(&view, columns__at(i)->name, &(struct error){}));
			assert_conserves(profile, &view, &chooser);
		}
	}
}

TEST(any_columns_together_conserve_totals)
{
	for_each_seed(seed, 60) {
		AUTO_PROFILE *profile = profile_of(seed);
		u64 chooser = seed;

		for (int round = 0; round < 10; round++) {
			AUTO_VIEW view = random_view(&chooser);

			assert_conserves(profile, &view, &chooser);
		}
	}
}

/* The signs that a comparator gave for each pair. */
struct orders {
	const char *name;
	size_t count;
	int signs[MAX_ITEMS][MAX_ITEMS];
};

#define for_each_pair(a, b, count)           \
	for (size_t a = 0; a < (count); a++) \
		for (size_t b = 0; b < (count); b++)

static void require(bool holds, const struct orders *orders, const char *law)
{
	if (!holds)
		assert_string_equal(orders->name, law);
}

/* An order is antisymmetric and transitive just if it is that of the items' ranks. */
static void assert_total(const struct orders *orders)
{
	size_t ranks[MAX_ITEMS] = {};

	for_each_pair(a, b, orders->count)
		ranks[a] += orders->signs[a][b] > 0;
	for_each_pair(a, b, orders->count) {
		require(orders->signs[a][b] == -orders->signs[b][a], orders, "is antisymmetric");
		require(orders->signs[a][b] == COMPARE(ranks[a], ranks[b]), orders,
			"is transitive");
	}
}

static bool look_alike(const struct cell *a, const struct cell *b)
{
	return a->kind == b->kind && (a->kind == CELL_UNKNOWN || strcmp(a->text, b->text) == 0);
}

static void assert_key_orders(const struct column *key, const struct hist *hist, struct cell *cells)
{
	struct orders orders = { .name = key->name, .count = hist->event->data_rows.len };
	CLEANUP(strings__free) struct strings scratch;
	struct identity identities[MAX_ITEMS];

	strings__init(&scratch);
	for (u32 id = 0; id < orders.count; id++) {
		struct row row = hist__row(hist, id, true);

		identities[id] = key->identify(&row, &scratch);
		column__format(key, &(struct entry){ row, .inferred = row.data->key.inferred },
			       &cells[id]);
	}
	for_each_pair(a, b, orders.count) {
		int order = identity__compare(&identities[a], &identities[b]);

		orders.signs[a][b] = COMPARE(order, 0);
		require(!order == identity__equals(&identities[a], &identities[b]), &orders,
			"sorts as it groups");
		require(order || look_alike(&cells[a], &cells[b]), &orders,
			"joins only equal values");
	}
	assert_total(&orders);
}

static void assert_field_orders(const struct column *field, const struct hist *hist,
				struct cell *cells)
{
	struct orders orders = { .name = field->name, .count = hist->entries.len };
	const struct entry *entries = hist->entries.items;

	for (size_t i = 0; i < orders.count; i++)
		column__format(field, &entries[i], &cells[i]);
	for_each_pair(a, b, orders.count) {
		int order = field->compare(&entries[a], &entries[b]), by_value = 0;

		orders.signs[a][b] = COMPARE(order, 0);
		if (cells[a].kind == CELL_INTEGER && cells[b].kind == CELL_INTEGER)
			by_value = COMPARE(cells[a].integer, cells[b].integer);
		if (cells[a].kind == CELL_REAL && cells[b].kind == CELL_REAL)
			by_value = COMPARE(cells[a].real, cells[b].real);
		require(!by_value || by_value == orders.signs[a][b], &orders, "follows its values");
		require(order || look_alike(&cells[a], &cells[b]), &orders,
			"ties only equal values");
	}
	assert_total(&orders);
}

/* No few samples could give such footprints. */
static void give_footprints(struct hist *hist, struct footprint *footprints, u64 seed)
{
	vec_for_each(entry, &hist->entries) {
		*footprints = (struct footprint){ .bytes = random_edge(&seed) };
		footprints->bound = random_below(&seed, 3);
		entry->footprint = footprints->bytes ? footprints++ : NULL;
	}
}

TEST(each_column_is_a_total_order_of_its_values)
{
	AUTO_FREE struct cell *cells = alloc__zeroed(MAX_ITEMS, sizeof(*cells));
	struct footprint footprints[MAX_ITEMS];
	AUTO_VIEW view = {};

	assert_true(view__add_sort(&view, "symbol_iaddr,symbol_daddr,p50", &(struct error){}));
	for_each_seed(seed, 30) {
		AUTO_PROFILE *profile = profile_of(seed);

		vec_for_each(event, &profile->events) {
			AUTO_HIST hist = hist__build(profile, *event, &view, false, 0);
			const struct column *column;

			give_footprints(&hist, footprints, seed);
			for (size_t i = 0; (column = columns__at(i)); i++)
				(column->compare ? assert_field_orders
						 : assert_key_orders)(column, &hist, cells);
		}
	}
}

TEST(no_two_rows_of_a_report_tie)
{
	for_each_seed(seed, 100) {
		AUTO_PROFILE *profile = profile_of(seed);
		AUTO_VIEW view = random_view(&(u64){ seed });
		AUTO_HIST hist = { .profile = profile, .event = profile->events.items[0] };
		CLEANUP(grouping__free) struct grouping grouping = {};
		struct orders orders = { .name = "the report's order" };
		struct entry *entries;

		hist.layout = layout__of(&view, profile, hist.event, false);
		grouping__init(&grouping, &hist, &view, NULL);
		assert_true(grouping__step(&grouping, SIZE_MAX));
		vec_for_each(entry, &hist.entries)
			entry->overhead = hist__share(&hist, &entry->totals);
		entries = hist.entries.items;
		orders.count = hist.entries.len;
		for_each_pair(a, b, orders.count) {
			int order = grouping__compare(&grouping, &entries[a], &entries[b]);

			orders.signs[a][b] = COMPARE(order, 0);
			require(order || a == b, &orders, "has no ties");
		}
		assert_total(&orders);
	}
}

TEST(plain_numbers_compare_over_all_their_bits)
{
	u64 seed = 1;

	for (int i = 0; i < 5000; i++) {
		u64 a = random_edge(&seed), b = random_edge(&seed);
		u32 c = a, d = b;

		assert_true(compare_u64(&a, &b) < 0 ? a < b : compare_u64(&a, &b) ? a > b : a == b);
		assert_true(compare_u32(&c, &d) < 0 ? c < d : compare_u32(&c, &d) ? c > d : c == d);
	}
}

TEST(a_podium_has_the_greatest_and_of_equals_the_earliest)
{
	for_each_seed(seed, 50) {
		CLEANUP(podium__free) struct podium podium = podium__new(sizeof(u32));
		u64 chooser = seed, measures[ROWS];
		u32 count = random_below(&chooser, ROWS + 2);

		for (u32 id = 0; id < ROWS; id++)
			podium__add(&podium, &id, measures[id] = random_edge(&chooser), true);
		assert_int_equal(podium__pick(&podium, count), MIN(count, ROWS));
		for (u32 id = 0; id < ROWS; id++) {
			u32 ahead = 0;

			for (u32 other = 0; other < ROWS; other++)
				ahead += other < id ? measures[other] >= measures[id]
						    : measures[other] > measures[id];
			assert_int_equal(podium__has(&podium, &id), ahead < count);
		}
	}
}
