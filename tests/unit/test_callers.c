#include "with_stacks.h"

#include "base/text.h"
#include "export/json.h"
#include "hist/callers.h"
#include "hist/short_name.h"
#include "ui/stdio/report.h"

#define AUTO_VIEW CLEANUP(view__free) struct view

static struct profile *empty_profile(void)
{
	struct profile *profile = profile__new();

	add_side_tables(profile);
	event__new(profile, "faults", EVENT_FAULTS)->period = 1;
	return profile;
}

static void add_stack(struct profile *profile, u32 stack, u64 samples)
{
	struct event *event = profile->events.items[0];
	struct totals totals = { .samples = samples, .period = samples };

	event__add_unknown_data(
		event, event__add_code(event, &(struct code_row_key){ .stack = stack }, &totals),
		&totals);
}

static void add_named(struct profile *profile, const char *names, u64 samples)
{
	add_stack(profile, stack_named(profile, names), samples);
}

static struct view sorted_by(const char *keys)
{
	struct view view = {};
	struct error error;

	assert_true(view__add_sort(&view, keys, &error));
	return view;
}

static char *report_of(const struct profile *profile, const struct view *view, bool as_json)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (as_json)
		json__write_report(out, profile, view);
	else
		report__write_text(out, profile, view, &(struct text_style){});
	fclose(out);
	return text;
}

static void assert_has(const struct profile *profile, const struct view *view, bool as_json,
		       const char *wanted)
{
	AUTO_FREE char *text = report_of(profile, view, as_json);

	if (!strstr(text, wanted))
		assert_string_equal(text, wanted);
}

TEST(branches_add_up_and_small_ones_are_summed)
{
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");

	add_named(profile, "start;main;parse;fill", 500);
	add_named(profile, "start;main;print;fill", 200);
	add_named(profile, "fill", 50);
	add_named(profile, "start;main;walk;walk", 100);
	add_named(profile, ";walk;walk;walk;walk", 140);
	add_named(profile, "main;rare\033", 4);
	add_named(profile, "main;rarer", 3);
	add_stack(profile, 0, 3);
	assert_has(profile, &view, false,
		   "[.] chase\n"
		   "          |-  75.00% fill\n"
		   "          |  |-  50.00% parse < main\n"
		   "          |  |-  20.00% print < main\n"
		   "          |  `-   5.00% [no caller]\n"
		   "          |-  24.00% walk (x2-4)\n"
		   "          |  |-  14.00% [truncated]\n"
		   "          |  `-  10.00% main\n"
		   "          `-   1.00% 3 more: rare\\x1b, rarer, [no caller]\n"
		   "# Some callers are left out");
	assert_has(
		profile, &view, false,
		"# Stacks: 857 complete, 140 truncated (140 too deep); 3 samples with no caller.\n"
		"# A stack keeps its innermost 256 frames");
	assert_has(
		profile, &view, true,
		"\"samples\": 140, \"period\": 140, \"weight\": null, \"truncated\": \"too_deep\", "
		"\"frames\": [\"walk\", \"walk\", \"walk\", \"walk\"]}");
	view.callers = (struct callers_view){ .has_max_depth = true, .max_depth = 2 };
	assert_has(profile, &view, false, "|-  50.00% parse < ...\n");
	view.callers = (struct callers_view){ .has_percent_limit = true };
	assert_has(profile, &view, false, "|-  50.00% parse < main < start\n");
	assert_has(profile, &view, false, "|-   0.30% rarer < main\n");
	view.callers.percent_limit = 12;
	assert_has(profile, &view, false,
		   "14.00% [truncated]\n          |  `-  10.00% 1 more: main\n");
}

