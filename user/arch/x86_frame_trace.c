/* Finds a frame's rule by following its code, as far as the stack is concerned. */
#include "arch/frame.h"
#include "arch/x86_frame_path.h"
#include "base/table.h"

#define MAX_STEPS 4096
#define MAX_WAITING 64
#define WINDOW_BYTES 1024
#define FUNCTION_ALIGNMENT 16
#define PLT_PUSH_BYTES 6
#define DIRECT_CALL_BYTES 5

struct tracer {
	const struct code_source *source;
	u64 goal; /* 0 for a return */
	u64 function_end;
	struct table seen;
	VEC(struct frame_path) waiting; /* the last is next */
	u64 window_start;
	size_t window_size;
	u8 window[WINDOW_BYTES];

	struct frame_trace found;
	struct unwind_rule
		by_bp; /* of a path that set up or tore down a frame, and then was lost */
};

static void free_tracer(struct tracer *tracer)
{
	table__free(&tracer->seen);
	vec_free(&tracer->waiting);
}

static bool fetch(struct tracer *tracer, u64 address, struct insn *insn)
{
	const struct code_source *source = tracer->source;
	u64 at = address - tracer->window_start;

	if (at >= tracer->window_size || tracer->window_size - at < ZYDIS_MAX_INSTRUCTION_LENGTH) {
		tracer->window_start = address;
		tracer->window_size =
			source->read(source->context, address, tracer->window, WINDOW_BYTES);
		at = 0;
	}
	return insn__decode(insn, tracer->window + at, tracer->window_size - at, source->bits,
			    address);
}

static struct unwind_rule new_rule(const struct frame_path *path, u8 base, s64 offset)
{
	return (struct unwind_rule){ .kind = offset == (s32)offset ? RULE_CALL : RULE_NONE,
				     .flags = RULE_GUESSED | (path->word == 4 ? RULE_32_BITS : 0),
				     .frame_register = base,
				     .frame_offset = (s32)offset,
				     .return_at = (__s16)-path->word };
}

static __s16 saved_at(s64 offset)
{
	return offset && offset == (__s16)offset ? (__s16)offset : SAVED_NOWHERE;
}

static void find_saved(const struct frame_path *path, struct unwind_rule *rule)
{
	bool is_direct = !(rule->flags & RULE_DEREFERENCES);

	for (int i = 0; i < KEPT_REGISTERS; i++) {
		struct symbolic value = path->registers[KEPT_REGISTER(i)];
		bool is_saved = value.is_loaded && !value.addend;

		if (is_saved && is_direct && value.base == rule->frame_register) {
			rule->saved_at[i] = saved_at(value.offset - rule->frame_offset);
		} else if (is_saved && value.base == REG_BP &&
			   value.offset == (__s16)value.offset) {
			rule->saved_at[i] = (__s16)value.offset;
			rule->saved_from_bp |= 1 << i;
		} else if (!symbolic__equal(value, symbolic__of(KEPT_REGISTER(i)))) {
			rule->saved_at[i] = SAVED_NOWHERE;
		}
	}
}

/* The rule for a path's start, if the return address is at `top` by its end. */
static struct unwind_rule rule_at_exit(const struct frame_path *path, struct symbolic top)
{
	struct symbolic target = frame_path__load(path, top), untouched = top;
	struct unwind_rule rule = new_rule(path, top.base, top.offset + path->word);

	untouched.is_loaded = true;
	if (!top.is_known || top.base == BASE_ALIGNED ||
	    (top.base == REG_SP && rule.frame_offset < 0))
		return (struct unwind_rule){};
	if (top.is_loaded && (top.base == REG_SP || top.base == REG_BP)) {
		/* A function that realigns its stack has saved the old sp. */
		rule = new_rule(path, top.base, top.offset);
		rule.flags |= RULE_DEREFERENCES;
		rule.frame_addend = (s32)(top.addend + path->word);
	} else if (target.base != BASE_ALIGNED &&
		   symbolic__equal(target, symbolic__of(target.base))) {
		rule.flags |= RULE_RETURN_IN_REGISTER;
		rule.return_at = target.base;
	} else if (!symbolic__equal(target, untouched) || (top.base == REG_SP && top.offset < 0)) {
		return (struct unwind_rule){};
	}
	find_saved(path, &rule);
	/* A value that takes two loads is not followed, but its place in the frame is known. */
	if (top.is_loaded && symbolic__equal(path->bp_popped_at, top))
		rule.saved_at[KEPT_BP] = (__s16)(-2 * path->word);
	return rule;
}

