#include "daemon/route_options.h"

#include <ctype.h>

#include "base/text.h"
#include "pipeline/options.h"

void report_options__add(vec_string *options, const char *name, const char *value)
{
	size_t size = strlen(name) + strlen(value) + sizeof("--=");
	char *option = alloc__zeroed(size, 1);

	snprintf(option, size, "--%s=%s", name, value);
	vec_push(options, option);
}

const char *report_options__value(const vec_string *options, const char *name)
{
	size_t length = strlen(name);
	const char *value = NULL;

	vec_for_each(option, options) {
		if (text__starts_with(*option + 2, name) && (*option)[2 + length] == '=')
			value = *option + 2 + length + 1;
	}
	return value;
}

static bool check_name(const char *name, const char *const *allowed, struct error *error)
{
	struct suggestion suggestion = { .typed = name };
	char names[256];
	struct writer known = writer__over(names, sizeof(names));

	for (; *allowed; allowed++) {
		if (strcmp(name, *allowed) == 0)
			return true;
		suggestion__offer(&suggestion, *allowed);
		writer__add(&known, "%s%s", known.length ? ", " : "", *allowed);
	}
	if (suggestion.best)
		return fail_usage(error, "unknown parameter '%.64s'; did you mean '%s'?", name,
				  suggestion.best);
	return fail_usage(error, "unknown parameter '%.64s' (there are: %s)", name, names);
}

static const struct option_entry *view_option(const char *name)
{
	const struct option_entry *entry;

	for (size_t i = 0; (entry = options__at(i)); i++) {
		if (strcmp(entry->name, name) == 0 && (option__commands(entry) & COMMAND_REPORT))
			return entry;
	}
	return NULL;
}

/* In a URL a plus is a blank, but people type fields=+footprint and 14:00+02:00 all the same. */
static void restore_plus(const struct option_entry *entry, char *value)
{
	char *colon = strchr(value, ':'), *blank = strrchr(value, ' ');

	if (entry->argument && text__starts_with(entry->argument, "[+]") && *value == ' ')
		*value = '+';
	if ((strcmp(entry->name, "since") == 0 || strcmp(entry->name, "until") == 0) && colon &&
	    blank && blank > colon && isdigit((u8)blank[1]))
		*blank = '+';
}

bool request__options(const struct request *request, const char *const *allowed,
		      vec_string *options, struct error *error)
{
	CLEANUP(options__free) struct options parsed = { .command = COMMAND_REPORT };

	if (request->has_nul)
		return fail_usage(error, "a parameter has a NUL byte");
	vec_for_each(parameter, &request->parameters) {
		const struct option_entry *entry = view_option(parameter->name);
		char *value;

		if (!check_name(parameter->name, allowed, error))
			return false;
		/* A form sends its empty fields too. */
		if (!entry || !*parameter->value)
			continue;
		report_options__add(options, entry->name, parameter->value);
		value = strchr(options->items[options->len - 1], '=') + 1;
		restore_plus(entry, value);
		if (!entry->apply(&parsed, value, error))
			return false;
	}
	return true;
}
