/* The daemon's log. Any thread may write to it. */
#pragma once

#include "base/base.h"

struct log {
	void (*write)(const char *sentence);
};

PRINTF_LIKE(2) void log__say(const struct log *log, const char *format, ...);
