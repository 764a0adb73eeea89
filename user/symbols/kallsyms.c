#include "symbols/kallsyms.h"

#include "base/file.h"
#include "base/text.h"
#include "base/thread.h"
#include "symbols/kernel_names.h"

void kallsyms__init(struct kallsyms *kallsyms, const char *path)
{
	*kallsyms = (struct kallsyms){ .path = path };
}

void kallsyms__init_live(struct kallsyms *kallsyms)
{
	kallsyms__init(kallsyms, RUNNING_KALLSYMS);
	kallsyms->live = kernel_names__open();
	kallsyms->loaded = kallsyms->live;
}

static u32 add_name(struct kallsyms *kallsyms, const char *name)
{
	size_t at = kallsyms->names.len, size = strlen(name) + 1;

	vec_splice(&kallsyms->names, at, 0, name, size);
	return at;
}

static bool ends_code(const char *name)
{
	return strcmp(name, "_etext") == 0 || strcmp(name, "_einittext") == 0;
}

/* A line is "ADDRESS TYPE NAME", and for a module "[NAME]". */
static void add_line(struct kallsyms *kallsyms, char *line, u32 *last_module)
{
	const char *blanks = " \t\r\n", *type, *name, *module;
	struct kernel_symbol symbol = { .start = strtoull(line + text__mark_length(line, SIZE_MAX),
							  &line, 16) };

	if (!symbol.start || !*line || !strchr(blanks, *line))
		return;
	type = strtok_r(line, blanks, &line);
	if (!type || type[1] || !strchr("tTwW", type[0]))
		return;
	name = strtok_r(NULL, blanks, &line);
	/* Every function has one of these for the padding before it. */
	if (!name || text__starts_with(name, "__pfx_"))
		return;
	module = strtok_r(NULL, blanks, &line);
	if (module) {
		if (strcmp(kallsyms->names.items + *last_module, module) != 0)
			*last_module = add_name(kallsyms, module);
		symbol.module = *last_module;
	}
	symbol.name = ends_code(name) ? 0 : add_name(kallsyms, name);
	vec_push(&kallsyms->symbols, symbol);
}

/* How far the recorded kernel was from the listed one. False if that cannot be told. */
static bool find_slide(struct kallsyms *kallsyms, u64 *slide)
{
	const struct kernel_layout *layout = kallsyms->layout;

	*slide = 0;
	vec_for_each(symbol, &kallsyms->symbols) {
		if (layout->anchor_address && !symbol->module && symbol->name &&
		    strcmp(kallsyms->names.items + symbol->name, layout->anchor) == 0) {
			*slide = layout->anchor_address - symbol->start;
			return !*slide || layout->proof != PROOF_NONE;
		}
	}
	kallsyms->lacks_anchor = layout->anchor_address && layout->proof == PROOF_USER;
	return layout->proof == PROOF_USER;
}

/* Whether the module whose symbols begin at `first` is listed where it was recorded. */
static bool is_module_in_place(const struct kallsyms *kallsyms, const struct kernel_symbol *first)
{
	const struct kernel_symbol *end = kallsyms->symbols.items + kallsyms->symbols.len;
	u64 lowest = UINT64_MAX;

	for (const struct kernel_symbol *at = first; at < end && at->module == first->module; at++)
		lowest = MIN(lowest, at->start);
	vec_for_each(module, &kallsyms->layout->modules) {
		if (strcmp(module->name, kallsyms->names.items + first->module) != 0)
			continue;
		if (kallsyms->layout->proof == PROOF_USER)
			return module->start <= lowest && lowest < module->end;
		return PAGE_DOWN(lowest) == module->start;
	}
	return false;
}

