#include "unit.h"

#include "base/moment.h"
#include "base/units.h"

#define SECONDS(count) ((u64)(count)*NS_PER_SECOND)
/* 2027-01-31T14:00:00Z */
#define NOW SECONDS(1801404000)
/* Rules, which need no tzdata. The second changes its clocks at midnight. */
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"
#define HAVANA "CST5CDT,M3.2.0/0,M11.1.0/1"

static void assert_moment(const char *text, u64 expected)
{
	struct error error;
	u64 moment = 0;

	if (!moment__parse(text, NOW, "--since", &moment, &error))
		assert_string_equal(error.message, "");
	if (moment != expected)
		assert_string_equal(text, moment__iso(moment).text);
}

static void assert_refused(const char *text, const char *part)
{
	struct error error;
	u64 moment;

	if (moment__parse(text, NOW, "--since", &moment, &error))
		assert_string_equal(text, "refused");
	assert_true(error.usage);
	if (!strstr(error.message, part) || !strstr(error.message, "--since"))
		assert_string_equal(error.message, part);
}

TEST(a_duration_is_ago)
{
	assert_moment("now", NOW);
	assert_moment(" NOW\r\n", NOW);
	assert_moment("0s", NOW);
	assert_moment("10m", NOW - SECONDS(600));
	assert_moment("-10min", NOW - SECONDS(600));
	assert_moment("2H ago", NOW - SECONDS(7200));
	assert_moment("1h30m", NOW - SECONDS(5400));
	assert_moment("0.5d", NOW - SECONDS(43200));
	assert_moment("250ms", NOW - 250 * NS_PER_MS);
}

TEST(seconds_since_1970_are_exact)
{
	assert_moment("@1801404000", NOW);
	assert_moment("@1801404000.000000001", NOW + 1);
	assert_moment("@1801404000.9999999999", NOW + 999999999);
	assert_moment("@0", 1);
	assert_moment(moment__iso(NOW + 123456789).text, NOW + 123456789);
}

TEST(iso_8601_is_local_unless_it_has_a_zone)
{
	const char *const spellings[] = {
		"2027-01-31T14:00:00Z",
		"2027-01-31t14:00z",
		"2027-01-31 14:00 UTC",
		"2027-01-31T19:30:00+05:30",
		"2027-01-31T06:00-0800",
		"2027-01-31T16+02",
		"20270131T140000Z",
		"2027-01-31T15:00",
		"2027-01-31 15:00:00",
		"2027-01-31T14:59:60",
		"15:00",
		"9:00-05:00",
	};

	setenv("TZ", BERLIN, 1);
	array_for_each(text, spellings)
		assert_moment(*text, NOW);
	assert_moment(moment__text(NOW).text, NOW);
	assert_moment("2027-01-31", NOW - SECONDS(15 * 3600));
	assert_moment("2027-01-30T24:00", NOW - SECONDS(15 * 3600));
	assert_moment("2027-01-31T15:00:00,25", NOW + 250 * NS_PER_MS);
	assert_moment("1969-01-01", 1);
}

TEST(a_change_of_the_clocks_is_never_guessed)
{
	setenv("TZ", BERLIN, 1);
	assert_moment("2027-03-28T01:59", SECONDS(1806195540));
	assert_moment("2027-03-28T03:00", SECONDS(1806195600));
	assert_refused("2027-03-28T02:30", "set forward past '2027-03-28T02:30'");
	assert_refused("2027-10-31T02:30",
		       "twice showed '2027-10-31T02:30' (add the zone, +02:00 or +01:00)");
	assert_string_equal(
		wall_range__text((struct wall_range){ SECONDS(1806195540), SECONDS(1806195600) })
			.text,
		"2027-03-28 01:59:00 +01:00 to 03:00:00 +02:00");
	setenv("TZ", HAVANA, 1);
	assert_moment("2027-03-14", SECONDS(1805000400));
}

TEST(what_is_no_time_is_refused)
{
	const char *const texts[] = { "",
				      "10",
				      "2027",
				      "10x",
				      "m",
				      "1h30",
				      "0x",
				      "nowhere",
				      "@",
				      "@-1",
				      "@1.",
				      "@1e9",
				      "@99999999999",
				      "2027-1-31",
				      "31.01.2027",
				      "2027-0131",
				      "2027-01-31T",
				      "2027-01-31T14:00+25",
				      "2027-01-31T14:00 CET" };

	array_for_each(text, texts)
		assert_refused(*text, "takes a time such as");
	assert_refused("2027-02-29", "no such date");
	assert_refused("2027-13-01", "no such date");
	assert_refused("2027-01-31T24:01", "no such date");
	assert_refused("2027-01-31T14:60", "no such date");
}

TEST(a_time_after_a_dash_is_no_zone)
{
	const char *const texts[] = { "2027-01-31-10:00", "20270131-1000", "2027-01-31 -10:00",
				      "09:00-10:00", "2027-01-31T13:00-14:00" };

	array_for_each(text, texts)
		assert_refused(*text, "takes a time such as");
	assert_moment("2027-01-31T02:00-12:00", NOW);
	assert_moment("2027-02-01T04:00+14:00", NOW);
}

TEST(either_end_of_a_range_may_be_left_out)
{
	const char *const wrong[] = {
		"1h", "1h..2h", "1h..1h", "1h...now", "x..now", "1h..2h..3h"
	};
	struct wall_range range;
	struct error error;

	assert_true(wall_range__parse("@1.5..1.5h", NOW, "--old", &range, &error));
	assert_int_equal(range.since, 1500 * NS_PER_MS);
	assert_int_equal(range.until, NOW - SECONDS(5400));
	assert_true(wall_range__parse("..now", NOW, "--old", &range, &error));
	assert_true(!range.since && range.until == NOW);
	assert_true(wall_range__parse("now .. ", NOW, "--old", &range, &error));
	assert_true(range.since == NOW && !range.until);
	array_for_each(text, wrong)
		assert_false(wall_range__parse(*text, NOW, "--old", &range, &error));
}
