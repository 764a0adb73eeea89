/* What a worker keeps of its parent's descriptors. */
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "base/worker.h"
#include "unit.h"

enum {
	SOCKET,
	EVENT,
	WRITTEN,
	READ,
	FOLDER,
	IN_MEMORY,
	KINDS
};

static void tell_which_are_open(int fd, void *context)
{
	const int *inherited = context;
	u8 is_open[KINDS];

	worker__close_shared(fd);
	for (int i = 0; i < KINDS; i++)
		is_open[i] = fcntl(inherited[i], F_GETFD) >= 0;
	message__send(fd, is_open, sizeof(is_open));
}

TEST(a_worker_can_let_go_of_all_but_what_it_may_read)
{
	static const u8 expected[KINDS] = { [READ] = true, [FOLDER] = true, [IN_MEMORY] = true };
	char path[] = "/tmp/memtrace-worker-XXXXXX";
	int inherited[KINDS] = {
		[SOCKET] = socket(AF_UNIX, SOCK_STREAM, 0),
		[EVENT] = eventfd(0, 0),
		[WRITTEN] = mkstemp(path),
		[READ] = open("/proc/self/exe", O_RDONLY),
		[FOLDER] = open("/", O_PATH),
		[IN_MEMORY] = memfd_create("copy", 0),
	};
	AUTO_VEC vec_u8 answer = {};
	struct worker worker;

	assert_true(worker__start(&worker, tell_which_are_open, inherited));
	assert_true(message__receive(worker.fd, &answer, -1));
	worker__stop(&worker);
	unlink(path);
	array_for_each(fd, inherited)
		assert_int_equal(close(*fd), 0);
	assert_memory_equal(answer.items, expected, KINDS);
}
