/* The series behind /metrics are bounded, keep their sums, and survive any name. */
#include "made_up.h"

#include "daemon/metrics.h"
#include "daemon/metrics_series.h"
#include "daemon/metrics_status.h"
#include "profile/stacks.h"

#define AUTO_METRICS CLEANUP(metrics__free) struct metrics
#define SAMPLES "memtrace_samples_total{"
#define REST SAMPLES "container=\"[rest]\""
#define MINUTE (60 * NS_PER_SECOND)

static struct profile *new_window(const char *event, enum event_kind kind)
{
	struct profile *window = profile__new();

	window->info.duration = MINUTE;
	event__new(window, event, kind);
	return window;
}

static u32 add_container(struct profile *window, const struct container *names)
{
	u32 context =
		profile__add_context(window, &(struct context_key){ .tid = window->contexts.len });

	profile__set_container(window, context, names);
	return context;
}

static void add_row(struct profile *window, const char *name, u64 data_src, u64 samples)
{
	struct code_row_key key = { .data_src = data_src,
				    .context = add_container(window,
							     &(struct container){ .name = name }) };

	event__add_code(window->events.items[0], &key,
			&(struct totals){ samples, samples * 1000, samples * 7, samples });
}

static void add_minute(struct metrics *metrics, const char *name, u64 samples)
{
	AUTO_PROFILE *window = new_window("loads", EVENT_MEMORY);

	add_row(window, name, L1_HIT, samples);
	metrics__add(metrics, window);
}

struct found {
	u64 series;
	double sum;
};

/* The series whose lines start so. */
static struct found find(struct metrics *metrics, const char *start)
{
	AUTO_FREE char *text = NULL;
	struct found found = {};
	size_t size;
	FILE *out = open_memstream(&text, &size);
	char *rest;

	metrics__write(metrics, &(struct status){}, out);
	fclose(out);
	rest = text;
	for (char *line; (line = strsep(&rest, "\n"));) {
		if (strncmp(line, start, strlen(start)) == 0) {
			found.series++;
			found.sum += strtod(strrchr(line, ' '), NULL);
		}
	}
	return found;
}

static void assert_found(struct metrics *metrics, const char *start, u64 series, double sum)
{
	struct found found = find(metrics, start);

	assert_int_equal(found.series, series);
	assert_true(found.sum == sum);
}

TEST(windows_add_up_by_container_op_and_level)
{
	AUTO_METRICS *metrics = metrics__new();
	AUTO_PROFILE *window = new_window("loads", EVENT_MEMORY);
	struct event *event = window->events.items[0];

	event->has_weights = true;
	event->lost[LOSS_RING_FULL] = 4;
	add_row(window, "db", L1_HIT, 5);
	add_row(window, "db", RAM_HIT, 3);
	add_row(window, NULL, RAM_HIT, 1);
	metrics__add(metrics, window);
	metrics__add(metrics, window);
	assert_found(metrics,
		     SAMPLES "container=\"db\",event=\"loads\",op=\"load\",level=\"L1 hit\"}", 1,
		     10);
	assert_found(metrics, SAMPLES "event=\"loads\",op=\"load\",level=\"Local RAM hit\"}", 1, 2);
	assert_found(metrics, "memtrace_sampled_events_total{", 3, 18000);
	assert_found(metrics, "memtrace_sampled_latency_cycles_total{", 3, 18 * 7);
	assert_found(metrics, "memtrace_sampled_cpu_seconds_total{", 0, 0);
	assert_found(metrics, "memtrace_lost_samples_total{event=\"loads\",cause=\"ring_full\"}", 1,
		     8);
}

TEST(time_at_no_access_is_an_op_of_its_own)
{
	AUTO_METRICS *metrics = metrics__new();
	AUTO_PROFILE *window = new_window("stall", EVENT_STALL);
	const struct container names = { "db", NULL, "db-0", "shop" };

	window->events.items[0]->counts_time = true;
	event__add_other(window->events.items[0],
			 (struct other_row_key){ .context = add_container(window, &names) },
			 &(struct totals){ .samples = 3, .period = 1500 * NS_PER_MS });
	metrics__add(metrics, window);
	assert_found(metrics,
		     "memtrace_sampled_cpu_seconds_total{container=\"db\",pod=\"db-0\","
		     "pod_namespace=\"shop\",event=\"stall\",op=\"other\",level=\"N/A\"}",
		     1, 1.5);
	assert_found(metrics, "memtrace_sampled_latency_cycles_total{", 0, 0);
}

