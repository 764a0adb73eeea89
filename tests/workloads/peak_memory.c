/*
 * peak_memory PROGRAM ARGS...: runs it, and prints its peak resident kilobytes to stderr. A child
 * of the test itself would start with the test's peak.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct rusage usage;
	pid_t child = argc > 1 ? fork() : -1;
	int status;

	if (child == 0) {
		execv(argv[1], argv + 1);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) != child)
		return 1;
	fprintf(stderr, "%ld\n", usage.ru_maxrss);
	return status != 0;
}