TEST(a_trifle_does_not_break_a_chain)
{
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");

	add_named(profile, "main;parse;grow;alloc", 600);
	add_named(profile, "main;print;grow;alloc", 396);
	add_named(profile, "main;open;alloc", 3);
	add_named(profile, "main;close;alloc", 1);
	assert_has(profile, &view, false,
		   "          |-  99.60% alloc < grow\n"
		   "          |  |-  60.00% parse < main\n"
		   "          |  `-  39.60% print < main\n"
		   "          `-   0.40% 2 side branches\n");
}

static u32 inline_into(struct profile *profile, u32 stack, const char *name)
{
	struct location *call =
		profile__location(profile, profile__frame(profile, stack)->location);

	call->inlined =
		profile__add_inlined(profile, &(struct inlined_key){ profile__string(profile, name),
								     .outer = call->inlined });
	return stack;
}

TEST(inlined_calls_show_and_the_kernel_is_brief)
{
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");
	u32 stack = inline_into(profile, stack_named(profile, "main;walk"), "walk");

	stack = inline_into(profile, stack, "get");
	for (u64 i = 1; i <= 3; i++)
		stack = profile__add_frame(
			profile,
			add_location(profile, 1, KERNEL_TEXT + (i << 8), RETURN_ADDRESS,
				     (const char *[]){ "entry", "fault", "zero" }[i - 1]),
			stack);
	add_stack(profile, stack, 1);
	assert_has(profile, &view, false, "% zero < [kernel] < get [inlined] < walk (x2) < main\n");
	assert_has(profile, &view, true, "[\"zero\", \"fault\", \"entry\", \"walk\", \"main\"]");
	view.callers.has_max_depth = true;
	assert_has(profile, &view, false, "% zero < fault < entry < get [inlined] < walk");
}

TEST(a_brief_frame_has_one_inlined_call_of_the_program_s_own)
{
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");
	u32 stack = stack_named(profile, "_start;__libc_start_main;walk");
	static const char *const calls[] = { "visit", "get", "std::string::assign", "memcpy" };

	array_for_each(call, calls)
		inline_into(profile, stack, *call);
	add_stack(profile, stack, 1);
	assert_has(profile, &view, false, "% get [inlined] < walk < __libc_start_main\n");
	view.callers.has_max_depth = true;
	assert_has(profile, &view, false,
		   "% memcpy [inlined] < std::string::assign [inlined] < get [inlined]");
	assert_has(profile, &view, false,
		   "< visit [inlined] < walk < __libc_start_main < _start\n");
}

TEST(a_fork_that_gets_no_lines_names_its_callers)
{
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");

	add_named(profile, "main", 995);
	add_named(profile, "main;parse;grow", 3);
	add_named(profile, "main;print;grow", 1);
	assert_has(profile, &view, false, "% grow < {parse, print}\n");
}

TEST(long_names_lose_their_template_arguments)
{
	static const char *const cases[][2] = {
		{ "std::map<int, std::less<int> >::at<char>", "std::map<>::at<>" },
		{ "std::operator< <char, T<U> > [inlined]", "std::operator< <> [inlined]" },
		{ "A<B>::operator<<", "A<>::operator<<" },
		{ "A<B>::operator<=>", "A<>::operator<=>" },
		{ "A<decltype(a->b)>::operator()<int>", "A<>::operator()<>" },
		{ "<Vec<T> as Drop>::drop", "<Vec<> as Drop>::drop" },
		{ "void Map.<init>() <anonymous>", "void Map.<init>() <anonymous>" },
		{ "never<closed<at>all", "never<closed<at>all" },
	};
	AUTO_PROFILE *profile = empty_profile();
	AUTO_VIEW view = sorted_by("symbol");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *name = alloc__string(cases[i][0]);

		name__drop_template_arguments(name);
		assert_string_equal(name, cases[i][1]);
	}
	add_named(profile, "add<int>;Tree<Pair<a_long_key_type, a_long_value_type>, Less>::insert",
		  1);
	assert_has(profile, &view, false, "% Tree<>::insert < add<int>\n");
}

static struct profile *with_random_stacks(u64 seed, u32 count, u32 functions)
{
	struct profile *profile = empty_profile();