TEST(names_are_escaped_and_then_merged)
{
	AUTO_METRICS *metrics = metrics__new();
	char long_name[4000] = "";

	add_minute(metrics, "a\"} 1\nb\\", 1);
	assert_found(metrics, SAMPLES "container=\"a\\\"} 1\\\\x0ab\\\\\",event", 1, 1);
	add_minute(metrics, "\xff", 2);
	add_minute(metrics, "\\xff", 3);
	assert_found(metrics, SAMPLES "container=\"\\\\xff\"", 1, 5);
	add_minute(metrics, "", 1);
	add_minute(metrics, NULL, 1);
	assert_found(metrics, SAMPLES "event=", 1, 2);
	add_minute(metrics, REST_LABEL, 9);
	assert_found(metrics, REST, 1, 9);
	memset(long_name, 1, 200);
	add_minute(metrics, long_name, 1);
	memset(long_name, 1, sizeof(long_name) - 1);
	add_minute(metrics, long_name, 1);
	assert_found(metrics, SAMPLES "container=\"\\\\x01", 1, 2);
}

TEST(the_busiest_containers_get_the_places_until_they_are_gone)
{
	AUTO_METRICS *metrics = metrics__new();
	AUTO_PROFILE *window = new_window("loads", EVENT_MEMORY);
	char name[32];

	for (int i = 0; i < MAX_CONTAINERS + 10; i++) {
		snprintf(name, sizeof(name), "c%d", i);
		add_row(window, name, L1_HIT, i < 10 ? 1 : 2);
	}
	metrics__add(metrics, window);
	assert_found(metrics, REST, 1, 10);
	assert_found(metrics, SAMPLES, MAX_CONTAINERS + 1, 2 * MAX_CONTAINERS + 10);
	for (u64 time = MINUTE; time < CONTAINER_EXPIRY; time += MINUTE)
		add_minute(metrics, time == 5 * MINUTE ? "c20" : "late", 1);
	assert_int_equal(find(metrics, SAMPLES "container=\"late\"").series, 0);
	add_minute(metrics, "late", 1);
	assert_found(metrics, SAMPLES "container=\"late\"", 1, 1);
	assert_found(metrics, SAMPLES "container=\"c", 1, 3);
	assert_found(metrics, REST, 1, 10 + 28);
}

TEST(no_levels_outgrow_the_bound)
{
	AUTO_METRICS *metrics = metrics__new();
	u64 seed = 1;

	for (int round = 1; round <= 3; round++) {
		AUTO_PROFILE *window = new_window("loads", EVENT_MEMORY);

		for (int i = 0; i < MAX_SERIES; i++)
			add_row(window, i % 2 ? "a" : "b", random_below(&seed, 1 << 19), 1);
		metrics__add(metrics, window);
		assert_true(find(metrics, SAMPLES).sum == round * MAX_SERIES);
	}
	assert_int_equal(find(metrics, SAMPLES).series, MAX_SERIES + MAX_REST_SERIES + 1);
}

TEST(health_follows_the_commits)
{
	struct status status = { .interval = MINUTE, .commit_clock = 10 * MINUTE };
	struct error why;

	assert_true(status__is_healthy(&status, 9 * MINUTE, &why));
	assert_true(status__is_healthy(&status, 12 * MINUTE, &why));
	assert_false(status__is_healthy(&status, 13 * MINUTE, &why));
	assert_string_equal(why.message, "windows are overdue: none was committed for 180 s, and "
					 "the interval is 60 s");
	status.cannot_write = true;
	assert_false(status__is_healthy(&status, 10 * MINUTE, &why));
	assert_non_null(strstr(why.message, "cannot be written"));
}

TEST(truncated_stacks_are_counted_by_cause_once_there_are_stacks)
{
	AUTO_METRICS *metrics = metrics__new();
	AUTO_PROFILE *window = new_window("loads", EVENT_MEMORY);
	struct other_row_key key = { add_container(window, &(struct container){}),
				     profile__add_cut(window, CUT_NO_RULE) };

	add_minute(metrics, "web", 5);
	assert_found(metrics, "memtrace_truncated", 0, 0);
	event__add_other(window->events.items[0], key, &(struct totals){ .samples = 7 });
	metrics__add(metrics, window);
	metrics__add(metrics, window);
	assert_found(metrics, "memtrace_truncated", 5, 14);
	assert_found(metrics, "memtrace_truncated_stacks_total{event=\"loads\",cause=\"no_rule\"}",
		     1, 14);
}
