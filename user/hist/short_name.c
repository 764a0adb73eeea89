#include "hist/short_name.h"

#include <ctype.h>

#include "base/base.h"

/* Not operator<, Java's Map.<init>, Python's py::<module> or Rust's <T as Trait>::get. */
static bool opens_arguments(const char *name, const char *at)
{
	if (*at != '<' || at == name || strchr("<= ", at[1]))
		return false;
	/* As in "operator< <char>". */
	if (at[-1] == ' ')
		return at - name > 1 && at[-2] == '<';
	return isalnum((u8)at[-1]) || strchr("_)]", at[-1]);
}

/* NULL if there is none. */
static char *closing_bracket(char *open)
{
	size_t depth = 0;

	for (char *at = open; *at; at++) {
		depth += *at == '<';
		if (*at == '>' && at[-1] != '-' && !--depth)
			return at;
	}
	return NULL;
}

void name__drop_template_arguments(char *name)
{
	for (char *at = name, *close; *at; at++) {
		if (!opens_arguments(name, at))
			continue;
		close = closing_bracket(at);
		if (!close)
			return;
		memmove(at + 1, close, strlen(close) + 1);
	}
}

char *name__abridge(char *name)
{
	if (strlen(name) > BRIEF_NAME_WIDTH)
		name__drop_template_arguments(name);
	return name;
}
