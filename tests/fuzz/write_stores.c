/* Writes the seeds of fuzz_store that no fixture has, into the current directory. */
#include "../unit/made_up_data.h"
#include "../unit/made_up_run.h"
#include "../unit/scratch_archive.h"
#include "../unit/with_stacks.h"

/* It has something in every table. */
TEST(a_recording)
{
	AUTO_PROFILE *profile = made_up_profile(1);

	vec_for_each(event, &profile->events)
		event__free(*event);
	profile->events.len = 0;
	add_data_tables(profile, "next");
	/* The files are looked for to name this, and the variable after it is in none of them. */
	add_location(profile, 0, 0x2000, 0, NULL);
	profile__add_place(profile,
			   &(struct place_key){ 8, 8, .object = NO_ID, .kind = PLACE_HEAP });
	add_samples(profile, add_event(profile, "stall", EVENT_STALL), 1, 12);
	add_samples(profile, add_event(profile, "loads", EVENT_MEMORY), 2, 12);
	add_samples(profile, add_event(profile, "faults", EVENT_FAULTS), 3, 4);
	vec_push(&profile->events.items[1]->hardware.pmus, profile__string(profile, "cpu_core"));
	assert_done(save("recording", profile, &error));
}

/* Two threads share a line, and chase pointers between their stores. */
static struct deed contend(struct moment now)
{
	if (now.tick % 4 == 0)
		return (struct deed){ AT_LINK, .offset = (now.tick % 8) << 20 };
	return (struct deed){ AT_PAYLOAD, 8 * now.thread, .data_src = DATA_SRC_STORE };
}

TEST(a_packed_recording)
{
	AUTO_PROFILE *profile =
		profile_of_script((struct run){ contend, EVENT_STALL, .ticks = 256, .threads = 2 });

	profile->info.has_tid = true;
	give_stacks(profile, "main;work", ";work");
	assert_done(save("a", profile, &error));
	assert_answer("SELECT DISTINCT name FROM packed_rows", "accesses");
	assert_int_equal(rename("a", "packed"), 0);
}

TEST(a_daemons_store)
{
	struct host host = made_up_host(1, 8, 2);
	AUTO_ARCHIVE *archive = must_open();

	host.has_stacks = true;
	append_windows(archive, &host, 2, BY_COMM);
	tend(archive, FOREVER, host.time += 2 * DAY);
	append_windows(archive, &host, 2, BY_COMM);
	archive__close(&archive);
	ask("PRAGMA journal_mode = DELETE; PRAGMA page_size = 512; VACUUM");
	assert_int_equal(rename("a", "daemon"), 0);
}
