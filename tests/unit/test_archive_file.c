/* A daemon's store among other files and processes, and when things go wrong. */
#include "scratch_archive.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

static void assert_refused(const char *path, const char *cause)
{
	struct error error;

	assert_null(archive__open(path, &error));
	assert_has(error.message, path);
	assert_has(error.message, cause);
}

TEST(what_is_no_store_of_a_daemon_is_refused_and_left_alone)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();

	archive__close(&archive);
	assert_int_equal(symlink("a", "link") | mkfifo("fifo", 0600) | mkdir("dir", 0700), 0);
	assert_int_equal(symlink("elsewhere", "b-wal"), 0);
	assert_true(save_marked("recording", 7));
	assert_refused("link", "it is a symbolic link");
	assert_refused("b", "b-wal is a symbolic link");
	assert_refused("fifo", "not a regular file");
	assert_refused("dir", "is a directory");
	assert_refused("dir/", "is a directory");
	assert_refused("none/a", "No such file");
	assert_refused("recording", "it is a recording");
	assert_int_equal(mark_of("recording"), 7);
	ask("PRAGMA user_version = 99");
	assert_refused("a", "format 99");
	ask("PRAGMA application_id = 1");
	assert_refused("a", "another program's");
	assert_int_equal(truncate("a", 10), 0);
	assert_refused("a", "cut short");
	assert_string_equal(listing(), "a b-wal dir fifo link recording");
}

TEST(its_files_are_private_and_belong_to_the_user_of_sudo)
{
	static const char *const names[] = { "a", "a-wal", "a-shm", "a-lock" };
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 10, 8);
	AUTO_ARCHIVE *archive = NULL;
	struct stat status;

	close(creat("a", 0666));
	setenv("SUDO_UID", "1234", true);
	setenv("SUDO_GID", "1235", true);
	archive = must_open();
	unsetenv("SUDO_UID");
	append_windows(archive, &host, 1, BY_COMM);
	array_for_each(name, names) {
		assert_int_equal(stat(*name, &status), 0);
		assert_int_equal(status.st_mode, S_IFREG | 0600);
		assert_int_equal(status.st_uid, geteuid() ?: 1234);
	}
}

TEST(no_window_goes_into_a_file_that_was_removed)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *window = made_up_profile(1);
	struct error error;

	assert_int_equal(rename("a", "b"), 0);
	assert_false(archive__append(archive, window, NULL, &error));
	assert_has(error.message, "moved or removed");
}

static void kill_child(pid_t child)
{
	int status;

	kill(child, SIGKILL);
	assert_int_equal(waitpid(child, &status, 0), child);
	assert_true(WIFSIGNALED(status));
}

TEST(one_process_has_it_until_it_dies_though_its_child_lives)
{
	IN_NEW_DIRECTORY;
	AUTO_ARCHIVE *archive = NULL;
	int ready[2], stay[2];
	struct error error;
	char holder[32];
	pid_t daemon;

	assert_int_equal(pipe(ready) | pipe(stay), 0);
	daemon = fork();
	if (!daemon) {
		close(stay[1]);
		if (archive__open("a", &error) && fork())
			(void)!write(ready[1], "", 1);
		close(ready[1]);
		_exit((int)read(stay[0], holder, 1));
	}
	close(ready[1]);
	assert_int_equal(read(ready[0], holder, 1), 1);
	snprintf(holder, sizeof(holder), "daemon (pid %d)", daemon);
	assert_refused("a", holder);
	assert_null(draft__open("a", &error));
	assert_has(error.message, holder);
	kill_child(daemon);
	archive = must_open();
	close(ready[0]);
	close(stay[0]);
	close(stay[1]);
}

/* Window N is the same whoever makes it. */
static struct profile *window_number(s64 number)
{
	struct host host = made_up_host(number, 150, 30);

	host.interval = 5 * MINUTE;
	host.time += (number - 1) * host.interval;
	host.clock += (number - 1) * host.interval;
	return next_window(&host);
}

/* It tells of each commit, and keeps the roll-ups busy. */
static void append_for_ever(int commits)
{
	struct error error;
	struct archive *archive = archive__open("a", &error);

	for (bool works = archive, more; works;) {
		s64 number = archive__stats(archive).last_window + 1;
		AUTO_PROFILE *window = window_number(number);

		works = archive__append(archive, window, NULL, &error) &&
			write(commits, &number, sizeof(number)) > 0 &&
			archive__tend(archive, &FOREVER, window->info.start_time + 2 * HOUR, &more,
				      &error);
	}
	_exit(1);
}

