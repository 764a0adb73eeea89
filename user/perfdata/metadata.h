/* The parts of a recording that describe it, and make no items: features, names and losses. */
#pragma once

#include "perfdata/catalog.h"

bool metadata__uses_feature(u64 feature);
void metadata__add_feature(struct catalog *catalog, u64 feature, struct cursor bytes);
/* Takes one entry of the table of event types that perf wrote until Linux 3.11. */
void metadata__add_event_type(struct catalog *catalog, struct cursor *entry);
/* Learns what it can from a record that has no placement. */
void metadata__add_record(struct catalog *catalog, struct raw_record record);
/* Settles the losses, after the last record. */
void metadata__finish(struct catalog *catalog);
