#include "analysis/choice.h"

#include <limits.h>

#include "base/text.h"
#include "hist/hist.h"
#include "symbols/demangle.h"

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
	const struct column *keys[] = { columns__named("symbol"), columns__named("dso"),
					columns__named("compilation") };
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
	u32 *slow_names;
};

static bool has_name(const struct wanted *wanted, const struct ranked *ranked)
{
	const char *symbol = ranked->function.symbol;

	return text__same(symbol, wanted->name) || text__same(symbol, wanted->stem) ||
	       text__same(ranked->linkage_name, wanted->stem);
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

/* By how much a character changes the depth in brackets. Rust's types have arrows. */
static int nesting(const char *name, const char *at)
{
	if (*at == '>' && at != name && at[-1] == '-')
		return 0;
	return (strchr("<[(", *at) != NULL) - (strchr(">])", *at) != NULL);
}

/* Passes template arguments and ABI tags. */
static const char *skip_arguments(const char *text)
{
	int depth = 0;

	for (const char *at = text; *at && (depth || *at == '<' || *at == '['); at++) {
		depth += nesting(text, at);
		if (!depth)
			text = at + 1;
	}
	return text;
}

/* What follows `typed`, which may leave arguments out; NULL if `text` does not begin with it. */
static const char *rest_after(const char *text, const char *typed)
{
	for (; *typed; typed++, text++) {
		if (*text != *typed)
			text = skip_arguments(text);
		if (*text != *typed)
			return NULL;
	}
	return skip_arguments(text);
}

bool choice__goes_by(const char *name, const char *typed, const char *scope, const char *endings)
{
	size_t length = strlen(scope);
	int depth = 0;

	for (const char *at = name; at && *at; depth += nesting(name, at++)) {
		bool begins = at == name || (!depth && (size_t)(at - name) >= length &&
					     memcmp(at - length, scope, length) == 0);
		const char *rest = begins && *at == *typed ? rest_after(at, typed) : NULL;

		if (rest && (!*rest || strchr(endings, *rest)))
			return true;
	}
	return false;
}

/* Go's net/http.(*conn).serve goes by serve, (*conn).serve and http.(*conn).serve. */
static bool has_go_name(const struct wanted *wanted, const struct ranked *ranked)
{
	const char *symbol = ranked->function.symbol;

	return symbol && !ranked->linkage_name && strchr(symbol, '.') &&
	       (choice__goes_by(symbol, wanted->stem, ".", "") ||
		choice__goes_by(symbol, wanted->stem, "/", ""));
}

/* ns::Table<int>::find<long> goes by find, Table::find and find<long>; gcc's f.part.0 by f. */
static bool has_short_name(const struct wanted *wanted, const struct ranked *ranked)
{
	return choice__goes_by(ranked->function.symbol, wanted->stem, "::", ".");
}

/* "find (/app/a.js:3:14)" goes by find; "int app.Table.find(int)" by that and by Table.find. */
static bool has_generated_name(const struct wanted *wanted, const struct ranked *ranked)
{
	const char *symbol = ranked->function.symbol;

	return profile__object(wanted->profile, ranked->function.object)->key.kind ==
		       OBJECT_ANONYMOUS &&
	       (choice__goes_by(symbol, wanted->stem, ".", " (") ||
		choice__goes_by(symbol, wanted->stem, " ", " ("));
}

/* As the list of candidates shows an overload; " const" may be left out. */
static bool has_signature(const struct wanted *wanted, const struct ranked *ranked)
{
	AUTO_FREE char *signature = NULL;

	if (ranked->linkage_name && strchr(wanted->stem, '('))
		signature = demangle__signature(ranked->linkage_name, wanted->slow_names);
	return choice__goes_by(signature, wanted->stem, "::", " ");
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

char *choice__trimmed(const char *typed)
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

static bool is_caller(const struct profile *profile, const char *name)
{
	table_for_each(struct location, location, &profile->locations) {
		if (location->key.version == RETURN_ADDRESS && text__same(location->symbol, name))
			return true;
	}
	return false;
}

bool choice__narrow(vec_ranked *functions, const struct profile *profile, const char *typed,
		    struct error *error)
{
	AUTO_FREE char *name = choice__trimmed(typed), *stem = alloc__string(name);
	struct wanted wanted = { .profile = profile,
				 .name = name,
				 .stem = stem,
				 .in_kernel = strstr(typed, "[k] "),
				 .slow_names = &(u32){ 0 } };
	struct suggestion suggestion = { .typed = stem };

	split_offset(&wanted);
	if (keep_matches(functions, &wanted, starts_there) ||
	    keep_matches(functions, &wanted, has_name_and_mode) ||
	    keep_matches(functions, &wanted, has_name) ||
	    keep_matches(functions, &wanted, has_address) ||
	    keep_matches(functions, &wanted, has_generated_name) ||
	    keep_matches(functions, &wanted, has_go_name) ||
	    keep_matches(functions, &wanted, has_short_name) ||
	    keep_matches(functions, &wanted, has_signature))
		return true;
	if (is_caller(profile, stem))
		return fail(error,
			    "no function '%.200s' has samples here, but one is a caller (--under "
			    "NAME shows its callees)",
			    name);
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
