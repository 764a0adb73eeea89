#include "made_up_run.h"
#include "with_stacks.h"

#include <math.h>

#include "analysis/findings/findings.h"
#include "base/text.h"
#include "export/json.h"
#include "profile/merge.h"
#include "ui/stdio/report.h"

#define AUTO_FINDINGS CLEANUP(findings__free) vec_finding
#define SCRIPT(name) static struct deed name(struct moment now UNUSED)
#define RUN(...) ((struct run){ .script = __VA_ARGS__ })
#define FAULTS(...) RUN(__VA_ARGS__, .kind = EVENT_FAULTS, .ticks = 50000, .gap = 5000)
#define SEEDS 10
#define NO_ACCESS ((struct deed){ .code = AT_NO_ACCESS })

#define LOCKED (DATA_SRC_LOAD | DATA_SRC_LOCKED)
#define TLB_MISS 0x11a50101042ULL
#define L1_TLB_MISS 0x11a30101042ULL
#define REMOTE_RAM 0x13a28102042ULL
#define REMOTE_CACHE 0x83629088042ULL
#define HITM 0x10668800842ULL

static const struct view everything;
/* What the scripts vary. */
static u64 size;
static double from, to;

static void assert_kinds(const struct profile *profile, const char *wanted)
{
	AUTO_FINDINGS findings = findings__of(profile, &everything);
	char kinds[200];
	struct writer out = writer__over(kinds, sizeof(kinds));

	vec_for_each(finding, &findings)
		writer__add(&out, "%s%s", out.length ? " " : "", finding->kind);
	assert_string_equal(kinds, wanted);
}

static void map_data(struct profile *profile, u64 huge_percent)
{
	vec_push(&profile->pagings,
		 (struct paging){ DATA, DATA + size, size, size * huge_percent / 100, 0 });
}

static void assert_stacks_change_nothing(struct profile *profile)
{
	json_t *without = json__findings(profile, &everything, NULL), *with;

	give_stacks(profile, "main;a", "main;b", "main;a;b", ";c", "main");
	with = json__findings(profile, &everything, NULL);
	assert_true(json_equal(with, without));
	json_decref(with);
	json_decref(without);
}

/* With every seed. The data is known to be on small pages if `small`. */
static void check_on(struct run run, bool small, const char *wanted)
{
	for (run.seed = 1; run.seed <= SEEDS; run.seed++) {
		AUTO_PROFILE *profile = profile_of_script(run);

		if (small)
			map_data(profile, 0);
		assert_kinds(profile, wanted);
		if (run.seed == 1)
			assert_stacks_change_nothing(profile);
	}
}

static void check(struct run run, const char *wanted)
{
	check_on(run, false, wanted);
}

static const struct evidence *fact(const vec_finding *findings, const char *name)
{
	assert_true(findings->len);
	vec_for_each(evidence, &findings->items->evidence) {
		if (strcmp(evidence->name, name) == 0)
			return evidence;
	}
	print_error("there is no %s\n", name);
	abort();
}

static void assert_says(const vec_finding *findings, const char *words)
{
	assert_true(findings->len);
	if (!strstr(findings->items->text, words))
		assert_string_equal(findings->items->text, words);
}

static struct deed anywhere(struct moment now, enum code code, u64 bytes)
{
	return (struct deed){ code, random_below(now.seed, bytes / 64) * 64, .weight = 0 };
}

static bool by_chance(struct moment now, u64 percent)
{
	return random_below(now.seed, 100) < percent;
}

static bool is_due(struct moment now)
{
	return from <= now.part && now.part < to;
}

SCRIPT(walks)
{
	return anywhere(now, by_chance(now, 90) ? AT_PAYLOAD : AT_LINK, size);
}

SCRIPT(gathers)
{
	return anywhere(now, AT_GATHER, size);
}

TEST(a_wide_walk_is_one_finding_that_names_the_payload_and_the_link)
{
	size = 256 * MIB;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks, .ticks = 5000));
	AUTO_FINDINGS findings = findings__of(profile, &everything);

	check(RUN(walks), "dependent_loads");
	assert_string_equal(fact(&findings, "symbol_iaddr")->text, "walk+0x0");
	assert_string_equal(fact(&findings, "link")->text, "walk+0x4");
	assert_in_range(fact(&findings, "footprint")->integer, size / 2, size * 2);
	assert_in_range(findings.items->overhead, 98, 100);
	assert_says(&findings, "larger than L3 (8M)");
	assert_says(&findings, "inferred");
}

