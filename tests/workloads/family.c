/*
 * family [PROGRAM ARGS...]: touch() faults 100 times in the main thread; 20 times in a thread named
 * "before", and 30 more once that is named "after"; and 40 times in a child, which then
 * runs PROGRAM.
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "pages.h"

static volatile int calls;

/* Counting after the call keeps the caller's frame on the stack. */
static KEEP void inner(size_t faults)
{
	touch_fresh(faults);
	calls++;
}

static KEEP void outer(size_t faults)
{
	inner(faults);
	calls++;
}

static void *renaming_thread(void *unused)
{
	prctl(PR_SET_NAME, "before");
	outer(20);
	prctl(PR_SET_NAME, "after");
	outer(30);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	pid_t child;
	int status;

	outer(100);
	require(pthread_create(&thread, NULL, renaming_thread, NULL) == 0, "pthread_create");
	pthread_join(thread, NULL);
	child = fork();
	require(child >= 0, "fork");
	if (child == 0) {
		outer(40);
		if (argc > 1)
			require(execv(argv[1], argv + 1) == 0, "execv");
		_exit(0);
	}
	require(waitpid(child, &status, 0) == child && status == 0, "waitpid");
	return 0;
}
