/* What a recording says besides its samples: its origin, its events and its losses. */
#pragma once

#include "resolve/import.h"

/* Completes the profile after the last sample, and leaves out events that cannot have any. */
void import__describe(struct import *import);
