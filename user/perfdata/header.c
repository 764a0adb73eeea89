#include "perfdata/header.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/file.h"
#include "base/units.h"
#include "host/privileges.h"
#include "perfdata/metadata.h"
#include "perfdata/pipe.h"

#define MAGIC "PERFILE2"
#define SWAPPED_MAGIC "2ELIFREP"
#define FIRST_MAGIC "PERFFILE"
#define PIPE_HEADER_BYTES 16
#define FEATURELESS_HEADER_BYTES 72
#define FILE_HEADER_BYTES 104
#define DATA_SECTION_AT 40
#define SECTION_BYTES 16
#define MAX_SECTION_BYTES (32 << 20)
/* What a pipe may bring before the samples, and again after them. */
#define MAX_FEATURE_BYTES (256 << 20)
/* How much of a folder's free room the copy of a pipe may take. */
#define SPOOL_PERCENT 90
#define UNFINISHED_SPOOL_PERCENT 50

struct section {
	u64 offset;
	u64 size;
};

struct opening {
	struct file_header *header;
	struct order *order;
	struct catalog *catalog;
	struct error *error;
	const char *name;
	bool in_directory;
	int fd;
	u64 size;
};

bool file_header__has_magic(const u8 bytes[8])
{
	return memcmp(bytes, MAGIC, 8) == 0 || memcmp(bytes, SWAPPED_MAGIC, 8) == 0 ||
	       memcmp(bytes, FIRST_MAGIC, 8) == 0 || memcmp(bytes, "ELIFFREP", 8) == 0;
}

static bool cannot_read(const struct opening *opening)
{
	return fail(opening->error, "cannot read %s: %s", opening->name, strerror(errno));
}

static bool bad_header(const struct opening *opening)
{
	return fail(opening->error,
		    "%s is cut off or damaged in its header, before any sample; copy or record it "
		    "again",
		    opening->name);
}

static bool check_start(const struct opening *opening, const u8 *start, size_t size)
{
	if (!size)
		return fail(opening->error, "%s is empty; see whether perf record failed",
			    opening->name);
	if (size < 8 || !file_header__has_magic(start))
		return fail(opening->error,
			    "%s is not a perf.data; name a file from perf record, or a store, "
			    "which cannot come down a pipe",
			    opening->name);
	if (memcmp(start, SWAPPED_MAGIC, 8) == 0)
		return fail(opening->error,
			    "%s was recorded on a big-endian machine, and memtrace does not read "
			    "that byte order; use perf report",
			    opening->name);
	if (memcmp(start, MAGIC, 8) != 0)
		return fail(opening->error,
			    "%s is in version 1 of the perf.data format (" FIRST_MAGIC
			    "), which memtrace does not read; use perf report",
			    opening->name);
	return size == PIPE_HEADER_BYTES || bad_header(opening);
}

static struct section take_section(struct cursor *cursor)
{
	u64 offset = cursor__unsigned(cursor, 8);

	return (struct section){ offset, cursor__unsigned(cursor, 8) };
}

/* The cursor points into `bytes`. It has failed unless all of the section is there. */
static struct cursor load(const struct opening *opening, struct section section, vec_u8 *bytes)
{
	bool fits = section.size <= MIN(opening->size, MAX_SECTION_BYTES);
	size_t size = fits ? section.size : 0;

	vec_reserve(bytes, size);
	bytes->len = file__read_at(opening->fd, section.offset, bytes->items, size);
	return (struct cursor){ bytes->items, bytes->len, bytes->len != section.size };
}

static bool read_events(const struct opening *opening, struct section section, u64 entry_size)
{
	AUTO_VEC vec_u8 table = {};
	AUTO_VEC vec_u8 id_bytes = {};
	struct cursor entries = load(opening, section, &table);

	if (entries.failed || entry_size <= SECTION_BYTES || entry_size > entries.left)
		return bad_header(opening);
	while (entries.left >= entry_size) {
		struct cursor attr = cursor__part(&entries, entry_size - SECTION_BYTES);
		struct cursor ids = load(opening, take_section(&entries), &id_bytes);

		if (ids.failed)
			return bad_header(opening);
		if (!catalog__add_event(opening->catalog, &attr) ||
		    !catalog__add_ids(opening->catalog, ids))
			return fail(opening->error, "%s", opening->catalog->refusal.message);
	}
	return true;
}

