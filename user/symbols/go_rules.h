/* Unwind rules for Go, which has no .eh_frame, and whose leaves have no frame pointer. */
#pragma once

#include "symbols/binary.h"
#include "unwind.h"

/*
 * The rule for a link-time address (see unwind__rule_address). False if the code is not Go's.
 * If it is, and the rule is RULE_NONE, the stack ends there: a frame pointer would mislead.
 */
bool go_rules__find(struct binary *binary, u64 address, struct unwind_rule *rule);