TEST(a_cache_is_named_only_if_the_samples_prove_more)
{
	size = 4 * MIB;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks));
	AUTO_FINDINGS findings = findings__of(profile, &everything);

	assert_says(&findings, "larger than L2 (512K)");
}

SCRIPT(seldom_walks)
{
	return by_chance(now, 7) ? walks(now) : NO_ACCESS;
}

TEST(a_walk_needs_a_wide_footprint_a_share_and_samples)
{
	size = 256 * MIB;
	check(RUN(gathers), "");
	check(RUN(walks, .ticks = 90), "");
	check(RUN(seldom_walks, .ticks = 20000), "");
	size = MIB / 4;
	check_on(RUN(walks), true, "");
}

TEST(a_walk_that_is_only_a_little_over_the_l2_is_no_finding)
{
	size = 3 * MIB / 4;
	check(RUN(walks, .ticks = 5000), "");
	size = 3 * MIB / 2;
	check(RUN(walks, .ticks = 5000), "dependent_loads");
}

TEST(small_pages_need_a_known_and_low_coverage)
{
	static const struct {
		u64 percent;
		const char *kinds;
	} cases[] = { { 0, "small_pages" }, { 25, "small_pages" }, { 60, "" }, { 100, "" } };

	size = 256 * MIB;
	array_for_each(each, cases) {
		AUTO_PROFILE *profile = profile_of_script(RUN(gathers));
		AUTO_FINDINGS findings = {};

		map_data(profile, each->percent);
		assert_kinds(profile, each->kinds);
		findings = findings__of(profile, &everything);
		if (findings.len)
			assert_int_equal(fact(&findings, "huge_percent")->real, each->percent);
	}
	size = 8 * MIB;
	check_on(RUN(gathers), true, "");
}

TEST(a_walk_comes_before_its_small_pages_whose_remedy_says_so)
{
	size = 256 * MIB;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks));
	AUTO_FINDINGS findings = {};

	check_on(RUN(walks), true, "dependent_loads small_pages");
	map_data(profile, 0);
	findings = findings__of(profile, &everything);
	assert_non_null(findings.items[0].remedy);
	assert_non_null(strstr(findings.items[1].remedy, "independent first"));
}

/* About 10 GB a second, give or take a tenth, over and over. */
static u64 streamed(struct moment now)
{
	static u64 offsets[2];

	offsets[now.thread] += 9 * MIB + random_below(now.seed, 2 * MIB);
	return offsets[now.thread] % size & ~63ULL;
}

SCRIPT(streams)
{
	return (struct deed){ AT_NO_CODE, streamed(now), .weight = 0 };
}

SCRIPT(walks_in_order)
{
	return (struct deed){ AT_LINK, streamed(now), .weight = 0 };
}

SCRIPT(streams_by_pages)
{
	return (struct deed){ AT_NO_CODE, PAGE_DOWN(streamed(now)), .weight = 0 };
}

SCRIPT(streams_too_fast_to_follow)
{
	return anywhere(now, AT_INDEX, size);
}

/* Beside so wide a gap, every move is short. */
SCRIPT(gathers_from_two_tables)
{
	struct deed deed = anywhere(now, AT_GATHER, 64 * MIB);

	deed.offset += by_chance(now, 50) ? size - 64 * MIB : 0;
	return deed;
}

TEST(a_stream_is_no_finding)
{
	for (size = 32 * MIB; size <= 2048 * MIB; size *= 4) {
		check_on(RUN(streams), true, "");
		check_on(RUN(streams, .threads = 2), true, "");
		check_on(RUN(walks_in_order), true, "");
		check_on(RUN(streams_too_fast_to_follow), true, "");
	}
	size = 256 * MIB;
	check_on(RUN(streams, .ticks = 20000, .kept = 1000), true, "");
	check_on(RUN(streams_by_pages), true, "small_pages");
	size = MIB * MIB;
	check_on(RUN(gathers_from_two_tables), true, "small_pages");
}

