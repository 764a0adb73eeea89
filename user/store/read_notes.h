/* The notes of thousands of windows, as a few sentences. */
#pragma once

#include "profile/profile.h"

/* Notes that differ only in their numbers are of one kind. */
struct note_kind {
	u64 key;
	const char *latest;
	u32 windows;
	u32 last_window;
	bool varies;
};

struct note_tally {
	struct table kinds;
};

#define NOTE_TALLY ((struct note_tally){ TABLE_OF(struct note_kind) })

/* It keeps the pointer, which must be pooled. Windows come in order. */
void note_tally__add(struct note_tally *tally, const char *note, u32 window);
/* Gives the profile the most common kinds, each with how many of its windows had it. */
void note_tally__write(const struct note_tally *tally, struct profile *profile, u32 windows);
