#include "symbols/go_rules.h"

#include "symbols/go_table.h"

#define REGISTER_G 14 /* from Go 1.17 on, the running goroutine */
#define KEPT_G 4
#define OPCODE_PUSH_BP 0x55
#define OPCODE_RETURN 0xc3U
#define OPCODE_CALL 0xe8

/* An address in a function. */
struct site {
	struct binary *binary;
	struct go_function function;
	u64 address;
	s32 frame_size;
};

/* What the assembler puts before a function that has a frame. */
struct prologue {
	u64 saved; /* the address from which the caller's bp is on the stack; 0 if it never is */
	u64 set;   /* and that from which bp is the function's own */
};

static u64 code_at(const struct site *site, u64 address, size_t size)
{
	return go_table__number(site->binary, address, size);
}

static bool is_named(const struct site *site, const char *name)
{
	AUTO_FREE char *own = go_table__name(site->binary, site->function.name);

	return own && strcmp(own, name) == 0;
}

/* Moves to another address. False if that is in no function. */
static bool move_to(struct site *site, u64 address)
{
	site->address = address;
	return go_table__function(site->binary, address, &site->function);
}

/* Until Go 1.21 it is sub, mov and lea; since then, push and mov. */
static struct prologue find_prologue(const struct site *site)
{
	const vec_go_run *runs = go_table__runs(site->binary, &site->function, GO_FRAME_SIZE);
	static const struct {
		u32 code, length;
	} stores[] = { { 0x242c8948, 4 }, { 0x246c8948, 5 }, { 0x24ac8948, 8 } };
	u64 at = site->function.range.start + runs->items[0].end;

	if (runs->len < 2 || site->binary->bits != 64)
		return (struct prologue){};
	if (runs->items[1].value == 8 && code_at(site, at - 1, 1) == OPCODE_PUSH_BP)
		return (struct prologue){ at, at + 3 };
	array_for_each(store, stores) {
		if (code_at(site, at, 4) == store->code &&
		    code_at(site, at + 4, store->length - 4) + 8 == (u64)runs->items[1].value)
			return (struct prologue){ at + store->length, at + 2ULL * store->length };
	}
	return (struct prologue){};
}

/* Go preserves no register but bp, and the one that has the goroutine. */
static struct unwind_rule by_frame_size(const struct site *site)
{
	__s16 word = (__s16)site->binary->go->word;
	struct prologue prologue = find_prologue(site);
	struct unwind_rule rule = { .kind = RULE_CALL,
				    .flags = word == 4 ? RULE_32_BITS : 0,
				    .frame_register = REGISTER_SP,
				    .frame_offset = site->frame_size + word,
				    .return_at = (__s16)-word };

	array_for_each(saved, rule.saved_at)
		*saved = SAVED_NOWHERE;
	if (word == 4)
		return rule;
	rule.saved_at[KEPT_G] = rule.saved_at[KEPT_BP] = SAVED_IN_PLACE;
	if (site->frame_size && prologue.saved && site->address >= prologue.saved)
		rule.saved_at[KEPT_BP] = -16;
	return rule;
}

static bool is_at_return(const struct site *site)
{
	u64 code = code_at(site, site->address, 5);

	/* ret, or add $N,%rsp and ret. */
	return (u8)code == OPCODE_RETURN || (code & 0xff00ffffff) == 0xc300c48348;
}

/* For a function that moves sp as it likes, such as to call the vDSO on the thread's stack. */
static struct unwind_rule by_frame_pointer(const struct site *site)
{
	struct prologue prologue = find_prologue(site);
	struct unwind_rule rule = by_frame_size(site);

	if (site->address == site->function.range.start)
		return rule;
	if (!prologue.set)
		return (struct unwind_rule){};
	if (site->address >= prologue.set && site->frame_size && !is_at_return(site)) {
		rule.frame_register = REGISTER_BP;
		rule.frame_offset = 16;
	}
	return rule;
}

/* The first place from `start` on that has four bytes, known within `mask`; or 0. */
static u64 find_code(const struct site *site, u64 start, u32 code, u32 mask)
{
	const u64 longest = 1024;

	for (u64 at = start; at < site->function.range.end && at - start < longest; at++) {
		if ((code_at(site, at, 4) & mask) == code)
			return at;
	}
	return 0;
}

/* Where a function loads g.sched.sp of the thread's own stack into sp or bx; or 0. */
static u64 find_switch(const struct site *site)
{
	const u32 load = 0x408b48 | GO_SAVED_SP << 24, mask = 0xfff8fffe;
	u64 start = site->function.range.start;
	u64 sp = find_code(site, start, load | REGISTER_SP << 19, mask);
	u64 bx = find_code(site, start, load | 3 << 19, mask);

	return bx && bx < sp ? bx : sp;
}