static void read_event_types(const struct opening *opening, struct section section)
{
	AUTO_VEC vec_u8 bytes = {};
	struct cursor entries;

	for (entries = load(opening, section, &bytes); entries.left && !entries.failed;)
		metadata__add_event_type(opening->catalog, &entries);
}

/* A table after the data has a section for each feature. Those past the first 64 are not perf's. */
static void read_features(const struct opening *opening, u64 features, u64 table_offset)
{
	AUTO_VEC vec_u8 table_bytes = {};
	AUTO_VEC vec_u8 bytes = {};
	struct section where = { table_offset,
				 (u64)__builtin_popcountll(features) * SECTION_BYTES };
	struct cursor table = load(opening, where, &table_bytes);
	struct file_header *header = opening->header;

	for (; features && !table.failed; features &= features - 1) {
		int feature = __builtin_ctzll(features);
		struct section section = take_section(&table);

		if (section.offset > opening->size ||
		    section.size > opening->size - section.offset) {
			header->lacks_features = true;
		} else if (section.size > MAX_SECTION_BYTES &&
			   (feature == FEATURE_BUILD_ID || metadata__uses_feature(feature))) {
			catalog__warn(
				opening->catalog,
				"has a header section of over %d MiB, which is left out; build "
				"ids or the names of events may be missing",
				MAX_SECTION_BYTES >> 20);
			continue;
		}
		if (feature == FEATURE_BUILD_ID)
			header->lacks_features |= load(opening, section, &header->build_ids).failed;
		else if (metadata__uses_feature(feature))
			metadata__add_feature(opening->catalog, feature,
					      load(opening, section, &bytes));
	}
	header->lacks_features |= table.failed;
}

static bool read_file(const struct opening *opening, struct stream *stream)
{
	u8 bytes[FILE_HEADER_BYTES];
	struct cursor cursor =
		cursor__over(bytes, file__read_at(opening->fd, 0, bytes, sizeof(bytes)));
	struct section attrs, data, event_types;
	u64 size, entry_size, features;

	cursor__take(&cursor, 8); /* magic */
	size = cursor__unsigned(&cursor, 8);
	entry_size = cursor__unsigned(&cursor, 8);
	attrs = take_section(&cursor);
	data = take_section(&cursor);
	event_types = take_section(&cursor);
	features = size > FEATURELESS_HEADER_BYTES ? cursor__unsigned(&cursor, 8) : 0;
	if (cursor.failed || size < FEATURELESS_HEADER_BYTES || data.offset < size ||
	    data.offset > opening->size)
		return bad_header(opening);
	if (features >> FEATURE_DIRECTORY & 1 && !opening->in_directory)
		return fail(opening->error,
			    "%s is only the header of a recording by perf record --threads; name "
			    "its directory",
			    opening->name);
	if (!read_events(opening, attrs, entry_size))
		return false;

	stream->offset = data.offset;
	stream->end = opening->size;
	if (!data.size) {
		opening->header->unfinished = true;
	} else if (data.size > opening->size - data.offset) {
		stream->cut = opening->header->lacks_features = true;
	} else {
		stream->end = data.offset + data.size;
		stream->whole = true;
		read_features(opening, features, stream->end);
	}
	read_event_types(opening, event_types);
	return true;
}

/* A file system that tells no size, such as ramfs, sets no bound. */
static u64 free_room(const char *folder)
{
	struct statvfs disk;

	return statvfs(folder, &disk) == 0 && disk.f_blocks ? disk.f_bavail * disk.f_frsize
							    : UINT64_MAX;
}

static bool takes_too_much(const struct opening *opening, const char *folder, int percent, u64 room)
{
	return fail(opening->error,
		    "cannot copy %s to a temporary file in %s: it takes over %d%% of the free room "
		    "there (%s); set TMPDIR, or name the file itself",
		    opening->name, folder, percent, units__bytes(room).text);
}

