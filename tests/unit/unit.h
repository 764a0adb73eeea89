/* cmocka, with tests that register themselves. `PROGRAM [NAME]` runs all of them, or one. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* cmocka's would hide the one in base/error.h. */
#undef fail

#include "base/base.h"

#define MAX_TESTS 64

static struct CMUnitTest registered[MAX_TESTS];
static size_t registered_count;

#define TEST(name)                                                                          \
	static void name(void **state);                                                     \
	__attribute__((constructor)) static void register_##name(void)                      \
	{                                                                                   \
		registered[registered_count++] = (struct CMUnitTest)cmocka_unit_test(name); \
	}                                                                                   \
	static void name(void **state UNUSED)

/* Seeded, so that a failure comes back. */
static inline u64 random_below(u64 *seed, u64 limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 32) % limit;
}

int main(int argc, char **argv)
{
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	return _cmocka_run_group_tests(argv[0], registered, registered_count, NULL, NULL);
}
