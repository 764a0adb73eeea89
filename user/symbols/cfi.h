/*
 * Unwind rules from call frame information. libdw sees no file, only a private image with one
 * checked entry, so a bad entry costs only its own rules and memory does not follow a file's size.
 */
#pragma once

#include "symbols/cfi_entry.h"
#include "unwind.h"

/* False unless the FDE at `at` covers `address`. If no rule can say what it does, it's RULE_NONE.
 */
bool cfi__rule(const struct cfi_section *section, u64 at, u64 address, struct unwind_rule *rule);
/* The same, from a binary's .eh_frame. */
bool cfi__rule_in(struct binary *binary, u64 address, struct unwind_rule *rule);