SCRIPT(gathers_for_a_time)
{
	return is_due(now) ? gathers(now) : NO_ACCESS;
}

SCRIPT(gathers_twice)
{
	now.part = fmod(now.part, 0.5);
	return gathers_for_a_time(now);
}

SCRIPT(gathers_then_sleeps)
{
	return is_due(now) ? gathers(now) : (struct deed){ .code = ASLEEP };
}

SCRIPT(scatters_for_a_time)
{
	struct deed deed = gathers_for_a_time(now);

	deed.data_src = DATA_SRC_STORE;
	return deed;
}

SCRIPT(widens_for_a_time)
{
	return anywhere(now, AT_GATHER, is_due(now) ? size : 16384);
}

SCRIPT(gathers_now_and_then)
{
	return by_chance(now, 20) ? gathers(now) : NO_ACCESS;
}

static void set_phase(double start, double end)
{
	size = 256 * MIB;
	from = start;
	to = end;
}

TEST(a_phase_says_when)
{
	set_phase(0.4, 0.6);
	AUTO_PROFILE *profile = profile_of_script(RUN(gathers_for_a_time));
	AUTO_FINDINGS findings = findings__of(profile, &everything);

	assert_says(&findings, "only from 0.80 s to 1.20 s of the 2.00 s run; 20% of CPU time");
	assert_float_equal(fact(&findings, "start")->real, 0.8, 0.01);
	assert_float_equal(fact(&findings, "end")->real, 1.2, 0.01);
	check(RUN(gathers_for_a_time, .from_exec = true), "phase");
	check(RUN(gathers_for_a_time, .ticks = 20000, .kept = 1000), "phase");
	check(RUN(widens_for_a_time), "phase");
}

TEST(a_phase_can_come_back)
{
	set_phase(0.1, 0.2);
	AUTO_PROFILE *profile = profile_of_script(RUN(gathers_twice));
	AUTO_FINDINGS findings = findings__of(profile, &everything);

	assert_says(&findings, "from 0.20 s to 0.40 s and from 1.20 s to 1.40 s of");
}

TEST(what_is_steady_narrow_or_all_the_work_is_no_phase)
{
	set_phase(0.4, 0.6);
	check(RUN(gathers_now_and_then), "");
	check(RUN(gathers_then_sleeps), "");
	check(RUN(gathers_then_sleeps, .threads = 2), "");
	size = MIB / 4;
	check(RUN(gathers_for_a_time), "");
	set_phase(0.1, 0.9);
	check(RUN(gathers_for_a_time), "");
}

TEST(start_up_is_no_phase_but_the_start_of_a_window_is)
{
	set_phase(0.02, 0.3);
	check(RUN(gathers_for_a_time, .from_exec = true), "");
	check(RUN(gathers_for_a_time), "phase");
	set_phase(0.05, 0.5);
	check(RUN(scatters_for_a_time, .from_exec = true), "");
	check(RUN(gathers_for_a_time, .from_exec = true), "phase");
}

TEST(merged_recordings_have_no_phase)
{
	set_phase(0.4, 0.7);
	AUTO_PROFILE *profile = profile_of_script(RUN(gathers_for_a_time));
	AUTO_PROFILE *more = profile_of_script(RUN(gathers_for_a_time, .seed = 1));

	assert_kinds(profile, "phase");
	profile__merge(profile, more);
	assert_kinds(profile, "");
}

static struct deed touch(u64 offset, u64 data_src)
{
	return (struct deed){ AT_NO_CODE, offset, data_src, .weight = 0 };
}

SCRIPT(adds_to_neighbours)
{
	return touch(8ULL * now.thread, LOCKED);
}

SCRIPT(adds_to_one)
{
	return touch(0, LOCKED);
}

SCRIPT(adds_to_its_own)
{
	return touch(64ULL * now.thread, LOCKED);
}

SCRIPT(stores_to_one)
{
	return touch(0, DATA_SRC_STORE);
}

SCRIPT(stores_to_many_neighbours)
{
	return touch(64 * random_below(now.seed, 20) + 8ULL * now.thread, DATA_SRC_STORE);
}

SCRIPT(seldom_adds_to_one)
{
	return by_chance(now, 6) ? adds_to_one(now) : NO_ACCESS;
}

