#include "symbols/go_search.h"

#include "base/table.h"
#include "symbols/binaries.h"
#include "symbols/entries.h"

#define MIN_ID_BYTES 41
#define MAX_ID_BYTES 128
#define CHUNK_BYTES (64 << 10)
#define MAX_SEARCHED_BYTES (1ULL << 30)
#define MAX_CANDIDATES 65536

/* The words of struct moduledata. Go 1.20 put two more before the last. */
enum {
	MODULE_TABLE,
	MODULE_NAMES,
	MODULE_TEXT = 22,
	MODULE_FUNCTION_DATA = 38,
	MODULE_WORDS = 41,
};

struct search_of_go {
	struct binary *binary;
	Elf *elf;
	struct go_table *table;
	u64 module[MODULE_WORDS];
	u64 bytes;
	u32 candidates;
};

/* What is looked for: a pointer's worth of bytes, known within `mask`, and then a closer look. */
struct quarry {
	u64 value, mask;
	bool (*is_at)(struct search_of_go *search, u64 address);
	const char *sections[3]; /* where it can be, from the likeliest */
};

/* Copies the text of the Go build id. False if there is no such note. */
static bool read_note(struct binary *binary, Elf *elf, char id[MAX_ID_BYTES])
{
	static const char type_and_name[8] = "\4\0\0\0Go\0";
	GElf_Phdr program;

	for (int i = 0; gelf_getphdr(elf, i, &program); i++) {
		u8 notes[512];
		size_t size = program.p_type == PT_NOTE ? MIN(sizeof(notes), program.p_filesz) : 0;
		const u8 *found;
		struct cursor note;

		size = size ? binary__read(binary, program.p_vaddr, notes, size) : 0;
		found = size > 4 ? memmem(notes + 4, size - 4, type_and_name, 8) : NULL;
		if (!found)
			continue;
		note = cursor__over(found - 4, size - (found - 4 - notes));
		size = cursor__unsigned(&note, 4);
		cursor__take(&note, sizeof(type_and_name));
		found = cursor__take(&note, size);
		if (found && size < MAX_ID_BYTES)
			memcpy(id, found, size);
		return true;
	}
	return false;
}

/* Go's own linker starts the data with what `go version` reads. */
static bool has_build_info(struct binary *binary)
{
	static const char magic[] = "\xff Go buildinf:";
	char bytes[sizeof(magic)] = {};

	if (binary->segments.len)
		binary__read(binary, binary->segments.items[binary->segments.len - 1].address,
			     bytes, sizeof(bytes) - 1);
	return strcmp(bytes, magic) == 0;
}

void go_search__recognize(struct binary *binary, Elf *elf)
{
	char id[MAX_ID_BYTES] = {};
	GElf_Shdr header;

	if (elf__section_named(elf, ".noptrdata", &header)) {
		binary->may_be_go = true;
		read_note(binary, elf, id);
	} else if (!elf__section_named(elf, ".text", &header)) {
		binary->may_be_go = read_note(binary, elf, id) || has_build_info(binary);
	}
	/* `go build` joins hashes with slashes. Other build systems pass one word for all. */
	if (strlen(id) >= MIN_ID_BYTES && strchr(id, '/'))
		binary->go_build_id = hash__text(id);
}

static bool scan(struct search_of_go *search, const struct quarry *quarry, u64 start, u64 size)
{
	AUTO_FREE u8 *chunk = alloc__zeroed(CHUNK_BYTES, 1);
	size_t word = search->binary->bits / 8;

	for (u64 done = -start % word; done < size && search->bytes < MAX_SEARCHED_BYTES;) {
		size_t got = binary__read(search->binary, start + done, chunk,
					  MIN(CHUNK_BYTES, size - done));
		struct cursor words = cursor__over(chunk, got);

		if (got < word)
			break;
		search->bytes += got;
		for (; words.left >= word; done += word) {
			u64 value = word == 8 ? cursor__unsigned(&words, 8)
					      : cursor__unsigned(&words, 4);

			if ((value ^ quarry->value) & quarry->mask &
			    (UINT64_MAX >> (64 - 8 * word)))
				continue;
			if (++search->candidates > MAX_CANDIDATES)
				return false;
			if (quarry->is_at(search, start + done))
				return true;
		}
	}
	return false;
}

