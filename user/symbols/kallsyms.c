#include "symbols/kallsyms.h"

#include <signal.h>

#include "base/file.h"
#include "base/text.h"

void kallsyms__init(struct kallsyms *kallsyms, const char *path)
{
	*kallsyms = (struct kallsyms){ .path = path };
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

/* A line is "ADDRESS TYPE NAME", and for a module a tab and "[NAME]". */
static void add_line(struct kallsyms *kallsyms, char *line, u32 *last_module)
{
	struct kernel_symbol symbol = { .start = strtoull(line, &line, 16) };
	char *name, *module;

	if (!symbol.start || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) ||
	    line[2] != ' ')
		return;
	name = line + 3;
	name[strcspn(name, "\r\n")] = '\0';
	/* Every function has one of these for the padding before it. */
	if (text__starts_with(name, "__pfx_"))
		return;
	module = strchr(name, '\t');
	if (module) {
		*module++ = '\0';
		if (strcmp(kallsyms->names.items + *last_module, module) != 0)
			*last_module = add_name(kallsyms, module);
		symbol.module = *last_module;
	}
	symbol.name = ends_code(name) ? 0 : add_name(kallsyms, name);
	vec_push(&kallsyms->symbols, symbol);
}

/* Of several names for one address, the first that the kernel lists sorts last, and wins. */
static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->name, a->name);
}

static void *load(void *context)
{
	struct kallsyms *kallsyms = context;
	AUTO_FCLOSE FILE *file = file__open("%s", kallsyms->path);
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	u32 last_module = add_name(kallsyms, "");

	while (file && getline(&line, &capacity, file) > 0)
		add_line(kallsyms, line, &last_module);
	vec_sort(&kallsyms->symbols, compare_symbols);
	return NULL;
}

void kallsyms__prefetch(struct kallsyms *kallsyms)
{
	sigset_t all, previous;

	if (kallsyms->loading || kallsyms->loaded)
		return;
	/* Signals are the main thread's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	kallsyms->loading = pthread_create(&kallsyms->thread, NULL, load, kallsyms) == 0;
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool kallsyms__available(struct kallsyms *kallsyms)
{
	if (kallsyms->loading)
		pthread_join(kallsyms->thread, NULL);
	else if (!kallsyms->loaded)
		load(kallsyms);
	kallsyms->loading = false;
	kallsyms->loaded = true;
	return kallsyms->symbols.len > 0;
}

void kallsyms__free(struct kallsyms *kallsyms)
{
	if (kallsyms->loading)
		pthread_join(kallsyms->thread, NULL);
	vec_free(&kallsyms->symbols);
	vec_free(&kallsyms->names);
}

bool kallsyms__find(struct kallsyms *kallsyms, u64 address, struct kernel_function *function)
{
	/* No sizes are listed. Generated code lies in pools, with much between that has no name. */
	const u64 longest_function = 256 << 10;
	const struct kernel_symbol *symbol;
	size_t next;

	if (!kallsyms__available(kallsyms))
		return false;
	next = vec_partition(&kallsyms->symbols, it->start <= address);
	if (!next)
		return false;
	symbol = &kallsyms->symbols.items[next - 1];
	if (!symbol->name || address - symbol->start >= longest_function)
		return false;
	if ((next == kallsyms->symbols.len || symbol[1].module != symbol->module) &&
	    address - symbol->start >= PAGE_BYTES)
		return false;
	function->start = symbol->start;
	function->name = kallsyms->names.items + symbol->name;
	function->module = symbol->module ? kallsyms->names.items + symbol->module : NULL;
	return true;
}
