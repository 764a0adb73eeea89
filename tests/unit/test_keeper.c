/* What the daemon counts and logs when its store has no room. */
#include "scratch_archive.h"

#include "daemon/keeper.h"

static void tell_of_eviction(const char *sentence)
{
	function_called();
	assert_has(sentence, "its oldest windows go before --retain is up");
}

static bool commit_next(struct keeper *keeper, struct host *host)
{
	return keeper__commit(keeper, (struct named_window){ .profile = next_window(host) });
}

TEST(hours_that_give_way_on_a_full_disk_are_logged_once)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 500, 20);
	AUTO_ARCHIVE *archive = open_with_old_hours(&host);
	struct status status = {};
	struct keeper keeper = { .archive = archive,
				 .log = &(struct log){ tell_of_eviction },
				 .status = &status };
	struct stat file;
	bool is_stored = true;

	assert_int_equal(stat("a", &file), 0);
	expect_function_call(tell_of_eviction);
	limit_files(file.st_size);
	for (int i = 0; is_stored && i < 8 && !status.store.evicted; i++)
		is_stored = commit_next(&keeper, &host);
	limit_files(RLIM_INFINITY);
	assert_true(commit_next(&keeper, &host));
	assert_true(keeper__flush(&keeper));
	assert_true(is_stored && status.store.evicted && !status.lost_windows);
}
