/* Stores in a directory of a test's own. */
#pragma once

#include "made_up.h"

#include <dirent.h>
#include <ftw.h>

#include "base/text.h"
#include "store/store.h"

/* Makes a new directory the current one until the end of the scope. */
#define IN_NEW_DIRECTORY CLEANUP(leave_directory) UNUSED char *directory = enter_directory()

static inline char *enter_directory(void)
{
	char *path = alloc__string("/tmp/memtrace-store-XXXXXX");

	assert_non_null(mkdtemp(path));
	assert_int_equal(chdir(path), 0);
	return path;
}

static inline int remove_entry(const char *path, const struct stat *status UNUSED, int type UNUSED,
			       struct FTW *walk UNUSED)
{
	return remove(path);
}

static inline void leave_directory(char **path)
{
	assert_int_equal(chdir("/"), 0);
	assert_int_equal(nftw(*path, remove_entry, 4, FTW_DEPTH | FTW_PHYS), 0);
	free(*path);
}

/* The names in the current directory, as "a a.old". */
static inline const char *listing(void)
{
	static char text[256];
	struct writer out = writer__over(text, sizeof(text));
	struct dirent **entries;
	int count = scandir(".", &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
			writer__add(&out, "%s%s", out.length ? " " : "", entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	return text;
}

static inline bool save(const char *path, const struct profile *profile, struct error *error)
{
	CLEANUP(draft__close) struct draft *draft = draft__open(path, error);

	return draft && draft__commit(draft, profile, error);
}

static inline struct profile *read_all(const char *path, struct error *error)
{
	struct excerpt all = { .data_row_limit = DEFAULT_DATA_ROW_LIMIT };

	store__read_excerpts(path, &all, 1, error);
	return all.profile;
}

static inline struct profile *must_read(const char *path)
{
	struct error error;
	struct profile *profile = read_all(path, &error);

	if (!profile)
		assert_string_equal(error.message, "");
	return profile;
}

/* An empty profile whose duration tells it from others. */
static inline bool save_marked(const char *path, u64 mark)
{
	AUTO_PROFILE *profile = profile__new();
	struct error error;

	profile->info.duration = mark;
	return save(path, profile, &error);
}

/* 0 if there is no such file. */
static inline u64 mark_of(const char *path)
{
	AUTO_PROFILE *profile = access(path, F_OK) ? NULL : must_read(path);

	return profile ? profile->info.duration : 0;
}

static inline void assert_has(const char *message, const char *part)
{
	if (!strstr(message, part))
		assert_string_equal(message, part);
}
