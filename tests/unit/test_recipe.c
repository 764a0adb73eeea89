/* Recipes for code that is assembled into this program, so that its answers are plain to see. */
#include "unit.h"

#include "arch/arch.h"

enum {
	AX,
	CX,
	DX,
	BX,
	SP,
	BP,
	SI,
	DI
};
enum {
	CF = 1,
	ZF = 1 << 6,
	RF = 1 << 16
};

struct snippet {
	const u8 *start, *access, *sampled, *end;
};

/* `1:` marks the access, and `2:` the sampled instruction. The code is never run. */
#define CODE(text)                                                                               \
	({                                                                                       \
		struct snippet snippet_;                                                         \
		__asm__ volatile(                                                                \
			".pushsection .rodata.snippets,\"a\"\n8:\n" text                         \
			"\nret\n9:\n.fill 64,1,0\n.popsection\n"                                 \
			"lea 8b(%%rip),%0; lea 1b(%%rip),%1; lea 2b(%%rip),%2; lea 9b(%%rip),%3" \
			: "=r"(snippet_.start), "=r"(snippet_.access), "=r"(snippet_.sampled),   \
			  "=r"(snippet_.end));                                                   \
		snippet_;                                                                        \
	})

/* What register N holds in every sample. */
#define R(number) (0x100000000ULL * ((number) + 1))
#define FS_BASE 0x7000000000ULL

static size_t read_snippet(void *context, u64 address, void *buffer, size_t size)
{
	const struct snippet *code = context;

	if (address < (uintptr_t)code->start || address >= (uintptr_t)code->end)
		return 0;
	size = MIN(size, (uintptr_t)code->end - address);
	memcpy(buffer, (const void *)address, size);
	return size;
}

static struct sample apply(const struct recipe *recipe, u64 flags)
{
	struct registers registers = { .ip = recipe->ip, .flags = flags, .fs_base = FS_BASE };
	struct sample sample = {};

	for (int i = 0; i < GENERAL_REGISTERS; i++)
		registers.general[i] = R(i);
	recipe__apply(recipe, &registers, &sample);
	return sample;
}

static struct sample sample_in(struct snippet code, u64 flags)
{
	struct code_source source = { .context = &code, .bits = 64, .read = read_snippet };
	CLEANUP(flow__free)
	struct flow *flow = flow__of_function(&source, (uintptr_t)code.start, (uintptr_t)code.end);
	struct recipe recipe;
	struct sample sample;

	assert_true(flow__recipe(flow, (uintptr_t)code.sampled, 0, &recipe));
	assert_memory_equal(recipe.proof, code.sampled - recipe.proof_back, recipe.proof_length);
	sample = apply(&recipe, flags);
	if (verdict__is_access(sample.key.verdict))
		assert_int_equal(sample.key.iaddr, (uintptr_t)code.access);
	return sample;
}

#define LOAD DATA_SRC_LOAD
#define STORE DATA_SRC_STORE
#define LOCK (DATA_SRC_STORE | DATA_SRC_LOCKED)

