#include "base/settings_file.h"

#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/text.h"

#define MAX_FILE_BYTES (64 << 10)
#define NO_BREAK_SPACE "\xc2\xa0"

/* What is wrong with the file, or NULL. */
static const char *read_text(const char *path, char *text)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	size_t size;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return "it is not a regular file";
	fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (fd < 0)
		return strerror(errno);
	size = file__read_at(fd, 0, text, MAX_FILE_BYTES + 1);
	if (size > MAX_FILE_BYTES)
		return "it is larger than 64 KiB";
	return strlen(text) == size ? NULL : "it has NUL bytes; save it as UTF-8 text";
}

char *settings_file__read(const char *path, const char *what, struct error *error)
{
	AUTO_FREE char *text = alloc__zeroed(MAX_FILE_BYTES + 2, 1);
	const char *fault = read_text(path, text);

	if (fault) {
		error__set(error, false, "cannot read %s from %s: %s", what, path, fault);
		return NULL;
	}
	return alloc__string(text + text__mark_length(text, MAX_FILE_BYTES));
}

bool settings_file__parse(const char *path, char *text, line_reader *read_line, void *context,
			  struct error *error)
{
	struct error mistake;

	for (char *blank = text; (blank = strstr(blank, NO_BREAK_SPACE));)
		blank[0] = blank[1] = ' ';
	for (size_t number = 1; *text; number++) {
		char *line = text, *end = text + strcspn(text, "\r\n");

		text = end + (text__starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
		if (!read_line(context, number, line, &mistake))
			return fail(error, "%s:%zu: %s", path, number, mistake.message);
	}
	return true;
}
