/* Code that is known by its bytes: prologues, calls, signal returns and the entries of threads. */
#include "arch/frame.h"
#include "arch/x86_insn.h"

#define MAX_CALL_BYTES 8
#define MAX_ENTRY_BYTES 160
#define MAX_PROLOGUE_BYTES 16
#define NEW_THREAD_BYTES 32

struct pattern {
	int bits;
	size_t length;
	const char *bytes; /* in which ? is any */
};

#define PATTERN(bits, bytes)                   \
	{                                      \
		bits, sizeof(bytes) - 1, bytes \
	}

static bool matches(const struct pattern *pattern, int bits, const u8 *code, size_t size)
{
	if (pattern->bits != bits || size < pattern->length)
		return false;
	for (size_t i = 0; i < pattern->length; i++) {
		if (pattern->bytes[i] != '?' && (u8)pattern->bytes[i] != code[i])
			return false;
	}
	return true;
}

static bool is_at(const struct pattern *pattern, const struct code_source *source, u64 address)
{
	u8 code[MAX_PROLOGUE_BYTES];

	return pattern->bits == source->bits &&
	       matches(pattern, source->bits, code,
		       source->read(source->context, address, code, pattern->length));
}

static const struct prologue {
	struct pattern pattern;
	bool sets_bp;
} prologues[] = {
	/* push %rbp; mov %rsp,%rbp */
	{ PATTERN(64, "\x55\x48\x89\xe5"), true },
	{ PATTERN(64, "\x55\x48\x8b\xec"), true },
	{ PATTERN(32, "\x55\x89\xe5"), true },
	/* HotSpot's: push %rbp; sub $n,%rsp. Or sub $n,%rsp; mov %rbp,n-8(%rsp), and maybe mov. */
	{ PATTERN(64, "\x55\x48\x83\xec"), false },
	{ PATTERN(64, "\x55\x48\x81\xec"), false },
	{ PATTERN(64, "\x48\x81\xec????\x48\x89\x6c\x24?\x48\x8b\xec"), true },
	{ PATTERN(64, "\x48\x81\xec????\x48\x89\x6c\x24"), false },
	{ PATTERN(64, "\x48\x81\xec????\x48\x89\x2c\x24\x48\x8b\xec"), true },
	{ PATTERN(64, "\x48\x81\xec????\x48\x89\x2c\x24"), false },
};

struct prologue_match arch__find_prologue(const struct code_source *source, u64 start, u64 ip)
{
	u8 code[PAGE_BYTES + MAX_PROLOGUE_BYTES];

	for (u64 end = ip, first; end > start; end = first) {
		size_t size;

		first = MAX(start, PAGE_DOWN(end - 1));
		size = source->read(source->context, first, code, end - first + MAX_PROLOGUE_BYTES);
		if (size < end - first)
			break;
		for (size_t at = end - first; at--;) {
			if (code[at] != 0x55 && code[at] != 0x48)
				continue;
			array_for_each(prologue, prologues) {
				if (matches(&prologue->pattern, source->bits, code + at, size - at))
					return (struct prologue_match){ first + at,
									prologue->sets_bp };
			}
		}
	}
	return (struct prologue_match){};
}

/* Whether it pushes a register that a call preserves, or makes room on the stack. */
static bool opens_frame(const struct insn *insn)
{
	int number = insn->operands->type == ZYDIS_OPERAND_TYPE_REGISTER
			     ? register__number(insn->operands->reg.value)
			     : NO_REGISTER;

	if (insn->z.mnemonic == ZYDIS_MNEMONIC_PUSH)
		return number != NO_REGISTER && KEPT_REGISTER_SET >> number & 1;
	return insn->z.mnemonic == ZYDIS_MNEMONIC_SUB && number == REG_SP;
}

u64 arch__find_entry(const struct code_source *source, u64 start, u64 end)
{
	u8 code[PAGE_BYTES];
	size_t size = source->read(source->context, start, code, MIN(end - start, sizeof(code)));
	bool is_after_gap = false;
	u64 block = 0, entry = 0;
	struct insn insn;

	/* Decoding that starts inside an instruction soon falls into step. */
	for (size_t at = 0; at < size; at += insn.z.length) {
		if (!insn__decode(&insn, code + at, size - at, source->bits, start + at)) {
			insn.z.length = 1;
			continue;
		}
		if (is_after_gap && !insn__is_padding(&insn))
			block = insn.address;
		if (block && opens_frame(&insn))
			entry = block;
		if (insn__is_call(&insn))
			block = 0;
		is_after_gap = insn__is_call(&insn) || !insn__falls_through(&insn) ||
			       (is_after_gap && insn__is_padding(&insn));
	}
	return entry;
}

struct unwind_rule arch__frame_pointer_rule(int bits)
{
	struct unwind_rule rule = { .kind = RULE_CALL,
				    .flags = RULE_GUESSED | RULE_LOOSENS_SP |
					     (bits == 32 ? RULE_32_BITS : 0),
				    .frame_register = REG_BP,
				    .frame_offset = bits / 4,
				    .return_at = (__s16)(-bits / 8) };

	array_for_each(saved, rule.saved_at)
		*saved = SAVED_NOWHERE;
	rule.saved_at[KEPT_BP] = (__s16)-rule.frame_offset;
	return rule;
}