SCRIPT(adds_to_one_for_a_time)
{
	return is_due(now) ? adds_to_one(now) : NO_ACCESS;
}

TEST(contention_takes_several_threads_and_a_share)
{
	check(RUN(adds_to_neighbours, .threads = 2), "false_sharing");
	check(RUN(stores_to_many_neighbours, .threads = 2), "false_sharing");
	check(RUN(adds_to_one, .threads = 2), "contended_atomic");
	check(RUN(adds_to_one), "");
	check(RUN(adds_to_its_own, .threads = 2), "");
	check(RUN(stores_to_one, .threads = 2), "");
	check(RUN(seldom_adds_to_one, .threads = 2), "");
	check(RUN(adds_to_one, .threads = 2, .ticks = 40), "");
	set_phase(0.5, 0.8);
	check(RUN(adds_to_one_for_a_time, .threads = 2), "contended_atomic phase");
}

/* Line N has a seventh of the time or so, the more the higher N is. */
SCRIPT(contends_for_seven_lines)
{
	u64 line = (u64)sqrt((double)(400 + random_below(now.seed, 329))) - 20;

	return touch(64 * line + 8ULL * now.thread, DATA_SRC_STORE);
}

TEST(there_are_five_at_most_and_the_costliest_come_first)
{
	AUTO_PROFILE *profile =
		profile_of_script(RUN(contends_for_seven_lines, .threads = 2, .ticks = 10000));
	AUTO_FINDINGS findings = {};

	vec_for_each(access, &profile->events.items[0]->reservoir.accesses)
		access->place = profile__add_place(
			profile, &(struct place_key){ access->address & ~63ULL, 64, .object = 0,
						      .kind = PLACE_STATIC });
	findings = findings__of(profile, &everything);
	assert_int_equal(findings.len, MAX_FINDINGS);
	for (size_t i = 1; i < findings.len; i++)
		assert_true(findings.items[i - 1].overhead >= findings.items[i].overhead);
	assert_true(findings.items[MAX_FINDINGS - 1].overhead > 13.2);
}

static u64 measured;

SCRIPT(loads)
{
	struct deed deed = gathers(now);
	bool is_slow = by_chance(now, 20);

	deed.data_src = is_slow ? measured : L1_HIT;
	deed.weight = is_slow ? 300 : 10;
	return deed;
}

SCRIPT(snoops_neighbours)
{
	struct deed deed = touch(8ULL * now.thread, now.tick % 2 ? HITM : DATA_SRC_STORE);

	deed.weight = 100;
	return deed;
}

TEST(hardware_samples_tell_of_the_tlb_other_nodes_and_moving_lines)
{
	static const struct {
		u64 data_src;
		const char *kinds;
	} cases[] = { { TLB_MISS, "tlb_bound" },
		      { REMOTE_RAM, "remote_numa" },
		      { RAM_HIT, "" },
		      { L1_TLB_MISS, "" },
		      { REMOTE_CACHE, "" } };

	size = 256 * MIB;
	array_for_each(each, cases) {
		measured = each->data_src;
		check(RUN(loads, .kind = EVENT_MEMORY), each->kinds);
		check(RUN(loads, .kind = EVENT_MEMORY, .ticks = 100), "");
	}
	check(RUN(snoops_neighbours, .kind = EVENT_MEMORY, .threads = 2), "false_sharing");
	check(RUN(snoops_neighbours, .kind = EVENT_MEMORY, .threads = 2, .ticks = 10), "");
}

TEST(the_costliest_instruction_is_that_of_all_its_stacks)
{
	size = 256 * MIB;
	measured = TLB_MISS;
	AUTO_PROFILE *profile = profile_of_script(RUN(loads, .kind = EVENT_MEMORY));
	struct event *event = profile->events.items[0];
	struct totals lesser = { 200, 200, 60000, 200 };
	AUTO_FINDINGS findings = {};

	give_stacks(profile, "a", "b", "c", "d");
	event__add_code(event, &(struct code_row_key){ TLB_MISS, .location = AT_LINK }, &lesser);
	event->reservoir.accesses.len = 0;
	findings = findings__of(profile, &everything);
	assert_string_equal(fact(&findings, "symbol")->text, "gather");
}

static void rename_code(struct profile *profile, enum code code, const char *name)
{
	profile__location(profile, code)->symbol = profile__string(profile, name);
}

