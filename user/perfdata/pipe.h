/* Reading from what cannot seek. Failures leave errno set. */
#pragma once

#include "base/base.h"

/* Reads what a pipe has, waiting for at least a byte. 0 at its end, -1 on failure. */
ssize_t pipe__read(int fd, void *buffer, size_t size);
/* The same, but it waits for all `size` bytes or the end. */
ssize_t pipe__read_all(int fd, void *buffer, size_t size);
/*
 * Copies `start`, then the pipe until it ends or has given `most` bytes, to an unnamed file in a
 * folder. Returns that, or -1.
 */
int pipe__spool(int fd, const void *start, size_t start_size, u64 most, const char *folder);
