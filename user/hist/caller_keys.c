#include "hist/caller_keys.h"

#include "base/text.h"
#include "hist/hist.h"
#include "hist/values.h"
#include "profile/stacks.h"

struct row row__at(const struct profile *profile, u32 location, struct code_row *code)
{
	u32 object = profile__location(profile, location)->key.object;
	bool in_kernel = profile__object(profile, object)->key.kind == OBJECT_KERNEL;

	*code = (struct code_row){ .key = { .location = location,
					    .flags = in_kernel ? CODE_KERNEL : 0 } };
	return (struct row){ .profile = profile, .code = code };
}

bool row__caller(const struct row *row, struct code_row *code, struct row *caller)
{
	const struct frame_key *frame = profile__frame(row->profile, row->code->key.stack);

	if (frame)
		*caller = row__at(row->profile, frame->location, code);
	return frame;
}

static bool is_mark(const struct row *row)
{
	return profile__mark(row->profile, row->code->key.location) != CUT_NONE;
}

static struct identity identify_as(identifier *identify, const struct row *row)
{
	struct code_row code;
	struct row caller;

	if (!row__caller(row, &code, &caller))
		return (struct identity){ .numbers = { UINT64_MAX } };
	return (is_mark(&caller) ? identify_symbol : identify)(&caller, NULL);
}

static void format_as(formatter *format, const struct entry *entry, struct cell *cell)
{
	struct entry caller = {};
	struct code_row code;

	if (!row__caller(&entry->first, &code, &caller.first))
		return;
	if (is_mark(&caller.first))
		cell__set_text(cell, TRUNCATED_FRAME);
	else
		format(&caller, cell);
}

#define CALLER_KEY(what, own)                                                                  \
	struct identity identify_##what(const struct row *row, struct strings *scratch UNUSED) \
	{                                                                                      \
		return identify_as(identify_##own, row);                                       \
	}                                                                                      \
	void format_##what(const struct entry *entry, struct cell *cell)                       \
	{                                                                                      \
		format_as(format_##own, entry, cell);                                          \
	}

CALLER_KEY(caller, symbol)
CALLER_KEY(call, code_symbol)

/* A call with no line is as unknown as no call. */
struct identity identify_call_line(const struct row *row, struct strings *scratch UNUSED)
{
	return row->code->key.stack ? identify_as(identify_source_line, row) : (struct identity){};
}

void format_call_line(const struct entry *entry, struct cell *cell)
{
	format_as(format_source_line, entry, cell);
}

const struct column *column__of_own_code(const struct column *key)
{
	if (!(key->flags & COLUMN_CALLERS))
		return NULL;
	if (key->identify == identify_caller)
		return columns__named("symbol");
	return columns__named(key->identify == identify_call ? "symbol_iaddr" : "srcline");
}

static bool is_named(const struct profile *profile, u32 location, const char *name)
{
	const char *symbol = profile__location(profile, location)->symbol;
	struct code_row code;
	struct cell cell;

	if (symbol || !strstr(name, "+0x"))
		return symbol && strcmp(symbol, name) == 0;
	cell__clear(&cell);
	format_symbol(&(struct entry){ .first = row__at(profile, location, &code) }, &cell);
	return strcmp(cell.text, name) == 0;
}

static bool has_inlined(const struct profile *profile, u32 location, const char *name)
{
	const struct inlined_key *call;

	for (u32 at = profile__location(profile, location)->inlined;
	     (call = profile__inlined(profile, at)); at = call->outer) {
		if (text__same(call->function, name))
			return true;
	}
	return false;
}

static bool is_in(const struct profile *profile, u32 location, const char *name)
{
	return is_named(profile, location, name) || has_inlined(profile, location, name);
}

bool row__is_under(const struct row *row, const vec_string *names)
{
	const struct profile *profile = row->profile;
	const struct frame_key *frame = profile__frame(profile, row->code->key.stack);
	/* Of an other sample only the function is known, as its first frame. */
	const struct frame_key *running = row__is_other(row) ? frame : NULL;
	u32 callers = running ? running->callers : row->code->key.stack;

	vec_for_each(name, names) {
		if (running && is_named(profile, running->location, *name))
			return true;
		if (!row__is_other(row) && is_in(profile, row->code->key.location, *name))
			return true;
		for (u32 at = callers; (frame = profile__frame(profile, at)); at = frame->callers) {
			if (is_in(profile, frame->location, *name))
				return true;
		}
	}
	return false;
}
