#include "hist/diff_names.h"

#include "base/text.h"
#include "hist/caller_keys.h"
#include "profile/stacks.h"
#include "symbols/demangle.h"
#include "symbols/jit_names.h"

enum name_trait {
	NAMES_CODE = 1,
	NAMES_DATA = 2,
	NAMES_FILE = 4,
	NAMES_COMM = 8,
	HAS_OFFSET = 16,
	NEVER_STABLE = 32,
	NAMES_SOURCE = 64,
};

static u32 traits_of(const struct column *key)
{
	static const struct {
		const char *key;
		u32 traits;
	} keys[] = {
		{ "symbol", NAMES_CODE | NAMES_FILE },
		{ "symbol_iaddr", NAMES_CODE | NAMES_FILE | HAS_OFFSET },
		{ "srcline", NAMES_SOURCE | NEVER_STABLE },
		{ "inline_chain", NAMES_SOURCE | NEVER_STABLE },
		{ "srcfile", NAMES_SOURCE },
		{ "inlined", NAMES_SOURCE },
		{ "dso", NAMES_FILE },
		{ "variable", NAMES_DATA | NAMES_FILE },
		{ "symbol_daddr", NAMES_DATA | HAS_OFFSET },
		{ "dcacheline", NAMES_DATA | HAS_OFFSET },
		{ "dso_daddr", NAMES_FILE },
		{ "comm", NAMES_COMM },
		{ "compilation", NEVER_STABLE },
		{ "pid", NEVER_STABLE },
		{ "tid", NEVER_STABLE },
		{ "container_id", NEVER_STABLE },
	};

	array_for_each(entry, keys) {
		if (strcmp(entry->key, key->name) == 0)
			return entry->traits;
	}
	return 0;
}

/* A new string, or NULL. Other functions go by their names, whatever became of their parameters. */
static char *overload_of(const struct rename *rename, const struct location *location)
{
	if (!location->symbol || !location->linkage_name ||
	    !table__find(&rename->overloaded, &(u64){ hash__text(location->symbol) }))
		return NULL;
	return demangle__signature(location->linkage_name, &(u32){ 0 });
}

/* The length of `name` without its last ".WORD", or all of it if it does not end so. */
static size_t without_word(const char *name, size_t length, const char *word)
{
	size_t size = strlen(word);

	return length > size && memcmp(name + length - size, word, size) == 0 ? length - size
									      : length;
}

static size_t without_number(const char *name, size_t length)
{
	const char *dot = memrchr(name, '.', length);
	size_t digits = dot ? strspn(dot + 1, DECIMAL_DIGITS) : 0;

	return digits && dot > name && dot + 1 + digits == name + length ? (size_t)(dot - name)
									 : length;
}

static size_t without_suffix(const char *name, size_t length, u32 traits)
{
	static const struct suffix {
		const char *word;
		bool needs_number;
		bool splits; /* a piece of the function, with offsets of its own */
	} suffixes[] = {
		{ ".constprop", true, false },	 { ".isra", true, false },
		{ ".lto_priv", true, false },	 { ".llvm", true, false },
		{ ".__uniq", true, false },	 { ".specialized", true, false },
		{ ".localalias", false, false }, { ".part", true, true },
		{ ".cold", false, true },
	};
	size_t bare = without_number(name, length);

	array_for_each(suffix, suffixes) {
		size_t stem = without_word(name, bare, suffix->word);

		if (stem < bare && (bare < length || !suffix->needs_number) &&
		    !(suffix->splits && (traits & HAS_OFFSET)))
			return stem;
	}
	/* gcc numbers a function's static variables. */
	return traits & NAMES_DATA ? bare : length;
}

static size_t stem_length(const char *name, size_t length, u32 traits)
{
	for (size_t stem; (stem = without_suffix(name, length, traits)) < length;)
		length = stem;
	return length;
}

/* Where "+0x1f" or "-0x20" starts, or the end. */
static size_t offset_position(const char *text)
{
	const char *x = strrchr(text, 'x');

	return x && x - text > 2 && x[-1] == '0' && strchr("+-", x[-2]) ? (size_t)(x - 2 - text)
									: strlen(text);
}

static bool has_own_name(const struct entry *entry, u32 traits)
{
	const struct row *row = &entry->first;

	if (traits & NAMES_CODE)
		return row__location(row)->symbol;
	return (traits & NAMES_DATA) &&
	       profile__place(row->profile, row->data->key.place)->variable;
}

/* The file that has to be one row, since only one run can tell its symbols apart; or NULL. */
static const char *uneven_file(const struct rename *rename, const struct row *row, u32 traits)
{
	u32 object = NO_ID;
	const char *name;

	if (traits & (NAMES_CODE | NAMES_SOURCE))
		object = row__location(row)->key.object;
	else if (traits & NAMES_DATA)
		object = profile__place(row->profile, row->data->key.place)->key.object;
	name = object == NO_ID ? NULL : profile__object(row->profile, object)->key.name;
	if (!name || !table__find(traits & NAMES_SOURCE ? &rename->uneven_source : &rename->uneven,
				  &(u64){ hash__text(name) }))
		return NULL;
	return text__same(name, rename->old) ? rename->new : name;
}