/* A file's names and build ids come after its samples, so one that arrives by pipe is copied. */
static bool spool(struct opening *opening, const u8 *start, struct input *input)
{
	const size_t rest = FEATURELESS_HEADER_BYTES - PIPE_HEADER_BYTES;
	const char *folder = secure_getenv("TMPDIR") ?: "/tmp";
	u8 header[FEATURELESS_HEADER_BYTES];
	struct cursor place = cursor__over(header + DATA_SECTION_AT, SECTION_BYTES);
	struct section data;
	int fd, percent;
	u64 length, room;

	memcpy(header, start, PIPE_HEADER_BYTES);
	if (pipe__read_all(opening->fd, header + PIPE_HEADER_BYTES, rest) != (ssize_t)rest)
		return bad_header(opening);
	data = take_section(&place);
	if (data.offset < sizeof(header) || data.offset > MAX_FEATURE_BYTES)
		return bad_header(opening);
	/* An unfinished file does not say how long it is. */
	length = data.offset + MIN(data.size ?: INT64_MAX, INT64_MAX) + MAX_FEATURE_BYTES;
	percent = data.size ? SPOOL_PERCENT : UNFINISHED_SPOOL_PERCENT;
	room = free_room(folder) / 100 * percent;
	if (data.size > room)
		return takes_too_much(opening, folder, percent, room);
	fd = pipe__spool(opening->fd, header, sizeof(header), MIN(length, room), folder);
	if (fd < 0)
		return fail(opening->error,
			    "cannot copy %s to a temporary file in %s: %s; set TMPDIR, or name the "
			    "file itself",
			    opening->name, folder, strerror(errno));
	opening->size = lseek(fd, 0, SEEK_END);
	opening->fd = input->stream.fd = fd;
	input->owns_fd = input->stream.seekable = true;
	return opening->size <= room || takes_too_much(opening, folder, percent, room);
}

static bool read_input(struct opening *opening, struct input *input)
{
	struct stream *stream = &input->stream;
	u8 start[PIPE_HEADER_BYTES];
	struct cursor header_size = cursor__over(start + 8, 8);
	struct stat status;
	ssize_t size;

	opening->fd = stream->fd;
	if (fstat(stream->fd, &status) != 0)
		return cannot_read(opening);
	stream->seekable = S_ISREG(status.st_mode);
	opening->size = status.st_size;
	if (stream->seekable)
		opening->catalog->facts.modified = clock__nanoseconds(status.st_mtim);
	size = stream->seekable ? pread(stream->fd, start, sizeof(start), 0)
				: pipe__read_all(stream->fd, start, sizeof(start));
	if (size < 0)
		return cannot_read(opening);
	if (!check_start(opening, start, size))
		return false;
	if (cursor__unsigned(&header_size, 8) != PIPE_HEADER_BYTES)
		return (stream->seekable || spool(opening, start, input)) &&
		       read_file(opening, stream);
	stream->offset = PIPE_HEADER_BYTES;
	stream->end = stream->seekable ? opening->size : UNTIL_THE_END;
	return true;
}

/* Adds a file of a directory as an input. False, with errno, if it cannot. */
static bool add_member(struct order *order, int directory, const char *name)
{
	AUTO_CLOSE int fd = openat(directory, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct input input = { .stream.seekable = true, .owns_fd = true };
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return false;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return false;
	}
	input.stream.fd = take_fd(&fd);
	input.stream.end = status.st_size;
	vec_push(&order->inputs, input);
	return true;
}

static bool read_directory(struct opening *opening, int directory)
{
	char name[PATH_MAX];

	opening->in_directory = true;
	/* It may have a file for each CPU. */
	privileges__raise_descriptor_limit();
	if (!add_member(opening->order, directory, "data"))
		return fail(
			opening->error,
			"%s is a directory, and cannot be one from perf record (data: %s); name "
			"a file",
			opening->name, strerror(errno));
	if (!read_input(opening, opening->order->inputs.items))
		return false;
	if (faccessat(directory, "kcore_dir/kallsyms", R_OK, 0) == 0) {
		snprintf(name, sizeof(name), "%s/kcore_dir/kallsyms", opening->name);
		opening->catalog->facts.kallsyms = catalog__keep(opening->catalog, name);
	}
	for (u32 number = 0;; number++) {
		snprintf(name, sizeof(name), "data.%u", number);
		if (!add_member(opening->order, directory, name))
			return errno == ENOENT || fail(opening->error, "cannot read %s/%s: %s",
						       opening->name, name, strerror(errno));
	}
}

bool file_header__read(struct file_header *header, int fd, struct order *order, struct error *error)
{
	struct opening opening = { .header = header,
				   .order = order,
				   .catalog = order->catalog,
				   .error = error,
				   .name = order->catalog->name };
	struct stat status;

	if (fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
		return read_directory(&opening, fd);
	vec_push(&order->inputs, (struct input){ .stream.fd = fd });
	return read_input(&opening, order->inputs.items);
}
