#include "arch/chase.h"

/*
 * Unrolled, so that nearly every op is an access: IBS picks among all of them. An emulator
 * interrupts only at the head of a loop, so each begins with the access that it is about.
 */
#define CHASE_LOOP(name, two_steps)              \
	".globl " name "\n"                      \
	".type " name ", @function\n" name ":\n" \
	"mov %rdi, %rax\n"                       \
	"1: .rept 8\n" two_steps ".endr\n"       \
	"dec %rsi\n"                             \
	"jnz 1b\n"                               \
	"ret\n"                                  \
	".size " name ", . - " name "\n"

/* clang-format off */
__asm__(".pushsection .text\n"
	CHASE_LOOP("chase__load",
		   "mov 8(%rax), %rdx\n"
		   "mov 16(%rdx), %rax\n")
	CHASE_LOOP("chase__store",
		   "mov %rsi, 24(%rax)\n"
		   "mov 8(%rax), %rdx\n"
		   "mov %rsi, 32(%rdx)\n"
		   "mov 16(%rdx), %rax\n")
	".popsection\n");
/* clang-format on */

const struct chase_access *chase__access(const char *instruction)
{
	static const struct chase_access accesses[] = {
		{ "mov 0x8(%rax),%rdx", 8, false },
		{ "mov 0x10(%rdx),%rax", 16, false },
		{ "mov %rsi,0x18(%rax)", 24, true },
		{ "mov %rsi,0x20(%rdx)", 32, true },
	};

	array_for_each(access, accesses) {
		if (instruction && strcmp(instruction, access->instruction) == 0)
			return access;
	}
	return NULL;
}
