#include "arch/x86_address.h"

#include "arch/x86_values.h"

#define LOOK_BEHIND 12
#define LOOK_AHEAD 8
#define MAX_LOOP_STEPS 256
#define MIN_HAND_UNROLLED_COPIES 4
/* No program is linked lower, so a smaller constant is an offset. */
#define LOWEST_STATIC_ADDRESS 0x10000

struct access_site {
	const struct flow *flow;
	const struct insn *insn;
	const ZydisDecodedOperand *operand;
	u64 bias;
};

/* An address in terms of the sampled registers: symbol N is register N. */
struct solution {
	struct value known;
	bool incomplete;
	bool lacks_pointer; /* what is missing is not scaled, so it may be the pointer itself */
};

static struct value address_of(struct machine *machine, const struct insn *insn,
			       const ZydisDecodedOperand *operand)
{
	struct value address = machine__address(machine, insn, operand);

	if (insn->z.meta.category == ZYDIS_CATEGORY_PUSH &&
	    operand->visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT)
		address.constant -= insn->z.operand_width / 8;
	return address;
}

/* Runs the instructions that must have come just before the access. */
static void run_block_before(const struct access_site *site, struct machine *machine)
{
	u64 start = site->insn->address;
	struct insn insn;

	for (int i = 0; i < LOOK_BEHIND && !site->flow->has_hidden_targets; i++) {
		if (flow__is_target(site->flow, start) ||
		    !flow__decode_before(site->flow, start, &insn) || !insn__falls_through(&insn) ||
		    insn__is_call(&insn) || insn__is_repeated(&insn))
			break;
		start = insn.address;
	}
	for (; start < site->insn->address && flow__decode(site->flow, start, &insn);
	     start = insn__end(&insn))
		machine__step(machine, &insn);
}

/* Adds `scale` times `wanted` to the solution, if a register holds it but for a constant. */
static bool take_from_register(const struct machine *after, const struct value *wanted, s64 scale,
			       int preferred, struct solution *solution)
{
	for (int i = 0; i < GENERAL_REGISTERS; i++) {
		int reg = (preferred + i) % GENERAL_REGISTERS;
		struct value held = value__of_symbol(reg), sum = solution->known;

		if (!value__same_terms(&after->registers[reg], wanted))
			continue;
		held.constant = wanted->constant - after->registers[reg].constant;
		if (!value__add(&sum, &held, scale) || sum.count > RECIPE_TERMS)
			return false;
		solution->known = sum;
		return true;
	}
	return false;
}

/* Adds what a register held before the access: itself, a copy, or the parts it was made of. */
static void recover(const struct machine *before, const struct machine *after, ZydisRegister name,
		    s64 scale, struct solution *solution)
{
	int reg = register__number(name);
	const struct value *wanted;

	if (reg == NO_REGISTER)
		return;
	wanted = &before->registers[reg];
	if (wanted->count && take_from_register(after, wanted, scale, reg, solution))
		return;
	solution->known.constant += wanted->constant * (u64)scale;
	for (u32 i = 0; i < wanted->count; i++) {
		struct value part = value__of_symbol(wanted->terms[i].symbol);
		s64 part_scale = wanted->terms[i].scale * scale;

		if (!take_from_register(after, &part, part_scale, 0, solution)) {
			solution->incomplete = true;
			solution->lacks_pointer |= part_scale == 1;
		}
	}
}

static struct solution solve(const struct access_site *site, bool finished)
{
	const ZydisDecodedOperand *operand = site->operand;
	struct machine before, after;
	struct solution solution = {};

	machine__init(&before, site->flow->bits, site->bias, false);
	solution.known.constant = address_of(&before, site->insn, operand).constant;
	if (finished)
		run_block_before(site, &before);
	after = before;
	if (finished)
		machine__step(&after, site->insn);
	recover(&before, &after, operand->mem.base, 1, &solution);
	recover(&before, &after, operand->mem.index, MAX(operand->mem.scale, 1), &solution);
	return solution;
}

/* One way that the code may take after a load. */
struct path {
	u64 at;
	struct machine machine;
	u32 link;	   /* the symbol of the pointer most recently loaded along the chain */
	u32 links;	   /* how many loads the chain has passed */
	struct value next; /* the address of the first */
	struct value rest; /* that address without the pointer */
};

static int loaded_register(const struct insn *insn)
{
	const ZydisDecodedOperand *first = &insn->operands[0];
	bool is_move = insn->z.mnemonic == ZYDIS_MNEMONIC_MOV ||
		       insn->z.mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
		       insn->z.mnemonic == ZYDIS_MNEMONIC_MOVZX;

	return is_move && first->type == ZYDIS_OPERAND_TYPE_REGISTER
		       ? register__number(first->reg.value)
		       : NO_REGISTER;
}