TEST(a_kill_at_any_moment_loses_nothing_that_was_committed)
{
	IN_NEW_DIRECTORY;
	s64 promised = 0, counted = 0;
	u64 seed = 1, sum = 0;

	for (int round = 0; round < 12; round++) {
		AUTO_ARCHIVE *archive = NULL;
		int commits[2];
		pid_t child;

		assert_int_equal(pipe(commits), 0);
		child = fork();
		if (!child)
			append_for_ever(commits[1]);
		close(commits[1]);
		if (round % 3)
			assert_int_equal(read(commits[0], &promised, sizeof(s64)), sizeof(s64));
		usleep(random_below(&seed, 12000));
		kill_child(child);
		while (read(commits[0], &promised, sizeof(promised)) > 0)
			;
		close(commits[0]);
		archive = must_open();
		assert_in_range(archive__stats(archive).last_window, promised, promised + 1);
		promised = archive__stats(archive).last_window;
		while (counted < promised) {
			AUTO_PROFILE *window = window_number(++counted);

			sum += digest(window, BY_SYMBOL);
		}
		if (promised)
			assert_int_equal(stored_digest(&archive, BY_SYMBOL), sum);
	}
}

TEST(with_no_room_an_append_fails_whole_and_works_again_later)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 500, 100);
	AUTO_ARCHIVE *archive = must_open();
	AUTO_PROFILE *window = NULL;
	struct error error;
	u64 sum = 0;

	limit_files(600 << 10);
	do {
		profile__free(&window);
		window = next_window(&host);
		sum += digest(window, BY_EVERYTHING);
	} while (archive__append(archive, window, NULL, &error));
	limit_files(RLIM_INFINITY);
	assert_has(error.message, "cannot write a: File too large");
	assert_true(archive__stats(archive).windows > 2);
	append(archive, window);
	assert_int_equal(stored_digest(&archive, BY_EVERYTHING), sum);
}

TEST(with_no_room_the_oldest_hours_give_theirs)
{
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 500, 20);
	AUTO_ARCHIVE *archive = open_with_old_hours(&host);
	struct error error;
	struct stat status;
	bool appended = true;

	assert_int_equal(stat("a", &status), 0);
	limit_files(status.st_size);
	for (int i = 0; appended && i < 8 && !archive__stats(archive).evicted; i++) {
		AUTO_PROFILE *window = next_window(&host);

		appended = archive__append(archive, window, NULL, &error);
	}
	limit_files(RLIM_INFINITY);
	assert_true(appended);
	assert_in_range(archive__stats(archive).evicted, 1, 2);
	assert_sound();
}

TEST(a_reader_that_holds_on_blocks_nothing_until_the_log_fills_the_store)
{
	const struct retention retention = { DAY, 2 << 20, false };
	IN_NEW_DIRECTORY;
	struct host host = made_up_host(1, 300, 20);
	AUTO_ARCHIVE *archive = must_open();
	CLEANUP(cleanup_database) sqlite3 *reader = NULL;
	bool appended = true, more;
	struct error error;

	tend(archive, retention, host.time);
	append_windows(archive, &host, 1, BY_COMM);
	assert_int_equal(sqlite3_open("a", &reader), SQLITE_OK);
	assert_int_equal(sqlite3_exec(reader, "BEGIN; SELECT * FROM windows", NULL, NULL, NULL), 0);
	for (int i = 0; appended && i < 100; i++) {
		AUTO_PROFILE *window = next_window(&host);

		appended = archive__append(archive, window, NULL, &error);
	}
	assert_has(error.message, "a reader keeps a transaction open");
	assert_in_range(archive__stats(archive).bytes, 2 << 20, 5 << 19);
	assert_false(archive__tend(archive, &retention, host.time, &more, &error));
	assert_int_equal(sqlite3_exec(reader, "COMMIT", NULL, NULL, NULL), 0);
	tend(archive, retention, host.time);
	append_windows(archive, &host, 1, BY_COMM);
	assert_in_range(archive__stats(archive).bytes, 0, retention.max_bytes);
}
