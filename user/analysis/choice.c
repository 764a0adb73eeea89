#include "analysis/choice.h"

#include <limits.h>

#include "base/text.h"
#include "hist/hist.h"

#define BUILD_ID_DIGITS 12

struct known_function {
	struct function_identity key;
	struct ranked ranked;
};

static int compare_ranked(const void *a, const void *b)
{
	const struct ranked *left = a, *right = b;

	return COMPARE(right->overhead, left->overhead)
		       ?: COMPARE(right->samples, left->samples)
		       ?: strcmp(left->function.symbol ?: "", right->function.symbol ?: "")
		       ?: COMPARE(left->function.object, right->function.object)
		       ?: COMPARE(left->function.start, right->function.start);
}

vec_ranked choice__rank(const struct profile *profile, const struct view *view)
{
	const struct column *keys[] = { columns__named("symbol"), columns__named("dso") };
	CLEANUP(table__free) struct table known = TABLE_OF(struct known_function);
	struct view by_symbol = *view;
	vec_ranked all = {};

	by_symbol.sort = by_symbol.fields = (vec_column){ .items = keys, .len = ARRAY_SIZE(keys) };
	by_symbol.sort_extends = by_symbol.fields_extend = false;
	/* They are sorted below. */
	by_symbol.has_limit = true;
	by_symbol.limit = 1;
	vec_for_each(event, &profile->events) {
		CLEANUP(hist__free)
		struct hist hist = hist__build(profile, *event, &by_symbol, false, 0);

		vec_for_each(entry, &hist.entries) {
			const struct location *location = row__location(&entry->first);
			struct function function = function__of(profile, location);
			struct function_identity key = function__identity(&function, profile);
			struct known_function *found = table__intern(&known, &key);
			struct ranked *sum = &found->ranked;

			*sum = (struct ranked){ function, location->linkage_name,
						MAX(sum->overhead, entry->overhead),
						sum->samples + entry->totals.samples };
		}
	}
	table_for_each(struct known_function, function, &known)
		vec_push(&all, function->ranked);
	vec_sort(&all, compare_ranked);
	return all;
}

static bool has_namesake(const struct profile *profile, const struct object *object)
{
	table_for_each(struct object, other, &profile->objects) {
		if (other != object && other->key.name == object->key.name)
			return true;
	}
	return false;
}

void choice__handle(const struct profile *profile, const struct function *function,
		    struct cell *handle)
{
	const struct object *object = profile__object(profile, function->object);
	const char *dso = function__name(function, profile, handle) ?: "";

	if (object->key.kind == OBJECT_FILE && has_namesake(profile, object))
		dso = object->key.build_id ?: object->path ?: dso;
	cell__print(handle, "%.*s+0x%" PRIx64,
		    dso == object->key.build_id ? BUILD_ID_DIGITS : PATH_MAX, dso, function->start);
}

struct wanted {
	const struct profile *profile;
	char *name;
	char *stem; /* before a last "+0x..."; or the whole name */
	u64 offset;
	bool has_offset;
	bool in_kernel;
};

static bool has_name(const struct wanted *wanted, const struct ranked *ranked)
{
	const char *symbol = ranked->function.symbol;

	return text__same(symbol, wanted->name) || text__same(symbol, wanted->stem) ||
	       text__same(ranked->linkage_name, wanted->name);
}

static bool is_in_kernel(const struct wanted *wanted, const struct ranked *ranked)
{
	return profile__object(wanted->profile, ranked->function.object)->key.kind == OBJECT_KERNEL;
}

/* `read` and `memcpy` are the program's, unless they are spelled "[k] read". */
static bool has_name_and_mode(const struct wanted *wanted, const struct ranked *ranked)
{
	return has_name(wanted, ranked) && is_in_kernel(wanted, ranked) == wanted->in_kernel;
}

