#include "symbols/jit_names.h"

#include "base/text.h"

#define V8_TIER_MARKS "~^+*"
#define PYTHON_PREFIX "py::"
#define ANONYMOUS "<anonymous>"
#define LAMBDA "$$Lambda"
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
		writer__add(out, ANONYMOUS " (%s)", source);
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
		writer__add(out, "%s", *text ? text : ANONYMOUS);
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

void jit_names__write_bare(const char *name, struct writer *out)
{
	const char *end = strchrnul(name, '('), *dot = memrchr(name, '.', (size_t)(end - name));

	if (end > name && end[-1] == ' ')
		end--;
	else if (*end && dot)
		name = dot + 1;
	writer__add(out, "%.*s", (int)(end - name), name);
}

static void cut_out(char *start, const char *end)
{
	memmove(start, end, strlen(end) + 1);
}

void jit_names__steady(char *name)
{
	char *lambda = strstr(name, LAMBDA), *source = strstr(name, " (");

	if (lambda) {
		lambda += strlen(LAMBDA);
		cut_out(lambda, lambda + strspn(lambda, "$/xabcdef" DECIMAL_DIGITS));
		return;
	}
	for (int i = 0; i < 2 && source && !text__starts_with(name, ANONYMOUS); i++) {
		char *colon = strrchr(source, ':');
		size_t digits = colon ? strspn(colon + 1, DECIMAL_DIGITS) : 0;

		if (digits && strcmp(colon + 1 + digits, ")") == 0)
			cut_out(colon, colon + 1 + digits);
	}
}
