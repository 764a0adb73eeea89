/* Finds the container that a cgroup belongs to. */
#pragma once

#include "base/base.h"

#define CONTAINER_ID_DIGITS 64
/* As `docker ps` shows it. */
#define CONTAINER_SHORT_ID_DIGITS 12

/* Where a container's id starts in a cgroup's path, or NULL. Of nested ones, the innermost. */
const char *containers__id_in(const char *cgroup);
