#include "symbols/go_lines.h"

#include "symbols/go_table.h"

#define MAX_INLINED_CALLS 128

/* The runtime's struct inlinedCall, which is left alone in the oldest layout. */
static const struct call_layout {
	u8 size;
	u8 name_at;
	u8 site_at; /* of the offset of an instruction that has the line of the call */
} call_layouts[] = {
	[GO_1_16] = { 20, 12, 16 },
	[GO_1_18] = { 20, 12, 16 },
	[GO_1_20] = { 16, 4, 8 },
};

static struct code_line line_at(struct binary *binary, struct profile *profile,
				const struct go_function *function, u64 address)
{
	s32 line = go_table__value(binary, function, GO_LINE, address);
	AUTO_FREE char *file = go_table__file(binary, function,
					      go_table__value(binary, function, GO_FILE, address));

	return (struct code_line){ profile__string(profile, file), file ? MAX(line, 0) : 0, 0 };
}

bool go_lines__find(struct binary *binary, struct profile *profile, u64 address,
		    struct code_line *line)
{
	struct go_function function;

	if (!go_table__function(binary, address, &function))
		return false;
	*line = line_at(binary, profile, &function, address);
	return line->file;
}

/* Describes a call, and gives the address of its site. False if the tree is unknown or damaged. */
static bool read_call(struct binary *binary, struct profile *profile,
		      const struct go_function *function, s32 number, struct inlined_key *call,
		      u64 *site)
{
	const struct call_layout *layout = &call_layouts[binary->go->layout];
	u64 at = function->inlined_calls + (u64)number * layout->size;
	AUTO_FREE char *name = NULL;
	struct code_line line;

	if (!function->inlined_calls)
		return false;
	*site = function->range.start + go_table__number(binary, at + layout->site_at, 4);
	name = go_table__name(binary, go_table__number(binary, at + layout->name_at, 4));
	/* A call comes after the one that it is in. */
	if (!name || !range__has(function->range, *site) ||
	    go_table__value(binary, function, GO_INLINED_CALL, *site) >= number)
		return false;
	line = line_at(binary, profile, function, *site);
	*call = (struct inlined_key){ profile__string(profile, name), line.file, line.line, 0 };
	return true;
}

/* Where the tree fails, a call without a name says that the line is not the function's own. */
static u32 add_calls(struct binary *binary, struct profile *profile,
		     const struct go_function *function, u64 address)
{
	struct inlined_key calls[MAX_INLINED_CALLS];
	size_t count = 0;
	u32 outer = 0;

	while (count < ARRAY_SIZE(calls)) {
		s32 number = go_table__value(binary, function, GO_INLINED_CALL, address);
		struct inlined_key *call = &calls[count];

		if (number < 0)
			break;
		*call = (struct inlined_key){};
		if (++count == ARRAY_SIZE(calls) ||
		    !read_call(binary, profile, function, number, call, &address))
			break;
	}
	while (count--) {
		calls[count].outer = outer;
		outer = profile__add_inlined(profile, &calls[count]);
	}
	return outer;
}

bool go_lines__fill(struct binary *binary, struct profile *profile, struct location *location)
{
	u64 address = location__inside(location);
	struct go_function function;
	struct code_line line;

	if (!go_table__function(binary, address, &function))
		return false;
	line = line_at(binary, profile, &function, address);
	if (!line.file)
		return false;
	location->source_file = line.file;
	location->source_line = line.line;
	location->inlined = add_calls(binary, profile, &function, address);
	return true;
}
