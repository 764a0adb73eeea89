/* Stacks within a quota, and through the tiers of a daemon's store. */
#include "scratch_archive.h"

#include <sys/wait.h>

#include "profile/merge.h"

#define AUTO_BORROWED CLEANUP(slim__give_back) struct profile

struct survey {
	u64 heavy;  /* samples that have all of that stack */
	u64 folded; /* and those of them that have kept the two frames that they share: */
	u64 with_stub;
	u64 bare;
	u64 rows, frames;
};

static void visit(struct survey *survey, const struct profile *profile, u32 stack, u64 samples,
		  bool *seen)
{
	const struct frame_key *frame = NULL;
	u32 depth = 0;

	survey->rows++;
	survey->bare += stack ? 0 : samples;
	for (; stack; stack = frame->callers, depth++) {
		frame = profile__frame(profile, stack);
		survey->frames += !seen[stack];
		seen[stack] = true;
	}
	if (frame && profile__mark(profile, frame->location) == CUT_FOLDED) {
		survey->folded += samples;
		survey->with_stub += depth > 2 ? samples : 0;
	} else if (depth == HEAVY_DEPTH) {
		survey->heavy += samples;
	}
}

static struct survey survey_of(const struct profile *profile)
{
	AUTO_FREE bool *seen = alloc__zeroed(profile->frames.len + 1, sizeof(*seen));
	struct survey survey = {};

	vec_for_each(event, &profile->events) {
		table_for_each(struct code_row, row, &(*event)->code_rows)
			visit(&survey, profile, row->key.stack, row->totals.samples, seen);
		table_for_each(struct other_row, row, &(*event)->other_rows)
			visit(&survey, profile, row->key.stack, row->totals.samples, seen);
	}
	return survey;
}

static struct host host_with_stacks(u64 seed, u32 samples, u32 functions)
{
	struct host host = made_up_host(seed, samples, functions);

	host.has_stacks = true;
	return host;
}

static bool has_note(struct profile *profile, const char *part)
{
	vec_for_each(note, &profile->info.notes) {
		if (strstr(*note, part))
			return true;
	}
	return false;
}

TEST(light_stacks_lose_their_outer_frames_and_the_heavy_one_none)
{
	for (u64 seed = 0; seed < 4; seed++) {
		struct host host = host_with_stacks(seed, 3000, 5 + 100 * seed);
		AUTO_PROFILE *window = next_window(&host);
		struct quota quota = { 500, 100, seed % 2 };
		AUTO_BORROWED *copy = slim__borrow(window);
		u64 whole = digest(window, BY_EVERYTHING);
		struct survey before = survey_of(window), after;

		assert_false(quota__holds(&quota, window));
		profile__slim(copy, &quota);
		after = survey_of(copy);
		assert_int_equal(digest(copy, BY_COMM), digest(window, BY_COMM));
		assert_int_equal(digest(window, BY_EVERYTHING), whole);
		assert_int_equal(after.heavy, before.heavy);
		assert_in_range(after.folded, 1500, 3000 - before.heavy);
		assert_int_equal(after.with_stub, after.folded);
		assert_int_equal(after.bare, 0);
		assert_in_range(after.frames, HEAVY_DEPTH, FRAMES_FOR_A_CODE_ROW * 500);
		assert_in_range(after.rows, 500, 2 * 500 + 150);
		assert_true(has_note(copy, "lost their outer frames"));
	}
}

TEST(an_instruction_with_one_caller_keeps_it_where_rows_run_out)
{
	struct host host = made_up_host(1, 0, 1);
	AUTO_PROFILE *window = next_window(&host);
	struct event *event = window->events.items[0];
	const struct totals one = { .samples = 1, .period = 1 };

	/* One more instruction has so many callers, and so hot, that they raise the bar. */
	for (u32 i = 0; i < 400; i++) {
		bool is_hub = i >= 50;
		struct code_row_key key = {
			.location = add_location(window, 0, is_hub ? 0 : 1 + i, 0, "f"),
			.stack = add_call(window, 1 + i, add_call(window, 0, 0))
		};

		for (u32 count = is_hub ? i : 1; count; count--)
			event__add_unknown_data(event, event__add_code(event, &key, &one), &one);
	}
	profile__slim(window, &(struct quota){ 100, 100, false });
	assert_in_range(event->code_rows.len, 100, 151);
	table_for_each(struct code_row, row, &event->code_rows) {
		u64 offset = profile__location(window, row->key.location)->key.offset;
		u32 caller = profile__frame(window, row->key.stack)->location;

		if (offset)
			assert_string_equal(profile__location(window, caller)->symbol,
					    pooled(window, "caller%" PRIu64, offset));
	}
}

