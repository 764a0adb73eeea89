/*
 * Keeps opened files within reach until the report. A file is held by a descriptor; past the limit
 * on those, by a mapping, through which it can be reopened with CAP_CHECKPOINT_RESTORE; and a small
 * one that is likely to be overwritten, by a copy. Failing all that, it is reopened by path.
 */
#pragma once

#include "symbols/binaries.h"

/* Gives a binary its file, or -1 if that was not found, and reads the headers. */
void held__adopt(struct binary *binary, int fd);
/* Undoes held__adopt(). */
void held__reject(struct binary *binary);
/* Undoes it if the file has been written since it had the status for which it was accepted. */
void held__confirm(struct binary *binary, const struct stat *accepted);
/* Offers a binary its own file again, and takes `fd` if it needs it. False if that has changed. */
bool held__resume(struct binary *binary, int *fd);
/* Copies an open ELF file that is small and was written lately, unless it has a copy. */
void held__copy_if_fresh(struct binary *binary);
/* Goes back to a file that is no longer fresh, and has not changed. True if it did. */
bool held__drop_old_copy(struct binary *binary);

/* Whether the file has been held so that its inode cannot be reused, and is unchanged. */
bool held__is_intact(struct binary *binary);
/* Whether an open file is no longer the binary, so that what was just read from it is void. */
bool held__is_overwritten(struct binary *binary);

/* Gives up every hold on a file, but keeps what was read from it. */
void held__let_go(struct binary *binary);
/* Lets go of the running processes' files and roots that have no samples and are not `wanted`. */
void held__release_unwanted(struct binaries *binaries);