TEST(a_generic_routine_is_named_with_its_main_caller)
{
	size = 256 * MIB;
	AUTO_PROFILE *gather = profile_of_script(RUN(gathers, .ticks = 5000));
	AUTO_PROFILE *lock = profile_of_script(RUN(adds_to_one, .threads = 2));
	AUTO_FINDINGS spread = {}, contended = {};

	map_data(gather, 0);
	rename_code(gather, AT_GATHER, "__memmove_avx_unaligned_erms");
	give_stacks(gather, "main;grow;realloc", "main;load;grow", "main;grow", "main;copy", "");
	spread = findings__of(gather, &everything);
	assert_says(&spread, "__memmove_avx_unaligned_erms+0x3 (60% called from grow), touches");
	assert_string_equal(fact(&spread, "caller")->text, "grow");

	rename_code(lock, AT_NO_CODE, "___pthread_mutex_lock");
	give_stacks(lock, "run;push;std::mutex::lock", "run;pop", "run;push", "run;push");
	contended = findings__of(lock, &everything);
	assert_says(&contended, "at ___pthread_mutex_lock+0x0 (75% called from push)");
	assert_true(fact(&contended, "caller_percent")->real == 75);
}

TEST(no_caller_is_named_for_the_program_s_own_code_or_where_none_is_known)
{
	static const char *const cases[][2] = { { "free_list_pop", "main" },
						{ "memcpy", ";realloc" },
						{ "memcpy", "__libc_start_main" } };

	array_for_each(each, cases) {
		AUTO_PROFILE *profile = profile_of_script(RUN(adds_to_one, .threads = 2));

		rename_code(profile, AT_NO_CODE, (*each)[0]);
		give_stacks(profile, (*each)[1]);
		AUTO_FINDINGS findings = findings__of(profile, &everything);

		assert_says(&findings, "+0x0; 100% of CPU time");
	}
}

static const char *kernel[8];

/* The functions of `kernel` take turns. */
SCRIPT(runs_the_kernel)
{
	size_t count = 0;

	while (kernel[count])
		count++;
	if (!is_due(now))
		return NO_ACCESS;
	return (struct deed){ IN_KERNEL, .kernel_function = kernel[now.tick % count] };
}

#define KERNEL(...) \
	memcpy(kernel, (const char * [ARRAY_SIZE(kernel)]){ __VA_ARGS__ }, sizeof(kernel))

static void check_cause(struct run run, const char *cause)
{
	AUTO_PROFILE *profile = profile_of_script(run);
	AUTO_FINDINGS findings = findings__of(profile, &everything);

	assert_kinds(profile, "fault_storm");
	assert_text(fact(&findings, "cause")->text, cause);
}

TEST(the_kernel_s_functions_tell_a_storm_and_its_cause)
{
	set_phase(0, 1);
	KERNEL("do_user_addr_fault", "__handle_mm_fault", "do_anonymous_page", "clear_page_erms");
	check_cause(RUN(runs_the_kernel), "first_touch");
	check_cause(RUN(runs_the_kernel, .forks = 3), "first_touch");
	check(RUN(runs_the_kernel, .gap = NS_PER_MS / 40), "");
	KERNEL("do_user_addr_fault", "handle_mm_fault", "wp_page_copy.isra.0", "copy_page");
	check_cause(RUN(runs_the_kernel, .forks = 1), "copy_on_write");
	check_cause(RUN(runs_the_kernel), NULL);
	KERNEL("do_user_addr_fault", "handle_mm_fault", "filemap_map_pages");
	check_cause(RUN(runs_the_kernel), "mapped_file");
	KERNEL("__get_user_pages", "handle_mm_fault", "clear_page_erms");
	check(RUN(runs_the_kernel), "");
	KERNEL("pipe_write", "clear_page_erms", "memcpy");
	check(RUN(runs_the_kernel), "");
}

SCRIPT(runs_a_nameless_kernel)
{
	return by_chance(now, 90) ? (struct deed){ .code = IN_KERNEL } : NO_ACCESS;
}

