/* Function bounds from .eh_frame, which stripped binaries still have. */
#pragma once

#include "symbols/binary.h"

/* Whether a function is known to start at an address. It is quick, and may miss some. */
bool frames__is_start(struct binary *binary, u64 address);
/* The address of the only entry of .eh_frame that can cover an address. It may end before. */
bool frames__entry(struct binary *binary, u64 address, u64 *entry);
/* The bounds of the code that one unwind entry covers. */
bool frames__find(struct binary *binary, u64 address, struct range *bounds);
