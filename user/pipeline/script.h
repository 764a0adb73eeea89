/* `script`: from files to one line for each sample or stored row. */
#pragma once

#include "pipeline/options.h"

/* What the lines leave out goes to the `warn` of the options. */
bool script__run(const struct options *options, struct output *output, struct error *error);
