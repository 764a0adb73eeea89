/* What a continuous run gives up after each window, so that its memory stays level. */
#pragma once

#include "collect/collector.h"

/* The files of the window that was just cut must have been lent, for they may go. */
void collector__forget(struct collector *collector);
