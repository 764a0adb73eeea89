/* A pool that keeps one copy of each string, so that equal strings have equal pointers. */
#pragma once

#include "base/table.h"

struct strings {
	struct table table;
};

void strings__init(struct strings *pool);
void strings__free(struct strings *pool);
/* The pool's copy, which lives as long as the pool. NULL stays NULL. */
const char *strings__intern(struct strings *pool, const char *text);
