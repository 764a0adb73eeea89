#include "analysis/main_caller.h"

#include "base/text.h"
#include "profile/stacks.h"

/* clang-format off */
/* By object, since a stripped C library has no name for the memmove that it chose. */
static const char *const libraries[] = {
	"libc.so", "libc-2.", "libpthread", "libm.so", "ld-linux", "ld-musl", "[vdso]",
	"libgcc_s.", "libatomic.", "libstdc++.", "libc++.", "libc++abi.", "libgomp.", "libomp.",
	"libjemalloc", "libtcmalloc", "libmimalloc",
};

/* For what is linked statically, and for the kernel. Leading underscores do not count. */
static const char *const routines[] = {
	"memmove", "memcpy", "mempcpy", "memset", "memcmp", "memchr", "bzero",
	"strlen", "strnlen", "strcmp", "strncmp", "strcpy", "strncpy", "strchr",
	"malloc", "calloc", "realloc", "free", "cfree", "int_malloc", "int_free", "int_realloc",
	"sysmalloc",
};

/* What follows such a name in a build for one kind of processor, or in a compiler's clone. */
static const char *const variants[] = {
	"_avx", "_evex", "_sse", "_ssse", "_erms", "_orig", "_chk", ".",
};

/* Whole families: of glibc, C++, Rust, Go and the kernel. */
static const char *const prefixes[] = {
	"pthread_", "GI_", "lll_", "libc_",
	"std::", "gnu_cxx::", "operator new", "operator delete",
	"core::", "alloc::",
	"runtime.", "runtime/", "internal/", "sync.", "sync/atomic.",
	"raw_spin_", "native_queued_spin_", "pv_queued_spin_", "rep_movs_", "rep_stos_",
	"copy_user_", "copy_to_user", "copy_from_user", "clear_page_",
};
/* clang-format on */

struct known_location {
	u32 key;
	bool is_generic;
};

struct caller_count {
	struct caller_key {
		struct identity function;
		u64 group;
	} key;
	u64 samples;
};

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (text__starts_with(text, starts[i]))
			return true;
	}
	return false;
}

static bool is_generic_name(const char *name)
{
	name += strspn(name, "_");
	array_for_each(routine, routines) {
		size_t length = strlen(*routine);

		if (text__starts_with(name, *routine) &&
		    (!name[length] ||
		     starts_with_any(name + length, variants, ARRAY_SIZE(variants))))
			return true;
	}
	return starts_with_any(name, prefixes, ARRAY_SIZE(prefixes));
}

bool location__is_generic(const struct profile *profile, u32 location)
{
	const struct location *at = profile__location(profile, location);
	const char *object = profile__object(profile, at->key.object)->key.name;

	return (object && starts_with_any(object, libraries, ARRAY_SIZE(libraries))) ||
	       (at->symbol && is_generic_name(at->symbol));
}

struct caller_tally caller_tally__of(const struct profile *profile)
{
	return (struct caller_tally){ profile, TABLE_OF(struct known_location),
				      TABLE_OF(struct caller_count) };
}

void caller_tally__free(struct caller_tally *tally)
{
	table__free(&tally->generic);
	table__free(&tally->counts);
}

static bool is_generic(struct caller_tally *tally, u32 location)
{
	u32 count = tally->generic.len;
	struct known_location *known = table__intern(&tally->generic, &location);

	if (tally->generic.len > count)
		known->is_generic = location__is_generic(tally->profile, location);
	return known->is_generic;
}

/* NO_ID if the stack ends, or is cut short, before one. */
static u32 nearest_caller(struct caller_tally *tally, u32 stack)
{
	const struct frame_key *frame;

	for (; (frame = profile__frame(tally->profile, stack)); stack = frame->callers) {
		if (!is_generic(tally, frame->location))
			return profile__mark(tally->profile, frame->location) ? NO_ID
									      : frame->location;
	}
	return NO_ID;
}

void caller_tally__add(struct caller_tally *tally, u32 group, const struct code_row *row,
		       u64 samples, struct main_caller *lead)
{
	struct caller_key key = { .group = group };
	struct caller_count *count;
	struct code_row call = {};

	if (!row->key.stack || !is_generic(tally, row->key.location))
		return;
	call.key.location = nearest_caller(tally, row->key.stack);
	if (call.key.location == NO_ID)
		return;
	key.function = columns__named("symbol")->identify(
		&(struct row){ .profile = tally->profile, .code = &call }, NULL);
	count = table__intern(&tally->counts, &key);
	count->samples += samples;
	if (count->samples > lead->samples)
		*lead = (struct main_caller){ call.key.location, count->samples };
}

void main_caller__format(const struct main_caller *caller, const struct profile *profile,
			 struct cell *cell)
{
	struct code_row call = { .key.location = caller->location };

	cell__clear(cell);
	if (caller->samples)
		column__format(columns__named("symbol"),
			       &(struct entry){ .first = { .profile = profile, .code = &call } },
			       cell);
}
