/* Finds Go's table in a binary, and the runtime's struct moduledata, which says where its code is.
 */
#pragma once

#include "symbols/go_table.h"

/* Sets `may_be_go` and `go_build_id` of a file whose segments are known. It is quick. */
void go_search__recognize(struct binary *binary, Elf *elf);
/* Fills in all but `code`. */
bool go_search__find(struct binary *binary, struct go_table *table);
