/* Steps and blocks of code that is assembled into this program. */
#include "unit.h"

#include "symbols/typing/bits.h"

/* DWARF's numbers. */
enum {
	AX,
	DX,
	CX,
	BX,
	SI,
	DI,
	BP,
	SP
};

/* The code is never run. */
#define ROUTINE(name, text)                                                                   \
	CLEANUP(routine__free)                                                                \
	struct routine *name = ({                                                             \
		const u8 *start_, *end_;                                                      \
		__asm__ volatile(".pushsection .rodata.routines,\"a\"\n8:\n" text             \
				 "\n9:\n.popsection\n"                                        \
				 "lea 8b(%%rip),%0; lea 9b(%%rip),%1"                         \
				 : "=r"(start_), "=r"(end_));                                 \
		routine__of_bytes(                                                            \
			(struct code_bytes){ start_, end_ - start_, 64, (uintptr_t)start_ }); \
	})

static void expect_sum(const struct sum *sum, u8 base, u8 index, s32 scale, s64 constant)
{
	assert_int_equal(sum->base, base);
	assert_int_equal(sum->index, index);
	assert_int_equal(sum->scale, scale);
	assert_int_equal(sum->constant, constant);
}

TEST(arithmetic_becomes_sums)
{
	ROUTINE(code, "lea 8(%%rdi,%%rsi,4),%%rax; sub %%rdx,%%rcx; shl $4,%%rbx; xor %%esi,%%esi");
	const struct step *steps = code->steps.items;

	vec_for_each(step, &code->steps)
		assert_true(step->kind == STEP_SUM && !step->access.size);
	expect_sum(&steps[0].value, DI, SI, 4, 8);
	expect_sum(&steps[1].value, CX, DX, -1, 0);
	expect_sum(&steps[2].value, STEP_NO_REGISTER, BX, 16, 0);
	assert_int_equal(steps[3].reads, 0);
	assert_string_equal(routine__register_name(code, steps[1].target), "rcx");
}

TEST(accesses_have_their_size_and_kind)
{
	ROUTINE(code,
		"push %%rbx; addsd 8(%%rdi),%%xmm0; movups (%%rsi),%%xmm1; lock incl %%fs:-4");
	const struct step *steps = code->steps.items;

	expect_sum(&steps[0].access.address, SP, STEP_NO_REGISTER, 0, -8);
	assert_true(steps[0].kind == STEP_STORE && steps[0].stack_change == -8);
	assert_true(steps[1].access.size == 8 && steps[1].access.data == DATA_FLOAT);
	assert_true(steps[2].access.size == 16 && steps[2].access.data == DATA_ANY);
	assert_true(steps[3].access.is_thread_local);
}

static size_t predecessors_of(const struct routine *routine, u32 step)
{
	return routine->blocks.items[routine->steps.items[step].block].predecessors.len;
}

TEST(padding_is_no_way_into_a_loop)
{
	ROUTINE(code, "jmp 2f; nop; 1: inc %%rax; 2: test %%rax,%%rax; jne 1b; ret");

	assert_int_equal(predecessors_of(code, 2), 1);
	assert_int_equal(predecessors_of(code, 3), 2);
}

TEST(a_switch_leads_to_its_cases_and_no_further)
{
	ROUTINE(code, "cmp $1,%%edi; ja 3f; lea 4f(%%rip),%%rdx; movslq (%%rdx,%%rdi,4),%%rax;"
		      "add %%rdx,%%rax; jmp *%%rax; 1: ret; 2: ret; 3: ret; 4: .long 1b-4b, 2b-4b, "
		      "3b-4b");

	for (u32 step = 6; step < 9; step++)
		assert_int_equal(
			code->blocks.items[code->steps.items[step].block].predecessors.items[0],
			step < 8);
	assert_int_equal(predecessors_of(code, 8), 1);
}

TEST(a_blind_jump_leads_to_what_nothing_else_reaches)
{
	ROUTINE(jumps, "jmp *%%rsi; ret");
	ROUTINE(calls, "pop %%rbx; jmp *%%rsi; ret");

	assert_int_equal(predecessors_of(jumps, 1), 1);
	assert_int_equal(predecessors_of(calls, 2), 0);
}

TEST(masks_and_shifts_show_which_bits_matter)
{
	ROUTINE(reads, "movzbl (%%rdi),%%eax; shr $2,%%al; and $7,%%eax; ret");
	ROUTINE(updates, "mov (%%rdi),%%esi; lea 0x100(%%rsi),%%ecx; and $0xf00,%%ecx;"
			 "and $0xfffff0ff,%%esi; or %%ecx,%%esi; mov %%esi,(%%rdi); ret");

	assert_int_equal(bits__that_matter(reads, &reads->steps.items[0]), 0x1c);
	assert_int_equal(bits__that_matter(updates, &updates->steps.items[0]), 0xf00);
	assert_int_equal(bits__that_matter(updates, &updates->steps.items[5]), 0xf00);
}