static bool is_in_object(const struct wanted *wanted, const struct function *function)
{
	const struct object *object = profile__object(wanted->profile, function->object);

	return text__same(function->module ?: object->key.name, wanted->stem) ||
	       text__same(object->path, wanted->stem) ||
	       (object->key.build_id && strlen(wanted->stem) >= BUILD_ID_DIGITS &&
		text__starts_with(object->key.build_id, wanted->stem));
}

static bool starts_there(const struct wanted *wanted, const struct ranked *ranked)
{
	return wanted->has_offset && ranked->function.start == wanted->offset &&
	       is_in_object(wanted, &ranked->function);
}

/* A report shows an instruction of a function that has no name as OBJECT+0xADDRESS. */
static bool has_address(const struct wanted *wanted, const struct ranked *ranked)
{
	const struct function *function = &ranked->function;
	const struct function_code *code =
		profile__function(wanted->profile, function->object, function->start);

	return wanted->has_offset && code && wanted->offset - function->start < code->size &&
	       is_in_object(wanted, function);
}

/* ns::Table<int>::find<long> goes by find, Table<int>::find and find<long>; gcc's f.part.0 by f. */
static bool has_short_name(const struct wanted *wanted, const struct ranked *ranked)
{
	const char *symbol = ranked->function.symbol ?: "";
	size_t length = strlen(wanted->stem);
	int depth = 0;

	for (const char *at = symbol; *at; at++) {
		bool begins = at == symbol || (at - symbol >= 2 && at[-1] == ':' && at[-2] == ':');

		if (!depth && begins && strncmp(at, wanted->stem, length) == 0 &&
		    (!at[length] || at[length] == '.' ||
		     (strchr("<[", at[length]) && strchr(">]", symbol[strlen(symbol) - 1]) &&
		      !strstr(at + length, ">::"))))
			return true;
		depth += (*at == '<') - (*at == '>');
	}
	return false;
}

static bool keep_matches(vec_ranked *functions, const struct wanted *wanted,
			 bool (*matches)(const struct wanted *, const struct ranked *))
{
	size_t kept = 0;

	vec_for_each(function, functions) {
		if (matches(wanted, function))
			functions->items[kept++] = *function;
	}
	functions->len = kept ?: functions->len;
	return kept;
}

static void split_offset(struct wanted *wanted)
{
	char *plus = strrchr(wanted->stem, '+'), *end;

	if (!plus || strncasecmp(plus, "+0x", 3) != 0)
		return;
	wanted->offset = strtoull(plus + 1, &end, 16);
	wanted->has_offset = !*end;
	if (wanted->has_offset)
		*plus = '\0';
}

/* As it may be pasted from a report. */
static char *trimmed(const char *typed)
{
	char *name;

	typed += strspn(typed, " \t");
	if (text__starts_with(typed, "[.] ") || text__starts_with(typed, "[k] "))
		typed += strlen("[.] ");
	name = alloc__string(typed);
	for (size_t length = strlen(name); length && strchr(" \t\r\n", name[length - 1]); length--)
		name[length - 1] = '\0';
	return name;
}

bool choice__narrow(vec_ranked *functions, const struct profile *profile, const char *typed,
		    struct error *error)
{
	AUTO_FREE char *name = trimmed(typed), *stem = alloc__string(name);
	struct wanted wanted = {
		.profile = profile, .name = name, .stem = stem, .in_kernel = strstr(typed, "[k] ")
	};
	struct suggestion suggestion = { .typed = stem };

	split_offset(&wanted);
	if (keep_matches(functions, &wanted, starts_there) ||
	    keep_matches(functions, &wanted, has_name_and_mode) ||
	    keep_matches(functions, &wanted, has_name) ||
	    keep_matches(functions, &wanted, has_address) ||
	    keep_matches(functions, &wanted, has_short_name))
		return true;
	vec_for_each(function, functions) {
		if (function->function.symbol)
			suggestion__offer(&suggestion, function->function.symbol);
	}
	if (suggestion.best)
		return fail(error, "no function '%.200s' has samples; did you mean '%.200s'?", name,
			    suggestion.best);
	return fail(error,
		    "no function '%.200s' has samples (report -s symbol lists those that do)",
		    name);
}
