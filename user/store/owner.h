/* Who a store's file belongs to, and which daemon writes it. */
#pragma once

#include "base/units.h"

#define LOCK_SUFFIX "-lock"

/* NO_ID unless root got here through sudo. */
u32 owner__sudo_user(void);
void owner__give_to_sudo_user(int fd);

/*
 * Makes the lock file and locks it. A record lock ends with its process, and no child inherits
 * it. Returns a descriptor; or -1, with errno EAGAIN if another process has the lock.
 */
int owner__lock(int directory, const char *name);
/* 0 if nobody has it, and -1 for a process of another pid namespace. */
pid_t owner__lock_holder(int directory, const char *name);

struct holder_text {
	char text[48];
};

/* "a memtrace daemon (pid 4711)" */
struct holder_text owner__describe(pid_t holder);