/* Runs one instruction. True if it is the sampled load, or its unrolled copy, fed by the chain. */
static bool follow(const struct access_site *site, const struct insn *insn, struct path *path)
{
	const ZydisDecodedOperand *operand = insn__access(insn);
	struct value address = {}, link = value__of_symbol(path->link), rest;
	s32 scale;

	if (operand && loaded_register(insn) != NO_REGISTER &&
	    insn->z.mnemonic == site->insn->z.mnemonic && operand->size == site->operand->size &&
	    operand->mem.disp.value == site->operand->mem.disp.value &&
	    operand->mem.scale == site->operand->mem.scale)
		address = machine__address(&path->machine, insn, operand);
	machine__step(&path->machine, insn);
	rest = address;
	scale = value__scale_of(&address, path->link);
	if (!scale || !value__add(&rest, &link, -scale))
		return false;
	if (!path->links) {
		path->next = address;
		path->rest = rest;
	}
	/* In `i = second[first[i]]` the two loads look alike, but are not copies. */
	if (!value__equal(&rest, &path->rest))
		return false;
	path->links++;
	path->link = path->machine.registers[loaded_register(insn)].terms[0].symbol;
	return true;
}

static bool holds_link(const struct path *path)
{
	array_for_each(value, path->machine.registers) {
		if (value__scale_of(value, path->link))
			return true;
	}
	return false;
}

static bool visit_once(vec_u64 *visited, u64 address)
{
	if (vec_contains(visited, address))
		return false;
	vec_push(visited, address);
	return visited->len <= MAX_LOOP_STEPS;
}

/*
 * Whether the loads in one turn of a loop are copies of one. A compiler that unrolls steps its
 * counter by their number. Two or three to a step are as likely `p->b->a`, both at one offset.
 */
static bool links_are_copies(const struct path *path)
{
	u64 largest_step = 1, per_step;

	for (u32 reg = 0; reg < GENERAL_REGISTERS; reg++) {
		const struct value *now = &path->machine.registers[reg];
		struct value before = value__of_symbol(reg);
		u64 step = MIN(now->constant, -now->constant);

		if (value__same_terms(now, &before) && step && path->links % step == 0)
			largest_step = MAX(largest_step, step);
	}
	per_step = path->links / largest_step;
	return per_step == 1 || per_step >= MIN_HAND_UNROLLED_COPIES;
}

static bool is_in_sampled_registers(const struct value *value)
{
	return value->count <= RECIPE_TERMS &&
	       value->terms[value->count - 1].symbol < GENERAL_REGISTERS;
}

/*
 * `p = p->next` has lost its address, but if the loaded value comes round to the same load, the
 * next address is as good a sample of where this load goes. For any other load it is not.
 */
static bool infer_next_address(const struct access_site *site, struct value *next)
{
	struct path path = { .at = insn__end(site->insn) };
	AUTO_VEC VEC(struct path) pending = {};
	AUTO_VEC vec_u64 visited = {};
	struct insn insn;
	u64 target;

	if (loaded_register(site->insn) == NO_REGISTER)
		return false;
	path.link = loaded_register(site->insn);
	machine__init(&path.machine, site->flow->bits, site->bias, true);
	vec_push(&pending, path);
	while (pending.len) {
		path = pending.items[--pending.len];
		if (!holds_link(&path) || !flow__decode(site->flow, path.at, &insn))
			continue;
		if (path.at == site->insn->address) {
			if (!follow(site, &insn, &path) || !links_are_copies(&path))
				continue;
			*next = path.next;
			return true;
		}
		if (!visit_once(&visited, path.at))
			continue;
		follow(site, &insn, &path);
		path.at = insn__end(&insn);
		if (insn__falls_through(&insn))
			vec_push(&pending, path);
		if (!insn__is_call(&insn) && insn__direct_target(&insn, &target)) {
			path.at = target;
			vec_push(&pending, path);
		}
	}
	return false;
}

/* `x = table[i]` may overwrite i, and still leave the start of the table in sight. */
static bool reduce_to_anchor(struct solution *solution, int bits, struct recipe *recipe)
{
	struct value *known = &solution->known, anchor = {};
	bool constant_is_address = (s64)known->constant >= LOWEST_STATIC_ADDRESS;
	u32 pointers = 0;

	for (u32 i = 0; i < known->count; i++) {
		if (known->terms[i].scale == 1) {
			anchor = value__of_symbol(known->terms[i].symbol);
			pointers++;
		}
	}
	if (pointers > 1 || (!pointers && !constant_is_address))
		return false;
	if (constant_is_address) {
		anchor.constant = known->constant;
	} else if (solution->lacks_pointer) {
		if (bits != 64)
			return false;
		recipe->flags |= RECIPE_MAYBE_INDEX;
	}
	*known = anchor;
	return true;
}

