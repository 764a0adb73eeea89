/* What a binary's dynamic relocations tell about its code. */
#pragma once

#include "symbols/binary.h"

/* The PLT entry at a link-time address, or NULL. Its name is that of the function it calls. */
const struct plt_entry *relocations__plt_entry(struct binary *binary, u64 address);
/* The slot of the GOT at one, or NULL. */
const struct got_entry *relocations__got_entry(struct binary *binary, u64 address);
/* Adds the labels in [start, end) whose addresses relocations write into the binary's data. */
void relocations__pointers_into(struct binary *binary, u64 start, u64 end, vec_u64 *addresses);