	for (u32 i = 0; i < count; i++) {
		u32 stack = 0;

		for (u64 depth = random_below(&seed, 12); depth; depth--) {
			u64 function = random_below(&seed, 1 + random_below(&seed, functions));
			char name[64];

			snprintf(name, sizeof(name), "function_with_a_long_name_%" PRIu64,
				 function);
			stack = profile__add_frame(profile,
						   add_location(profile, 0, (function + 100) << 8,
								RETURN_ADDRESS, name),
						   stack);
		}
		add_stack(profile, stack, 1 + random_below(&seed, 9));
	}
	return profile;
}

TEST(every_node_is_the_sum_of_its_callers)
{
	AUTO_PROFILE *profile = with_random_stacks(1, 3000, 5);
	AUTO_VIEW view = sorted_by("symbol,variable");
	CLEANUP(hist__free)
	struct hist hist = hist__build(profile, profile->events.items[0], &view, false, 0);
	CLEANUP(callers__free)
	struct callers callers = callers__of(&hist, hist.entries.items, false);

	for (u32 node = 0; node < callers.nodes.len; node++) {
		u32 count = callers__count(&callers, node);
		const struct caller *own = callers__at(&callers, node);
		u64 sum = 0, last = UINT64_MAX;

		for (u32 i = 0; i < count; i++) {
			u64 samples = callers__at(&callers, own->first + i)->totals.samples;

			assert_true(samples <= last);
			sum += last = samples;
		}
		assert_int_equal(sum, count ? own->totals.samples : 0);
	}
	assert_true(callers.nodes.len > 1000);
}

TEST(a_default_report_is_small_and_adds_up)
{
	AUTO_PROFILE *profile = with_random_stacks(2, 20000, 4);
	AUTO_VIEW view = sorted_by("symbol");
	AUTO_FREE char *text = report_of(profile, &view, false);
	double missing[64] = { 100 }; /* by level: what the lines below have yet to add up to */
	size_t lines = 0, depth = 0;

	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *branch = line[0] == ' ' ? strstr(line, "- ") : NULL;
		size_t level = branch ? (branch - line - 11) / 3 : 0;

		assert_in_range(strlen(line), 0, REPORT_WIDTH);
		lines += text__starts_with(line, "          ");
		if (!branch)
			continue;
		assert_in_range(level, 0, depth);
		depth = level + 1;
		missing[level + 1] = strtod(branch + 2, NULL);
		missing[level] -= missing[level + 1];
		if (branch[-1] == '`')
			assert_float_equal(missing[level], 0, 0.05);
	}
	assert_in_range(lines, 20, 42);
}

TEST(stacks_change_no_row)
{
	static const char *const sorts[] = { "+op", "symbol,footprint", "symbol_daddr,local_weight",
					     "variable,pid,p50,p99" };

	array_for_each(keys, sorts) {
		AUTO_PROFILE *plain = made_up_profile(3);
		AUTO_PROFILE *split = made_up_profile(3);
		AUTO_VIEW view = sorted_by(*keys);

		give_stacks(plain, "main");
		give_stacks(split, "main;a", "main;b", ";c");
		view.callers.wish = CALLERS_HIDDEN;
		for (size_t i = 0; i < plain->events.len; i++) {
			CLEANUP(hist__free)
			struct hist a = hist__build(plain, plain->events.items[i], &view, true, 0);
			CLEANUP(hist__free)
			struct hist b = hist__build(split, split->events.items[i], &view, true, 0);

			assert_int_equal(a.shown, b.shown);
			for (size_t row = 0; row < a.shown; row++) {
				vec_for_each(column, &a.layout.shown) {
					struct cell left, right;

					column__format(*column, &a.entries.items[row], &left);
					column__format(*column, &b.entries.items[row], &right);
					assert_string_equal(left.text, right.text);
				}
			}
		}
	}
}
