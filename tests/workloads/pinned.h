/*
 * Keeps the program's own code in memory. The kernel may evict or move any page at any time, and
 * the fault that fetches one back would be one more than a test expects.
 */
#pragma once

#include <fcntl.h>
#include <sys/uio.h>

#include "workload.h"

/* The linker defines these. */
extern char program_start[] __asm__("__executable_start"), code_end[] __asm__("etext");

/* A private copy is not evicted, and one that a pipe holds is not moved. Either step may fail. */
__attribute__((constructor)) static void pin_code(void)
{
	int memory = open("/proc/self/mem", O_WRONLY | O_CLOEXEC), holder[2];
	struct iovec code = { program_start, (uintptr_t)code_end - (uintptr_t)program_start };

	if (pwrite(memory, code.iov_base, code.iov_len, (off_t)code.iov_base) > 0 &&
	    pipe2(holder, O_CLOEXEC) == 0)
		vmsplice(holder[1], &code, 1, SPLICE_F_NONBLOCK);
	close(memory);
}
