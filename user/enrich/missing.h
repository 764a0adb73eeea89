/* Notes on the code that could get no names, and why. */
#pragma once

#include "enrich/enrich.h"

/* Whether the file's headers or its symbol table are past their limits. */
bool missing__is_too_large(const struct binary *binary);
void missing__note(const struct enricher *enricher);
/* The part of that which is about a live run's file. With no path, it is always the same. */
void missing__note_lost_file(struct profile *profile, const char *path);
/* The part of that which is about debuginfod. */
void missing__note_servers(const struct enricher *enricher);
/*
 * Says which objects with many samples lack debug information. A store does not keep these notes,
 * since it may be installed later.
 */
void missing__advise(struct profile *profile, bool shows_source, enum typing typing);
