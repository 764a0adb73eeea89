/* The annotate view. */
#pragma once

#include "ui/tui/tui.h"

/*
 * Opens it on the instruction at `address` (as in struct location), or with NULL on the hottest.
 * `view` has the filters, and must stay as it is while the pane is open.
 */
void annotate_pane__open(struct tui *tui, const struct view *view, struct function function,
			 const u64 *address);
