#include "hist/diff_names.h"

#include "base/text.h"
#include "hist/caller_keys.h"
#include "profile/stacks.h"
#include "symbols/demangle.h"

#define COMM_CHARACTERS (COMM_LENGTH - 1)
#define DIGITS "0123456789"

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

static bool has_object(const struct profile *profile, const char *name)
{
	table_for_each(struct object, object, &profile->objects) {
		if (object->key.name && strcmp(object->key.name, name) == 0)
			return true;
	}
	return false;
}

static bool is_program(const struct profile *profile, const struct object *object)
{
	if (object->key.kind != OBJECT_FILE || !object->key.name)
		return false;
	vec_for_each(image, &profile->images) {
		if (strncmp(image->comm, object->key.name, COMM_CHARACTERS) == 0)
			return true;
	}
	return false;
}

/* The one program that `other` lacks, or NULL if there are none or several. */
static const char *own_program(const struct profile *profile, const struct profile *other)
{
	const char *found = NULL;

	table_for_each(struct object, object, &profile->objects) {
		if (!is_program(profile, object) || has_object(other, object->key.name))
			continue;
		if (found && strcmp(found, object->key.name) != 0)
			return NULL;
		found = object->key.name;
	}
	return found;
}

static u64 hash_of(const char *text)
{
	return hash__bytes(text, strlen(text));
}

static void find_overloads(const struct profile *profile, struct table *overloaded)
{
	struct first_seen {
		const char *key; /* the symbol */
		const char *linkage_name;
		u64 signature;
	};
	CLEANUP(table__free) struct table seen = TABLE_OF(struct first_seen);
	u32 overruns = 0;

	table_for_each(struct location, location, &profile->locations) {
		struct first_seen *first;
		AUTO_FREE char *signature = NULL;

		if (!location->symbol || !location->linkage_name)
			continue;
		first = table__intern(&seen, &location->symbol);
		if (first->linkage_name != location->linkage_name)
			signature = demangle__signature(location->linkage_name, &overruns);
		if (signature && first->signature && first->signature != hash_of(signature))
			table__intern(overloaded, &(u64){ hash_of(location->symbol) });
		first->linkage_name = location->linkage_name;
		first->signature = signature ? hash_of(signature) : first->signature;
	}
}

static bool is_other_build(const struct object_key *a, const struct object_key *b)
{
	if (a->build_id && b->build_id)
		return strcmp(a->build_id, b->build_id) != 0;
	return a->build_id || b->build_id || a->instance != b->instance;
}

static void add_both(struct table *hashes, const struct object *before, const struct object *after)
{
	table__intern(hashes, &(u64){ hash_of(before->key.name) });
	table__intern(hashes, &(u64){ hash_of(after->key.name) });
}

/* By object: 0 if it has no code with samples, else more for more of its DWARF. */
static u8 *source_levels(const struct profile *profile)
{
	u8 *levels = alloc__zeroed(profile->objects.len, sizeof(*levels));

	table_for_each(struct location, location, &profile->locations) {
		u32 object = location->key.object;
		u8 level = !location->source_file			  ? 1
			   : profile__object(profile, object)->source_gap ? 2
									  : 3;

		levels[object] = MAX(levels[object], level);
	}
	return levels;
}

static bool has_twin(const struct profile *profile, const struct object *model)
{
	table_for_each(struct object, object, &profile->objects) {
		if (text__same(object->key.name, model->key.name) &&
		    !is_other_build(&object->key, &model->key))
			return true;
	}
	return false;
}

static void compare_objects(const struct profile *old, const struct profile *new,
			    struct rename *rename)
{
	AUTO_FREE u8 *old_levels = source_levels(old), *new_levels = source_levels(new);

