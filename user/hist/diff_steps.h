/* The steps by which diff.c compares one pair of events. */
#pragma once

#include "hist/diff.h"

/* Fills in the rows and their sums. */
void diff_event__match(struct diff *diff, struct diff_event *event);
/* Gives them their verdicts, once the trial has each side's work. */
void diff_event__judge(struct diff *diff, struct diff_event *event);
/* Sets each row's `judged` and `is_vague`. */
void diff_event__allow_for_folds(struct diff *diff, struct diff_event *event);
