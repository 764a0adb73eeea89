#include "daemon/secret.h"

#include <ctype.h>
#include <errno.h>

#include "base/file.h"
#include "base/text.h"

static bool open_small_file(const char *path, const char *option, int *fd, struct error *error)
{
	AUTO_CLOSE int handle = file__handle("%s", path);
	struct stat status;

	if (handle >= 0 && fstat(handle, &status) == 0) {
		if (!S_ISREG(status.st_mode))
			return fail(error, "%s %s is no regular file", option, path);
		if (status.st_size > MAX_SECRET_BYTES)
			return fail(error, "%s %s has over %d bytes: it must hold only the secret",
				    option, path, MAX_SECRET_BYTES);
		*fd = file__reopen_regular(take_fd(&handle));
	}
	return *fd >= 0 || fail(error, "cannot read %s %s: %s", option, path, strerror(errno));
}

static const char *fault_of(const char *start, const char *end)
{
	if (start == end)
		return "is empty";
	if (memchr(start, '\0', end - start))
		return "is not UTF-8 text";
	for (const char *at = start; at < end; at++) {
		if (*at == '\n' || *at == '\r')
			return "has several lines";
		if (iscntrl((u8)*at))
			return "has a control character";
	}
	return NULL;
}

char *secret__read(const char *path, const char *option, struct error *error)
{
	AUTO_CLOSE int fd = -1;
	char text[MAX_SECRET_BYTES + 1] = "", *start = text, *end, *secret = NULL;
	const char *fault;

	if (!open_small_file(path, option, &fd, error))
		return NULL;
	end = text + file__read_at(fd, 0, text, MAX_SECRET_BYTES);
	start += text__mark_length(text, end - text);
	while (start < end && isspace((u8)*start))
		start++;
	while (start < end && isspace((u8)end[-1]))
		*--end = '\0';
	fault = fault_of(start, end);
	if (fault)
		error__set(error, false, "%s %s %s: it must hold the secret as one line", option,
			   path, fault);
	else
		secret = alloc__string(start);
	explicit_bzero(text, sizeof(text));
	return secret;
}

bool secret__matches(const char *secret, const char *offered)
{
	size_t length = strlen(secret), offered_length = strlen(offered);
	volatile size_t difference = length ^ offered_length;

	for (size_t i = 0; i < offered_length; i++)
		difference |= (u8)offered[i] ^ (u8)secret[MIN(i, length)];
	return !difference;
}

void secret__free(char **secret)
{
	if (*secret)
		explicit_bzero(*secret, strlen(*secret));
	free(*secret);
	*secret = NULL;
}
