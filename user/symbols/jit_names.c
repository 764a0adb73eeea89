#include "symbols/jit_names.h"

#define V8_TIER_MARKS "~^+*"
#define PYTHON_PREFIX "py::"
#define FILE_URL "file://"

static const char *const v8_prefixes[] = {
	"JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:",
};

static void write_function(struct writer *out, const char *name, size_t length, const char *source)
{
	if (text__starts_with(source, FILE_URL))
		source += strlen(FILE_URL);
	if (length)
		writer__add(out, "%.*s (%s)", (int)length, name, source);
	else
		writer__add(out, "<anonymous> (%s)", source);
}

/* Both a name ("get size") and a path can have blanks. NULL if there is no source. */
static const char *blank_before_source(const char *text)
{
	const char *path = strstr(text, " /") ?: strstr(text, " " FILE_URL);

	return strchr(text, ':') ? path ?: strrchr(text, ' ') : NULL;
}

static void write_v8(struct writer *out, const char *text)
{
	const char *blank;

	/* Newer versions add ' for code that is specialized to its context. */
	if (*text && strchr(V8_TIER_MARKS, *text))
		text += text[1] == '\'' ? 2 : 1;
	blank = blank_before_source(text);
	if (blank)
		write_function(out, text, (size_t)(blank - text), blank + 1);
	else
		writer__add(out, "%s", *text ? text : "<anonymous>");
}

void jit_names__write(const char *name, struct writer *out)
{
	array_for_each(prefix, v8_prefixes) {
		if (text__starts_with(name, *prefix)) {
			write_v8(out, name + strlen(*prefix));
			return;
		}
	}
	if (text__starts_with(name, PYTHON_PREFIX)) {
		const char *function = name + strlen(PYTHON_PREFIX), *colon = strchr(function, ':');

		if (colon) {
			write_function(out, function, (size_t)(colon - function), colon + 1);
			return;
		}
	}
	writer__add(out, "%s", name);
}
