/* Finds Go's table in a binary, and the runtime's struct moduledata, which says where its code is.
 */
#pragma once

#include "symbols/go_table.h"

/* Whether Go's linker had a part in a file whose segments are known. It is quick. */
bool go_search__is_go(struct binary *binary, Elf *elf);
/* Fills in all but `code`. */
bool go_search__find(struct binary *binary, struct go_table *table);