static void format_stably(const struct rename *rename, const struct column *key,
			  const struct entry *entry, struct cell *cell)
{
	u32 traits = traits_of(key);
	char *text = cell->text, offset[32];
	const char *uneven = uneven_file(rename, &entry->first, traits);
	AUTO_FREE char *overload = NULL;
	size_t length;

	column__format(key, entry, cell);
	if (uneven)
		cell__print(cell, "%s (whole file)", uneven);
	if (uneven || cell->kind != CELL_TEXT)
		return;
	if ((traits & NAMES_CODE) && row__is_generated(&entry->first)) {
		jit_names__steady(text);
		return;
	}
	length = offset_position(text);
	snprintf(offset, sizeof(offset), "%.31s", text + length);
	overload = traits & NAMES_CODE ? overload_of(rename, row__location(&entry->first)) : NULL;
	/* Its addresses say nothing of the other build's. */
	if ((traits & NAMES_CODE) && !has_own_name(entry, traits) &&
	    table__find(&rename->rebuilt, &(u64){ hash__bytes(text, length) })) {
		snprintf(offset, sizeof(offset), " (no symbol)");
		snprintf(text + length, sizeof(cell->text) - length, "%s", offset);
	}
	if (overload) {
		cell__print(cell, "%s%s", overload, offset);
	} else if (has_own_name(entry, traits)) {
		memmove(text + stem_length(text, length, traits), text + length,
			strlen(text + length) + 1);
	} else if (!rename->old) {
		return;
	} else if ((traits & NAMES_COMM) && strncmp(text, rename->old, COMM_CHARACTERS) == 0) {
		cell__print(cell, "%.*s", COMM_CHARACTERS, rename->new);
	} else if ((traits & NAMES_FILE) && length == strlen(rename->old) &&
		   memcmp(text, rename->old, length) == 0) {
		cell__print(cell, "%s%s", rename->new, offset);
	}
}

/* A caller is named as a row of its own would be. Returns the key for `*as`, which uses `code`. */
static const struct column *as_own_code(const struct column *key, struct entry *as,
					struct code_row *code)
{
	const struct column *own = column__of_own_code(key);
	struct row caller;

	if (!own || !row__caller(&as->first, code, &caller) ||
	    profile__mark(caller.profile, code->key.location))
		return key;
	as->first = caller;
	return own;
}

void stable__format(const struct rename *rename, const struct column *key,
		    const struct entry *entry, struct cell *cell)
{
	struct entry as = *entry;
	struct code_row code;

	format_stably(rename, as_own_code(key, &as, &code), &as, cell);
}

bool stable__is_raw(const struct column *key, const struct entry *entry, const struct cell *cell)
{
	struct entry as = *entry;
	struct code_row code;
	u32 traits = traits_of(as_own_code(key, &as, &code));

	if (cell->kind == CELL_UNKNOWN)
		return false;
	if ((traits & NEVER_STABLE) || ((traits & NAMES_CODE) && (traits & HAS_OFFSET)))
		return true;
	/* A file's unnamed code is either of one build, or all one row. */
	if ((traits & NAMES_CODE) && !text__starts_with(cell->text, "0x"))
		return false;
	return (traits & (NAMES_CODE | HAS_OFFSET)) && !has_own_name(&as, traits);
}

static void add_once(vec_string *names, const char *name, size_t length)
{
	char *copy = alloc__zeroed(length + 1, 1);

	memcpy(copy, name, strnlen(name, length));
	vec_for_each(known, names) {
		if (strcmp(*known, copy) == 0) {
			free(copy);
			return;
		}
	}
	vec_push(names, copy);
}

/* Programs' names are compared up to `limit`. */
static void copy_names(vec_string *into, const vec_string *names, const struct rename *rename,
		       size_t limit)
{
	vec_for_each(name, names) {
		add_once(into, *name, strlen(*name));
		if (rename->old && (strncmp(*name, rename->old, limit) == 0 ||
				    strncmp(*name, rename->new, limit) == 0)) {
			add_once(into, rename->old, strnlen(rename->old, limit));
			add_once(into, rename->new, strnlen(rename->new, limit));
		}
	}
}

static void copy_functions(vec_string *into, const vec_string *names, const struct rename *rename,
			   const struct profile *profile)
{
	vec_for_each(name, names) {
		size_t stem = stem_length(*name, strlen(*name), NAMES_CODE);

		add_once(into, *name, strlen(*name));
		table_for_each(struct location, location, &profile->locations) {
			const char *symbol = location->symbol;
			AUTO_FREE char *overload = overload_of(rename, location);

			if (text__same(overload, *name) ||
			    (symbol && strncmp(symbol, *name, stem) == 0 &&
			     stem_length(symbol, strlen(symbol), NAMES_CODE) == stem))
				add_once(into, symbol, strlen(symbol));
		}
	}
}

void stable__copy_filters(struct view *into, const struct view *view, const struct rename *rename,
			  const struct profile *profile)
{
	copy_names(&into->comms, &view->comms, rename, COMM_CHARACTERS);
	vec_for_each(name, &view->containers)
		add_once(&into->containers, *name, strlen(*name));
	copy_names(&into->dsos, &view->dsos, rename, CELL_TEXT_SIZE);
	copy_functions(&into->symbols, &view->symbols, rename, profile);
	copy_functions(&into->under, &view->under, rename, profile);
}
