/* An annotation's IPC and Cycle columns, from the branch records that end in its function. */
#pragma once

#include "analysis/annotation.h"

/*
 * As in perf, a branch's cycles are the mean of all records that end at it. IPC is that of the
 * longest block that ends there; where blocks overlap, of the one that ends last.
 * The annotation must have only its LINE_CODE lines so far, in the order of their addresses.
 */
void cycles__fill(struct annotation *annotation, const struct view *view);
