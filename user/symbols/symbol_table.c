#include "symbols/symbol_table.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/thread.h"
#include "symbols/entries.h"

/* About 40,000 symbols, which take a few milliseconds. */
#define MAX_QUICK_BYTES (1 << 20)

/* Of the symbols that start between two addresses in focus, those that bound a label. */
struct gap {
	struct symbol first, last;
};

struct section {
	struct range range; /* empty unless it is loaded */
	bool is_code;
};

/* It has all that the reading needs, so that this can run on any thread. */
struct table_load {
	struct entries entries;
	VEC(struct section) sections;	  /* by number, as far as a symbol can hold that */
	VEC(struct section) far_sections; /* the loaded ones among the rest, by address */
	bool functions;
	bool is_mini;
	vec_symbol symbols;
	vec_symbol labels;
	const vec_u64 *focus; /* or NULL */
	struct gap *gaps;     /* before each of those, and after the last */
	pthread_t thread;
};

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

static bool is_wanted(const GElf_Sym *symbol, const struct section *section, bool functions)
{
	unsigned type = GELF_ST_TYPE(symbol->st_info);

	if (!symbol->st_name || !range__has(section->range, symbol->st_value))
		return false;
	/* Assembly often gives its symbols no type. */
	if (functions)
		return section->is_code &&
		       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
	return symbol->st_size && (type == STT_OBJECT || (type == STT_NOTYPE && !section->is_code));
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

static int compare_sections(const void *left, const void *right)
{
	const struct section *a = left, *b = right;

	return COMPARE(a->range.start, b->range.start);
}

static void list_sections(struct table_load *load, Elf *elf)
{
	GElf_Shdr header;

	load->sections.len = load->far_sections.len = 0;
	for (size_t i = 0; gelf_getshdr(elf_getscn(elf, i), &header); i++) {
		u64 size = header.sh_flags & SHF_ALLOC ? header.sh_size : 0;
		struct section section = { { header.sh_addr, header.sh_addr + size },
					   header.sh_flags & SHF_EXECINSTR };

		if (i < SHN_LORESERVE)
			vec_push(&load->sections, section);
		else if (size && !(header.sh_flags & SHF_TLS))
			vec_push(&load->far_sections, section);
	}
	vec_sort(&load->far_sections, compare_sections);
}

/* The address tells as much as the table of extended numbers would. */
static const struct section *section_of(const struct table_load *load, const GElf_Sym *symbol)
{
	size_t next;

	if (symbol->st_shndx < load->sections.len)
		return &load->sections.items[symbol->st_shndx];
	if (symbol->st_shndx != SHN_XINDEX)
		return NULL;
	next = vec_partition(&load->far_sections, it->range.start <= symbol->st_value);
	return next ? &load->far_sections.items[next - 1] : NULL;
}

/* False if the file has no table. */
static bool prepare(struct table_load *load, int fd, struct range *strings)
{
	AUTO_ELF Elf *elf = elf__open(fd);
	GElf_Shdr header, other;

	if (!elf || !find_table(elf, &header) ||
	    !gelf_getshdr(elf_getscn(elf, header.sh_link), &other) ||
	    ((header.sh_flags | other.sh_flags) & SHF_COMPRESSED))
		return false;
	*strings = (struct range){ other.sh_offset, other.sh_offset + other.sh_size };
	entries__open(&load->entries, fd, elf, &header);
	list_sections(load, elf);
	return true;
}

static void add_symbol(struct table_load *load, struct symbol symbol)
{
	size_t next = load->focus ? vec_partition(load->focus, *it < symbol.start) : 0;
	struct gap *gap = load->focus ? &load->gaps[next] : NULL;

	if (!gap ||
	    (next < load->focus->len && load->focus->items[next] - symbol.start < symbol.size)) {
		vec_push(&load->symbols, symbol);
		return;
	}
	if (!gap->first.size || symbol.start < gap->first.start)
		gap->first = symbol;
	if (!gap->last.size || compare_symbols(&symbol, &gap->last) > 0)
		gap->last = symbol;
}

static void close_gaps(struct table_load *load)
{
	for (size_t i = 0; load->focus && i <= load->focus->len; i++) {
		if (load->gaps[i].first.size) {
			vec_push(&load->symbols, load->gaps[i].first);
			vec_push(&load->symbols, load->gaps[i].last);
		}
	}
	free(load->gaps);
}

static void read_symbols(struct table_load *load)
{
	GElf_Sym symbol;

	while (entries__next_symbol(&load->entries, &symbol)) {
		const struct section *section = section_of(load, &symbol);
		struct symbol entry = { .start = symbol.st_value,
					.name = symbol.st_name,
					.binding = GELF_ST_BIND(symbol.st_info),
					.is_mini = load->is_mini,
					.is_function = load->functions,
					.is_label = !symbol.st_size };

		if (!section || !is_wanted(&symbol, section, load->functions))
			continue;
		entry.size = MIN(symbol.st_size ?: UINT64_MAX, section->range.end - entry.start);
		if (symbol.st_size)
			add_symbol(load, entry);
		/* In .dynsym, the next symbol can be many functions away. */
		else if (load->entries.type == SHT_SYMTAB)
			vec_push(&load->labels, entry);
	}
}

static void put_in_order(struct table_load *load)
{
	close_gaps(load);
	vec_sort(&load->symbols, compare_symbols);
	add_labels(&load->symbols, &load->labels);
}

static void *read_in_background(void *context)
{
	struct table_load *load = context;

	read_symbols(load);
	put_in_order(load);
	close(load->entries.fd);
	return NULL;
}

static bool defer(struct table_load *load)
{
	int fd = load->entries.fd;

	if (load->entries.left.end - load->entries.left.start <= MAX_QUICK_BYTES)
		return false;
	/* The caller's descriptor may be closed meanwhile. */
	load->entries.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (load->entries.fd >= 0 && thread__start(&load->thread, read_in_background, load))
		return true;
	cleanup_fd(&load->entries.fd);
	load->entries.fd = fd;
	return false;
}

static void take_result(struct symbol_table *table)
{
	vec_symbol *symbols = &table->load->symbols;

	table->symbols =
		(vec_symbol){ alloc__resize(symbols->items, symbols->len, sizeof(struct symbol)),
			      symbols->len, symbols->len };
	vec_free(&table->load->labels);
	vec_free(&table->load->sections);
	vec_free(&table->load->far_sections);
	free(table->load);
	table->load = NULL;
}

void symbol_table__start(struct symbol_table *table, int fd, int mini_fd, bool functions,
			 bool may_defer, const vec_u64 *focus)
{
	struct table_load *load = NEW(struct table_load);
	struct range names;
	struct stat status;

	*table = (struct symbol_table){ .load = load, .started = true };
	load->functions = functions;
	if (prepare(load, fd, &table->strings)) {
		if (may_defer && mini_fd < 0 && defer(load))
			return;
		table->is_focused =
			focus && focus->len &&
			load->entries.left.end - load->entries.left.start > MAX_QUICK_BYTES;
		if (table->is_focused) {
			load->focus = focus;
			load->gaps = alloc__zeroed(focus->len + 1, sizeof(struct gap));
		}
		read_symbols(load);
	}
	load->is_mini = true;
	if (prepare(load, mini_fd, &names) && fstat(mini_fd, &status) == 0 &&
	    names.end - names.start <= (u64)status.st_size) {
		read_symbols(load);
		vec_reserve(&table->mini_names, names.end - names.start);
		table->mini_names.len = file__read_at(mini_fd, names.start, table->mini_names.items,
						      names.end - names.start);
	}
	put_in_order(load);
	take_result(table);
}

bool symbol_table__is_ready(struct symbol_table *table, bool wait)
{
	if (table->load &&
	    (wait ? pthread_join : pthread_tryjoin_np)(table->load->thread, NULL) == 0)
		take_result(table);
	return !table->load;
}

size_t symbol_table__bytes(const struct symbol_table *table)
{
	return table->symbols.len * sizeof(struct symbol) + table->mini_names.len;
}

void symbol_table__free(struct symbol_table *table)
{
	symbol_table__is_ready(table, true);
	vec_free(&table->symbols);
	vec_free(&table->mini_names);
	*table = (struct symbol_table){};
}
