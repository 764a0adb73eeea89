#include "symbols/debug_files.h"

#include <fcntl.h>
#include <limits.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/text.h"
#include "symbols/binaries.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"
/* A checksum takes a pass over the whole file. */
#define MAX_HURRIED_CHECKSUM_BYTES (4 << 20)
#define MAX_CONTINUOUS_CHECKSUM_BYTES (64 << 20)
#define MAX_CHECKSUM_BYTES (16LL << 30)

/* One search. Every path that comes from a binary is tried only inside some root. */
struct query {
	const struct binary *binary;
	bool (*accept)(int fd, void *context);
	void *context;
	struct debug_file found;
};

void debug_file__close(struct debug_file *file)
{
	cleanup_fd(&file->fd);
	free(file->path);
	*file = (struct debug_file){ .fd = -1 };
}

/* Takes an O_PATH descriptor. */
static bool try_handle(struct query *query, int handle, const char *path,
		       const struct binary *seen_by)
{
	AUTO_CLOSE int fd = file__reopen_regular(handle);
	struct debug_file *found = &query->found;

	if (fd < 0 || fstat(fd, &found->status) != 0 || !query->accept(fd, query->context))
		return false;
	found->fd = take_fd(&fd);
	found->path = alloc__string(path);
	found->seen_by = seen_by;
	return true;
}

/* A path as the binary's process saw it; for a recording, under --symfs or else here. */
static bool try_own_root(struct query *query, const char *path)
{
	const struct binary *binary = query->binary;
	const struct search *search = binary->owner->search;

	if (!search)
		return try_handle(query, origin__handle(binary, path), path, binary);
	return (search->symfs &&
		try_handle(query, file__handle_under(search->symfs, path), path, binary)) ||
	       try_handle(query, file__handle_under("/", path), path, binary);
}

static bool climbs(const char *path)
{
	return strstr(path, "/../") != NULL;
}

enum root {
	OWN_ROOT,
	OUR_ROOT, /* only for a path that starts in a folder that the user trusts */
};

PRINTF_LIKE(3) static bool try_path(struct query *query, enum root root, const char *format, ...)
{
	char path[PATH_MAX];

	if (!FORMAT_PATH(path, format))
		return false;
	return root == OWN_ROOT ? try_own_root(query, path)
				: try_handle(query, open(path, O_PATH | O_CLOEXEC), path, NULL);
}

/* Tries a path, which starts with a slash, below each folder of debug files. */
static bool try_debug_dirs(struct query *query, const char *path)
{
	const vec_text *dirs = query->binary->owner->builds.debug_dirs;

	if (climbs(path))
		return false;
	for (size_t i = 0; dirs && i < dirs->len; i++) {
		if (try_path(query, OUR_ROOT, "%s%s", dirs->items[i], path))
			return true;
	}
	return try_path(query, OWN_ROOT, SYSTEM_DIRECTORY "%s", path) ||
	       (!query->binary->owner->search &&
		try_path(query, OUR_ROOT, SYSTEM_DIRECTORY "%s", path));
}

static bool try_build_id(struct query *query, const char *id)
{
	char path[PATH_MAX];

	if (!id || strlen(id) <= 2 || id[strspn(id, "0123456789abcdef")])
		return false;
	snprintf(path, sizeof(path), "/.build-id/%.2s/%s.debug", id, id + 2);
	if (try_debug_dirs(query, path))
		return true;
	if (!query->binary->owner->search)
		return false;
	search__cached_debug_file(id, path, sizeof(path));
	return try_path(query, OUR_ROOT, "%s", path);
}

/* Without the last slash. */
static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

static bool try_name(struct query *query, const char *name)
{
	const char *program = query->binary->path;
	int length = directory_length(program);
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%.*s/%s", length, program, name);
	return try_path(query, OWN_ROOT, "%s", path) ||
	       try_path(query, OWN_ROOT, "%.*s/.debug/%s", length, program, name) ||
	       try_debug_dirs(query, path) || try_debug_dirs(query, path + length);
}