static struct unwind_rule outermost(const struct site *site UNUSED)
{
	return (struct unwind_rule){ .kind = RULE_OUTERMOST };
}

/* The scheduler starts the thread's stack anew, and its caller may run elsewhere by now. */
static struct unwind_rule leaves_goroutine(const struct site *site)
{
	return site->address <= find_switch(site) ? by_frame_size(site) : outermost(site);
}

/* Its caller made no call. */
static struct unwind_rule interrupts(const struct site *site)
{
	struct unwind_rule rule = by_frame_size(site);

	rule.flags |= RULE_INTERRUPTS;
	return rule;
}

static struct unwind_rule ends_signal(const struct site *site)
{
	return (struct unwind_rule){ .kind = site->binary->bits == 64 ? RULE_SIGNAL : RULE_NONE };
}

/* It leads from a callback straight to where the goroutine called C, as a traceback does. */
static struct unwind_rule calls_back(const struct site *site)
{
	struct unwind_rule rule = interrupts(site);

	rule.saved_at[KEPT_BP] = rule.saved_at[KEPT_G] = SAVED_NOWHERE;
	return rule;
}

/* Called on the thread's stack, it aligns sp. Until Go 1.21 it keeps the old one in its frame. */
static struct unwind_rule calls_c_in_place(const struct site *site, u64 start)
{
	/* mov %rdx,N(%rsp), and later mov %rsi,%rsp */
	u64 saving = start ? find_code(site, start, 0x24548948, UINT32_MAX) : 0;
	u64 back = saving ? find_code(site, saving, 0xf48948, 0xffffff) : 0;
	struct unwind_rule rule = by_frame_size(site);

	if (site->address <= saving || site->address > back || site->frame_size)
		return by_frame_pointer(site);
	rule.flags |= RULE_DEREFERENCES;
	rule.frame_addend = rule.frame_offset;
	rule.frame_offset = (s32)code_at(site, saving + 4, 1);
	return rule;
}

/* The goroutine has the sp that it left with. bp would skip a frame, or be of a stack that moved.
 */
static struct unwind_rule calls_c(const struct site *site)
{
	u64 start = site->function.writes_sp ? find_switch(site) : 0;
	u64 end = start ? find_code(site, start, OPCODE_RETURN << 24 | 0x2444, 0xff00ffff) : 0;
	struct unwind_rule rule = by_frame_size(site);

	if (site->address <= start || (start && is_at_return(site)))
		return rule;
	/* From 1.21 on, the result's store is followed by a pop. */
	if (start && !end)
		end = find_code(site, start, OPCODE_RETURN << 8 | 0x5d, 0xffff);
	if (site->address > end)
		return calls_c_in_place(site, end);
	rule.flags |= RULE_DEREFERENCES;
	rule.frame_register = REGISTER_G;
	rule.frame_addend = rule.frame_offset;
	rule.frame_offset = GO_SAVED_SP;
	return rule;
}

/* Where systemstack does mov curg(%rbx),%rax after its call; or 0, as before Go 1.17. */
static u64 find_goroutine_load(const struct site *site)
{
	u64 start = site->function.writes_sp ? find_switch(site) : 0;

	return start ? find_code(site, start, 0x838b48, 0xffffff) : 0;
}

/* It goes on at g.m.curg.sched.sp. That load has the offset of curg. */
static struct unwind_rule by_goroutine(const struct site *site, u64 load)
{
	struct unwind_rule rule = by_frame_size(site);

	rule.flags |= RULE_DEREFERENCES | RULE_GOROUTINE;
	rule.frame_register = REGISTER_G;
	rule.frame_offset = GO_THREAD;
	rule.frame_addend = (s32)code_at(site, load + 3, 4);
	return rule;
}

/* Until Go 1.21 it has no frame. */
static struct unwind_rule visits_thread_stack(const struct site *site)
{
	u64 load = find_goroutine_load(site);
	u64 back = load ? find_code(site, load, 0x608b48 | GO_SAVED_SP << 24, UINT32_MAX) : 0;

	if (!back || find_prologue(site).set)
		return by_frame_pointer(site);
	if (site->address <= find_switch(site) || site->address > back)
		return by_frame_size(site);
	return by_goroutine(site, load);
}

/* The stack may have moved, without the return address. systemstack is a little before this. */
static struct unwind_rule grows_stack(const struct site *site)
{
	const u64 alignment = 16, reach = 1024;
	struct site other = *site;
	struct unwind_rule rule;
	u64 load = 0;

