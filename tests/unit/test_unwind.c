#include "unit.h"

#include "arch/frame.h"
#include "base/cursor.h"
#include "collect/rule_time.h"
#include "collect/rules.h"
#include "symbols/cfi.h"

#define CODE_START 0x1000
#define FIRST_FDE 24

/* A CIE, and an FDE for 64 bytes with each kind of step that compilers and PLTs use. */
/* clang-format off */
static const u8 FRAMES[] = {
	20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x03, 0x0c, 7, 8, 0x90, 1, 0, 0,
	/* its length, its CIE, its code */
	53, 0, 0, 0, 28, 0, 0, 0, 0, 0x10, 0, 0, 64, 0, 0, 0, 0,
	/* push %rbp; mov %rsp,%rbp */
	0x41, 0x0e, 16, 0x86, 2, 0x43, 0x0d, 6,
	/* an early return */
	0x48, 0x0a, 0x0c, 7, 8, 0x41, 0x0b,
	/* a realigned frame, from 32 on */
	0x53, 0x0f, 3, 0x76, 0x78, 0x06, 0x10, 6, 2, 0x76, 0,
	/* a PLT entry, from 48 on */
	0x50, 0x0f, 11, 0x77, 8, 0x80, 0, 0x3f, 0x1a, 0x3b, 0x2a, 0x33, 0x24, 0x22
};
/* clang-format on */

static struct unwind_rule rule_at(const u8 *bytes, size_t size, u64 offset)
{
	struct unwind_rule rule = {};

	cfi__rule(&(struct cfi_section){ .bytes = bytes, .size = size, .word = 8 }, FIRST_FDE,
		  CODE_START + offset, &rule);
	return rule;
}

static void assert_frame(struct unwind_rule rule, int base, int offset)
{
	assert_int_equal(rule.kind, RULE_CALL);
	assert_int_equal(rule.frame_register, base);
	assert_int_equal(rule.frame_offset, offset);
}

TEST(each_row_of_an_entry_is_a_rule)
{
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 0), REGISTER_SP, 8);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 1), REGISTER_SP, 16);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 12), REGISTER_SP, 8);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 13), REGISTER_BP, 16);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 32), REGISTER_BP, -8);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 48 + 10), REGISTER_SP, 8);
	assert_frame(rule_at(FRAMES, sizeof(FRAMES), 48 + 11), REGISTER_SP, 16);
	assert_int_equal(rule_at(FRAMES, sizeof(FRAMES), 64).kind, RULE_NONE);
}

/* libdw runs in our own process here, and has assertions. */
TEST(a_damaged_entry_gives_a_usable_rule_or_none)
{
	size_t rules = 0;
	u64 seed = 1;

	for (int round = 0; round < 20000; round++) {
		size_t size = round % 16 ? sizeof(FRAMES) : 1 + random_below(&seed, sizeof(FRAMES));
		AUTO_FREE u8 *bytes = memcpy(malloc(size), FRAMES, size);
		struct unwind_rule rule;

		for (int i = 0; i <= round % 4; i++)
			bytes[random_below(&seed, size)] = random_below(&seed, i % 2 ? 0x30 : 256);
		rule = rule_at(bytes, size, random_below(&seed, 64));
		assert_in_range(rule.frame_register, 0, GENERAL_REGISTERS - 1);
		rules += rule.kind == RULE_CALL;
	}
	assert_in_range(rules, 2000, 18000);
}

static struct unwind_rule rule_with_more_letters(u8 count)
{
	const size_t letters_end = 11, cie_pointer = FIRST_FDE + 4;
	u8 bytes[sizeof(FRAMES) + UINT8_MAX];
	struct unwind_rule rule = {};

	memcpy(bytes, FRAMES, letters_end);
	memset(bytes + letters_end, 'S', count);
	memcpy(bytes + letters_end + count, FRAMES + letters_end, sizeof(FRAMES) - letters_end);
	bytes[0] += count;
	bytes[cie_pointer + count] += count;
	cfi__rule(
		&(struct cfi_section){ .bytes = bytes, .size = sizeof(FRAMES) + count, .word = 8 },
		FIRST_FDE + count, CODE_START, &rule);
	return rule;
}

/* A million FDEs can each have it read again. */
TEST(a_cie_has_few_letters)
{
	assert_frame(rule_with_more_letters(4), REGISTER_SP, 8);
	assert_int_equal(rule_with_more_letters(100).kind, RULE_NONE);
}

static size_t read_code(void *context, u64 address, void *buffer, size_t size)
{
	const struct cursor *code = context;
	u64 at = address - CODE_START;

	size = at < code->left ? MIN(size, code->left - at) : 0;
	if (size)
		memcpy(buffer, code->at + at, size);
	return size;
}

/* For a caller that resumes at an offset in some code. */
static struct rule_choices choices_in(const void *bytes, size_t size, u64 offset, bool is_generated)
{
	struct cursor code = cursor__over(bytes, size);

	return rules__make(NULL,
			   &(struct rule_site){ .source = { &code, .bits = 64, .read = read_code },
						.start = CODE_START,
						.ip = CODE_START + offset,
						.is_generated = is_generated });
}

#define CHOICES(bytes, offset, is_generated) \
	choices_in(bytes, sizeof(bytes) - 1, offset, is_generated)