TEST(stacks_cost_no_instruction_and_no_thread)
{
	struct host host = host_with_stacks(1, 3000, 2);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *copy = slim__borrow(window);

	profile__slim(copy, &(struct quota){ 1500, 100, false });
	assert_true(survey_of(copy).folded > 0);
	assert_false(profile__has_folds(copy));
	assert_true(copy->info.has_tid);
}

TEST(a_tiny_quota_keeps_the_sums_and_marks_every_stack)
{
	struct host host = host_with_stacks(1, 500, 50);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_BORROWED *copy = slim__borrow(window);

	profile__slim(copy, &(struct quota){ 1, 1, true });
	assert_int_equal(digest(copy, BY_CONTAINER), digest(window, BY_CONTAINER));
	assert_int_equal(survey_of(copy).folded, 500);
	assert_in_range(survey_of(copy).frames, 1, 6);
}

TEST(rows_that_stacks_split_coarsen_no_address)
{
	AUTO_PROFILE *profile = profile__new();
	struct event *event = event__new(profile, "faults", EVENT_FAULTS);
	const struct totals one = { .samples = 1, .period = 1 };

	event->data_row_limit = 100;
	for (u32 i = 0; i < 1200; i++) {
		struct code_row_key code = { .stack = i < 50 || i >= 1000 ? 1 : i };

		if (i == 1000)
			assert_false(event->coarsened);
		event__add_data(event,
				(struct data_row_key){ i, i, event__add_code(event, &code, &one),
						       .grain = GRAIN_BYTE },
				&one);
	}
	assert_true(event->coarsened);
	assert_int_equal(event__code_row(event, 0)->grain, GRAIN_LINE);
}

TEST(a_merge_and_a_store_keep_every_stack)
{
	IN_NEW_DIRECTORY;
	struct host host = host_with_stacks(1, 300, 20);
	AUTO_PROFILE *first = next_window(&host), *second = next_window(&host);
	AUTO_PROFILE *sum = profile__new(), *read = NULL, *plain = NULL;

	profile__merge(sum, first);
	profile__merge(sum, second);
	assert_done(save("a", sum, &error));
	read = must_read("a");
	assert_int_equal(digest(read, BY_EVERYTHING),
			 digest(first, BY_EVERYTHING) + digest(second, BY_EVERYTHING));
	assert_answer("SELECT DISTINCT truncated FROM stacks ORDER BY 1", "NULL too_deep");
	assert_false(has_note(read, "without -g"));
	host.has_stacks = false;
	profile__merge(read, plain = next_window(&host));
	assert_true(has_note(read, "without -g"));
}

TEST(a_store_gets_format_4_with_its_first_stacks_or_stays_as_it_was)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 200, 20);
	AUTO_ARCHIVE *archive = must_open();
	u64 sum = append_windows(archive, &host, 2, BY_EVERYTHING);
	AUTO_PROFILE *window = (host.has_stacks = true, next_window(&host));
	struct error error;

	/* The column comes first, and then the view finds its name taken. */
	ask("CREATE INDEX stacks ON notes (note)");
	assert_false(archive__append(archive, window, &(vec_u8){}, &error));
	assert_answer("PRAGMA user_version; SELECT count(*) FROM pragma_table_info('other_rows')",
		      "3 7");
	ask("DROP INDEX stacks");
	append(archive, window);
	assert_answer("PRAGMA user_version", "4");
	host.has_stacks = false;
	sum += digest(window, BY_EVERYTHING) + append_windows(archive, &host, 1, BY_EVERYTHING);
	assert_int_equal(stored_digest(&archive, BY_EVERYTHING), sum);
}

static int writes_left;

