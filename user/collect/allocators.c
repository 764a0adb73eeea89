#include "collect/allocators.h"

#include "arch/probes.h"
#include "collect/code_sources.h"
#include "symbols/relocations.h"

/* Limits on what a hostile symbol table can make us do. */
#define MAX_FUNCTIONS 128
#define MAX_RETURNS 512
#define MAX_LOOK_UPS 64

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"
/* clang-format off */
#define OPERATOR(name, kind) \
	{ name, kind }, { name NOTHROW, kind }, { name ALIGNED, kind }, { name ALIGNED NOTHROW, kind }
/* clang-format on */

static const struct known_function {
	const char *name;
	enum probe_kind kind;
} known_functions[] = {
	{ "malloc", PROBE_MALLOC },
	{ "valloc", PROBE_MALLOC },
	{ "pvalloc", PROBE_MALLOC },
	{ "mallocx", PROBE_MALLOC },
	{ "calloc", PROBE_CALLOC },
	{ "realloc", PROBE_REALLOC },
	{ "rallocx", PROBE_REALLOC },
	{ "reallocarray", PROBE_REALLOCARRAY },
	{ "memalign", PROBE_MEMALIGN },
	{ "aligned_alloc", PROBE_MEMALIGN },
	{ "posix_memalign", PROBE_POSIX_MEMALIGN },
	{ "free", PROBE_FREE },
	{ "free_sized", PROBE_FREE },
	{ "free_aligned_sized", PROBE_FREE },
	{ "dallocx", PROBE_FREE },
	{ "sdallocx", PROBE_FREE },
	{ "mmap", PROBE_MMAP },
	{ "mmap64", PROBE_MMAP },
	{ "mremap", PROBE_MREMAP },
	{ "munmap", PROBE_MUNMAP },
	OPERATOR("_Znwm", PROBE_NEW),
	OPERATOR("_Znam", PROBE_NEW),
	OPERATOR("_ZdlPv", PROBE_FREE),
	OPERATOR("_ZdaPv", PROBE_FREE),
	OPERATOR("_ZdlPvm", PROBE_FREE),
	OPERATOR("_ZdaPvm", PROBE_FREE),
	/* std::get_new_handler marks a C++ runtime. */
	{ "_ZSt15get_new_handlerv", PROBE_NONE },
};

/* How many arguments the BPF program reads. */
static const u8 arguments[PROBE_RET] = {
	[PROBE_MALLOC] = 1,	  [PROBE_CALLOC] = 2,	[PROBE_REALLOC] = 2,
	[PROBE_REALLOCARRAY] = 3, [PROBE_MEMALIGN] = 2, [PROBE_POSIX_MEMALIGN] = 3,
	[PROBE_MMAP] = 4,	  [PROBE_MREMAP] = 3,	[PROBE_NEW] = 1,
	[PROBE_FREE] = 1,	  [PROBE_MUNMAP] = 2,
};

/* Which of them make the size, a bit each. */
static const u8 size_arguments[PROBE_RET] = {
	[PROBE_MALLOC] = 1,	  [PROBE_CALLOC] = 3,	[PROBE_REALLOC] = 2,
	[PROBE_REALLOCARRAY] = 6, [PROBE_MEMALIGN] = 2, [PROBE_POSIX_MEMALIGN] = 4,
	[PROBE_MMAP] = 2,	  [PROBE_MREMAP] = 4,	[PROBE_NEW] = 1,
};

struct found_function {
	u64 address;
	u64 size;
	enum probe_kind kind;
};

struct survey {
	VEC(struct found_function) functions;
	bool has_malloc;
	bool is_runtime;
};

static void add_function(struct survey *survey, const GElf_Sym *symbol, enum probe_kind kind)
{
	survey->is_runtime |= kind == PROBE_NONE;
	survey->has_malloc |= kind == PROBE_MALLOC;
	vec_for_each(function, &survey->functions) {
		if (function->address != symbol->st_value)
			continue;
		/* An alias of an operator new can throw too. */
		if (kind == PROBE_NEW)
			function->kind = kind;
		return;
	}
	if (kind != PROBE_NONE && survey->functions.len < MAX_FUNCTIONS)
		vec_push(&survey->functions,
			 (struct found_function){ symbol->st_value, symbol->st_size, kind });
}

typedef void function_visitor(void *context, const GElf_Sym *symbol, const char *name);

static void visit_functions(struct binary *file, const char *table, function_visitor *visit,
			    void *context)
{
	AUTO_ELF Elf *elf = binary__elf(file);
	GElf_Shdr header;
	Elf_Scn *section = elf ? elf__section_named(elf, table, &header) : NULL;
	Elf_Scn *strings = section ? elf_getscn(elf, header.sh_link) : NULL;
	Elf_Data *names = strings ? elf__section_data(strings) : NULL;
	const char *text = names && names->d_size ? names->d_buf : NULL;
	Elf_Data *symbols = text && !text[names->d_size - 1] ? elf__section_data(section) : NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF &&
		    symbol.st_name < names->d_size)
			visit(context, &symbol, text + symbol.st_name);
	}
}

static const struct known_function *known_as(const char *name)
{
	array_for_each(known, known_functions) {
		if (*name == *known->name && strcmp(name, known->name) == 0)
			return known;
	}
	return NULL;
}