	table_for_each(struct object, before, &old->objects) {
		const char *name = before->key.name;
		u8 had = old_levels[table__id(&old->objects, before)];

		if (object__belongs_to_image(&before->key) || !name)
			continue;
		if (rename->old && strcmp(name, rename->old) == 0)
			name = rename->new;
		table_for_each(struct object, after, &new->objects) {
			u8 has = new_levels[table__id(&new->objects, after)];

			if (!text__same(name, after->key.name))
				continue;
			/* Two containers can each have a file of that name, in both runs. */
			if (is_other_build(&before->key, &after->key) && has_twin(new, before) &&
			    has_twin(old, after))
				continue;
			if (had && has && had != has)
				add_both(&rename->uneven_source, before, after);
			if (before->key.kind == OBJECT_FILE &&
			    is_other_build(&before->key, &after->key))
				add_both(&rename->rebuilt, before, after);
			if (before->symbols && after->symbols &&
			    before->symbols != after->symbols) {
				add_both(&rename->uneven, before, after);
				rename->uneven_example = rename->uneven_example ?: name;
			}
		}
	}
}

struct rename rename__find(const struct profile *old, const struct profile *new)
{
	const struct table hashes = SET_OF(u64);
	struct rename rename = {
		own_program(old, new), own_program(new, old), hashes, hashes, hashes, hashes, NULL
	};

	/* On a host that is sampled all day, programs come and go. */
	if (!rename.old || !rename.new || (new->info.whole_host &&profile__is_from_daemon(new)))
		rename.old = rename.new = NULL;
	compare_objects(old, new, &rename);
	find_overloads(old, &rename.overloaded);
	find_overloads(new, &rename.overloaded);
	return rename;
}

void rename__free(struct rename *rename)
{
	table__free(&rename->overloaded);
	table__free(&rename->rebuilt);
	table__free(&rename->uneven);
	table__free(&rename->uneven_source);
}

/* A new string, or NULL. Other functions go by their names, whatever became of their parameters. */
static char *overload_of(const struct rename *rename, const struct location *location)
{
	if (!location->symbol || !location->linkage_name ||
	    !table__find(&rename->overloaded, &(u64){ hash_of(location->symbol) }))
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
	size_t digits = dot ? strspn(dot + 1, DIGITS) : 0;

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
				  &(u64){ hash_of(name) }))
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

struct event_name {
	char text[128];
};

/* An event's name without its PMU and modifiers. */
static struct event_name plain_name(const struct event *event)
{
	const char *name = event->name, *slash = strchr(name, '/'), *colon = strrchr(name, ':');
	size_t length = strlen(name);
	struct event_name plain;

	if (event->kind == EVENT_MEMORY && (strcasestr(name, "load") || strcasestr(name, "store")))
		return strcasestr(name, "load") ? (struct event_name){ "loads" }
						: (struct event_name){ "stores" };
	if (slash && slash[1] != '/' && slash[1 + strcspn(slash + 1, "=,/")] != '=') {
		name = slash + 1;
		length = strcspn(name, ",/");
	} else if (slash && (strstr(slash, "event=") || strstr(slash, "config="))) {
		/* Any term of a raw event may say what it counts. */
		length = strrchr(name, '/') - name;
	} else if (slash) {
		length = slash - name;
	} else if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")]) {
		length = colon - name;
	}
	if (length == strlen("cpu-cycles") && text__starts_with(name, "cpu-cycles")) {
		name += strlen("cpu-");
		length -= strlen("cpu-");
	}
	snprintf(plain.text, sizeof(plain.text), "%.*s", (int)length, name);
	return plain;
}

static bool counts_all_faults(const struct event *event)
{
	struct event_name plain = plain_name(event);

	return event->kind == EVENT_FAULTS || strcmp(plain.text, "page-faults") == 0 ||
	       strcmp(plain.text, "faults") == 0;
}

bool event__is_like(const struct event *a, const struct event *b)
{
	if (counts_all_faults(a) && counts_all_faults(b))
		return true;
	if (a->kind != b->kind || a->counts_time != b->counts_time)
		return false;
	return a->counts_time || strcmp(plain_name(a).text, plain_name(b).text) == 0;
}
