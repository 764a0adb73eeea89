/* Which kernels may read a user stack under any interrupt. A wrong yes can hang a machine. */
#include "unit.h"

#include "collect/programs_stacks.h"

#define HAS_FIX(name, text) \
	programs__has_vmap_fix(&(struct utsname){ .release = { name }, .version = { text } })

TEST(a_release_tells_of_the_fix)
{
	assert_true(HAS_FIX("6.1.40", "#1 SMP"));
	assert_true(HAS_FIX("6.4.0", "#1 SMP"));
	assert_true(HAS_FIX("6.8.0-45-generic", "#45-Ubuntu SMP"));
	assert_true(HAS_FIX("7.0", ""));
	assert_false(HAS_FIX("6.1.25-37.47.amzn2023.x86_64", "#1 SMP"));
	assert_false(HAS_FIX("6.2.0-39-generic", "#40-Ubuntu SMP"));
	assert_false(HAS_FIX("5.19.50", "#1 SMP"));
	assert_false(HAS_FIX("6.1", ""));
	assert_false(HAS_FIX("", ""));
}

TEST(debian_has_the_number_in_its_version)
{
	assert_true(HAS_FIX("6.1.0-61-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.197-1"));
	assert_false(HAS_FIX("6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1"));
	assert_false(HAS_FIX("6.1.0-61-amd64", "#1 SMP"));
	assert_false(HAS_FIX("2.6.61-61-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.197-1"));
}
