/* What the fuzz targets share. Each is one file, linked with libFuzzer or with replay.c. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>

#include "base/file.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
/* A target may have a mutator of its own, and that may use the driver's. Each gives the new size.
 */
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);

/* A target sets it when its parser has taken the input. The tests require that of every seed. */
__attribute__((weak)) bool fuzz__accepted;

/* For what must hold whatever the input is. */
#define CHECK(condition) ((condition) ? (void)0 : fuzz__abort(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) static inline void fuzz__abort(const char *file, int line,
							 const char *condition)
{
	fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
	abort();
}

/* A descriptor at the start of a regular file that holds these bytes. The caller closes it. */
static inline int fuzz__memory_file(const u8 *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	CHECK(fd >= 0 && file__write_all(fd, data, size) && lseek(fd, 0, SEEK_SET) == 0);
	return fd;
}

/* A stream that drops what is written to it. It stays open. */
static inline FILE *fuzz__sink(void)
{
	static FILE *sink;

	if (!sink)
		sink = fopen("/dev/null", "we");
	CHECK(sink);
	return sink;
}

static inline const char *fuzz__scratch(void);

static inline int remove_scratch_entry(const char *path, const struct stat *status UNUSED,
				       int type UNUSED, struct FTW *place UNUSED)
{
	return remove(path);
}

static inline void remove_scratch(void)
{
	nftw(fuzz__scratch(), remove_scratch_entry, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* A folder in $FUZZ_SCRATCH or $TMPDIR, the same for all inputs. It is removed at exit. */
static inline const char *fuzz__scratch(void)
{
	static char path[PATH_MAX / 2];

	if (!path[0]) {
		snprintf(path, sizeof(path), "%s/fuzz-XXXXXX", getenv("FUZZ_SCRATCH") ?: getenv("TMPDIR") ?: "/tmp");
		CHECK(mkdtemp(path) && atexit(remove_scratch) == 0);
	}
	return path;
}

/* Replaces a file in that folder, and makes the folders in `name`. The path lasts one call. */
static inline const char *fuzz__scratch_file(const char *name, const u8 *data, size_t size)
{
	static char path[PATH_MAX];
	AUTO_CLOSE int fd = -1;

	snprintf(path, sizeof(path), "%s/%s", fuzz__scratch(), name);
	for (char *slash = path + strlen(fuzz__scratch()); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		CHECK(mkdir(path, 0700) == 0 || errno == EEXIST);
		*slash = '/';
	}
	unlink(path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	CHECK(fd >= 0 && file__write_all(fd, data, size));
	return path;
}
