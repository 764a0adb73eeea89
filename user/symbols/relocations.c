#include "symbols/relocations.h"

#include "arch/arch.h"
#include "base/sort.h"
#include "base/table.h"
#include "symbols/binaries.h"
#include "symbols/entries.h"
#include "symbols/frames.h"
#include "symbols/symtab.h"

#define MAX_PLT_BYTES (4 << 20)
#define MAX_PLT_NAME_BYTES 4096
/* For the PLT, and again for the GOT. Every relocation could name the same long symbol. */
#define MAX_ALL_NAMES_BYTES (64 << 20)

struct relocation {
	GElf_Rela rela;
	Elf_Scn *symbols;
};

typedef void relocation_visitor(void *context, const struct relocation *relocation);

static void visit_relocations(struct binary *binary, Elf *elf, relocation_visitor *visit,
			      void *context)
{
	/* Many section headers can point at the same bytes. */
	int sections_left = 8;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf__next_section(elf, section, &header));) {
		struct relocation relocation = { .symbols = elf_getscn(elf, header.sh_link) };
		struct entries entries;

		if ((header.sh_type != SHT_RELA && header.sh_type != SHT_REL) ||
		    !(header.sh_flags & SHF_ALLOC) || sections_left-- <= 0)
			continue;
		entries__open(&entries, binary->fd, elf, &header);
		while (entries__next_relocation(&entries, &relocation.rela))
			visit(context, &relocation);
	}
}

static void cover_section(struct range *bounds, const GElf_Shdr *header)
{
	bounds->start = MIN(bounds->start, header->sh_addr);
	bounds->end = MAX(bounds->end, header->sh_addr + header->sh_size);
}

#define POINTERS_PER_PASS 32768

struct pointer_loader {
	struct binary *binary;
	struct range code;
	vec_u64 targets;
};

static u64 as_key(const void *address)
{
	return *(const u64 *)address;
}

/* Nearly all are pointers to functions, which are known to be targets anyway. */
static void keep_labels(struct pointer_loader *loader)
{
	/* An index that is left in its file is then read in one pass. */
	if (loader->binary->owner->continuous)
		vec_sort_by(&loader->targets, as_key);
	vec_for_each(target, &loader->targets) {
		if (!frames__is_start(loader->binary, *target))
			vec_push(&loader->binary->code_pointers, *target);
	}
	loader->targets.len = 0;
}

static void add_code_pointer(void *context, const struct relocation *relocation)
{
	struct pointer_loader *loader = context;
	u64 target = relocation->rela.r_addend;

	if (!GELF_R_SYM(relocation->rela.r_info) && range__has(loader->code, target))
		vec_push(&loader->targets, target);
	if (loader->targets.len == POINTERS_PER_PASS)
		keep_labels(loader);
}

static void load_code_pointers(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct pointer_loader loader = { .binary = binary, .code = { UINT64_MAX, 0 } };
	GElf_Shdr header;

	if (!elf)
		return;
	/* An executable segment can also hold the constants, to which far more pointers lead. */
	for (Elf_Scn *section = NULL; (section = elf__next_section(elf, section, &header));) {
		if (header.sh_flags & SHF_EXECINSTR)
			cover_section(&loader.code, &header);
	}
	visit_relocations(binary, elf, add_code_pointer, &loader);
	keep_labels(&loader);
	vec_free(&loader.targets);
	vec_sort(&binary->code_pointers, compare_u64);
}

void relocations__pointers_into(struct binary *binary, u64 start, u64 end, vec_u64 *addresses)
{
	const vec_u64 *pointers = &binary->code_pointers;

	if (!binary->has_code_pointers)
		load_code_pointers(binary);
	binary->has_code_pointers = true;
	for (size_t i = vec_partition(pointers, *it < start);
	     i < pointers->len && pointers->items[i] < end; i++)
		vec_push(addresses, pointers->items[i]);
}

static const char *const plt_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct got_slot {
	u64 key;
	struct range entry; /* the PLT entry that jumps through it */
	bool named;
};

struct plt_loader {
	struct binary *binary;
	Elf *elf;
	struct table slots;
	size_t name_bytes;
};

/* Linkers lay entries out differently, but each holds one jump through its slot. */
static void find_slots(struct plt_loader *loader, const char *section_name, u64 got)
{
	GElf_Shdr header;
	Elf_Scn *section = elf__section_named(loader->elf, section_name, &header);
	Elf_Data *data =
		section && header.sh_size <= MAX_PLT_BYTES ? elf__section_data(section) : NULL;
	size_t size = data && header.sh_entsize == 8 ? 8 : 16;

	for (size_t at = 0; data && at + size <= data->d_size; at += size) {
		u64 address = header.sh_addr + at, slot_address;
		struct got_slot *slot;

		if (!arch__plt_slot((const u8 *)data->d_buf + at, size, loader->binary->bits,
				    address, got, &slot_address))
			continue;
		slot = table__intern(&loader->slots, &slot_address);
		slot->entry = (struct range){ address, address + size };
	}
}

