/* Says what could not be read of a recording. */
#pragma once

#include "perfdata/deferred.h"
#include "perfdata/header.h"

/* Adds them to the order's catalog, after the last record. */
void warnings__add_all(const struct order *order, const struct file_header *header,
		       const struct deferred *deferred);