bool allocator__describe(const char *name, u8 *sizes, u8 *out)
{
	const struct known_function *known = known_as(name);

	*sizes = known ? size_arguments[known->kind] : 0;
	*out = known && known->kind == PROBE_POSIX_MEMALIGN;
	return *sizes;
}

static void survey_function(void *context, const GElf_Sym *symbol, const char *name)
{
	const struct known_function *known = known_as(name);

	if (known)
		add_function(context, symbol, known->kind);
}

struct return_search {
	struct binary *file;
	vec_u64 found;
	u32 look_ups;
};

struct name_search {
	const char *name;
	u64 address;
};

static void match_name(void *context, const GElf_Sym *symbol, const char *name)
{
	struct name_search *search = context;

	if (strcmp(name, search->name) == 0)
		search->address = symbol->st_value;
}

u64 allocator__exported(struct binary *file, const char *name)
{
	struct name_search search = { .name = name };

	visit_functions(file, ".dynsym", match_name, &search);
	return search.address;
}

/* A function that has probes of its own takes the call over. */
static u64 resolve_jump(void *context, u64 target)
{
	struct return_search *search = context;
	const struct plt_entry *entry = relocations__plt_entry(search->file, target);

	if (!entry || known_as(entry->name) || search->look_ups++ >= MAX_LOOK_UPS)
		return target;
	return allocator__exported(search->file, entry->name) ?: target;
}

static bool has_soname(struct binary *file)
{
	AUTO_ELF Elf *elf = binary__elf(file);
	GElf_Shdr header;
	Elf_Scn *section = elf ? elf__section_named(elf, ".dynamic", &header) : NULL;
	Elf_Data *entries = section ? elf__section_data(section) : NULL;
	GElf_Dyn entry;

	for (int i = 0; entries && gelf_getdyn(entries, i, &entry); i++) {
		if (entry.d_tag == DT_SONAME)
			return true;
	}
	return false;
}

static bool offset_of(const struct binary *file, u64 address, u64 *offset)
{
	const struct segment *segment = binary__segment_at(file, address);

	if (!segment || !segment->executable || address - segment->address >= segment->file_size)
		return false;
	*offset = address - segment->address + segment->offset;
	return true;
}

static void add_probe(struct allocator *allocator, const struct binary *file, u64 address,
		      struct probe probe)
{
	if (!offset_of(file, address, &probe.offset))
		return;
	vec_for_each(other, &allocator->probes) {
		if (other->offset == probe.offset)
			return;
	}
	vec_push(&allocator->probes, probe);
}

static void add_entry(struct allocator *allocator, struct binary *file,
		      const struct found_function *function, bool may_hook,
		      struct return_search *returns)
{
	struct code_source source = code_source__of_file(file);
	bool gives_memory = function->kind < PROBE_FREE;
	struct probe probe = { .hooks_return = may_hook && function->kind < PROBE_NEW };
	struct entry_point point;
	u64 start;

	if (!offset_of(file, function->address, &start) ||
	    !arch__entry_point(&source, function->address, arguments[function->kind], &point))
		return;
	probe.kind = function->kind | (point.stepped ? PROBE_STEPPED : 0);
	add_probe(allocator, file, point.address, probe);
	allocator->releases |= !gives_memory;
	if (gives_memory)
		vec_push(&allocator->functions, (struct range){ start, start + function->size });
	if (gives_memory && !probe.hooks_return && function->kind != PROBE_WRAPPER &&
	    returns->found.len < MAX_RETURNS)
		arch__find_returns(&source, function->address, resolve_jump, returns,
				   &returns->found);
}

void allocator__find(struct allocator *allocator, struct binary *file, bool may_hook_returns,
		     bool only_mappings)
{
	struct survey survey = {};
	struct return_search returns = { .file = file };
	bool only_wraps;

	*allocator = (struct allocator){};
	if (file->bits != 64)
		return;
	visit_functions(file, ".dynsym", survey_function, &survey);
	/* A static PIE looks like a library, but exports nothing; libc.so.6 like a program. */
	allocator->is_in_program = !has_soname(file) && (file->is_program || !survey.functions.len);
	visit_functions(file, ".symtab", survey_function, &survey);
	allocator->has_malloc = survey.has_malloc;
	/* The operators of libstdc++ and libc++ call malloc and free, which saves most traps. */
	only_wraps = survey.is_runtime && !survey.has_malloc && !allocator->is_in_program;
	vec_for_each(function, &survey.functions) {
		if (only_mappings && !probe__is_of_mappings(function->kind))
			continue;
		if (only_wraps && function->kind == PROBE_NEW)
			function->kind = PROBE_WRAPPER;
		if (!only_wraps || function->kind != PROBE_FREE)
			add_entry(allocator, file, function, may_hook_returns, &returns);
	}
	for (size_t i = 0; i < MIN(returns.found.len, MAX_RETURNS); i++)
		add_probe(allocator, file, returns.found.items[i],
			  (struct probe){ .kind = PROBE_RET | PROBE_STEPPED });
	vec_free(&returns.found);
	vec_free(&survey.functions);
}

void allocator__free(struct allocator *allocator)
{
	vec_free(&allocator->probes);
	vec_free(&allocator->functions);
}
