/*
 * Closing any descriptor of a file drops all of the process's POSIX locks on it, but for one made
 * with O_PATH. So file__reopen_regular() refuses the files on which a library holds such locks,
 * whichever mapping or link leads to them.
 */
#pragma once

#include <sys/stat.h>

#include "base/base.h"

/* For the rest of this process's life. False if there is no such file, or too many. */
bool locked_files__add(const char *path);
bool locked_files__has(const struct stat *status);
