/* What follows from a command's options taken together. */
#pragma once

#include "pipeline/options.h"

/* Checks them against each other, and has the capture or the load keep what the view will need. */
bool options__finish(struct options *options, struct error *error);
