/* A request's parameters, as options of `memtrace report`. */
#pragma once

#include "base/error.h"
#include "daemon/http_message.h"

/* Those that name a file or need a terminal are not among them. */
#define VIEW_PARAMETERS                                                                      \
	"since", "until", "sort", "fields", "limit", "percent-limit", "comms", "containers", \
		"dsos", "symbols", "under"

/*
 * Checks the parameters, whose names must be among `allowed`, which ends with NULL. Adds
 * "--NAME=VALUE" for each that is an option and has a value.
 */
bool request__options(const struct request *request, const char *const *allowed,
		      vec_string *options, struct error *error);
/* The value that the last of these options with that name has, or NULL. */
const char *report_options__value(const vec_string *options, const char *name);
void report_options__add(vec_string *options, const char *name, const char *value);
