#include "host/containers.h"

#define HEX_DIGITS "0123456789abcdef"

static bool follows(const char *path, const char *at, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(at - path) >= length && memcmp(at - length, word, length) == 0;
}

/* Runtimes write /ID, NAME-ID, NAME-ID.scope or NAME:ID, at any depth. */
static bool is_id(const char *path, const char *start, size_t length)
{
	const char *end = start + length;

	if (length != CONTAINER_ID_DIGITS || (start > path && !strchr("/-:", start[-1])))
		return false;
	if (strncmp(end, ".scope", strlen(".scope")) == 0)
		end += strlen(".scope");
	/* conmon's cgroup is named for the container that it watches from outside. */
	return (!*end || *end == '/') && !follows(path, start, "-conmon-");
}

const char *containers__id_in(const char *cgroup)
{
	const char *found = NULL;

	for (const char *at = cgroup; *at; at += strcspn(at, HEX_DIGITS)) {
		size_t length = strspn(at, HEX_DIGITS);

		if (is_id(cgroup, at, length))
			found = at;
		at += length;
	}
	return found;
}
