#include "symbols/functions.h"

#include "symbols/frames.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

struct range functions__span(struct binary *binary, u64 offset)
{
	const struct range alone = { offset, offset + 1 };
	const struct segment *segment;
	const struct plt_entry *entry;
	struct range span, frame;
	bool has_symbol;
	u64 address;

	if (!binary__code_address(binary, offset, &address))
		return alone;
	segment = binary__segment_at(binary, address);
	span = (struct range){ segment->address, segment->address + segment->file_size };
	has_symbol = symtab__function_around(binary, address, &span);
	entry = relocations__plt_entry(binary, address);
	if (entry) {
		span = range__intersection(span, entry->range);
	} else if (!has_symbol) {
		/* One unwind entry covers the whole PLT, whose entries have names of their own. */
		if (range__has(binary->plt_bounds, address) ||
		    !frames__find(binary, address, &frame))
			return alone;
		span = range__intersection(span, frame);
	}
	if (!range__has(span, address))
		return alone;
	return (struct range){ offset - (address - span.start), offset + (span.end - address) };
}
