#include "symbols/symtab.h"

#include "base/file.h"
#include "symbols/frames.h"
#include "symbols/go_table.h"
#include "symbols/held.h"
#include "symbols/mini_debug.h"

#define MAX_NAME_BYTES 4096
/* How many earlier symbols a look-up tries, for those that enclose others. */
#define MAX_NESTING 32
#define MAX_ALIASES 32
#define MAX_WHOLE_TABLE_BYTES (2 << 20)

static const struct symbol *find(const vec_symbol *symbols, u64 address, struct range *around)
{
	size_t next;

	if (!symbols) {
		*around = (struct range){ address, address + 1 };
		return NULL;
	}
	next = vec_partition(symbols, it->start <= address);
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

/* NULL while another thread reads them. */
static const vec_symbol *symbols_of(struct binary *binary, bool functions)
{
	struct build *build = builds__with_symbols(binary);
	struct symbol_table *table = functions ? &build->functions : &build->variables;
	bool hurried = build->owner->hurried;

	if (!table->started) {
		int fd = build__symbol_file(build);
		AUTO_CLOSE int mini = functions && build->has_mini ? mini_debug__unpack(fd) : -1;

		symbol_table__start(table, fd, mini, functions, hurried,
				    functions ? &build->focus : NULL);
	}
	return symbol_table__is_ready(table, !hurried) ? &table->symbols : NULL;
}

void symtab__focus(struct binary *binary, const vec_u64 *addresses)
{
	struct build *build = binary->owner->continuous ? builds__of(binary) : NULL;

	if (!build)
		return;
	if (build->functions.is_focused)
		symbol_table__free(&build->functions);
	vec_free(&build->focus);
	if (!addresses)
		return;
	vec_splice(&build->focus, 0, 0, addresses->items, addresses->len);
	vec_sort(&build->focus, compare_u64);
}

bool symtab__is_too_large(const struct binary *binary)
{
	u64 bytes =
		MAX(binary->symtab_bytes, binary->build ? binary->build->debug.symtab_bytes : 0);

	/* With so many unwind entries, it has large tables, and few functions that lack an entry.
	 */
	return binary->owner->continuous &&
	       (binary->unread_frames || bytes > MAX_WHOLE_TABLE_BYTES);
}

static bool is_in_focus(const struct build *build, u64 address)
{
	size_t at = vec_partition(&build->focus, *it < address);

	return !build->functions.is_focused ||
	       (at < build->focus.len && build->focus.items[at] == address);
}

static const struct symbol *listed_function(struct binary *binary, u64 address,
					    struct range *around)
{
	const struct symbol *symbol = find(symbols_of(binary, true), address, around);
	struct range frame = { address, address + 1 };

	if (!symbol || !symbol->is_label)
		return symbol;
	if (!is_in_focus(binary->build, address))
		return NULL;
	/* The functions that follow a label may have lost their own symbols. */
	if (frames__find(binary, address, &frame) && frame.start > symbol->start)
		symbol = NULL;
	if (!range__has(frame, address))
		frame = (struct range){ address, address + 1 };
	*around = range__intersection(*around, frame);
	return symbol;
}

/* Go's table comes first, so that stripping changes no name. */
const struct symbol *symtab__function_around(struct binary *binary, u64 address,
					     struct range *around)
{
	struct go_function function;

	if (!go_table__function(binary, address, &function))
		return listed_function(binary, address, around);
	builds__of(binary);
	*around = range__intersection(*around, function.range);
	binary->go->symbol = (struct symbol){ .start = function.range.start,
					      .size = function.range.end - function.range.start,
					      .name = function.name,
					      .is_go = true,
					      .is_function = true };
	return &binary->go->symbol;
}

const struct symbol *symtab__function(struct binary *binary, u64 address)
{
	return symtab__function_around(binary, address, &(struct range){});
}

const struct symbol *symtab__variable(struct binary *binary, u64 address, struct range *around)
{
	return find(symbols_of(binary, false), address, around);
}

const struct symbol *symtab__variable_of(struct binary *binary, u64 start, u64 size)
{
	const vec_symbol *variables = symbols_of(binary, false) ?: &(vec_symbol){};
	size_t next = vec_partition(variables,
				    it->start < start || (it->start == start && it->size >= size));
	const struct symbol *symbol = next ? &variables->items[next - 1] : NULL;

	return symbol && symbol->start == start && symbol->size == size ? symbol : NULL;
}

static char *read_name(int fd, const struct symbol_table *table, const struct symbol *symbol)
{
	u64 all =
		symbol->is_mini ? table->mini_names.len : table->strings.end - table->strings.start;
	char name[MAX_NAME_BYTES];
	size_t size;

	if (symbol->name >= all)
		return NULL;
	size = MIN(sizeof(name) - 1, all - symbol->name);
	if (symbol->is_mini)
		memcpy(name, table->mini_names.items + symbol->name, size);
	else
		size = file__read_at(fd, table->strings.start + symbol->name, name, size);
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

static char *best_name(struct binary *binary, const struct symbol *symbol)
{
	struct build *build = binary->build;
	const struct symbol_table *table =
		symbol->is_function ? &build->functions : &build->variables;
	int fd = build__symbol_file(build);
	u64 best_rank = UINT64_MAX;
	char *best = NULL;

	/* find() returns the last of a run of aliases. */
	for (size_t i = symbol - table->symbols.items + 1, tried = 0; i-- && tried < MAX_ALIASES;
	     tried++) {
		const struct symbol *alias = &table->symbols.items[i];
		char *name;

		if (alias->start != symbol->start || alias->size != symbol->size)
			break;
		name = read_name(fd, table, alias);
		if (name && alias_rank(alias, name) <= best_rank) {
			best_rank = alias_rank(alias, name);
			free(best);
			best = name;
		} else {
			free(name);
		}
	}
	if (build->symbol_copy && held__is_overwritten(build->symbol_copy)) {
		free(best);
		return NULL;
	}
	return best;
}

char *symtab__name(struct binary *binary, const struct symbol *symbol)
{
	return symbol->is_go ? go_table__name(binary, symbol->name) : best_name(binary, symbol);
}
