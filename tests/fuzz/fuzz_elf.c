/* An ELF file, asked for all that memtrace reads of one outside the worker that reads DWARF. */
#include "collect/code_sources.h"
#include "collect/rules.h"
#include "programs.h"
#include "symbols/cfi.h"
#include "symbols/demangle.h"
#include "symbols/frames.h"
#include "symbols/functions.h"
#include "symbols/go_lines.h"
#include "symbols/go_rules.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"
#include "symbols/variants.h"

#define MAX_NAMED_SYMBOLS 32
/* Decoding is slow, and has a target of its own. */
#define DECODED_ADDRESSES 3

static void name_symbols(struct binary *binary, const struct symbol_table *table)
{
	for (size_t i = 0; i < MIN(table->symbols.len, MAX_NAMED_SYMBOLS); i++) {
		AUTO_FREE char *name = symtab__name(binary, &table->symbols.items[i]);

		if (!name)
			continue;
		free(demangle(name, &binary->slow_names));
		free(demangle__signature(name, &binary->slow_names));
	}
}

/* True if it is in a known function. */
static bool look_up(struct binary *binary, struct profile *profile, u64 address)
{
	struct range around = { 0, UINT64_MAX }, bounds;
	const struct symbol *symbol = symtab__variable(binary, address, &around);
	const struct plt_entry *plt = relocations__plt_entry(binary, address);
	const struct got_entry *got = relocations__got_entry(binary, address);
	bool has_frame = frames__find(binary, address, &bounds);

	CHECK(!symbol || address - symbol->start < symbol->size);
	CHECK(!plt || range__has(plt->range, address));
	CHECK(!got || got->address == address);
	CHECK(!has_frame || range__has(bounds, address));
	symbol = symtab__function_around(binary, address, &around);
	CHECK(!symbol || address - symbol->start < symbol->size);
	CHECK(range__has(around, address) || address == UINT64_MAX);
	if (symbol && symbol->is_go)
		free(symtab__name(binary, symbol));
	go_lines__fill(binary, profile, &(struct location){ .address = address });
	return symbol || has_frame;
}

static void decode(struct binary *binary, struct debug_frames *frames, u64 address)
{
	const struct segment *segment = binary__segment_at(binary, address);
	struct code_source source = code_source__of_file(binary);
	CLEANUP(flow__free) struct flow *flow = NULL;
	u64 start, end, offset;

	if (!segment || !binary->bits)
		return;
	offset = address - segment->address + segment->offset;
	CHECK(range__has(functions__span(binary, offset), offset) || offset == UINT64_MAX);
	rules__make(frames, &(struct rule_site){ binary, source, segment->address, address,
						 .is_interrupted = address & 1 });
	if (source.function(source.context, address, &start, &end))
		flow = flow__of_function(&source, start, end);
}

static void explore(struct binary *binary, const vec_u64 *addresses, size_t turn)
{
	CLEANUP(profile__free) struct profile *profile = profile__new();
	CLEANUP(debug_frames__free) struct debug_frames frames = {};
	AUTO_VEC vec_u64 known = {};
	AUTO_VEC vec_u64 pointers = {};
	struct unwind_rule rule;

	vec_for_each(address, addresses) {
		if (!look_up(binary, profile, *address) || !binary->bits)
			continue;
		vec_push(&known, *address);
		if (!go_rules__find(binary, *address, &rule) &&
		    !cfi__rule_in(binary, *address, &rule))
			debug_frames__rule(&frames, binary, *address, &rule);
	}
	for (size_t i = 0; known.len && i < DECODED_ADDRESSES; i++)
		decode(binary, &frames, known.items[(turn + i * 7) % known.len]);
	relocations__pointers_into(binary, 0, UINT64_MAX, &pointers);
	fuzz__accepted = known.len;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(binaries__free) struct binaries binaries;
	struct binary *binary = open_program(&binaries, data, size);
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct debug_file shared = { .fd = -1 };
	AUTO_VEC vec_u64 addresses = {};

	if (!elf)
		return 0;
	free(elf__build_id(elf));
	variants__number(binary);
	debug_files__find_shared(
		binary, &(struct debug_file){ binary->fd, binary->path, .seen_by = binary },
		&shared);
	debug_file__close(&shared);
	add_sections(&addresses, binary, SHF_EXECINSTR, 12);
	add_sections(&addresses, binary, SHF_WRITE, 2);
	for (size_t i = 0; i < MIN(binary->segments.len, 4); i++)
		add_addresses(&addresses, binary->segments.items[i].address,
			      binary->segments.items[i].memory_size, binary->may_be_go ? 128 : 8);
	explore(binary, &addresses, size);
	name_symbols(binary, &builds__of(binary)->functions);
	name_symbols(binary, &builds__of(binary)->variables);
	return 0;
}
