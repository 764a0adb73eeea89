/* What the news of layouts makes of a process that no record tells of, and that is gone. */
#include "collect/layouts.h"
#include "unit.h"

/* Over any pid_max. */
#define GONE_PID (1 << 23)

struct host {
	struct binaries binaries;
	struct processes processes;
	struct layouts layouts;
};

static void host__init(struct host *host)
{
	binaries__init(&host->binaries, 8);
	processes__init(&host->processes, &host->binaries, 0);
	layouts__init(&host->layouts);
	host->layouts.unrecorded_until = UINT64_MAX;
}

static void host__free(struct host *host)
{
	layouts__free(&host->layouts);
	processes__free(&host->processes);
	binaries__free(&host->binaries);
}

/* Returns when the pid's latest image began. */
static u64 tell(struct host *host, u64 time, u64 image, u64 program)
{
	layouts__learn(&host->layouts,
		       &(struct layout_news){
			       .program = program, .time = time, .pid = GONE_PID, .image = image });
	layouts__follow(&host->layouts, &host->processes, time);
	return processes__latest(&host->processes, GONE_PID)->start_time;
}

TEST(a_sibling_that_gets_the_same_pid_is_another_process)
{
	CLEANUP(host__free) struct host host = {};

	host__init(&host);
	assert_int_equal(tell(&host, 100, 1, 7), 100);
	assert_int_equal(tell(&host, 200, 1, 7), 100);
	assert_int_equal(tell(&host, 300, 2, 7), 300);
	assert_int_equal(host.layouts.missed, 2);
}

TEST(a_sample_during_an_exec_is_no_process_that_was_missed)
{
	CLEANUP(host__free) struct host host = {};

	host__init(&host);
	assert_int_equal(tell(&host, 100, 1, 0), 100);
	assert_int_equal(host.layouts.missed, 0);
	assert_int_equal(tell(&host, 200, 1, 7), 200);
	assert_int_equal(host.layouts.missed, 1);
}
