/*
 * Shared libraries that are loaded only when they are needed. List the functions once:
 *
 *	#define FOO_FUNCTIONS(X) X(foo_open) X(foo_close)
 *	struct foo { FOO_FUNCTIONS(LIBRARY_MEMBER) };
 *
 *	LIBRARY_LOAD(&foo, "libfoo.so.1", "libfoo1", FOO_FUNCTIONS, error) && foo.foo_open()
 */
#pragma once

#include "base/error.h"

/* The daemon loads these, and `doctor` looks for them. */
#define CURL_SONAME "libcurl-gnutls.so.4"
#define CURL_PACKAGE "libcurl3-gnutls"
#define MHD_SONAME "libmicrohttpd.so.12"
#define MHD_PACKAGE "libmicrohttpd12"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define LIBRARY_MEMBER(function) typeof(&function) function;
#define LIBRARY_NAME(function) #function,
#define LIBRARY_LOAD(members, soname, package, FUNCTIONS, error)                              \
	library__load(soname, package, (const char *const[]){ FUNCTIONS(LIBRARY_NAME) NULL }, \
		      members, error)

/*
 * Fills `members` with a pointer for each of the names before a NULL. `package` is what to install
 * if it is missing. The library stays loaded.
 */
bool library__load(const char *soname, const char *package, const char *const *names, void *members,
		   struct error *error);
