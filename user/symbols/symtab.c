#include "symbols/symtab.h"

#include "base/file.h"
#include "symbols/binaries.h"
#include "symbols/entries.h"

#define MAX_NAME_BYTES 4096
/* How many earlier symbols a look-up tries, for those that enclose others. */
#define MAX_NESTING 32
#define MAX_ALIASES 32

static Elf_Scn *find_table(Elf *elf, GElf_Shdr *header)
{
	static const u32 types[] = { SHT_SYMTAB, SHT_DYNSYM };

	array_for_each(type, types) {
		for (Elf_Scn *section = NULL;
		     (section = elf__next_section(elf, section, header));) {
			if (header->sh_type == *type)
				return section;
		}
	}
	return NULL;
}

static bool is_wanted(const GElf_Sym *symbol, const GElf_Shdr *section, bool functions)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);
	bool in_code = section->sh_flags & SHF_EXECINSTR;

	if (!symbol->st_name || !(section->sh_flags & SHF_ALLOC) ||
	    symbol->st_value - section->sh_addr >= section->sh_size)
		return false;
	/* Assembly often gives its symbols no type. */
	if (functions)
		return in_code && (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
	return symbol->st_size && (type == STT_OBJECT || (type == STT_NOTYPE && !in_code));
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->size, a->size) ?: COMPARE(a->name, b->name);
}

/* A label has no size: it reaches to the next symbol, unless it is inside a real function. */
static void add_labels(vec_symbol *symbols, vec_symbol *labels)
{
	AUTO_VEC vec_symbol kept = {};

	vec_sort(labels, compare_symbols);
	vec_for_each(label, labels) {
		size_t next = vec_partition(symbols, it->start <= label->start);
		size_t next_label = vec_partition(labels, it->start <= label->start);
		const struct symbol *before = next ? &symbols->items[next - 1] : NULL;

		if (before && label->start - before->start < before->size)
			continue;
		if (next < symbols->len)
			label->size = MIN(label->size, symbols->items[next].start - label->start);
		if (next_label < labels->len)
			label->size =
				MIN(label->size, labels->items[next_label].start - label->start);
		vec_push(&kept, *label);
	}
	vec_for_each(label, &kept)
		vec_push(symbols, *label);
	if (kept.len)
		vec_sort(symbols, compare_symbols);
}

static void load(struct binary *binary, bool functions, vec_symbol *symbols)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	AUTO_VEC vec_symbol labels = {};
	GElf_Shdr header, other;
	struct entries entries;
	GElf_Sym symbol;

	if (!elf || !find_table(elf, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &other))
		return;
	binary->strings = (struct range){ other.sh_offset, other.sh_offset + other.sh_size };
	entries__open(&entries, binary, elf, &header);
	while (entries__next_symbol(&entries, &symbol)) {
		struct symbol entry = { symbol.st_value, symbol.st_size, symbol.st_name,
					GELF_ST_BIND(symbol.st_info) };

		if (symbol.st_shndx >= SHN_LORESERVE ||
		    !gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &other) ||
		    !is_wanted(&symbol, &other, functions))
			continue;
		if (entry.size) {
			entry.size = MIN(entry.size, other.sh_addr + other.sh_size - entry.start);
			vec_push(symbols, entry);
		} else if (header.sh_type == SHT_SYMTAB) {
			/* In .dynsym, the next symbol can be many functions away. */
			entry.size = other.sh_addr + other.sh_size - entry.start;
			vec_push(&labels, entry);
		}
	}
	vec_sort(symbols, compare_symbols);
	add_labels(symbols, &labels);
}

static const struct symbol *find(const vec_symbol *symbols, u64 address, struct range *around)
{
	size_t next = vec_partition(symbols, it->start <= address);

	if (next < symbols->len)
		around->end = MIN(around->end, symbols->items[next].start);
	for (size_t i = next; i > 0 && next - i < MAX_NESTING; i--) {
		const struct symbol *symbol = &symbols->items[i - 1];

		if (address - symbol->start < symbol->size) {
			around->start = MAX(around->start, symbol->start);
			around->end = MIN(around->end, symbol->start + symbol->size);
			return symbol;
		}
		around->start = MAX(around->start, symbol->start + symbol->size);
	}
	return NULL;
}

const struct symbol *symtab__function_around(struct binary *binary, u64 address,
					     struct range *around)
{
	if (!binary->has_functions)
		load(binary, true, &binary->functions);
	binary->has_functions = true;
	return find(&binary->functions, address, around);
}

const struct symbol *symtab__function(struct binary *binary, u64 address)
{
	return symtab__function_around(binary, address, &(struct range){});
}

static const vec_symbol *variables_of(struct binary *binary)
{
	if (!binary->has_variables)
		load(binary, false, &binary->variables);
	binary->has_variables = true;
	return &binary->variables;
}

const struct symbol *symtab__variable(struct binary *binary, u64 address, struct range *around)
{
	return find(variables_of(binary), address, around);
}

const struct symbol *symtab__variable_of(struct binary *binary, u64 start, u64 size)
{
	const vec_symbol *variables = variables_of(binary);
	size_t next = vec_partition(variables,
				    it->start < start || (it->start == start && it->size >= size));
	const struct symbol *symbol = next ? &variables->items[next - 1] : NULL;

	return symbol && symbol->start == start && symbol->size == size ? symbol : NULL;
}

static char *read_name(struct binary *binary, const struct symbol *symbol)
{
	u64 offset = binary->strings.start + symbol->name;
	char name[MAX_NAME_BYTES];
	size_t size;

	if (offset >= binary->strings.end)
		return NULL;
	size = file__read_at(binaries__descriptor(binary), offset, name,
			     MIN(sizeof(name) - 1, binary->strings.end - offset));
	name[size] = '\0';
	/* "stdout@GLIBC_2.2.5" is stdout. */
	name[strcspn(name, "@")] = '\0';
	return name[0] ? alloc__string(name) : NULL;
}

/* Lower is better: the name that a programmer would have written. */
static u64 alias_rank(const struct symbol *symbol, const char *name)
{
	return (u64)(symbol->binding == STB_LOCAL) << 48 | (u64)strspn(name, "_") << 32 |
	       strlen(name);
}

char *symtab__name(struct binary *binary, const struct symbol *symbol)
{
	const vec_symbol *table = &binary->functions;
	u64 best_rank = UINT64_MAX;
	char *best = NULL;

	if ((uintptr_t)symbol - (uintptr_t)table->items >= table->len * sizeof(*symbol))
		table = &binary->variables;
	/* find() returns the last of a run of aliases. */
	for (size_t i = symbol - table->items + 1, tried = 0; i-- && tried < MAX_ALIASES; tried++) {
		const struct symbol *alias = &table->items[i];
		char *name;

		if (alias->start != symbol->start || alias->size != symbol->size)
			break;
		name = read_name(binary, alias);
		if (name && alias_rank(alias, name) <= best_rank) {
			best_rank = alias_rank(alias, name);
			free(best);
			best = name;
		} else {
			free(name);
		}
	}
	return best;
}
