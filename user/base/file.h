/* Small reads from files, mostly in /proc and /sys. Failures leave errno set. */
#pragma once

#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "base/base.h"

/* Prints a path from the arguments that follow `format`. False, with errno, if it is too long. */
#define FORMAT_PATH(path, format)                                    \
	({                                                           \
		va_list arguments_;                                  \
		bool fits_;                                          \
                                                                     \
		va_start(arguments_, format);                        \
		fits_ = file__format_path(path, format, arguments_); \
		va_end(arguments_);                                  \
		fits_;                                               \
	})
__attribute__((format(printf, 2, 0))) bool file__format_path(char path[PATH_MAX],
							     const char *format, va_list arguments);

/* Opens a path for reading. */
PRINTF_LIKE(1) FILE *file__open(const char *path_format, ...);
/* The file's first line, without its newline. */
PRINTF_LIKE(3) bool file__line(char *line, size_t size, const char *path_format, ...);
/* The number that a file holds, or `fallback`. */
long file__number(const char *path, long fallback);
/* Reads at an offset until `size` bytes or the end. Returns how many it got. */
size_t file__read_at(int fd, u64 offset, void *buffer, size_t size);
/* False, with errno, unless all was written. */
bool file__write_all(int fd, const u8 *bytes, size_t size);

/* An O_PATH descriptor for a path under `root`, out of which no link and no ".." leads. */
int file__handle_under(const char *root, const char *path);
/* The same, under an open directory, which may be -1. */
int file__handle_in(int root, const char *path);
/* An O_PATH descriptor for a path that we trust, such as a link in /proc. */
PRINTF_LIKE(1) int file__handle(const char *path_format, ...);
/* One by the id that NFS would know the file by, with no path. It takes CAP_DAC_READ_SEARCH. */
int file__handle_by_id(const char *mount_point, int type, const void *id, size_t size);
static inline bool file__is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Whether two looks found the same file, with the same size and time of change. */
bool file__is_same_version(const struct stat *a, const struct stat *b);
/* What a file that is not regular is instead: "is a directory". */
const char *file__irregularity(const struct stat *status);
/* What /proc calls an open file. */
bool file__path_of(int fd, char *path, size_t size);
/* Closes an O_PATH descriptor, and opens what it stood for if that is a regular file. Else -1. */
int file__reopen_regular(int handle);
