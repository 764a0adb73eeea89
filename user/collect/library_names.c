#include "collect/library_names.h"

#include "base/text.h"
#include "symbols/demangle.h"

static const char *const files[] = { "libc.so", "libc-2.", "libstdc++.so", "libc++.so", NULL };
/* The namespaces, after _Z and the marks of a local, nested or const name. */
static const char *const cxx_scopes[] = { "St", "Sa", "Sb", "Ss", "9__gnu_cxx", NULL };
/* These call the program's own functions, which are often inlined into them. */
static const char *const cxx_runners[] = { "9_M_invoke", "6_M_run",   "__invoke",  "__thread_proxy",
					   "6__func",	 "call_once", "8for_each", NULL };
/* As a demangled name has them, at its start or as the trait of `<T as Trait>`. */
static const char *const rust_scopes[] = { "alloc::",	   "hashbrown::",   "std::collections::",
					   "std::alloc::", "core::alloc::", "core::iter::",
					   "core::fmt::",  "__rust_",	    "__rdl_",
					   "__rg_",	   "__rustc::",	    NULL };
static const char *const rust_allocators[] = { "std::sys::alloc::", "std::sys::unix::alloc::",
					       "std::sys::pal::unix::alloc::", NULL };
static const char *const rust_runners[] = { "core::ops::function::", "__rust_try", "__rust_begin",
					    "__rust_end", NULL };

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !text__starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

static bool contains_any(const char *text, const char *const *parts)
{
	while (*parts && !strstr(text, *parts))
		parts++;
	return *parts;
}

static bool is_of_cxx(const char *symbol)
{
	return text__starts_with(symbol, "_Z") &&
	       starts_with_any(symbol + 2 + strspn(symbol + 2, "ZNKRO"), cxx_scopes) &&
	       !contains_any(symbol, cxx_runners);
}

/* `<T as Trait>::f` is the library's if T is, or if T is no path and the trait is. */
static bool is_of_rust(const char *symbol)
{
	AUTO_FREE char *name = demangle(symbol, &(u32){ 0 });
	const char *path = name + strspn(name, "<&[");
	const char *trait = strstr(path, " as ");

	if (text__starts_with(path, "mut "))
		path += strlen("mut ");
	if (trait && !memchr(path, ':', trait - path))
		path = trait + strlen(" as ");
	return (starts_with_any(path, rust_scopes) || starts_with_any(path, rust_allocators)) &&
	       !contains_any(name, rust_runners);
}

bool library_names__has(const char *file_name, const char *symbol)
{
	return (file_name && starts_with_any(file_name, files)) ||
	       (symbol && (is_of_cxx(symbol) || is_of_rust(symbol)));
}

bool library_names__is_constructor(const char *symbol)
{
	static const char *const marks[] = { "C1E", "C2E", "C1I", "C2I", NULL };

	return symbol && text__starts_with(symbol, "_ZN") && contains_any(symbol, marks);
}

bool library_names__is_length_error(const char *symbol)
{
	return text__same(symbol, "_ZSt20__throw_length_errorPKc");
}

bool library_names__is_vector_growth(const char *message)
{
	return text__starts_with(message, "vector::_M_") || text__same(message, "vector::reserve");
}