TEST(a_frame_is_never_its_own_caller)
{
	/* call *%rdi; sub $8,%rsp; ret */
	assert_int_equal(CHOICES("\xff\xd7\x48\x83\xec\x08\xc3", 2, false).sure.kind, RULE_NONE);
	/* call *%rdi; add $8,%rsp; ret */
	assert_frame(CHOICES("\xff\xd7\x48\x83\xc4\x08\xc3", 2, false).sure, REGISTER_SP, 16);
}

TEST(a_32_bit_function_may_ask_for_its_address_before_its_prologue)
{
	/* call 1f; push %ebp; mov %esp,%ebp; pop %ebp; ret; 1: mov (%esp),%eax; ret */
	static const u8 bytes[] = "\xe8\x05\0\0\0\x55\x89\xe5\x5d\xc3\x8b\x04\x24\xc3";
	struct cursor code = cursor__over(bytes, sizeof(bytes));
	struct code_source source = { &code, .bits = 32, .read = read_code };

	assert_frame(arch__trace_to_return(&source, CODE_START + 5, false, 0).rule, REGISTER_SP, 4);
}

static int read_word(void *stack UNUSED, __u64 address UNUSED, __u64 *word)
{
	*word = CODE_START;
	return true;
}

static enum stack_cut leave_both(struct unwind_rule callee, struct unwind_rule caller)
{
	struct unwind_state state = { .known = ALL_REGISTERS };

	assert_int_equal(unwind__step(&state, &callee, read_word, NULL), CUT_NONE);
	return unwind__step(&state, &caller, read_word, NULL);
}

TEST(generated_code_is_left_by_sp_only_if_its_callee_restores_that)
{
	/* call *%rdi; pop %rcx; and then ret, or ret $16 */
	struct unwind_rule plain = CHOICES("\xff\xd7\x59\xc3", 2, true).traced;
	struct unwind_rule popping = CHOICES("\xff\xd7\x59\xc2\x10\0", 2, true).traced;

	assert_int_equal(leave_both(plain, popping), CUT_NONE);
	assert_int_equal(leave_both(popping, plain), CUT_NO_RULE);
	assert_int_equal(leave_both(arch__frame_pointer_rule(64), plain), CUT_NO_RULE);
}

/* As HotSpot's stubs do, which save every register around a call. */
TEST(a_frame_that_restores_its_own_bp_still_has_its_callers)
{
	/* call *%rdi; pop %rbp; leave; ret */
	struct unwind_rule rule = CHOICES("\xff\xd7\x5d\xc9\xc3", 2, true).traced;

	assert_frame(rule, REGISTER_SP, 0);
	assert_true(rule.flags & RULE_DEREFERENCES);
	assert_int_equal(rule.frame_addend, 16);
	assert_int_equal(rule.saved_at[KEPT_BP], -16);
	assert_int_equal(rule.saved_from_bp, 0);
}

/* As in a loop that HotSpot leaves only by a trap, whose call runs on into other code. */
TEST(generated_code_that_never_returns_is_followed_from_its_prologue)
{
	/* push %rbp; mov %rsp,%rbp; call *%rdi; call *%rsi; xor %ebp,%ebp; hlt */
	struct rule_choices choices =
		CHOICES("\x55\x48\x8b\xec\xff\xd7\xff\xd6\x31\xed\xf4", 6, true);

	assert_frame(choices.traced, REGISTER_BP, 16);
	assert_int_equal(choices.traced.saved_at[KEPT_BP], -16);
}

TEST(any_bytes_can_be_followed)
{
	/* Pushes, pops, moves of sp and bp, calls and jumps come more often than by chance. */
	static const u8 common[] =
		"\x48\x48\x55\x5d\x89\x8b\x83\xe5\xec\xc4\xe4\xc9\xe8\xeb\x74\0\0";
	size_t rules = 0;
	u64 seed = 2;

	for (int round = 0; round < 4000; round++) {
		u8 code[128];

		array_for_each(byte, code)
			*byte = random_below(&seed, 3) ? common[random_below(&seed, sizeof(common))]
						       : random_below(&seed, 256);
		rules +=
			choices_in(code, sizeof(code), random_below(&seed, sizeof(code)), round % 2)
				.sure.kind == RULE_CALL;
	}
	assert_true(rules > 10);
}

/* The time that rules get in a minute, if each sample's would take three times its interval. */
static u64 time_for_slow_rules(u64 wait)
{
	struct rule_time time = {};
	u64 spent = 0;

	for (u64 i = 0; i < 60000; i++) {
		/* The samples of two CPUs are a little out of order. */
		u64 sample_time = NS_PER_SECOND + (i ^ 1) * NS_PER_MS, taken;

		rule_time__earn(&time, sample_time, sample_time + wait);
		taken = rule_time__is_left(&time) ? 3 * NS_PER_MS : 0;
		time.spent += taken;
		spent += taken;
	}
	return spent;
}

TEST(slow_rules_take_half_the_time_of_their_samples_unless_those_pile_up)
{
	assert_in_range(time_for_slow_rules(0) / NS_PER_MS, 34990, 35010);
	assert_in_range(time_for_slow_rules(MAX_SAMPLE_WAIT) / NS_PER_MS, 5000, 5010);
}