TEST(without_the_kernel_s_names_restarts_tell_a_storm)
{
	AUTO_PROFILE *profile = profile_of_script(RUN(runs_a_nameless_kernel));

	assert_kinds(profile, "");
	profile->events.items[0]->verdicts[VERDICT_RESTART] = 100;
	assert_kinds(profile, "fault_storm");
}

TEST(faulting_memory_in_at_the_start_is_no_storm)
{
	KERNEL("do_user_addr_fault", "handle_mm_fault", "clear_page_erms");
	set_phase(0, 0.3);
	check(RUN(runs_the_kernel, .from_exec = true), "");
	set_phase(0.4, 0.7);
	check(RUN(runs_the_kernel, .from_exec = true), "fault_storm");
	set_phase(0.5, 0.6);
	check(RUN(runs_the_kernel, .from_exec = true), "");
}

SCRIPT(faults)
{
	return is_due(now) ? touch(now.tick * PAGE_BYTES % size, 0)
			   : (struct deed){ .code = ASLEEP };
}

SCRIPT(faults_in_a_child)
{
	struct deed deed = faults(now);

	deed.image = 1;
	return deed;
}

SCRIPT(copies_in_a_child)
{
	struct deed deed = faults_in_a_child(now);

	deed.flags = CODE_AFTER_FLUSH;
	return deed;
}

TEST(faults_tell_a_storm_and_its_cause)
{
	set_phase(0, 1);
	check_cause(FAULTS(faults), "first_touch");
	check_cause(FAULTS(faults, .kept = 500), "first_touch");
	check_cause(FAULTS(faults_in_a_child, .forks = 1), "first_touch");
	check_cause(FAULTS(copies_in_a_child, .forks = 1), "copy_on_write");
	/* Each page faults ten times. */
	size = 5000 * PAGE_BYTES;
	check_cause(FAULTS(faults, .forks = 10), "copy_on_write");
	check_cause(FAULTS(faults, .forks = 1), "first_touch");
}

TEST(few_slow_or_early_faults_are_no_storm)
{
	set_phase(0, 1);
	check(RUN(faults, .kind = EVENT_FAULTS, .ticks = 15000, .gap = 5000), "");
	check(RUN(faults, .kind = EVENT_FAULTS, .ticks = 25000, .gap = 100000), "");
	set_phase(0, 0.45);
	check_cause(FAULTS(faults), "first_touch");
	check(FAULTS(faults, .from_exec = true), "");
}

TEST(filters_choose_the_samples)
{
	size = 256 * MIB;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks));
	CLEANUP(view__free) struct view view = {};

	for (size_t wanted = 0; wanted <= 1; wanted++) {
		AUTO_FINDINGS findings = {};

		vec_push(&view.symbols, alloc__string(wanted ? "walk" : "gather"));
		findings = findings__of(profile, &view);
		assert_int_equal(findings.len, wanted);
	}
}

TEST(hostile_names_are_cut_and_made_printable)
{
	size = 256 * MIB;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks));
	AUTO_FINDINGS findings = {};
	char name[5000] = {};

	memset(name, '\033', sizeof(name) - 1);
	profile__location(profile, AT_PAYLOAD)->symbol = profile__string(profile, name);
	findings = findings__of(profile, &everything);
	assert_says(&findings, "samples, inferred from timer samples.");
	assert_null(strchr(findings.items->text, '\033'));
}

TEST(a_profile_of_nonsense_gives_no_share_over_the_whole)
{
	for (u64 seed = 0; seed < SEEDS; seed++) {
		AUTO_PROFILE *profile = made_up_profile(seed);
		AUTO_FINDINGS findings = findings__of(profile, &everything);

		vec_for_each(finding, &findings)
			assert_true(finding->overhead <= 100);
	}
}

TEST(the_text_says_when_much_has_no_address)
{
	size = MIB / 4;
	AUTO_PROFILE *profile = profile_of_script(RUN(walks));

	for (u64 unplaced = 500; unplaced <= 1000; unplaced += 500) {
		AUTO_FREE char *text = NULL;
		size_t length;
		FILE *out = open_memstream(&text, &length);

		profile->events.items[0]->verdicts[VERDICT_OVERWRITTEN] = unplaced;
		report__write_text(out, profile, &everything, &(struct text_style){});
		fclose(out);
		assert_int_equal(strstr(text, "cannot be judged") != NULL, unplaced == 1000);
	}
}
