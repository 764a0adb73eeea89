#include "unit.h"

#include "export/caveats.h"
#include "export/csv.h"
#include "export/csv_report.h"
#include "export/folded.h"
#include "profile/stacks.h"

typedef void report_writer(FILE *out, const struct profile *profile, const struct view *view);

static void assert_field(const char *text, const char *expected)
{
	AUTO_FREE char *written = NULL;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	csv__write_text(out, text);
	fclose(out);
	assert_string_equal(written, expected);
}

TEST(csv_text_is_quoted_and_never_a_formula)
{
	assert_field(NULL, "");
	assert_field("a-b=c", "a-b=c");
	assert_field("a,b", "\"a,b\"");
	assert_field("a;b", "\"a;b\"");
	assert_field("=f(\"x\")", "\"'=f(\"\"x\"\")\"");
	assert_field("+1", "'+1");
	assert_field("-1", "'-1");
	assert_field("  @a", "'  @a");
	assert_field("\uff1d1", "'\uff1d1");
	assert_field("'a", "''a");
	assert_field("\t=1", "\\x09=1");
	assert_field("\r\n=1\xff", "\\x0d\\x0a=1\\xff");
}

static u32 location_named(struct profile *profile, const char *symbol, enum object_kind kind)
{
	struct object object = { .key = { .name = profile__string(profile, "code"),
					  .kind = kind } };
	struct location_key key = { .offset = profile->locations.len,
				    .object = profile__add_object(profile, &object) };
	u32 id = profile__add_location(profile, &key);

	profile__location(profile, id)->symbol = profile__string(profile, symbol);
	return id;
}

static void add(struct event *event, struct code_row_key key, u64 samples)
{
	struct totals totals = { .samples = samples, .period = samples * 1000 };

	event__add_unknown_data(event, event__add_code(event, &key, &totals), &totals);
}

/* main() calls chase() from two places, and the kernel. 40 of 100 samples are at no access. */
static struct profile *stall_profile(const char *comm)
{
	struct profile *profile = profile__new();
	struct event *event = event__new(profile, "stall", EVENT_STALL);
	struct context_key thread = { profile__string(profile, comm), NULL, 0, NO_ID, NO_ID, 0 };
	u32 first = profile__add_frame(profile, location_named(profile, "main", OBJECT_FILE), 0);
	u32 second = profile__add_frame(profile, location_named(profile, "main", OBJECT_FILE), 0);
	u32 entry = location_named(profile, "sys_read", OBJECT_KERNEL);
	u32 chase = location_named(profile, "chase", OBJECT_FILE);

	vec_push(&profile->images, (struct image){ 7, 0, thread.comm });
	profile__add_context(profile, &thread);
	add(event, (struct code_row_key){ .location = chase, .stack = first }, 20);
	add(event, (struct code_row_key){ .location = chase, .stack = second }, 25);
	add(event,
	    (struct code_row_key){ .location = location_named(profile, NULL, OBJECT_KERNEL),
				   .stack = profile__add_frame(profile, entry, first),
				   .flags = CODE_KERNEL },
	    15);
	event__add_other(event, (struct other_row_key){ .context = 0 },
			 &(struct totals){ .samples = 40, .period = 40000 });
	return profile;
}

static void assert_written(report_writer *write, const struct profile *profile, const char *keys,
			   struct view view, const char *expected)
{
	AUTO_FREE char *written = NULL;
	struct error error;
	size_t size;
	FILE *out = open_memstream(&written, &size);

	assert_true(!keys || view__add_sort(&view, keys, &error));
	write(out, profile, &view);
	fclose(out);
	view__free(&view);
	assert_string_equal(written, expected);
}

static void assert_folded(const char *keys, struct view view, const char *expected)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");

	assert_written(folded__write, profile, keys, view, expected);
}

TEST(folded_merges_stacks_that_read_alike)
{
	assert_folded(
		NULL, (struct view){},
		"app;[other] 40\napp;main;chase 45\napp;main;sys_read_[k];[unknown]_[k] 15\n");
}

TEST(other_samples_keep_the_keys_of_their_thread)
{
	assert_folded("pid", (struct view){}, "7 60\n7;[other] 40\n");
	assert_folded("op,comm,variable", (struct view){},
		      "[other];app 40\n[unknown];app;[unknown] 60\n");
}

/* 9 more samples at no access, in a JIT's function that was called from inlined code. */
static void assert_folded_with_running(const char *keys, const char *expected)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");
	u32 caller = location_named(profile, "Lapp/Main;::run", OBJECT_ANONYMOUS);
	u32 running = location_named(profile, "JS:*work /a b.js 12", OBJECT_ANONYMOUS);
	u32 stack = profile__add_frame(profile, caller, profile__add_cut(profile, CUT_DEPTH));

	profile__location(profile, caller)->inlined = profile__location(profile, running)->inlined =
		profile__add_inlined(profile, &(struct inlined_key){ .function = "step" });
	event__add_other(profile->events.items[0],
			 (struct other_row_key){ 0, profile__add_frame(profile, running, stack) },
			 &(struct totals){ .samples = 9, .period = 9000 });
	assert_written(folded__write, profile, keys, (struct view){}, expected);
}

