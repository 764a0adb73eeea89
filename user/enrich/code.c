#include "enrich/code.h"

#include "arch/arch.h"
#include "enrich/names.h"
#include "symbols/source_lines.h"
#include "symbols/symtab.h"

struct function_code *code__keep(struct profile *profile, struct binary *binary, u32 object,
				 struct range bounds)
{
	struct function_code *known = profile__function(profile, object, bounds.start);
	size_t size = bounds.end - bounds.start;
	AUTO_FREE u8 *bytes = NULL;

	if (known || !size || size > MAX_FUNCTION_BYTES)
		return known;
	bytes = alloc__zeroed(size, 1);
	if (binary__read(binary, bounds.start, bytes, size) != size)
		return NULL;
	return profile__add_function(profile, object, bounds.start, bytes, size);
}

static void add_lines(struct profile *profile, struct binary *binary, struct function_code *code,
		      const vec_u64 *addresses)
{
	AUTO_FREE struct code_line *lines = alloc__zeroed(addresses->len, sizeof(*lines));
	struct code_line last = {};

	source_lines__find(binary, profile, addresses, lines);
	for (size_t i = 0; i < addresses->len; i++) {
		if (lines[i].file == last.file && lines[i].line == last.line)
			continue;
		last = lines[i];
		last.offset = addresses->items[i] - code->key.start;
		vec_push(&code->lines, last);
	}
}

/* A store's labels stay, and gain those that a debug file has brought since. */
static void add_labels(struct enricher *enricher, struct binary *binary, struct function_code *code,
		       vec_u64 *references)
{
	typeof(code->labels) known = code->labels;

	memset(&code->labels, 0, sizeof(code->labels));
	vec_for_each(label, &known)
		vec_push(references, label->address);
	vec_sort(references, compare_u64);
	symtab__focus(binary, references);
	vec_for_each(address, references) {
		size_t at = vec_partition(&known, it->address < *address);
		struct label label;

		if (address != references->items && address[-1] == *address)
			continue;
		if (at < known.len && known.items[at].address == *address)
			label = known.items[at];
		else
			label = names__label(enricher, binary, *address);
		if (label.name)
			vec_push(&code->labels, label);
	}
	vec_free(&known);
}

void code__describe(struct enricher *enricher, struct binary *binary, struct function_code *code,
		    int bits)
{
	AUTO_VEC vec_u64 addresses = {}, references = {};
	u64 start = code->key.start;

	for (u32 at = 0; at < code->size;) {
		struct outline outline = arch__outline(
			(struct code_bytes){ code->bytes + at, code->size - at, bits, start + at });

		vec_push(&addresses, start + at);
		if (outline.refers_to && outline.reference - start >= code->size)
			vec_push(&references, outline.reference);
		at += outline.length ?: 1;
	}
	if (!code->lines.len)
		add_lines(enricher->profile, binary, code, &addresses);
	add_labels(enricher, binary, code, &references);
}
