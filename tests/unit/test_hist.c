#include "unit.h"

#include "base/text.h"
#include "hist/hist.h"

/* Rows of every kind, with numbers that differ only in their top bits. */
static struct profile *random_profile(u64 seed)
{
	static const char *const names[] = { NULL, "alpha", "beta" };
	struct profile *profile = profile__new();
	struct event *event = event__new(profile, "loads", EVENT_MEMORY);

	for (u32 i = 0; i < 3; i++) {
		struct object object = { .key = { names[i], NULL, i,
						  i ? OBJECT_FILE : OBJECT_UNKNOWN } };

		profile__add_object(profile, &object);
		vec_push(&profile->images, (struct image){ 100 + i, 0, "program" });
		profile__place(
			profile,
			profile__add_place(profile, &(struct place_key){ .variable_start = 64 * i,
									 .variable_size = 64,
									 .object = 1,
									 .kind = PLACE_STATIC }))
			->variable = names[i];
	}
	for (int i = 0; i < 400; i++) {
		struct totals totals = { 1, 1 + random_below(&seed, 9),
					 1 + random_below(&seed, 500), 1 };
		struct location_key at = { random_below(&seed, 4) << 62, random_below(&seed, 3),
					   0 };
		struct context_key context = { "thread", names[i % 3], i % 3, i % 5, i % 2, 0 };
		struct code_row_key code = { .data_src = random_below(&seed, 4) * 0x1234567,
					     .location = profile__add_location(profile, &at),
					     .context = profile__add_context(profile, &context) };
		struct data_row_key data = { .address = random_below(&seed, 4) << 62,
					     .code_row = event__add_code(event, &code, &totals),
					     .place = random_below(&seed, 4),
					     .grain = random_below(&seed, 4),
					     .inferred = i % 2,
					     .latency = latency__bucket(totals.weight) };

		profile__location(profile, code.location)->symbol = names[at.offset >> 63];
		event__add_data(event, data, &totals);
		event__latency(event, data.code_row)->buckets[latency__bucket(totals.weight)]++;
	}
	return profile;
}

TEST(any_two_columns_conserve_totals_and_order)
{
	CLEANUP(profile__free) struct profile *profile = random_profile(3);
	struct totals all = event__row_totals(profile->events.items[0]);

	for (size_t a = 0; columns__at(a); a++) {
		for (size_t b = 0; columns__at(b); b++) {
			CLEANUP(view__free) struct view view = {};
			CLEANUP(hist__free) struct hist hist = {};
			const struct column *first = columns__at(a);
			struct totals sum = {};
			struct error error;
			struct cell cell;

			assert_true(view__add_sort(&view, first->name, &error));
			assert_true(view__add_fields(&view, columns__at(b)->name, &error));
			hist = hist__build(profile, profile->events.items[0], &view, false, 0);
			vec_for_each(entry, &hist.entries) {
				totals__add(&sum, &entry->totals);
				column__format(first, entry, &cell);
				if (entry > hist.entries.items)
					assert_true(first->compare
							    ? first->compare(entry - 1, entry) >= 0
							    : entry[-1].overhead >=
								      entry->overhead);
			}
			assert_memory_equal(&sum, &all, sizeof(all));
		}
	}
}

TEST(identities_compare_over_all_64_bits)
{
	struct identity low = { .numbers = { 1 } }, high = { .numbers = { 1ULL << 63 | 1 } };

	assert_true(identity__compare(&low, &high) < 0);
	assert_true(identity__compare(&high, &low) > 0);
	assert_int_equal(identity__compare(&high, &high), 0);
}

static void assert_columns_of(enum event_kind kind, const char *sort, const char *fields,
			      const char *expected)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();
	CLEANUP(layout__free) struct layout layout = {};
	CLEANUP(view__free) struct view view = {};
	char names[256] = "";
	struct error error;

	assert_true(!sort || view__add_sort(&view, sort, &error));
	assert_true(!fields || view__add_fields(&view, fields, &error));
	layout = layout__of(&view, profile, event__new(profile, "event", kind), false);
	vec_for_each(column, &layout.shown)
		snprintf(names + strlen(names), sizeof(names) - strlen(names), " %s",
			 (*column)->name);
	assert_string_equal(names + 1, expected);
}

#define assert_columns(...) assert_columns_of(EVENT_STALL, __VA_ARGS__)

