/* Notes on the code that could get no names, and why. */
#pragma once

#include "enrich/enrich.h"

void missing__note(const struct enricher *enricher);
