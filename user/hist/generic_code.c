#include "hist/generic_code.h"

#include "base/text.h"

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

static bool starts_with_any(const char *text, const char *const *starts, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (text__starts_with(text, starts[i]))
			return true;
	}
	return false;
}

bool name__is_generic(const char *name)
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
	       (at->symbol && name__is_generic(at->symbol));
}