/* Whether a load is the first step of `x += n`: the store that follows then gets no samples. */
static bool is_written_back(const struct access_site *site)
{
	struct insn insn = *site->insn;
	struct machine machine;
	struct value loaded;

	machine__init(&machine, site->flow->bits, site->bias, false);
	loaded = address_of(&machine, &insn, site->operand);
	for (int i = 0; i < LOOK_AHEAD; i++) {
		const ZydisDecodedOperand *operand;
		struct value stored;

		machine__step(&machine, &insn);
		if (!insn__falls_through(&insn) || insn__is_conditional(&insn) ||
		    insn__is_call(&insn) || !flow__decode(site->flow, insn__end(&insn), &insn))
			break;
		operand = insn__access(&insn);
		if (!operand || insn__op(&insn, operand) == RECIPE_LOAD ||
		    operand->mem.segment != site->operand->mem.segment)
			continue;
		stored = address_of(&machine, &insn, operand);
		if (value__equal(&stored, &loaded))
			return true;
	}
	return false;
}

static bool has_supported_form(const struct access_site *site)
{
	const ZydisDecodedOperand *operand = site->operand;
	ZydisMnemonic mnemonic = site->insn->z.mnemonic;
	bool tests_bit = mnemonic == ZYDIS_MNEMONIC_BT || mnemonic == ZYDIS_MNEMONIC_BTS ||
			 mnemonic == ZYDIS_MNEMONIC_BTR || mnemonic == ZYDIS_MNEMONIC_BTC;

	/* A bit number in a register reaches beyond the operand, and xlat adds %al. */
	if ((tests_bit && site->insn->operands[1].type == ZYDIS_OPERAND_TYPE_REGISTER) ||
	    mnemonic == ZYDIS_MNEMONIC_XLAT || site->insn->z.address_width == 16)
		return false;
	if (operand->mem.segment == ZYDIS_REGISTER_FS)
		return site->flow->bits == 64;
	return operand->mem.segment != ZYDIS_REGISTER_GS;
}

static enum verdict find_address(const struct access_site *site, bool finished,
				 struct value *address, struct recipe *recipe)
{
	struct solution solution;
	struct value next = {};
	bool is_chain;

	if (!has_supported_form(site))
		return VERDICT_UNSUPPORTED_FORM;
	solution = solve(site, finished);
	is_chain = solution.incomplete && infer_next_address(site, &next);
	if (site->operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		/* The indexes are in a vector register, which no sample holds. */
		solution.lacks_pointer |= site->operand->mem.scale == 1;
		if (!reduce_to_anchor(&solution, site->flow->bits, recipe))
			return VERDICT_UNSUPPORTED_FORM;
	} else if (!solution.incomplete) {
		*address = solution.known;
		return VERDICT_EXACT;
	} else if (is_chain && is_in_sampled_registers(&next)) {
		*address = next;
		return VERDICT_INFERRED;
	} else if (is_chain && solution.lacks_pointer && site->operand->mem.scale > 1 &&
		   value__scale_of(&next, loaded_register(site->insn)) == 1) {
		/* `t = t->child[i]`: the next node is known, but not which child. */
		solution.known = value__of_symbol(loaded_register(site->insn));
	} else if (!reduce_to_anchor(&solution, site->flow->bits, recipe)) {
		return VERDICT_OVERWRITTEN;
	}
	*address = solution.known;
	return VERDICT_ANCHORED;
}

void address__describe(const struct flow *flow, const struct insn *insn, u64 bias, bool finished,
		       struct recipe *recipe)
{
	struct access_site site = { flow, insn, insn__access(insn), bias };
	struct value address = {};

	recipe->op = insn__op(insn, site.operand);
	recipe->size = site.operand->size / 8;
	recipe->verdict = find_address(&site, finished, &address, recipe);
	recipe->displacement = address.constant;
	for (u32 i = 0; i < address.count; i++) {
		recipe->reg[i] = address.terms[i].symbol;
		recipe->scale[i] = address.terms[i].scale;
	}
	if (site.operand->mem.segment == ZYDIS_REGISTER_FS)
		recipe->flags |= RECIPE_FS;
	if (recipe->verdict == VERDICT_ANCHORED &&
	    site.operand->mem.disp.value >= LOWEST_STATIC_ADDRESS)
		recipe->flags |= RECIPE_FOLDED_ANCHOR;
	if (insn->z.address_width == 32)
		recipe->flags |= RECIPE_ADDRESS32;
	if (register__number(site.operand->mem.base) == REG_SP)
		recipe->flags |= RECIPE_STACK;
	if (recipe->op == RECIPE_LOAD && is_written_back(&site))
		recipe->flags |= RECIPE_WRITES_BACK;
}
