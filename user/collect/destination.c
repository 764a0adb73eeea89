#include "collect/destination.h"

#include "base/text.h"
#include "symbols/relocations.h"

struct outline destination__outline(struct binary *file, const struct step *step)
{
	u8 bytes[UINT8_MAX];
	size_t size = binary__read(file, step->address, bytes, step->length);

	return arch__outline((struct code_bytes){ bytes, size, file->bits, step->address });
}

static struct destination at_address(struct binary *file, u64 address)
{
	const struct plt_entry *entry = relocations__plt_entry(file, address);

	/* A static program has entries of half the size, which are all for indirect functions. */
	if (entry && entry->range.start == address)
		return (struct destination){ .import = entry->name };
	if (range__has(file->plt_bounds, address))
		return (struct destination){ .is_ifunc = true };
	return (struct destination){ .address = address };
}

struct destination destination__of(struct binary *file, const struct step *step)
{
	const struct got_entry *slot = NULL;
	u64 target = step->value.constant;

	if (step->access.address.is_relative)
		slot = relocations__got_entry(file, step->access.address.constant);
	if (slot)
		return (struct destination){ .address = slot->target, .import = slot->name };
	if (step->kind != STEP_CALL) {
		struct outline outline = destination__outline(file, step);

		target = outline.refers_to == REFERS_TO_TARGET ? outline.reference : 0;
	}
	return target ? at_address(file, target) : (struct destination){};
}

bool destination__never_returns(const struct destination *destination)
{
	static const char *const prefixes[] = { "__stack_chk_fail", "__assert_fail", "__cxa_throw",
						"_Unwind_Resume", "_ZSt20__throw_length_error" };
	const char *name = destination->import ?: "";

	array_for_each(prefix, prefixes) {
		if (text__starts_with(name, *prefix))
			return true;
	}
	return text__same(name, "abort") || text__same(name, "exit") || text__same(name, "_exit");
}

/* A part of the name is enough: there are __memcpy_chk and wmemcpy. */
bool destination__returns_first(const struct destination *destination)
{
	static const char *const parts[] = { "memcpy",	"memmove", "memset", "strcpy",
					     "strncpy", "strcat",  "strncat" };

	array_for_each(part, parts) {
		if (destination->import && strstr(destination->import, *part))
			return true;
	}
	return destination->is_ifunc;
}
