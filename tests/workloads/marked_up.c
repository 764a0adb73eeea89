/*
 * Faults under names that a test replaces by markup, in the built program. Each is as long as what
 * takes its place.
 */
#include <sys/prctl.h>

#include "refault.h"

struct type_named_like_an_element_with_a_handler {
	char tag;
	long member_named_like_an_element_with_a_handler;
	char rest[PAGE - 16];
} __attribute__((aligned(PAGE)));

struct type_named_like_an_element_with_a_handler variable_named_like_an_element_with_a_handler;

#define MEMBER \
	variable_named_like_an_element_with_a_handler.member_named_like_an_element_with_a_handler

KEEP static void function_named_like_the_end_of_a_script_element(void)
{
	MEMBER = 1; /* </script><script>alert(1)</script><!-- &amp; */
}

int main(void)
{
	prctl(PR_SET_NAME, "<svg onload=x>");
	REFAULT(&variable_named_like_an_element_with_a_handler,
		function_named_like_the_end_of_a_script_element());
}
