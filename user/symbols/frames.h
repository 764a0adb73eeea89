/* Function bounds from .eh_frame, which stripped binaries still have. */
#pragma once

#include "symbols/binary.h"

/* The bounds of the code that one unwind entry covers. */
bool frames__find(struct binary *binary, u64 address, struct range *bounds);
