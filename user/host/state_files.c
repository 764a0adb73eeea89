#include "host/state_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>

#include "base/file.h"
#include "base/text.h"

/* Podman's list takes about 500 bytes and 25 values for each container, and CRI-O's more bytes. */
#define MAX_FILE_BYTES (32 << 20)
/* The parser takes up to 250 bytes for each. */
#define MAX_VALUES (1 << 20)
#define MAX_DIRECTORY_ENTRIES 65536

static const char *given_root(void)
{
	const char *root = secure_getenv(HOST_ROOT_VARIABLE);

	return root && *root ? root : NULL;
}

bool state__needs_init_root(void)
{
	struct statx ours, its;

	return !given_root() && statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &ours) == 0 &&
	       statx(AT_FDCWD, INIT_ROOT, 0, STATX_MNT_ID, &its) == 0 &&
	       (ours.stx_mnt_id != its.stx_mnt_id || ours.stx_ino != its.stx_ino);
}

void state__roots(vec_string *roots)
{
	vec_push(roots, alloc__string(given_root() ?: "/"));
	if (state__needs_init_root())
		vec_push(roots, alloc__string(INIT_ROOT));
}

int state__open(const char *root, const char *path_format, ...)
{
	char path[PATH_MAX];

	return FORMAT_PATH(path, path_format) ? file__reopen_regular(file__handle_under(root, path))
					      : -1;
}

/* An empty array or object counts twice. */
static size_t count_values(const char *text, size_t size)
{
	bool in_string = false;
	size_t count = 1;

	for (size_t at = 0; at < size; at++) {
		if (in_string && text[at] == '\\')
			at++;
		else if (text[at] == '"')
			in_string = !in_string;
		else if (!in_string)
			count += text[at] == ',' || text[at] == '[' || text[at] == '{';
	}
	return count;
}

json_t *state__parse(int fd)
{
	AUTO_CLOSE int owned = fd;
	AUTO_FREE char *text = NULL;
	struct stat status;
	size_t size, skip;

	if (owned < 0 || fstat(owned, &status) != 0 || status.st_size > MAX_FILE_BYTES)
		return NULL;
	text = alloc__zeroed(status.st_size + 1, 1);
	size = file__read_at(owned, 0, text, status.st_size);
	if (count_values(text, size) > MAX_VALUES)
		return NULL;
	skip = text__mark_length(text, size);
	/* An unlimited rlimit is 2^64 - 1, too much for the library's integers. */
	return json_loadb(text + skip, size - skip, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
}

bool state__list(const char *root, const char *directory, vec_string *names)
{
	AUTO_CLOSE int handle = file__handle_under(root, directory);
	AUTO_CLOSE int fd = handle < 0 ? -1 : openat(handle, ".", O_DIRECTORY | O_CLOEXEC);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!stream)
		return false;
	take_fd(&fd);
	for (size_t i = 0; i < MAX_DIRECTORY_ENTRIES && (entry = readdir(stream)); i++) {
		if (entry->d_name[0] != '.')
			vec_push(names, alloc__string(entry->d_name));
	}
	closedir(stream);
	return true;
}

char *state__home(const char *root, u32 uid)
{
	struct passwd entry, *found = NULL;
	AUTO_FCLOSE FILE *file = NULL;
	char buffer[4096];
	int fd;

	/* Our own host may have its users in a directory service. */
	if (strcmp(root, "/") == 0) {
		getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found);
		return found ? alloc__string(found->pw_dir) : NULL;
	}
	fd = state__open(root, "/etc/passwd");
	file = fd < 0 ? NULL : fdopen(fd, "r");
	while (file && fgetpwent_r(file, &entry, buffer, sizeof(buffer), &found) == 0) {
		if (found->pw_uid == uid)
			return alloc__string(found->pw_dir);
	}
	return NULL;
}