/* Without section headers it can be anywhere, but data comes last. */
static bool hunt(struct search_of_go *search, const struct quarry *quarry)
{
	GElf_Shdr header;

	search->candidates = 0;
	array_for_each(name, quarry->sections) {
		if (*name && elf__section_named(search->elf, *name, &header))
			return scan(search, quarry, header.sh_addr, header.sh_size);
	}
	for (size_t i = search->binary->segments.len; i--;) {
		const struct segment *segment = &search->binary->segments.items[i];

		if (scan(search, quarry, segment->address, segment->file_size))
			return true;
	}
	return false;
}

static void read_words(struct search_of_go *search, u64 address, u64 *words, size_t count)
{
	u8 bytes[MODULE_WORDS * sizeof(u64)];
	struct cursor cursor =
		cursor__over(bytes, binary__read(search->binary, address, bytes, sizeof(bytes)));

	for (size_t i = 0; i < count; i++)
		words[i] = cursor__unsigned(&cursor, search->table->word);
}

static bool is_module(const struct search_of_go *search)
{
	return search->module[MODULE_TABLE] == search->table->start &&
	       search->module[MODULE_NAMES] == search->table->names;
}

static bool is_module_at(struct search_of_go *search, u64 address)
{
	read_words(search, address, search->module, MODULE_WORDS);
	return is_module(search);
}

/* lld leaves zeros where the dynamic linker will write. The first pass finds the module. */
static bool relocate_module(struct search_of_go *search, const GElf_Shdr *header)
{
	AUTO_FREE struct entries *entries = NEW(struct entries);
	GElf_Rela entry;
	u64 module = 0;

	for (int pass = 0; pass < 2; pass++) {
		entries__open(entries, binaries__descriptor(search->binary), search->elf, header);
		while (entries__next_relocation(entries, &entry)) {
			if (GELF_R_TYPE(entry.r_info) != R_X86_64_RELATIVE)
				continue;
			if (!pass && (u64)entry.r_addend == search->table->start)
				module = entry.r_offset;
			if (pass && entry.r_offset - module < sizeof(search->module))
				search->module[(entry.r_offset - module) / 8] = entry.r_addend;
		}
	}
	return is_module(search);
}

static bool find_module(struct search_of_go *search)
{
	const struct quarry module = {
		search->table->start, UINT64_MAX, is_module_at, { ".go.module", ".noptrdata" }
	};
	GElf_Shdr header;

	return hunt(search, &module) || ((elf__section_named(search->elf, ".rela.dyn", &header) ||
					  elf__section_named(search->elf, ".rela", &header)) &&
					 relocate_module(search, &header));
}

static bool is_table_at(struct search_of_go *search, u64 address)
{
	return go_table__read_header(search->table, search->binary, address);
}

bool go_search__find(struct binary *binary, struct go_table *table)
{
	static const struct quarry header = {
		0x00010000fffffff0,
		0x00fffffffffffff0,
		is_table_at,
		{ ".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro" },
	};
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct search_of_go search = { .binary = binary, .elf = elf, .table = table };

	if (!elf || !binary->bits || !hunt(&search, &header))
		return false;
	if (table->layout < GO_1_18)
		return true;
	/* Until Go 1.26 the header says where the code is, too. */
	if (!find_module(&search)) {
		read_words(&search, table->start + 8 + 2ULL * table->word, &table->text, 1);
		return table->text;
	}
	table->text = search.module[MODULE_TEXT];
	table->function_data = search.module[MODULE_FUNCTION_DATA + 2 * (table->layout >= GO_1_20)];
	return true;
}
