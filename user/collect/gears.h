/*
 * The rates that a continuous run chooses from. Gear 0 is the rate of the options, and every
 * fourth gear halves it. They are few, so that a run comes back to events that it has open.
 */
#pragma once

#include "collect/plan.h"

/* A source's rate in a gear. No timer falls into step with a tick, and no count with a loop. */
struct rate gears__rate(struct rate full, enum program_id program, u32 gear);
/* The share of the full rate that a gear gives the plan's first source. */
double gears__pace(const struct plan *plan, u32 gear);
/* The fastest gear of at most `pace`, or else the slowest. */
u32 gears__find(const struct plan *plan, double pace);
/* Gives the plan's sources and triggers the rates of a gear. */
void gears__apply(struct plan *plan, u32 gear);