/* The rule for a path's end, if it starts at a function's entry. */
static struct unwind_rule rule_from_entry(const struct frame_path *path)
{
	u8 base = symbolic__is_near(path->registers[REG_BP], REG_SP) ? REG_BP : REG_SP;
	struct unwind_rule rule = new_rule(path, base, path->word - path->registers[base].offset);

	if (!symbolic__is_near(path->registers[base], REG_SP))
		return (struct unwind_rule){};
	for (int i = 0; i < KEPT_REGISTERS; i++) {
		struct symbolic first = symbolic__of(KEPT_REGISTER(i));

		if (symbolic__equal(path->registers[first.base], first))
			continue;
		rule.saved_at[i] = SAVED_NOWHERE;
		for (u32 k = path->pushed_count; k--;) {
			if (symbolic__equal(path->pushed[k].value, first) &&
			    symbolic__is_near(path->pushed[k].address, REG_SP))
				rule.saved_at[i] =
					saved_at(path->pushed[k].address.offset - path->word);
		}
	}
	return rule;
}

/* A call that does not return leads into the next function, which seems to call with no frame. */
static bool has_left_function(const struct tracer *tracer, const struct frame_path *path,
			      struct symbolic top)
{
	return !tracer->function_end && symbolic__equal(path->highest_call, top);
}

static void leave_at(struct tracer *tracer, const struct frame_path *path, struct symbolic top,
		     bool is_sure, bool keeps_sp)
{
	struct unwind_rule rule = rule_at_exit(path, top);

	rule.flags |= keeps_sp ? 0 : RULE_LOOSENS_SP;
	if (tracer->goal || (top.is_loaded && !is_sure))
		return;
	tracer->found.rules_out_bp |= is_sure;
	if (rule.kind && !has_left_function(tracer, path, top) &&
	    (is_sure || !tracer->found.rule.kind)) {
		tracer->found.rule = rule;
		tracer->found.is_sure = is_sure;
	}
}

/* What becomes of bp tells of the frame, even if the path never gets to a return. */
static void watch_bp(struct tracer *tracer, const struct frame_path *path)
{
	struct symbolic bp = path->registers[REG_BP], top = symbolic__plus(bp, path->word);
	struct frame_path unwound;

	if (tracer->goal || tracer->by_bp.kind)
		return;
	if (bp.is_loaded && bp.base == REG_BP && !bp.offset) {
		tracer->by_bp = arch__frame_pointer_rule(tracer->source->bits);
	} else if (symbolic__is_near(bp, REG_SP) && symbolic__equal(bp, path->registers[REG_SP]) &&
		   bp.offset <= 0 && !path->highest_call.is_known) {
		unwound = *path;
		unwound.registers[REG_BP] = frame_path__load(path, bp);
		tracer->by_bp = rule_at_exit(&unwound, top);
		tracer->by_bp.flags |= RULE_LOOSENS_SP;
		tracer->found.rules_out_bp = true;
	}
	tracer->found.rules_out_bp |= path->uses_bp;
}

/* `jmp *slot`, which no switch statement uses. */
static bool goes_through_got(const struct insn *insn)
{
	const ZydisDecodedOperand *operand = insn->operands;

	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       operand->mem.index == ZYDIS_REGISTER_NONE &&
	       (operand->mem.base == ZYDIS_REGISTER_RIP ||
		operand->mem.base == ZYDIS_REGISTER_EBX || !operand->mem.base);
}

static void jump_away(struct tracer *tracer, const struct frame_path *path, const struct insn *jump)
{
	struct symbolic top = path->registers[REG_SP];
	bool is_sure = goes_through_got(jump);
	struct insn push;

	/* A PLT's first entry gives the dynamic linker two words. */
	if (is_sure && fetch(tracer, jump->address - PLT_PUSH_BYTES, &push) &&
	    push.z.mnemonic == ZYDIS_MNEMONIC_PUSH && insn__end(&push) == jump->address &&
	    goes_through_got(&push))
		top = symbolic__plus(top, 2 * path->word);
	tracer->found.has_indirect_jump |= !is_sure;
	tracer->found.is_interpreter |=
		symbolic__equal(path->registers[REG_BP], symbolic__of(REG_BP)) &&
		arch__is_dispatch(tracer->source, insn__end(jump));
	/* An adapter that has moved the arguments jumps through a register; a dispatch does not. */
	leave_at(tracer, path, top, is_sure, jump->operands->type == ZYDIS_OPERAND_TYPE_MEMORY);
}

/* Paths with fewer calls go first, because any call may be one that never returns. */
static void put_off(struct tracer *tracer, const struct frame_path *path, bool is_last)
{
	size_t at = is_last ? 0 : tracer->waiting.len;

	if (tracer->waiting.len < MAX_WAITING && !table__find(&tracer->seen, &path->ip))
		vec_splice(&tracer->waiting, at, 0, path, 1);
}