TEST(other_samples_stand_below_the_function_that_ran)
{
#define WORK "JS:*work /a b.js_12"
#define ACCESSES "app;main;chase 45\napp;main;sys_read_[k];[unknown]_[k] 15\n"
	assert_folded_with_running(NULL, "app;[other] 40\napp;[truncated];Lapp/Main:::run;" WORK
					 ";[other] 9\n" ACCESSES);
	assert_folded_with_running("+inline_chain",
				   "app;[other] 40\napp;[truncated];Lapp/Main:::run;step_[i];" WORK
				   ";[other] 9\n" ACCESSES);
	assert_folded_with_running("comm", "app 60\napp;[other] 49\n");
	assert_folded_with_running(
		"op,symbol",
		"[other] 40\n[other];[truncated];Lapp/Main:::run;" WORK " 9\n"
		"[unknown];main;chase 45\n[unknown];main;sys_read_[k];[unknown]_[k] 15\n");
}

TEST(unnamed_generated_code_is_jit_in_unwound_stacks)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");
	struct event *event = profile->events.items[0];
	u32 code = location_named(profile, NULL, OBJECT_ANONYMOUS);
	struct view limited = { .has_limit = true, .limit = 1 };

	profile__object(profile, profile__location(profile, code)->key.object)->key.name = "[JIT]";
	add(event,
	    (struct code_row_key){ .location = code,
				   .stack = profile__add_frame(profile, code, 0) },
	    99);
	assert_written(folded__write, profile, NULL, limited, "app;[JIT];[JIT] 99\n");
	event->imported = true;
	assert_written(folded__write, profile, NULL, limited, "app;[unknown];[unknown] 99\n");
}

TEST(limits_count_merged_lines)
{
	assert_folded(NULL, (struct view){ .has_limit = true, .limit = 1 }, "app;main;chase 45\n");
	assert_folded(NULL, (struct view){ .percent_limit = 30 },
		      "app;[other] 40\napp;main;chase 45\n");
}

TEST(filters_reach_other_samples)
{
	struct view by_symbol = {}, by_comm = {}, by_stranger = {};

	vec_push(&by_symbol.symbols, alloc__string("chase"));
	vec_push(&by_comm.comms, alloc__string("app"));
	vec_push(&by_stranger.comms, alloc__string("stranger"));
	assert_folded("comm", by_symbol, "app 45\n");
	assert_folded("comm", by_comm, "app 60\napp;[other] 40\n");
	assert_folded("comm", by_stranger, "");
}

TEST(an_uneven_period_is_counted_itself)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");

	event__add_other(profile->events.items[0], (struct other_row_key){ .context = 0 },
			 &(struct totals){ .samples = 1, .period = 5 });
	assert_written(folded__write, profile, "comm", (struct view){},
		       "app 60000\napp;[other] 40005\n");
}

TEST(no_frame_reads_as_a_count_or_a_comment)
{
	static const char *const cases[][2] = {
		{ "worker 2", "worker_2 60\nworker_2;[other] 40\n" },
		{ "# a;b c", "#_a:b c 60\n#_a:b c;[other] 40\n" },
		{ "", "[unknown] 60\n[unknown];[other] 40\n" },
	};

	array_for_each(pair, cases) {
		CLEANUP(profile__free) struct profile *profile = stall_profile((*pair)[0]);

		assert_written(folded__write, profile, "comm", (struct view){}, (*pair)[1]);
	}
}

TEST(csv_keeps_inference_and_granularity)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");
	struct data_row *row = table__at(&profile->events.items[0]->data_rows, 0);

	row->key.inferred = true;
	row->key.grain = GRAIN_PAGE;
	row->key.address = 0x5000;
	assert_written(csv__write_report, profile, "symbol_daddr", (struct view){},
		       "event,overhead,samples,period,weight,symbol_daddr,inferred,granularity\r\n"
		       "stall,40,40,40000,,,false,region\r\n"
		       "stall,20,20,20000,,0x5000,true,page\r\n");
	assert_written(folded__write, profile, "symbol_daddr", (struct view){},
		       "0x5000 (page) 20\n[other] 40\n[unknown] 40\n");
}

TEST(caveats_name_losses_and_notes)
{
	CLEANUP(profile__free) struct profile *profile = stall_profile("app");
	CLEANUP(vec_string__free) vec_string caveats = caveats__of(profile, &(struct view){});

	assert_int_equal(caveats.len, 0);
	profile->events.items[0]->lost[LOSS_TABLE_FULL] = 3;
	profile->events.items[0]->lost[LOSS_SKIPPED] = 4;
	profile__note(profile, "No \033names.");
	caveats = caveats__of(profile, &(struct view){});
	assert_int_equal(caveats.len, 2);
	assert_string_equal(caveats.items[0],
			    "Event 'stall' lost 7 of 107 samples (table_full 3, skipped 4).");
	assert_string_equal(caveats.items[1], "No \\x1bnames.");
}