/* Before the sort, while each module's symbols are together. */
static void fit_to_layout(struct kallsyms *kallsyms)
{
	u32 module = 0;
	bool in_place = false;
	size_t kept = 0;
	u64 slide;

	if (!find_slide(kallsyms, &slide))
		kallsyms->symbols.len = 0;
	vec_for_each(symbol, &kallsyms->symbols) {
		if (symbol->module && symbol->module != module)
			in_place = is_module_in_place(kallsyms, symbol);
		module = symbol->module;
		symbol->start += module ? 0 : slide;
		if (!module || in_place)
			kallsyms->symbols.items[kept++] = *symbol;
	}
	kallsyms->symbols.len = kept;
}

/* Of several names for one address, the first that the kernel lists sorts last, and wins. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->name, a->name);
}

static void read_file(struct kallsyms *kallsyms, const char *path)
{
	AUTO_FCLOSE FILE *file = path ? file__open("%s", path) : NULL;
	u32 last_module = add_name(kallsyms, "");
	/* The kernel's longest name has 512 bytes. */
	char line[1024];
	size_t bytes = 0;

	/* It may be a pipe. A line with a NUL in it counts as a full one. */
	while (file && bytes <= MAX_KALLSYMS_BYTES && fgets(line, sizeof(line), file) && line[0]) {
		size_t length = strlen(line);

		bytes += line[length - 1] == '\n' || feof(file) ? length : sizeof(line) - 1;
		add_line(kallsyms, line, &last_module);
	}
	kallsyms->is_too_large |= bytes > MAX_KALLSYMS_BYTES;
	if (bytes > MAX_KALLSYMS_BYTES)
		vec_free(&kallsyms->symbols);
	if (kallsyms->layout)
		fit_to_layout(kallsyms);
}

static void *load(void *context)
{
	struct kallsyms *kallsyms = context;

	read_file(kallsyms, kallsyms->path);
	if (!kallsyms->symbols.len)
		read_file(kallsyms, kallsyms->fallback);
	vec_sort(&kallsyms->symbols, compare_symbols);
	return NULL;
}

void kallsyms__prefetch(struct kallsyms *kallsyms)
{
	if (!kallsyms->loading && !kallsyms->loaded)
		kallsyms->loading = thread__start(&kallsyms->thread, load, kallsyms);
}

bool kallsyms__available(struct kallsyms *kallsyms)
{
	if (kallsyms->loading)
		pthread_join(kallsyms->thread, NULL);
	else if (!kallsyms->loaded)
		load(kallsyms);
	kallsyms->loading = false;
	kallsyms->loaded = true;
	return kallsyms->live || kallsyms->symbols.len > 0;
}

void kallsyms__free(struct kallsyms *kallsyms)
{
	if (kallsyms->loading)
		pthread_join(kallsyms->thread, NULL);
	kernel_names__close(&kallsyms->live);
	vec_free(&kallsyms->symbols);
	vec_free(&kallsyms->names);
}

bool kallsyms__find(struct kallsyms *kallsyms, u64 address, struct kernel_function *function)
{
	/* No sizes are listed. Generated code lies in pools, with much between that has no name. */
	const u64 longest_function = 256 << 10;
	const struct kernel_symbol *symbol;
	bool is_last;
	size_t next;
	u64 size;

	if (kallsyms->live)
		return kernel_names__find(kallsyms->live, address, function);
	if (!kallsyms__available(kallsyms))
		return false;
	next = vec_partition(&kallsyms->symbols, it->start <= address);
	if (!next)
		return false;
	symbol = &kallsyms->symbols.items[next - 1];
	size = next < kallsyms->symbols.len ? symbol[1].start - symbol->start : UINT64_MAX;
	is_last = next == kallsyms->symbols.len || symbol[1].module != symbol->module;
	size = MIN(size, is_last ? PAGE_BYTES : longest_function);
	if (!symbol->name || address - symbol->start >= size)
		return false;
	function->size = size;
	function->start = symbol->start;
	function->name = kallsyms->names.items + symbol->name;
	function->module = symbol->module ? kallsyms->names.items + symbol->module : NULL;
	return true;
}
