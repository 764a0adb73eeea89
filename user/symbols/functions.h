/* How far one answer to "which function is this?" holds. */
#pragma once

#include "symbols/binary.h"

/*
 * The file offsets around one that are all in the same symbol, PLT entry or unwind entry. Where
 * there is none, that is only the offset itself.
 */
struct range functions__span(struct binary *binary, u64 offset);