#define assert_address(text, flags, kind, op, expected)                                         \
	do {                                                                                    \
		struct sample sample_ = sample_in(CODE(text), flags);                           \
		assert_int_equal(sample_.key.verdict, VERDICT_##kind);                          \
		assert_int_equal(sample_.key.data_src &(DATA_SRC_OP_MASK | DATA_SRC_LOCK_MASK), \
				 op);                                                           \
		assert_int_equal(sample_.address, expected);                                    \
	} while (0)
#define assert_exact(text, op, expected) assert_address(text, 0, EXACT, op, expected)
#define assert_verdict(text, flags, kind)                              \
	do {                                                           \
		struct sample sample_ = sample_in(CODE(text), flags);  \
		assert_int_equal(sample_.key.verdict, VERDICT_##kind); \
		assert_false(sample_.has_address);                     \
	} while (0)

TEST(addressing_forms)
{
	struct snippet relative = CODE("1: mov 0x40(%%rip),%%eax; 2:");

	assert_int_equal(sample_in(relative, 0).address, (uintptr_t)relative.sampled + 0x40);
	assert_exact("1: mov -8(%%rbx,%%r9,4),%%rax; 2:", LOAD, R(BX) + 4 * R(9) - 8);
	assert_exact("1: mov %%fs:0x28,%%rax; 2:", LOAD, FS_BASE + 0x28);
	assert_exact("1: movb $1,%%fs:(%%rdx); 2:", STORE, FS_BASE + R(DX));
	assert_exact("1: mov 4(%%ebx),%%eax; 2:", LOAD, 4);
	assert_exact("1: mov (%%rbx,%%rbx,2),%%ah; 2:", LOAD, 3 * R(BX));
	assert_exact("1: vmovaps %%ymm0,32(%%rdi); 2:", STORE, R(DI) + 32);
	assert_exact("1: vaddps 128(%%rsi),%%zmm1,%%zmm2; 2:", LOAD, R(SI) + 128);
	assert_verdict("1: mov %%gs:8,%%rax; 2:", 0, UNSUPPORTED_FORM);
	assert_verdict("1: bt %%rax,(%%rdi); 2:", 0, UNSUPPORTED_FORM);
}

TEST(operations)
{
	assert_exact("1: addq $1,(%%rdi); 2:", STORE, R(DI));
	assert_exact("1: cmpq $1,(%%rdi); 2:", LOAD, R(DI));
	assert_exact("1: lock xadd %%rax,(%%rdi); 2:", LOCK, R(DI));
	assert_exact("1: xchg %%rax,(%%rdi); 2:", LOCK, R(DI));
	assert_exact("1: prefetcht0 (%%rdi); 2:", LOAD, R(DI));
	assert_verdict("1: lea (%%rdi),%%rax; 2:", 0, NO_ACCESS);
	assert_verdict("1: nopw 0(%%rax,%%rax); 2:", 0, NO_ACCESS);
	assert_verdict("1: divq (%%rdi); 2:", 0, SLOW_ARITHMETIC);
	assert_verdict("1: vsqrtpd (%%rdi),%%ymm0; 2:", 0, SLOW_ARITHMETIC);
	assert_verdict("1: call *(%%rax); 2:", 0, RETURN);
	assert_verdict("1: mov (%%rdi),%%rax; 2:", RF, RESTART);
}

TEST(the_stack_and_strings)
{
	assert_exact("1: push %%rbx; 2:", STORE, R(SP));
	assert_exact("1: pop %%rbx; 2:", LOAD, R(SP) - 8);
	assert_exact("1: push 16(%%rsp); 2:", LOAD, R(SP) + 24);
	assert_exact("1: leave; 2:", LOAD, R(SP) - 8);
	assert_exact("1: movsq; 2:", STORE, R(DI) - 8);
	assert_exact("1: scasb; 2:", LOAD, R(DI) - 1);
	assert_address("mov (%%rax),%%rcx; 1: 2: rep movsb", RF, EXACT, STORE, R(DI));
	assert_exact("1: rep stosq; 2:", STORE, R(DI) - 8);
}

TEST(an_overwritten_register_is_recovered_where_it_can_be)
{
	assert_exact("mov %%rax,%%rdx; 1: mov 8(%%rax),%%rax; 2:", LOAD, R(DX) + 8);
	assert_exact("mov %%rbx,%%rax; add $16,%%rbx; 1: mov (%%rax),%%rax; 2:", LOAD, R(BX) - 16);
	assert_exact("lea (%%rsi,%%rcx,8),%%rax; 1: mov (%%rax),%%eax; 2:", LOAD,
		     R(SI) + 8 * R(CX));
	assert_verdict("1: mov (%%rax),%%rax; 2:", 0, OVERWRITTEN);
	assert_verdict("mov %%eax,%%edx; 1: mov (%%rax),%%rax; 2:", 0, OVERWRITTEN);
	assert_verdict("mov %%rax,%%rdx; mov $1,%%dl; 1: mov (%%rax),%%rax; 2:", 0, OVERWRITTEN);
	assert_verdict("1: lock cmpxchg %%rdx,(%%rax); 2:", 0, OVERWRITTEN);
	/* Another path joins after the copy. */
	assert_verdict("je 1f; mov %%rax,%%rdx; 1: mov (%%rax),%%rax; 2:", 0, OVERWRITTEN);
}

TEST(only_a_chain_that_feeds_itself_is_inferred)
{
	assert_address("1: mov 8(%%rax),%%rax; 2: dec %%rcx; jne 1b", 0, INFERRED, LOAD, R(AX) + 8);
	assert_address("3: .rept 3; mov (%%rax),%%rax; .endr; 1: mov (%%rax),%%rax; 2: jne 3b", 0,
		       INFERRED, LOAD, R(AX));
	assert_verdict("3: mov (%%rax),%%rax; 1: mov (%%rax),%%rax; 2: jne 3b", 0, OVERWRITTEN);
	assert_address("3: mov (%%rax),%%rax; 1: mov (%%rax),%%rax; 2: add $-2,%%rdi; jne 3b", 0,
		       INFERRED, LOAD, R(AX));
	assert_verdict("3: .rept 7; mov (%%rax),%%rax; .endr; 1: mov (%%rax),%%rax; 2: sub "
		       "$4,%%edi; jne 3b",
		       0, OVERWRITTEN);
	assert_address("3: .rept 2; mov (%%rsi,%%rax,4),%%eax; mov (%%rcx,%%rax,4),%%eax; .endr;"
		       "mov (%%rsi,%%rax,4),%%eax; 1: mov (%%rcx,%%rax,4),%%eax; 2: jne 3b",
		       0, ANCHORED, LOAD, R(CX));
	assert_address("3: movzbl %%dl,%%ecx; 1: mov 8(%%rax,%%rcx,8),%%rax; 2: jne 3b", 0,
		       ANCHORED, LOAD, R(AX));
	assert_address("3: shl $6,%%rax; 1: mov (%%rdx,%%rax),%%rax; 2: dec %%rcx; jne 3b", 0,
		       INFERRED, LOAD, R(DX) + 64 * R(AX));
	assert_verdict("3: mov (%%rbx),%%rax; 1: mov (%%rax),%%rax; 2: mov 8(%%rax),%%rdx; jmp 3b",
		       0, OVERWRITTEN);
	assert_verdict("3: mov 8(%%rax),%%rax; 1: mov (%%rax),%%rax; 2: jmp 3b", 0, OVERWRITTEN);
	assert_verdict("1: mov (%%rax),%%rax; 2: call *%%rbx; jmp 1b", 0, OVERWRITTEN);
}

TEST(an_overwritten_index_leaves_the_array)
{
	assert_address("and $255,%%eax; 1: mov -8(%%rdx,%%rax,8),%%rax; 2:", 0, ANCHORED, LOAD,
		       R(DX));
	assert_address("1: mov 0x404060(,%%rax,8),%%rax; 2:", 0, ANCHORED, LOAD, 0x404060);
	assert_address("1: vpgatherdd %%ymm2,(%%rdi,%%ymm1,4),%%ymm0; 2:", 0, ANCHORED, LOAD,
		       R(DI));
	assert_verdict("1: mov (%%rax,%%rdx,8),%%rax; 2:", 0, OVERWRITTEN);
}

TEST(a_compare_retires_with_its_branch)
{
	assert_address("1: cmp (%%rdi),%%rax; jne 9f; 2:", ZF, EXACT, LOAD, R(DI));
	assert_address("1: cmp (%%rdi),%%rax; jb 2f; ret; nop; 2:", CF, EXACT, LOAD, R(DI));
	assert_address("nop; 2: add $8,%%rdi; 1: cmp (%%rdi),%%rax; jne 2b", 0, INFERRED, LOAD,
		       R(DI));
	assert_verdict("nop; 2: add $8,%%rdi; 1: cmp (%%rdi),%%rax; jne 2b", ZF, BRANCH_TARGET);
	assert_verdict("1: cmp (%%rdi),%%rax; jb 2f; inc %%rdx; 2:", CF, UNCERTAIN_PATH);
	assert_verdict("1: mov (%%rdi),%%rax; jne 9f; 2:", ZF, NO_ACCESS);
}

TEST(the_flags_rule_out_branches)
{
	assert_exact("test %%eax,%%eax; je 2f; 1: mov (%%rdi),%%rdx; 2:", LOAD, R(DI));
	assert_verdict("test %%eax,%%eax; je 2f; 1: mov (%%rdi),%%rdx; 2:", ZF, BRANCH_TARGET);
	/* A loop that touches no memory is not charged to the load before it. */
	assert_verdict("1: mov (%%rdi),%%rcx; 2: dec %%rcx; jne 2b", 0, BRANCH_TARGET);
	assert_verdict("1: cmp (%%rdi),%%rax; jne 2f; ret; 2: dec %%rcx; jne 2b", 0, BRANCH_TARGET);
}

TEST(a_loop_that_is_entered_in_the_middle)
{
	assert_address("jmp 2f; 1: mov (%%rbx),%%rbx; 2: test %%eax,%%eax; jne 1b", 0, INFERRED,
		       LOAD, R(BX));
	/* Here the load is one arm of an if inside the loop, and may never run. */
	assert_verdict("3: je 1f; inc %%rax; jmp 2f; 1: mov (%%rbx),%%rax; 2: jne 3b", 0,
		       BRANCH_TARGET);
	assert_verdict("jmp 2f; 1: mov (%%rbx),%%rax; 2: dec %%rdx; jne 2b; jmp 1b", 0,
		       BRANCH_TARGET);
}

/* The CPU itself says when each of the sixteen conditions holds. */
#define CHECK_CONDITION(code)                                                                   \
	for (u64 bits = 0; bits < 32; bits++) {                                                 \
		u64 flags = (bits & 1) | (bits & 2) << 1 | (bits & 12) << 4 | (bits & 16) << 7; \
		struct snippet snippet = CODE("j" code " 2f; 1: mov (%%rdi),%%rdx; 2:");        \
		bool holds;                                                                     \
		__asm__("lea -128(%%rsp),%%rsp; push %1; popf; lea 128(%%rsp),%%rsp; set" code  \
			" %0"                                                                   \
			: "=q"(holds)                                                           \
			: "r"(flags)                                                            \
			: "cc");                                                                \
		assert_int_equal(sample_in(snippet, flags).has_address, !holds);                \
	}
#define CHECK_BOTH(code) CHECK_CONDITION(code) CHECK_CONDITION("n" code)

TEST(conditions_agree_with_the_cpu)
{
	CHECK_BOTH("o");
	CHECK_BOTH("b");
	CHECK_BOTH("e");
	CHECK_BOTH("be");
	CHECK_BOTH("s");
	CHECK_BOTH("p");
	CHECK_BOTH("l");
	CHECK_BOTH("le");
}

#define SWITCH(table) \
	"lea " table ",%%rdx; movslq (%%rdx,%%rdi,4),%%rax; add %%rdx,%%rax; jmp *%%rax\n"

TEST(case_labels_are_branch_targets)
{
	assert_verdict(SWITCH("5f(%%rip)") "1: mov (%%rsi),%%rcx; 2: ret; 5: .long 1b-5b, 2b-5b", 0,
		       BRANCH_TARGET);
	assert_exact(SWITCH("5f(%%rip)") "1: mov (%%rsi),%%rcx; 2: ret; 5: .long 1b-5b", LOAD,
		     R(SI));
	assert_verdict(SWITCH("8(%%rbx)") "1: mov (%%rsi),%%rcx; 2:", 0, UNCERTAIN_PATH);
}

TEST(a_load_that_is_written_back_is_marked)
{
	assert_true(sample_in(CODE("1: mov 8(%%rdi),%%rax; 2: inc %%rax; mov %%rax,8(%%rdi)"), 0)
			    .key.flags &
		    CODE_WRITES_BACK);
	assert_false(sample_in(CODE("1: mov 8(%%rdi),%%rax; 2: inc %%rdi; mov %%rax,8(%%rdi)"), 0)
			     .key.flags &
		     CODE_WRITES_BACK);
}

TEST(code_without_bounds_is_decoded_from_any_start)
{
	struct snippet code =
		CODE(".rept 12; movabs $0x8b48008b48008b48,%%rdx; add %%rdx,%%rcx; .endr;"
		     "1: mov 16(%%rbx),%%rax; 2: dec %%rcx");
	struct code_source source = { .context = &code, .bits = 64, .read = read_snippet };

	for (u64 skip = 0; skip < 100; skip++) {
		CLEANUP(flow__free)
		struct flow *flow =
			flow__around(&source, (uintptr_t)code.start + skip, (uintptr_t)code.end,
				     (uintptr_t)code.sampled, false);
		struct recipe recipe;

		assert_non_null(flow);
		assert_true(flow__recipe(flow, (uintptr_t)code.sampled, 0, &recipe));
		assert_int_equal(apply(&recipe, 0).address, R(BX) + 16);
	}
}

TEST(random_bytes_give_sound_recipes)
{
	u64 seed = 5, accesses = 0;
	u8 bytes[256];

	for (int round = 0; round < 400; round++) {
		struct snippet code = { .start = bytes, .end = bytes + sizeof(bytes) };
		struct code_source source = { &code, round % 2 ? 64 : 32, read_snippet, NULL,
					      NULL };
		CLEANUP(flow__free) struct flow *flow = NULL;
		struct recipe recipe;
		char text[128];

		array_for_each(byte, bytes)
			*byte = random_below(&seed, 256);
		flow = flow__of_function(&source, (uintptr_t)code.start, (uintptr_t)code.end);
		array_for_each(byte, bytes) {
			u8 access[16];
			size_t length;

			if (!flow__recipe(flow, (uintptr_t)byte, 0, &recipe) ||
			    !(recipe.certain | recipe.likely))
				continue;
			accesses++;
			assert_true(recipe.proof_length <= RECIPE_PROOF_BYTES);
			length = flow__instruction(flow, recipe.ip + recipe.access_offset, access);
			assert_true(
				arch__format((struct code_bytes){ access, length, source.bits, 0 },
					     SYNTAX_ATT, text, sizeof(text)));
		}
	}
	assert_true(accesses > 1000);
}

static void assert_text(struct snippet code, const char *expected)
{
	char text[128];

	assert_true(
		arch__format((struct code_bytes){ code.access, code.sampled - code.access, 64, 0 },
			     SYNTAX_ATT, text, sizeof(text)));
	assert_string_equal(text, expected);
}

TEST(instructions_read_as_in_objdump)
{
	assert_text(CODE("1: mov (%%rdx,%%rax,1),%%rbx; 2:"), "mov (%rdx,%rax,1),%rbx");
	assert_text(CODE("1: movslq -4(%%r15,%%r9,4),%%rbx; 2:"), "movslq -0x4(%r15,%r9,4),%rbx");
	assert_text(CODE("1: movzbl (%%rdi),%%eax; 2:"), "movzbl (%rdi),%eax");
	assert_text(CODE("1: lock addq $1,0x2e(%%rip); 2:"), "lock addq $0x1,0x2e(%rip)");
}

#define LAST_PAGE (-PAGE_BYTES)

static size_t read_last_page(void *code, u64 address, void *buffer, size_t size)
{
	memcpy(buffer, (const u8 *)code + (address - LAST_PAGE), size);
	return size;
}

/* A file can be linked for any address. */
TEST(a_proof_stays_within_code_at_the_end_of_all_addresses)
{
	static u8 code[PAGE_BYTES - 1];
	struct code_source source = { .context = code, .bits = 64, .read = read_last_page };
	CLEANUP(flow__free) struct flow *flow = NULL;
	struct recipe recipe;

	memset(code, 0x90, sizeof(code));
	flow = flow__of_function(&source, LAST_PAGE, UINT64_MAX);
	assert_true(flow__recipe(flow, LAST_PAGE + 4, 0, &recipe));
	assert_true(recipe.proof_back == 4 && recipe.proof_length == 4 + RECIPE_PROOF_BYTES / 2);
	assert_true(flow__recipe(flow, UINT64_MAX - 4, 0, &recipe));
	assert_int_equal(recipe.proof_length - recipe.proof_back, 4);
}
