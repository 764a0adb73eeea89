/* What a struct status tells those who watch the daemon. */
#pragma once

#include "daemon/board.h"

/* In Prometheus's text format. */
void status__write_metrics(const struct status *status, FILE *out);
/* Whether windows reach the store in time, at `now` by clock__now(). If not, it says why. */
bool status__is_healthy(const struct status *status, u64 now, struct error *why);