bool arch__is_dispatch(const struct code_source *source, u64 end)
{
	/* movabs $table,%r10; jmp *(%r10,%rbx,8) */
	static const struct pattern dispatch = PATTERN(64, "\x49\xba????????\x41\xff\x24\xda");

	return is_at(&dispatch, source, end - dispatch.length);
}

/* It puts a method's locals between its caller's frame and its own, and the caller's sp below bp.
 */
struct unwind_rule arch__interpreter_rule(void)
{
	struct unwind_rule rule = arch__frame_pointer_rule(64);

	rule.flags = RULE_GUESSED | RULE_DEREFERENCES;
	rule.frame_offset = -8;
	rule.return_at = 8;
	rule.saved_at[KEPT_BP] = 0;
	rule.saved_from_bp = 1 << KEPT_BP | 1 << RETURN_FROM_BP;
	return rule;
}

bool arch__follows_call(const struct code_source *source, u64 address)
{
	u8 code[MAX_CALL_BYTES];
	size_t size = sizeof(code);
	struct insn insn;

	/* The call may be the first thing in its mapping. */
	while (size && source->read(source->context, address - size, code, size) != size)
		size--;
	for (size_t at = 0; at < size; at++) {
		if (insn__scan(&insn, code + at, size - at, source->bits, 0) &&
		    insn.z.length == size - at && insn__is_call(&insn))
			return true;
	}
	return false;
}

#define RT_RETURN_32 "\xb8\xad\0\0\0\xcd\x80"
#define RETURN_32 "\x58\xb8\x77\0\0\0\xcd\x80"

/* An entry for each instruction of the call of sigreturn, and one for its end. */
static const struct restorer {
	struct pattern pattern;
	u8 at;
	u8 context; /* see RULE_SIGNAL */
} restorers[] = {
	{ PATTERN(64, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), 0, 0 },
	{ PATTERN(64, "\xb8\x0f\0\0\0\x0f\x05"), 0, 0 },
	{ PATTERN(64, "\x0f\0\0\0\x0f\x05"), 4, 0 },
	{ PATTERN(64, "\x0f\0\0\0\x0f\x05"), 6, 0 },
	{ PATTERN(32, RT_RETURN_32), 0, 160 },
	{ PATTERN(32, RT_RETURN_32), 5, 160 },
	{ PATTERN(32, RT_RETURN_32), 7, 160 },
	{ PATTERN(32, RETURN_32), 0, 4 },
	{ PATTERN(32, RETURN_32), 1, 0 },
	{ PATTERN(32, RETURN_32), 6, 0 },
	{ PATTERN(32, RETURN_32), 8, 0 },
};

struct unwind_rule arch__restorer_rule(const struct code_source *source, u64 ip,
				       bool is_interrupted)
{
	array_for_each(restorer, restorers) {
		if ((is_interrupted || !restorer->at) &&
		    is_at(&restorer->pattern, source, ip - restorer->at))
			return (struct unwind_rule){ .kind = RULE_SIGNAL,
						     .flags = source->bits == 32 ? RULE_32_BITS : 0,
						     .frame_offset = restorer->context };
	}
	return (struct unwind_rule){};
}

/* A library's entry point is often just its first function. A loader's passes sp on. */
static bool is_loader_entry(const struct code_source *source, u64 entry)
{
	static const struct pattern starts[] = {
		PATTERN(64, "\x48\x89\xe7"), PATTERN(64, "\xf3\x0f\x1e\xfa\x48\x89\xe7"),
		PATTERN(64, "\x48\x31\xed"), PATTERN(64, "\x31\xed"),
		PATTERN(32, "\x89\xe0"),     PATTERN(32, "\x31\xed"),
	};

	array_for_each(start, starts) {
		if (is_at(start, source, entry))
			return true;
	}
	return false;
}

bool arch__is_in_entry(const struct code_source *source, u64 entry, bool is_program, u64 address)
{
	u8 code[MAX_ENTRY_BYTES];
	struct insn insn;
	size_t size;

	if (address - entry >= sizeof(code) || !(is_program || is_loader_entry(source, entry)))
		return false;
	size = source->read(source->context, entry, code, sizeof(code));
	for (size_t at = 0; insn__scan(&insn, code + at, size - at, source->bits, entry + at);
	     at += insn.z.length) {
		if (address < insn__end(&insn))
			return true;
		if (!insn__falls_through(&insn) || insn.z.mnemonic == ZYDIS_MNEMONIC_HLT)
			break;
	}
	return false;
}

bool arch__is_in_new_thread(const struct code_source *source, u64 address)
{
	/* syscall; test %eax,%eax; jnz parent; xor %ebp,%ebp */
	static const struct pattern fork = PATTERN(64, "\x0f\x05\x85\xc0\x75?\x31\xed");
	const size_t child = 6;
	u8 code[NEW_THREAD_BYTES + MAX_PROLOGUE_BYTES];
	size_t size = source->read(source->context, address - NEW_THREAD_BYTES, code, sizeof(code));

	for (size_t at = 0; at + child <= MIN(size, NEW_THREAD_BYTES); at++) {
		if (matches(&fork, source->bits, code + at, size - at))
			return NEW_THREAD_BYTES < at + child + code[at + child - 1];
	}
	return false;
}

bool arch__ends_context(const struct code_source *source, u64 address)
{
	/* mov %rbx,%rsp */
	static const struct pattern start = PATTERN(64, "\x48\x89\xdc");

	return is_at(&start, source, address);
}