/* What a debug file must have. */
struct proof {
	const char *build_id; /* or else the checksum decides */
	u32 checksum;
	s64 max_checked_bytes;
	const struct binary *binary;
	bool takes_part; /* symbols without DWARF will do, or the reverse */
	bool saw_part;
	u64 symtab_bytes; /* of the last file that was tried */
	bool has_dwarf;
};

static bool has_checksum(int fd, const struct proof *proof)
{
	uLong sum = crc32(0, NULL, 0);
	u8 buffer[64 << 10];
	struct stat status;
	size_t got = 1;

	if (fstat(fd, &status) != 0 || status.st_size > proof->max_checked_bytes)
		return false;
	for (u64 at = 0; got && at < (u64)status.st_size; at += got) {
		got = file__read_at(fd, at, buffer, sizeof(buffer));
		sum = crc32(sum, buffer, got);
	}
	return sum == proof->checksum;
}

static bool is_proven(int fd, void *context)
{
	struct proof *proof = context;
	AUTO_ELF Elf *elf = elf__open(fd);
	AUTO_FREE char *id = elf ? elf__build_id(elf) : NULL;

	if (!elf)
		return false;
	proof->symtab_bytes = elf__symtab_bytes(elf);
	proof->has_dwarf = elf__has_dwarf(elf);
	return proof->build_id ? build_id__matches(proof->build_id, id) : has_checksum(fd, proof);
}

/* A link often has the binary's own name, and then the first candidate is the binary itself. */
static bool is_proven_and_adds(int fd, void *context)
{
	struct proof *proof = context;

	if (!is_proven(fd, proof) || (proof->symtab_bytes <= proof->binary->symtab_bytes &&
				      proof->has_dwarf <= proof->binary->has_dwarf))
		return false;
	proof->saw_part = true;
	return proof->takes_part || (proof->symtab_bytes && proof->has_dwarf);
}

static bool hand_over(const struct query *query, const struct proof *proof,
		      struct debug_file *found)
{
	*found = query->found;
	found->symtab_bytes = proof->symtab_bytes;
	found->has_dwarf = proof->has_dwarf;
	return true;
}

/* The contents of a small section; failed if there is none. */
static struct cursor link_section(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Scn *section = elf ? elf__section_named(elf, name, &header) : NULL;
	Elf_Data *data = section && header.sh_size <= PATH_MAX ? elf__section_data(section) : NULL;

	return data ? cursor__over(data->d_buf, data->d_size)
		    : (struct cursor){ .at = (const u8 *)"", .failed = true };
}

static bool try_link(struct query *query, struct binary *binary)
{
	AUTO_ELF Elf *elf = binary__elf(binary);
	struct cursor link = link_section(elf, ".gnu_debuglink");
	const char *name = cursor__string(&link);

	cursor__take(&link, 3 - strlen(name) % 4);
	((struct proof *)query->context)->checksum = cursor__unsigned(&link, 4);
	return !link.failed && *name && !strchr(name, '/') && try_name(query, name);
}

static s64 max_checked_bytes(const struct binaries *binaries)
{
	if (binaries->builds.hurried)
		return MAX_HURRIED_CHECKSUM_BYTES;
	return binaries->continuous ? MAX_CONTINUOUS_CHECKSUM_BYTES : MAX_CHECKSUM_BYTES;
}

bool debug_files__find(struct binary *binary, struct debug_file *found)
{
	struct proof proof = { .build_id = binary__build_id(binary),
			       .max_checked_bytes = max_checked_bytes(binary->owner),
			       .binary = binary };
	struct query query = { binary, is_proven_and_adds, &proof, {} };

	while (!try_build_id(&query, proof.build_id) && !try_link(&query, binary)) {
		if (proof.takes_part || !proof.saw_part)
			return false;
		proof.takes_part = true;
	}
	return hand_over(&query, &proof, found);
}

static bool is_unchanged(int fd, void *context)
{
	struct stat now;

	return fstat(fd, &now) == 0 && file__is_same_version(&now, context);
}

