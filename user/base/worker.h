/*
 * A forked copy of this process, for work that may crash, hang or take much memory. The two ends
 * exchange whole messages.
 */
#pragma once

#include <sys/types.h>

#include "base/vec.h"

#define MAX_MESSAGE_BYTES (256 << 20)

struct worker {
	pid_t pid; /* 0 if none runs */
	int fd;
	u64 cpu_time; /* in nanoseconds, once it has been stopped */
};

/* Runs `serve` in a child, which ends when that returns or when its parent does. */
bool worker__start(struct worker *worker, void (*serve)(int fd, void *context), void *context);
/* Ends it, if it runs. Returns the signal of which it had died by itself, or 0. */
int worker__stop(struct worker *worker);

/*
 * In a worker, whose own socket is `fd`: closes what its parent writes to or waits on, such as
 * sockets, a store and perf events. Folders, files to read and files in memory stay open.
 */
void worker__close_shared(int fd);
/* In a worker: ends it with SIGPROF once it has had so many nanoseconds of CPU time. */
void worker__limit_time(u64 limit);

bool message__send(int fd, const void *bytes, size_t size);
/* Replaces `message`. False if the other end is gone, or silent for `timeout` ms (-1: ever). */
bool message__receive(int fd, vec_u8 *message, int timeout);
