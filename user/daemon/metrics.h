/* The sums behind /metrics, with bounded label sets. Any thread may call these. */
#pragma once

#include "daemon/board.h"

struct metrics;

struct metrics *metrics__new(void);
void metrics__free(struct metrics **pointer);
/* Adds a window, whether or not the store took it. Its containers have names; its code may not. */
void metrics__add(struct metrics *metrics, const struct profile *window);
/* In Prometheus's text format. */
void metrics__write(struct metrics *metrics, const struct status *status, FILE *out);
