#include "analysis/sources.h"

#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_CACHED_BYTES (128 << 20)
/* How much of its path a library's file must share with one in a moved tree. */
#define LIBRARY_COMPONENTS 3

void sources__free(struct sources *sources)
{
	table_for_each(struct source_file, file, &sources->files) {
		free(file->found_at);
		free(file->text);
		vec_free(&file->starts);
	}
	table__free(&sources->files);
	sources->bytes = 0;
}

/* Compilers end a line at LF, CRLF or CR. */
static void split_lines(struct source_file *file, size_t size)
{
	size_t at = text__mark_length(file->text, size);

	while (at < size) {
		vec_push(&file->starts, at);
		while (at < size && file->text[at] != '\n' && file->text[at] != '\r')
			at++;
		if (file->text[at] == '\r' && file->text[at + 1] == '\n')
			file->text[at++] = '\0';
		file->text[at++] = '\0';
	}
}

/* Reading a file of /proc, /sys or the like can block, or have effects. */
static bool has_storage(int handle)
{
	static const long interfaces[] = { PROC_SUPER_MAGIC, SYSFS_MAGIC, DEBUGFS_MAGIC,
					   TRACEFS_MAGIC };
	struct statfs system;

	if (fstatfs(handle, &system) != 0)
		return false;
	array_for_each(type, interfaces) {
		if (system.f_type == *type)
			return false;
	}
	return true;
}

/* It closes the handle. */
static bool read_file(struct sources *sources, struct source_file *file, int handle,
		      const char *directory, const char *path)
{
	struct stat status;
	bool is_plain = handle >= 0 && fstat(handle, &status) == 0 && status.st_size > 0 &&
			has_storage(handle);
	bool is_too_large = is_plain && status.st_size > MAX_SOURCE_BYTES;
	AUTO_CLOSE int fd = is_plain && !is_too_large ? file__reopen_regular(take_fd(&handle)) : -1;
	size_t size = strlen(directory) + strlen(path) + 2;

	cleanup_fd(&handle);
	file->is_too_large |= is_too_large;
	if (fd < 0)
		return false;
	file->found_at = alloc__zeroed(size, 1);
	snprintf(file->found_at, size, "%s%s%s", directory, *directory ? "/" : "", path);
	file->modified = clock__nanoseconds(status.st_mtim);
	file->text = alloc__zeroed(status.st_size + 1, 1);
	split_lines(file, file__read_at(fd, 0, file->text, status.st_size));
	sources->bytes += status.st_size + file->starts.len * sizeof(u32);
	return true;
}

/* The project's own string.h or src/lib.rs is not the one that these mean. */
static bool is_of_library(const char *path)
{
	return text__starts_with(path, "/usr/include/") || text__starts_with(path, "/usr/lib/") ||
	       text__starts_with(path, "/rustc/") || strstr(path, "/.cargo/");
}

static size_t count_components(const char *path)
{
	size_t count = 1;

	for (; *path; path++)
		count += *path == '/';
	return count;
}

/* Drops ever more of the path's leading directories. */
static bool read_from_trees(struct sources *sources, struct source_file *file,
			    const vec_text *trees)
{
	size_t least = is_of_library(file->key.path) ? LIBRARY_COMPONENTS : 1;

	for (const char *rest = file->key.path; rest; rest = strchr(rest, '/')) {
		rest += strspn(rest, "/");
		if (count_components(rest) < least)
			break;
		vec_for_each(tree, trees) {
			if (read_file(sources, file, file__handle_under(*tree, rest), *tree, rest))
				return true;
		}
	}
	return false;
}

const struct source_file *sources__file(struct sources *sources, struct source_key key,
					const struct source_search *search)
{
	struct source_file *file;

	if (!sources->files.record_size)
		sources->files = TABLE_OF(struct source_file);
	file = table__find(&sources->files, &key);
	if (file)
		return file;
	if (sources->bytes > MAX_CACHED_BYTES)
		sources__free(sources);
	file = table__intern(&sources->files, &key);
	if (read_from_trees(sources, file, search->trees))
		return file;
	if (search->binary && key.path[0] == '/' &&
	    read_file(sources, file, origin__handle(search->binary, key.path), "", key.path))
		return file;
	if (search->here)
		read_file(sources, file, file__handle("%s", key.path), "", key.path);
	return file;
}

const char *source_file__line(const struct source_file *file, u32 number)
{
	return number && number <= file->starts.len ? file->text + file->starts.items[number - 1]
						    : NULL;
}
