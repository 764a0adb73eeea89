#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <stdarg.h>
#include <wchar.h>

#define MAX_SUGGESTED_LENGTH 40

struct writer writer__over(char *buffer, size_t size)
{
	if (size)
		buffer[0] = '\0';
	return (struct writer){ .buffer = buffer, .size = size };
}

void writer__add(struct writer *writer, const char *format, ...)
{
	va_list arguments;
	int wanted;

	if (!writer->size)
		return;
	va_start(arguments, format);
	wanted = vsnprintf(writer->buffer + writer->length, writer->size - writer->length, format,
			   arguments);
	va_end(arguments);
	if (wanted > 0)
		writer->length = MIN(writer->length + (size_t)wanted, writer->size - 1);
}

void notes__add(vec_string *notes, const char *format, ...)
{
	char text[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	vec_push(notes, alloc__string(text));
}

/* Made once. Output is UTF-8 whatever the environment says, so that scripts get one answer. */
static locale_t utf8_locale;

static void open_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

static bool changes_direction(wchar_t code)
{
	return code == 0x61c || code == 0x200e || code == 0x200f ||
	       (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/* The length of the character at `text`, and its width: -1 for a byte that is not to be shown. */
static size_t next_character(const char *text, int *width)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = {};
	locale_t previous;
	size_t length;
	wchar_t code;

	if ((u8)*text < 0x80) {
		*width = isprint((u8)*text) ? 1 : -1;
		return 1;
	}
	pthread_once(&once, open_utf8_locale);
	previous = uselocale(utf8_locale);
	length = mbrtowc(&code, text, strnlen(text, 4), &state);
	*width = length <= 4 && !changes_direction(code) ? wcwidth(code) : -1;
	uselocale(previous);
	return *width < 0 ? 1 : length;
}

/* The length of the printable ASCII at the start, which is all of most names. */
static size_t plain_length(const char *text)
{
	size_t length = 0;

	while (text[length] >= ' ' && text[length] <= '~')
		length++;
	return length;
}

char *text__printable(const char *text)
{
	char *result, *out;

	if (!text[plain_length(text)])
		return alloc__string(text);
	result = out = alloc__zeroed(strlen(text) * 4 + 1, 1);
	while (*text) {
		int width;
		size_t length = next_character(text, &width);

		if (width < 0)
			out += snprintf(out, 5, "\\x%02x", (u8)*text);
		else
			out = mempcpy(out, text, length);
		text += length;
	}
	return alloc__resize(result, out - result + 1, 1);
}

size_t text__width(const char *text)
{
	size_t total = plain_length(text);

	for (text += total; *text;) {
		int width;

		text += next_character(text, &width);
		total += MAX(width, 0);
	}
	return total;
}

/* Keeps at most `most_head` columns before the cut. */
static char *cut_middle(const char *text, size_t width, size_t most_head)
{
	size_t total = text__width(text), passed = 0, tail, head;
	char *result, *out;
	bool cut = false;

	if (total <= width || width < 2)
		return alloc__string(total <= width ? text : "");
	/* The end of a name is often its offset. */
	head = MIN((width - 1) / 2, most_head);
	tail = width - 2 - head;
	result = out = alloc__zeroed(strlen(text) + 3, 1);
	while (*text) {
		int columns;
		size_t length = next_character(text, &columns);

		columns = MAX(columns, 0);
		if ((!cut && passed + columns <= head) || total - passed <= tail) {
			out = mempcpy(out, text, length);
		} else if (!cut) {
			out = mempcpy(out, "..", 2);
			cut = true;
		}
		passed += columns;
		text += length;
	}
	return result;
}

/* The "(" of the parameters or source that end a Java or JavaScript name, before any offset. */
static const char *find_details(const char *text)
{
	const char *open = strrchr(text, '('), *close = open ? strchr(open, ')') : NULL;

	if (!close || open == text || (close[1] && close[1] != '+') || strchr(open, '%') ||
	    strstr(text, "::"))
		return NULL;
	return isalnum((u8)open[-1]) || (open[-1] == ' ' && strpbrk(open, "/:")) ? open : NULL;
}

char *text__shorten(const char *text, size_t width)
{
	const char *open = text__width(text) > width ? find_details(text) : NULL;
	AUTO_FREE char *brief = NULL;

	if (!open)
		return cut_middle(text, width, SIZE_MAX);
	brief = alloc__zeroed(strlen(text) + sizeof(".."), 1);
	snprintf(brief, strlen(text) + sizeof(".."), "%.*s(..%s", (int)(open - text), text,
		 strchr(open, ')'));
	/* A method's own name comes after its type and class, which follow a mark such as "[.] ".
	 */
	return cut_middle(brief, width,
			  open[-1] == ' '  ? SIZE_MAX
			  : text[0] == '[' ? strlen("[.] ")
					   : 0);
}

/* A copy with blanks for the brackets that never close, as in operator<: those hide no comma. */
static char *without_open_brackets(const char *list)
{
	char *copy = alloc__string(list);
	size_t closers = 0;

	for (size_t at = strlen(copy); at--;) {
		bool opens = copy[at] == '<' || copy[at] == '(';

		if (opens && !closers)
			copy[at] = ' ';
		else if (opens)
			closers--;
		else
			closers += copy[at] == '>' || copy[at] == ')';
	}
	return copy;
}

static size_t item_length(const char *list)
{
	const char *at = list;
	size_t depth = 0;

	for (; *at && (*at != ',' || depth); at++) {
		if (*at == '<' || *at == '(')
			depth++;
		else if ((*at == '>' || *at == ')') && depth)
			depth--;
	}
	return at - list;
}

void text__split_list(const char *list, vec_string *items)
{
	AUTO_FREE char *balanced = without_open_brackets(list);

	for (const char *start = list; *list;) {
		const char *end = list + item_length(balanced + (list - start));
		const char *next = *end ? end + 1 : end;

		while (list < end && isspace((u8)*list))
			list++;
		while (end > list && isspace((u8)end[-1]))
			end--;
		if (end > list)
			vec_push(items, memcpy(alloc__zeroed(end - list + 1, 1), list, end - list));
		list = next;
	}
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	u8 cost[MAX_SUGGESTED_LENGTH + 1][MAX_SUGGESTED_LENGTH + 1] = {};

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			int best = (int)(i + j);

			if (i && j) {
				best = cost[i - 1][j - 1] +
				       (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
				best = MIN(best, 1 + MIN(cost[i - 1][j], cost[i][j - 1]));
			}
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, 1 + cost[i - 2][j - 2]);
			cost[i][j] = best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion__offer(struct suggestion *suggestion, const char *name)
{
	size_t typed = strlen(suggestion->typed), length = strlen(name), distance;

	if (typed > MAX_SUGGESTED_LENGTH || length > MAX_SUGGESTED_LENGTH)
		return;
	distance = edit_distance(suggestion->typed, typed, name, length);
	/* "iaddr" for "symbol_iaddr" is no typo, but just as clear. */
	if (typed >= 3 && strcasestr(name, suggestion->typed))
		distance = MIN(distance, 2);
	if (distance > 1 + typed / 3 || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = name;
	suggestion->distance = distance;
}

char *text__hex(const u8 *bytes, size_t size)
{
	struct writer out = writer__over(alloc__zeroed(2 * size + 1, 1), 2 * size + 1);

	for (size_t i = 0; i < size; i++)
		writer__add(&out, "%02x", bytes[i]);
	return out.buffer;
}

void text__write_separated(FILE *out, const char *separator, bool first, const char *text)
{
	const char *found;

	if (!first)
		fputs(separator, out);
	while ((found = strstr(text, separator))) {
		fprintf(out, "%.*s%c", (int)(found - text), text,
			strchr(separator, '.') ? '_' : '.');
		text = found + strlen(separator);
	}
	fputs(text, out);
}
