#include "store/read_notes.h"

#include <ctype.h>

#include "base/text.h"

#define MAX_KINDS 12

static u64 kind_of(const char *note)
{
	u64 hash = 0;

	for (const char *at = note; *at;) {
		size_t length = strcspn(at, " ");

		/* A digit inside a word is part of a name. */
		if (!isdigit((u8)at[*at == '(']))
			hash = hash__mix(hash, hash__bytes(at, length));
		at += length + (at[length] != '\0');
	}
	return hash;
}

void note_tally__add(struct note_tally *tally, const char *note, u32 window)
{
	u64 key = kind_of(note);
	struct note_kind *kind = table__intern(&tally->kinds, &key);

	kind->varies |= kind->latest && kind->latest != note;
	kind->windows += !kind->latest || kind->last_window != window;
	kind->last_window = window;
	kind->latest = note;
}

static int compare_kinds(const void *left, const void *right)
{
	const struct note_kind *a = left, *b = right;

	return COMPARE(b->windows, a->windows) ?: COMPARE(b->last_window, a->last_window) ?:
	       strcmp(a->latest, b->latest);
}

void note_tally__write(const struct note_tally *tally, struct profile *profile, u32 windows)
{
	AUTO_VEC VEC(struct note_kind) kinds = {};

	table_for_each(struct note_kind, kind, &tally->kinds)
		vec_push(&kinds, *kind);
	vec_sort(&kinds, compare_kinds);
	for (size_t i = 0; i < MIN(kinds.len, MAX_KINDS); i++) {
		const struct note_kind *kind = &kinds.items[i];

		if (kind->windows == windows && !kind->varies &&
		    !strpbrk(kind->latest, DECIMAL_DIGITS))
			profile__note(profile, "%s", kind->latest);
		else
			profile__note(profile, "In %u of %u windows%s: %s", kind->windows, windows,
				      kind->varies ? ", the last time" : "", kind->latest);
	}
	if (kinds.len > MAX_KINDS)
		profile__note(profile,
			      "Rarer notes are left out (%zu): a shorter range shows them, as does "
			      "the store's table of notes.",
			      kinds.len - MAX_KINDS);
}
