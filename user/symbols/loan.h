/*
 * Passes a live run's file to a second set of binaries. Neither set is safe to share, so this is
 * how one thread can take its time over names while another drains.
 */
#pragma once

#include "symbols/binaries.h"

struct loan {
	u32 id; /* in the lender's set */
	char *path;
	u64 device, inode;
	u32 successions;
	struct origin origin; /* but for how it is held */
	int fd, root;	      /* -1 if they cannot be had */
	struct stat status;
};

struct loan loan__of(struct binary *binary);
/* Uses up the loan. A file that has changed since counts as not found. */
struct binary *loan__accept(struct loan *loan, struct binaries *binaries);
void loan__free(struct loan *loan);