/* The last write is torn. */
static ssize_t write_until_killed(int fd, const void *bytes, size_t size, off_t offset)
{
	ssize_t written = pwrite(fd, bytes, writes_left ? size : size / 2, offset);

	if (!writes_left--)
		raise(SIGKILL);
	return written;
}

static bool survives_appending(const struct profile *window, int writes)
{
	pid_t child = fork();
	int status;

	if (!child) {
		sqlite3_vfs *vfs = sqlite3_vfs_find(NULL);
		struct error error;
		struct archive *archive = archive__open("a", &error);

		writes_left = writes;
		vfs->xSetSystemCall(vfs, "pwrite64", (sqlite3_syscall_ptr)write_until_killed);
		vfs->xSetSystemCall(vfs, "pwrite", (sqlite3_syscall_ptr)write_until_killed);
		_exit(!archive || !archive__append(archive, window, &(vec_u8){}, &error));
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(status == 0 || WTERMSIG(status) == SIGKILL);
	return status == 0;
}

TEST(a_kill_at_any_write_of_the_migration_leaves_a_store_that_goes_on)
{
	int writes = 0;

	for (bool has_migrated = false; !has_migrated; writes++) {
		IN_NEW_DIRECTORY;
		struct host host = made_up_host(1, 20, 5);
		AUTO_ARCHIVE *archive = must_open();
		u64 sum = append_windows(archive, &host, 1, BY_EVERYTHING);
		AUTO_PROFILE *window = (host.has_stacks = true, next_window(&host));
		AUTO_PROFILE *read = NULL;

		archive__close(&archive);
		assert_false(survives_appending(window, writes));
		read = must_read("a");
		assert_int_equal(digest(read, BY_EVERYTHING), sum);
		archive = must_open();
		has_migrated = text__same(ask("PRAGMA user_version"), "4");
		assert_answer("SELECT count(*) FROM pragma_table_info('other_rows');"
			      "SELECT count(*) FROM sqlite_schema WHERE name = 'stacks'",
			      has_migrated ? "8 1" : "7 0");
		append(archive, window);
		assert_int_equal(stored_digest(&archive, BY_EVERYTHING),
				 sum + digest(window, BY_EVERYTHING));
	}
	assert_in_range(writes, 4, 40);
}

TEST(the_heavy_stack_lasts_through_the_tiers_and_no_frame_outlasts_its_rows)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 1500, 20);
	struct retention retention = { 10 * DAY, 512 << 20, false };
	AUTO_ARCHIVE *archive = must_open();
	u64 sum = append_windows(archive, &host, 1, BY_COMM), heavy = 0;
	AUTO_PROFILE *read = NULL;

	host.has_stacks = true;
	host.interval = 9 * MINUTE;
	for (int i = 0; i < 3; i++) {
		AUTO_PROFILE *window = next_window(&host);

		append(archive, window);
		sum += digest(window, BY_COMM);
		heavy += survey_of(window).heavy;
	}
	tend(archive, retention, host.time + DAY);
	assert_answer("SELECT rolled_up, parts FROM windows", "3600 4");
	assert_int_equal(stored_digest(&archive, BY_COMM), sum);
	read = must_read("a");
	assert_int_equal(survey_of(read).heavy, heavy);
	assert_int_equal(survey_of(read).bare, 1500);
	assert_in_range(survey_of(read).frames, 1000, FRAMES_FOR_A_CODE_ROW * 2600);
	assert_true(has_note(read, "without -g"));
	archive = must_open();
	tend(archive, retention, host.time + 11 * DAY);
	assert_answer("SELECT count(*) FROM frames; SELECT count(*) FROM uses", "0 0");
}

TEST(the_deepest_stack_is_stored)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 10, 20);
	AUTO_PROFILE *window = next_window(&host);
	AUTO_ARCHIVE *archive = must_open();
	struct other_row_key key = {};

	for (int i = 0; i < MAX_STACK_DEPTH; i++)
		key.stack = add_call(window, 0, key.stack);
	event__add_other(window->events.items[0], key, &(struct totals){ .samples = 1 });
	append(archive, window);
	assert_int_equal(stored_digest(&archive, BY_EVERYTHING), digest(window, BY_EVERYTHING));
}
