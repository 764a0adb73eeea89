/* `top` without the browser: the ordinary report, again and again. */
#pragma once

#include "pipeline/live.h"
#include "pipeline/stop_signals.h"

/*
 * Prints until the sampling ends, a signal ends it, or the reader has gone, which sets `unread`.
 * Formats that cannot be strung together are written once, at the end.
 */
bool live__print(struct live *live, struct output *output, const struct stop_signals *signals,
		 bool *unread, struct error *error);