TEST(columns_follow_sort_and_fields)
{
	assert_columns(NULL, NULL, "overhead samples symbol_iaddr op insn variable footprint");
	assert_columns("symbol", "+symbol_iaddr", "overhead samples symbol symbol_iaddr");
	assert_columns("Sym, symbol", "+symbol,period", "overhead samples period symbol");
	assert_columns(NULL, "dso,sample", "dso samples");
	assert_columns("op", "period", "period op");
	assert_columns("+tid", NULL,
		       "overhead samples symbol_iaddr op insn variable tid footprint");
}

TEST(hardware_columns_are_those_of_perf_mem_report)
{
	assert_columns_of(
		EVENT_MEMORY, NULL, NULL,
		"overhead samples local_weight mem symbol dso symbol_daddr dso_daddr snoop "
		"tlb locked blocked");
	assert_columns_of(EVENT_MEMORY, "mem", NULL, "overhead samples mem");
}

/* One instruction that reads two variables, and whose samples may have no address. */
static struct profile *two_variables(void)
{
	struct profile *profile = profile__new();

	event__new(profile, "loads", EVENT_MEMORY);
	profile__add_object(profile, &(struct object){});
	profile__add_location(profile, &(struct location_key){});
	profile__add_context(profile, &(struct context_key){ .comm = "thread" });
	vec_push(&profile->images, (struct image){ 100, 0, "program" });
	for (u32 i = 1; i <= 2; i++) {
		struct place_key key = { .variable_start = 64 * i,
					 .variable_size = 64,
					 .kind = PLACE_STATIC };

		profile__place(profile, profile__add_place(profile, &key))->variable =
			i == 1 ? "first" : "second";
	}
	return profile;
}

static void add_loads(struct profile *profile, u32 place, u64 count, u32 weight)
{
	struct event *event = profile->events.items[0];
	struct totals totals = { count, count, count * weight, weight ? count : 0 };
	struct data_row_key data = { .place = place, .latency = latency__bucket(weight) };

	data.code_row = event__add_code(event, &(struct code_row_key){}, &totals);
	if (weight)
		event__latency(event, data.code_row)->buckets[data.latency] += count;
	if (place == UNKNOWN_PLACE)
		event__add_unknown_data(event, data.code_row, &totals);
	else
		event__add_data(event, data, &totals);
}

/* `expected` has the cells of each row, in order. */
static void assert_rows(const struct profile *profile, const char *fields, const char *expected)
{
	CLEANUP(view__free) struct view view = {};
	CLEANUP(hist__free) struct hist hist = {};
	char text[256];
	struct writer out = writer__over(text, sizeof(text));
	struct error error;
	struct cell cell;

	assert_true(view__add_fields(&view, fields, &error));
	hist = hist__build(profile, profile->events.items[0], &view, false, 0);
	vec_for_each(entry, &hist.entries) {
		vec_for_each(column, &hist.layout.shown) {
			column__format(*column, entry, &cell);
			writer__add(&out, " %s", cell.kind == CELL_UNKNOWN ? "?" : cell.text);
		}
		writer__add(&out, ";");
	}
	assert_string_equal(text + 1, expected);
}

TEST(overhead_counts_a_sample_without_latency_as_one_cycle)
{
	CLEANUP(profile__free) struct profile *profile = two_variables();

	add_loads(profile, 1, 1, 60);
	add_loads(profile, 1, 15, 0);
	add_loads(profile, 2, 25, 0);
	event__add_other(profile->events.items[0], (struct other_row_key){ .context = 0 },
			 &(struct totals){ .samples = 900 });
	assert_rows(profile, "variable,overhead,weight,local_weight",
		    "first 75.00% 60 3.8; second 25.00% 0 ?;");
}

TEST(percentiles_follow_the_data_that_an_instruction_is_split_by)
{
	CLEANUP(profile__free) struct profile *profile = two_variables();

	add_loads(profile, 1, 98, 5);
	add_loads(profile, 1, 2, 288);
	add_loads(profile, 2, 60, 0);
	add_loads(profile, 2, 40, 7);
	assert_rows(profile, "variable,p50,p99", "first 5 288; second ? 7;");
	assert_rows(profile, "comm,p50,p99", "thread 5 7;");
	add_loads(profile, UNKNOWN_PLACE, 3, 6);
	assert_rows(profile, "variable,p50,p99", "first 5 288; second ? 7; ? ? ?;");
}