/* Whether what follows a call is the end of its function, or the filler after that. */
static bool ends_function(struct tracer *tracer, u64 address)
{
	struct insn next;

	if (address == tracer->goal)
		return false;
	if (tracer->function_end)
		return address == tracer->function_end;
	return tracer->goal && fetch(tracer, address, &next) && insn__is_padding(&next) &&
	       (next.z.length > 1 || insn__end(&next) % FUNCTION_ALIGNMENT == 0);
}

/* To learn where it is, 32-bit code calls `mov (%esp),%reg; ret`, or the next instruction. */
static bool run_thunk(struct tracer *tracer, struct frame_path *path, const struct insn *call)
{
	struct insn load, next;
	u64 target;

	if (!insn__direct_target(call, &target))
		return false;
	if (target == insn__end(call))
		return frame_path__push(path, (struct symbolic){});
	if (path->word != 4 || !fetch(tracer, target, &load) ||
	    load.z.mnemonic != ZYDIS_MNEMONIC_MOV ||
	    load.operands->type != ZYDIS_OPERAND_TYPE_REGISTER ||
	    !fetch(tracer, insn__end(&load), &next) || next.z.mnemonic != ZYDIS_MNEMONIC_RET)
		return false;
	return frame_path__run(path, &load);
}

/* That call can come before a function's prologue. */
static bool follows_thunk(struct tracer *tracer, struct frame_path path)
{
	struct insn call;

	return path.word == 4 && fetch(tracer, path.ip - DIRECT_CALL_BYTES, &call) &&
	       insn__is_call(&call) && run_thunk(tracer, &path, &call);
}

/* False once the path has ended, or has been put off. */
static bool step(struct tracer *tracer, struct frame_path *path, const struct insn *insn)
{
	u64 target;

	path->ip = insn__end(insn);
	if (insn__is_call(insn)) {
		if (run_thunk(tracer, path, insn))
			return true;
		frame_path__call(path);
		if (!ends_function(tracer, path->ip))
			put_off(tracer, path, true);
	} else if (insn->z.mnemonic == ZYDIS_MNEMONIC_RET) {
		leave_at(tracer, path, path->registers[REG_SP], true,
			 !insn->z.operand_count_visible);
	} else if (insn__is_indirect_jump(insn)) {
		jump_away(tracer, path, insn);
	} else if (insn__direct_target(insn, &target)) {
		path->ip = target;
		if (insn__falls_through(insn)) {
			put_off(tracer, path, false);
			path->ip = insn__end(insn);
		}
		return true;
	} else if (frame_path__run(path, insn)) {
		watch_bp(tracer, path);
		return true;
	}
	return false;
}

static void follow(struct tracer *tracer, struct frame_path *path)
{
	struct insn insn;

	do {
		if (tracer->goal && path->ip == tracer->goal) {
			tracer->found.rule = rule_from_entry(path);
			tracer->found.is_sure = tracer->found.rule.kind;
			return;
		}
		if (tracer->seen.len >= MAX_STEPS || table__find(&tracer->seen, &path->ip))
			return;
		table__intern(&tracer->seen, &path->ip);
	} while (fetch(tracer, path->ip, &insn) && step(tracer, path, &insn));
}

static struct frame_trace trace(struct tracer *tracer, struct frame_path *path)
{
	tracer->seen = SET_OF(u64);
	follow(tracer, path);
	while (tracer->waiting.len && !tracer->found.is_sure) {
		*path = tracer->waiting.items[--tracer->waiting.len];
		follow(tracer, path);
	}
	if (!tracer->found.is_sure && tracer->by_bp.kind) {
		tracer->found.rule = tracer->by_bp;
		tracer->found.is_sure = true;
	}
	return tracer->found;
}

struct frame_trace arch__trace_to_return(const struct code_source *source, u64 ip,
					 bool is_interrupted, u64 function_end)
{
	CLEANUP(free_tracer) struct tracer tracer = { source, .function_end = function_end };
	struct frame_path path;

	frame_path__init(&path, ip, source->bits);
	if (!is_interrupted && !follows_thunk(&tracer, path))
		frame_path__call(&path);
	return ip == function_end ? tracer.found : trace(&tracer, &path);
}

struct frame_trace arch__trace_from_entry(const struct code_source *source, u64 entry, u64 ip)
{
	CLEANUP(free_tracer) struct tracer tracer = { source, .goal = ip };
	struct frame_path path;

	frame_path__init(&path, entry, source->bits);
	return trace(&tracer, &path);
}
