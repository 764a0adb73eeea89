/*
 * While an input runs, the target's fake__open() takes the place of every file that memtrace opens
 * by its path. The Makefile has the linker's --wrap for these three.
 */
#pragma once

#include "fuzz.h"

/* Above the kernel's limit, so that no system call can find a process by it. */
#define FAKE_PID 5000000

/* A new descriptor, or -1 for a file that does not exist. */
static int fake__open(const char *path, int flags);

static bool is_faking;

static inline void stop_faking(bool *was_faking)
{
	is_faking = *was_faking;
}

/* Until the end of the scope. */
#define FAKE_FILES(wanted)                                       \
	CLEANUP(stop_faking) UNUSED bool was_faking = is_faking; \
	is_faking = wanted

typeof(open) __real_open, __wrap_open;
typeof(fopen) __real_fopen, __wrap_fopen;
typeof(access) __real_access, __wrap_access;

static inline int open_fake(const char *path, int flags)
{
	int fd;

	FAKE_FILES(false);
	fd = fake__open(path, flags);
	errno = ENOENT;
	return fd;
}

int __wrap_open(const char *path, int flags, ...)
{
	va_list arguments;
	mode_t mode = 0;

	va_start(arguments, flags);
	if (flags & O_CREAT)
		mode = va_arg(arguments, mode_t);
	va_end(arguments);
	return is_faking ? open_fake(path, flags) : __real_open(path, flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	int fd;

	/* It is libFuzzer that writes, to keep an input that has failed. */
	if (!is_faking || *mode != 'r')
		return __real_fopen(path, mode);
	fd = open_fake(path, O_RDONLY);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

int __wrap_access(const char *path, int mode)
{
	AUTO_CLOSE int fd = is_faking ? open_fake(path, O_RDONLY) : -1;

	return is_faking ? MIN(fd, 0) : __real_access(path, mode);
}
