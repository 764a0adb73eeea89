/* A continuous run's reader of DWARF, on this program's own. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include "symbols/binaries.h"
#include "symbols/held.h"
#include "symbols/reader.h"
#include "unit.h"

static void do_nothing(struct dwarf_reading *reading UNUSED, struct cursor *request UNUSED,
		       vec_u8 *answer UNUSED)
{
}

static bool answers(struct build *build)
{
	AUTO_VEC vec_u8 answer = {};

	return reader__ask(build, do_nothing, &(vec_u64){}, &answer);
}

TEST(a_reader_holds_no_pipe_of_ours_and_a_signal_is_not_its_files_fault)
{
	CLEANUP(binaries__free) struct binaries binaries = {};
	const int signals[] = { SIGHUP, SIGTERM, SIGPROF };
	struct binary *binary;
	struct build *build;

	binaries__init(&binaries, 8);
	binaries.continuous = true;
	binary = binaries__add(&binaries, &(struct inode_entry){}, "/self");
	held__adopt(binary, open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
	build = builds__of(binary);
	array_for_each(number, signals) {
		int ends[2];
		char byte;

		signal(*number, SIG_DFL);
		assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
		build->was_cut_short = false;
		assert_true(reader__start(binary) && answers(build));
		close(ends[1]);
		assert_int_equal(read(ends[0], &byte, 1), 0);
		close(ends[0]);

		kill(build->reader.pid, *number);
		assert_false(answers(build));
		build__stop_reader(build);
		assert_true(build->was_cut_short);
		assert_int_equal(build->is_too_slow, *number == SIGPROF);
	}
}

TEST(answers_end_when_the_file_is_overwritten_and_not_when_it_is_touched)
{
	CLEANUP(binaries__free) struct binaries binaries = {};
	AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	int copy = memfd_create("copy", MFD_CLOEXEC);
	struct binary *binary;

	assert_true(sendfile(copy, self, NULL, INT32_MAX) > 0);
	binaries__init(&binaries, 8);
	binary = binaries__add(&binaries, &(struct inode_entry){}, "/copy");
	held__adopt(binary, copy);
	assert_true(reader__start(binary));
	assert_int_equal(futimens(copy, (struct timespec[]){ { 1, 0 }, { 1, 0 } }), 0);
	assert_true(answers(binary->build));
	assert_int_equal(pwrite(copy, "another", 8, (off_t)binary->build_id_offset), 8);
	assert_false(answers(binary->build));
}