	if (site->address <= find_switch(site))
		return by_frame_size(site);
	for (u64 back = alignment; !load && back <= reach; back += alignment) {
		if (move_to(&other, site->function.range.start - back) &&
		    is_named(&other, "runtime.systemstack"))
			load = find_goroutine_load(&other);
	}
	if (!load)
		return (struct unwind_rule){};
	rule = by_goroutine(site, load);
	rule.return_at = GO_SAVED_IP;
	rule.saved_at[KEPT_BP] = SAVED_NOWHERE;
	return rule;
}

/* A goroutine is preempted by way of morestack too, and then its thread takes up another. */
static struct unwind_rule may_preempt(const struct site *site)
{
	static const char *const schedulers[] = { "runtime.gopreempt_m", "runtime.goschedImpl",
						  "runtime.preemptPark" };
	u64 call = code_at(site, site->address - 4, 5);
	struct site callee = *site;

	if ((u8)call != OPCODE_CALL || !move_to(&callee, site->address + 1 + (s32)(call >> 8)))
		return by_frame_size(site);
	array_for_each(name, schedulers) {
		if (is_named(&callee, *name))
			return outermost(site);
	}
	return by_frame_size(site);
}

/* vfork's child shares the stack, so its caller pops the return address into r12. */
static struct unwind_rule without_return_address(const struct site *site)
{
	const vec_go_run *runs = go_table__runs(site->binary, &site->function, GO_FRAME_SIZE);
	u64 pop = site->function.range.start + runs->items[0].end - 2;
	struct unwind_rule rule = by_frame_size(site);

	if (code_at(site, pop, 2) != 0x5c41)
		return (struct unwind_rule){};
	rule.flags |= RULE_RETURN_IN_REGISTER;
	rule.return_at = 12;
	return rule;
}

static const struct special {
	const char *name;
	struct unwind_rule (*rule)(const struct site *site);
	bool writes_sp; /* unlike the wrapper of the same name */
} specials[] = {
	{ "_rt0_amd64_linux", outermost, false },
	{ "_rt0_amd64", outermost, false },
	{ "_rt0_386_linux", outermost, false },
	{ "_rt0_386", outermost, false },
	{ "runtime.goexit", outermost, false },
	{ "runtime.mstart", outermost, false },
	{ "runtime.rt0_go", outermost, false },
	{ "runtime.mcall", leaves_goroutine, true },
	{ "runtime.morestack", grows_stack, true },
	{ "runtime.newstack", may_preempt, false },
	{ "runtime.systemstack", visits_thread_stack, true },
	{ "runtime.asmcgocall", calls_c, true },
	{ "runtime.cgocallback", calls_back, true },
	{ "runtime.nanotime1", by_frame_pointer, true },
	{ "runtime.walltime1", by_frame_pointer, true },
	{ "runtime.gogo", by_frame_pointer, true },
	{ "runtime.clone", by_frame_pointer, true },
	{ "runtime.asyncPreempt", interrupts, false },
	{ "runtime.sigpanic", interrupts, false },
	{ "runtime.sigtramp", interrupts, false },
	{ "runtime.sigreturn", ends_signal, false },
	{ "runtime.sigreturn__sigaction", ends_signal, false },
};

static const struct special *find_special(const struct site *site)
{
	AUTO_FREE char *name = go_table__name(site->binary, site->function.name);
	bool may_write_sp = site->function.writes_sp || site->binary->go->layout < GO_1_18;

	if (!name)
		return NULL;
	array_for_each(special, specials) {
		if (strcmp(name, special->name) == 0 && (may_write_sp || !special->writes_sp))
			return special;
	}
	return NULL;
}

bool go_rules__find(struct binary *binary, u64 address, struct unwind_rule *rule)
{
	struct site site = { .binary = binary, .address = address };
	const struct special *special;

	if (!go_table__function(binary, address, &site.function) ||
	    !site.function.columns[GO_FRAME_SIZE])
		return false;
	site.frame_size = go_table__value(binary, &site.function, GO_FRAME_SIZE, address);
	special = find_special(&site);
	if (site.frame_size == -8)
		*rule = without_return_address(&site);
	else if (site.frame_size < 0 || site.frame_size > INT32_MAX / 2)
		*rule = (struct unwind_rule){};
	else if (special)
		*rule = special->rule(&site);
	else if (site.function.is_outermost)
		*rule = outermost(&site);
	else
		*rule = site.function.writes_sp ? by_frame_pointer(&site) : by_frame_size(&site);
	return true;
}