static char *read_name(struct plt_loader *loader, const struct relocation *relocation)
{
	int index = (int)GELF_R_SYM(relocation->rela.r_info);
	Elf_Data *symbols = elf__section_data(relocation->symbols);
	const struct symbol *resolver;
	const char *name = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	/* An indirect function in the same object is known by its resolver's address. */
	if (!index) {
		resolver = symtab__function(loader->binary, relocation->rela.r_addend);
		return resolver ? symtab__name(loader->binary, resolver) : NULL;
	}
	if (symbols && gelf_getsym(symbols, index, &symbol) &&
	    gelf_getshdr(relocation->symbols, &header) &&
	    elf__section_data(elf_getscn(loader->elf, header.sh_link)))
		name = elf_strptr(loader->elf, header.sh_link, symbol.st_name);
	return name && *name ? strndup(name, MAX_PLT_NAME_BYTES) : NULL;
}

static char *target_name(struct plt_loader *loader, const struct relocation *relocation)
{
	char *name =
		loader->name_bytes < MAX_ALL_NAMES_BYTES ? read_name(loader, relocation) : NULL;

	loader->name_bytes += name ? strlen(name) : 0;
	return name;
}

static void name_entry(void *context, const struct relocation *relocation)
{
	struct plt_loader *loader = context;
	struct got_slot *slot = table__find(&loader->slots, &relocation->rela.r_offset);
	char *name = slot && !slot->named ? target_name(loader, relocation) : NULL;

	if (name) {
		slot->named = true;
		vec_push(&loader->binary->plt, (struct plt_entry){ slot->entry, name });
	}
}

static void load_plt(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct plt_loader loader = { binary, elf, .slots = TABLE_OF(struct got_slot) };
	GElf_Shdr got;

	if (!elf || !binary->bits)
		return;
	if (!elf__section_named(elf, ".got.plt", &got) && !elf__section_named(elf, ".got", &got))
		return;
	array_for_each(name, plt_sections)
		find_slots(&loader, *name, got.sh_addr);
	visit_relocations(binary, elf, name_entry, &loader);
	table__free(&loader.slots);
	/* An entry starts with its address. */
	vec_sort(&binary->plt, compare_u64);
}

static struct range plt_bounds(struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct range bounds = { UINT64_MAX, 0 };
	GElf_Shdr header;

	array_for_each(name, plt_sections) {
		if (elf && elf__section_named(elf, *name, &header))
			cover_section(&bounds, &header);
	}
	return bounds;
}

const struct plt_entry *relocations__plt_entry(struct binary *binary, u64 address)
{
	size_t next;

	/* Naming the entries takes a pass over all relocations, so first see if it is needed. */
	if (!binary->has_plt_bounds)
		binary->plt_bounds = plt_bounds(binary);
	binary->has_plt_bounds = true;
	if (address < binary->plt_bounds.start || address >= binary->plt_bounds.end)
		return NULL;
	if (!binary->has_plt)
		load_plt(binary);
	binary->has_plt = true;
	next = vec_partition(&binary->plt, it->range.start <= address);
	if (!next || address >= binary->plt.items[next - 1].range.end)
		return NULL;
	return &binary->plt.items[next - 1];
}

struct got_loader {
	struct plt_loader names;
	struct range bounds;
};

static void add_got_entry(void *context, const struct relocation *relocation)
{
	struct got_loader *loader = context;
	struct got_entry entry = { .address = relocation->rela.r_offset };

	if (!range__has(loader->bounds, entry.address))
		return;
	if (GELF_R_SYM(relocation->rela.r_info))
		entry.name = target_name(&loader->names, relocation);
	else if (GELF_R_TYPE(relocation->rela.r_info) == R_X86_64_RELATIVE)
		entry.target = relocation->rela.r_addend;
	if (entry.name || entry.target)
		vec_push(&loader->names.binary->got, entry);
}

static void load_got(struct binary *binary)
{
	static const char *const sections[] = { ".got", ".got.plt" };
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct got_loader loader = { { .binary = binary, .elf = elf }, { UINT64_MAX, 0 } };
	GElf_Shdr header;

	if (!elf)
		return;
	array_for_each(name, sections) {
		if (elf__section_named(elf, *name, &header) && header.sh_size <= MAX_PLT_BYTES)
			cover_section(&loader.bounds, &header);
	}
	visit_relocations(binary, elf, add_got_entry, &loader);
	vec_sort(&binary->got, compare_u64);
}

const struct got_entry *relocations__got_entry(struct binary *binary, u64 address)
{
	size_t at;

	if (!binary->has_got)
		load_got(binary);
	binary->has_got = true;
	at = vec_partition(&binary->got, it->address < address);
	return at < binary->got.len && binary->got.items[at].address == address
		       ? &binary->got.items[at]
		       : NULL;
}