int debug_file__descriptor(struct debug_file *file)
{
	struct query query = { file->seen_by, is_unchanged, &file->status, { .fd = -1 } };

	if (file->fd >= 0)
		return is_unchanged(file->fd, &file->status) ? file->fd : -1;
	if (file->path && try_path(&query, file->seen_by ? OWN_ROOT : OUR_ROOT, "%s", file->path))
		free(query.found.path);
	return file->fd = query.found.fd;
}

bool debug_files__take(const char *path, const char *build_id, struct debug_file *found)
{
	struct proof proof = { .build_id = build_id };
	struct query query = { NULL, is_proven, &proof, {} };

	return try_path(&query, OUR_ROOT, "%s", path) && hand_over(&query, &proof, found);
}

/* A path that a debug file gives, which is as trusted as that file. */
static bool try_beside(struct query *query, const struct debug_file *file, const char *path)
{
	enum root root = file->seen_by ? OWN_ROOT : OUR_ROOT;
	char real[PATH_MAX];

	if (path[0] == '/')
		return try_path(query, root, "%s", path) ||
		       (text__starts_with(path, SYSTEM_DIRECTORY "/") &&
			try_debug_dirs(query, path + strlen(SYSTEM_DIRECTORY)));
	if (try_path(query, root, "%.*s/%s", directory_length(file->path), file->path, path))
		return true;
	/* The entries of a build-id directory are often links. */
	return file__path_of(file->fd, real, sizeof(real)) &&
	       try_path(query, root, "%.*s/%s", directory_length(real), real, path);
}

/* DWARF 5's form of .gnu_debugaltlink. The shared file has one too, with the same checksum. */
static struct cursor supplement_link(Elf *elf, const char **path)
{
	struct cursor link = link_section(elf, ".debug_sup");

	cursor__take(&link, 3); /* its version, and whether this is the shared file */
	*path = cursor__string(&link);
	return link;
}

static bool is_supplement(int fd, void *context)
{
	const struct cursor *wanted = context;
	AUTO_ELF Elf *elf = elf__open(fd);
	const char *path;
	struct cursor checksum = supplement_link(elf, &path);

	return !checksum.failed && !*path && checksum.left == wanted->left &&
	       memcmp(checksum.at, wanted->at, wanted->left) == 0;
}

bool debug_files__find_shared(const struct binary *binary, const struct debug_file *file,
			      struct debug_file *found)
{
	AUTO_ELF Elf *elf = elf__open(file->fd);
	struct cursor link = link_section(elf, ".gnu_debugaltlink");
	const char *path = cursor__string(&link);
	AUTO_FREE char *id = link.failed ? NULL : text__hex(link.at, link.left);
	struct proof proof = { .build_id = id };
	struct query query = { binary, is_proven, &proof, {} };
	AUTO_FREE char *fetched = NULL;

	if (!id) {
		link = supplement_link(elf, &path);
		query = (struct query){ binary, is_supplement, &link, {} };
	}
	if (link.failed)
		return true;
	if (try_build_id(&query, id) || try_beside(&query, file, path))
		return hand_over(&query, &proof, found);
	if (id)
		fetched = debuginfod__fetch(binary->owner->builds.debuginfod, FETCH_DEBUG_FILE, id,
					    binary->name);
	return fetched && debug_files__take(fetched, id, found);
}

int debug_files__open_split(const struct binary *binary, const char *directory, const char *name,
			    bool (*accept)(int fd, void *context), void *context)
{
	struct query query = { binary, accept, context, { .fd = -1 } };
	bool is_whole = name[0] == '/' || !directory;

	/* Where it was built; then where a build tree that has been moved would have it. */
	if (try_path(&query, OWN_ROOT, "%s%s%s", is_whole ? "" : directory, is_whole ? "" : "/",
		     name) ||
	    try_path(&query, OWN_ROOT, "%.*s/%s", directory_length(binary->path), binary->path,
		     name) ||
	    try_name(&query, basename(name)))
		free(query.found.path);
	return query.found.fd;
}
