/*
 * Passes a live run's file to a second set of binaries. Neither set is safe to share, so this is
 * how one thread can take its time over names while another drains.
 */
#pragma once

#include "symbols/binaries.h"

#define LOAN_DESCRIPTORS 2

struct loan {
	u32 id; /* the lender numbers its loans from 0 */
	char *path;
	u64 device, inode;
	u32 successions;
	struct origin origin; /* but for how it is held */
	int fd, root;	      /* -1 if they cannot be had */
	bool is_by_path;      /* the borrower has to open the file */
	struct stat status;
};

/* It holds up to LOAN_DESCRIPTORS. */
struct loan loan__of(struct binary *binary);
/* It holds none, so the file may be gone by the time it is accepted. */
struct loan loan__by_path(const struct binary *binary);
/* Uses up the loan. A file that has changed since counts as not found. */
struct binary *loan__accept(struct loan *loan, struct binaries *binaries);
void loan__free(struct loan *loan);
