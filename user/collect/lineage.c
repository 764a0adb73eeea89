#include "collect/lineage.h"

#define MAX_PASSES 16
#define SMALLEST_TYPE 8
#define POINTER_FLAGS (IS_BLOCK | IS_MOVED | IS_MOVED_FREELY)
/* A result has these only if all that it is made of has. */
#define SHARED_FLAGS (IS_INDEPENDENT | IS_CONSTANT)
/* Which registers a callee reads is unknown, and the later ones mostly hold leftovers. */
#define LIKELY_ARGUMENTS 3

static const struct lineage foreign = { .flags = IS_INDEPENDENT | IS_MADE };

struct follower {
	const struct lineage_query *query;
	struct lineages *entries; /* by block */
	bool *is_reached;
	s32 slot_offsets[LINEAGE_SLOTS];
	u32 slot_count;
};

static struct lineage either(struct lineage a, struct lineage b)
{
	return (struct lineage){ a.copies | b.copies, a.arguments | b.arguments,
				 a.derived | b.derived, a.flags | b.flags,
				 a.flags & IS_STACK ? a.stack : b.stack };
}

/* A number that is computed from both. */
static struct lineage blend(struct lineage a, struct lineage b)
{
	return (struct lineage){ .arguments = a.arguments | b.arguments,
				 .derived = a.derived | b.derived,
				 .flags = (a.flags & b.flags & SHARED_FLAGS) | IS_MADE };
}

static struct lineage of_constant(const struct sum *sum)
{
	bool is_size = !sum->is_relative && sum->constant >= SMALLEST_TYPE;

	return (struct lineage){ .flags = IS_INDEPENDENT | (sum->constant ? IS_MADE : 0) |
					  (is_size ? IS_CONSTANT : 0) };
}

static struct lineage displaced(struct lineage value, s64 constant)
{
	value.copies = 0;
	value.flags |= IS_MADE | (value.flags & IS_BLOCK ? IS_MOVED : 0);
	if (value.flags & IS_STACK)
		value.stack = (s32)((u32)value.stack + (u32)constant);
	return value;
}

struct lineage lineage__of_sum(const struct lineages *values, const struct sum *sum)
{
	bool has_base = sum->base < STEP_REGISTERS;
	struct lineage base = has_base ? values->registers[sum->base] : of_constant(sum);
	struct lineage index, result;

	if (sum->index >= STEP_REGISTERS)
		return has_base && sum->constant ? displaced(base, sum->constant) : base;
	index = values->registers[sum->index];
	result = blend(has_base ? base : index, index);
	if (index.flags & IS_BLOCK ? sum->scale == 1 : base.flags & IS_BLOCK)
		result.flags |= POINTER_FLAGS;
	return result;
}

struct lineage lineage__of_arguments(const struct lineages *values, const struct routine *routine,
				     u8 set)
{
	struct lineage result = {};

	for (int i = 0; i < routine->argument_count; i++) {
		if (set >> i & 1)
			result = either(result, values->registers[routine->arguments[i]]);
	}
	return result;
}

/* NULL unless the address is in the stack, and there is room to follow what is there. */
static struct lineage *slot_at(struct follower *follower, struct lineages *values,
			       struct lineage address)
{
	u32 at = 0;

	if (!(address.flags & IS_STACK))
		return NULL;
	while (at < follower->slot_count && follower->slot_offsets[at] != address.stack)
		at++;
	if (at == LINEAGE_SLOTS)
		return NULL;
	if (at == follower->slot_count)
		follower->slot_offsets[follower->slot_count++] = address.stack;
	return &values->slots[at];
}

/* What a load or a call makes of its input. */
static struct lineage derived_from(struct lineage input)
{
	return input.arguments && !(input.flags & IS_BLOCK)
		       ? (struct lineage){ .derived = input.arguments }
		       : foreign;
}

static void take_call(struct follower *follower, struct lineages *values, const struct step *call)
{
	const struct lineage_query *query = follower->query;
	const struct routine *routine = query->routine;
	const struct lineage block = { .flags = IS_BLOCK | IS_INDEPENDENT | IS_MADE };
	struct lineage result =
		derived_from(lineage__of_arguments(values, routine, LIKELY_ARGUMENTS));
	struct lineage passed = lineage__of_arguments(values, routine, UINT8_MAX);

	result.flags |= IS_MADE;
	if (call == query->source && query->out) {
		struct lineage *slot = slot_at(follower, values,
					       lineage__of_arguments(values, routine, query->out));

		if (slot)
			*slot = block;
	} else if (call == query->source) {
		result = block;
	} else if (passed.flags & IS_BLOCK) {
		passed = lineage__of_arguments(values, routine,
					       query->passes_on(query->context, call));
		result.flags |= passed.flags & POINTER_FLAGS;
	}
	for (int i = 0; i < STEP_REGISTERS; i++) {
		if (call->writes & REGISTER_BIT(i))
			values->registers[i] = (struct lineage){ .flags = IS_MADE };
	}
	values->registers[routine->result] = result;
}

static struct lineage of_other(const struct routine *routine, const struct lineages *values,
			       const struct step *step, struct lineage loaded)
{
	struct lineage result =
		step->access.reads ? loaded : (struct lineage){ .flags = SHARED_FLAGS };
	u8 pointer = 0;

	for (int i = 0; i < STEP_REGISTERS; i++) {
		if (!(step->reads & REGISTER_BIT(i)))
			continue;
		result = blend(result, values->registers[i]);
		pointer |= values->registers[i].flags & POINTER_FLAGS;
	}
	/* Two pointers are packed into a vector, to be stored as one. */
	if (step->width > routine->word)
		result.flags |= pointer;
	return result;
}

static struct lineage result_of(const struct routine *routine, const struct lineages *values,
				const struct step *step, struct lineage loaded)
{
	struct lineage old =
		step->target < STEP_REGISTERS ? values->registers[step->target] : foreign;
	struct lineage sum = blend(old, loaded);

	switch (step->kind) {
	case STEP_SUM:
		return lineage__of_sum(values, &step->value);
	case STEP_LOAD:
		return loaded;
	case STEP_ADD_LOADED:
		sum.flags |= (old.flags | loaded.flags) & IS_BLOCK ? POINTER_FLAGS : 0;
		return sum;
	case STEP_SELECT:
		return either(old,
			      step->access.size ? loaded : lineage__of_sum(values, &step->value));
	case STEP_MASK:
		return step->value.constant < 0 ? displaced(old, 0) : blend(old, old);
	default:
		return of_other(routine, values, step, loaded);
	}
}

static void take_step(struct follower *follower, struct lineages *values, const struct step *step)
{
	const struct routine *routine = follower->query->routine;
	struct lineage address = lineage__of_sum(values, &step->access.address);
	struct lineage *slot = step->access.size ? slot_at(follower, values, address) : NULL;
	struct lineage result =
		result_of(routine, values, step, slot ? *slot : derived_from(address));
	struct lineage *stack_pointer = &values->registers[routine->stack_pointer];

	if (step->kind == STEP_CALL) {
		take_call(follower, values, step);
		return;
	}
	if (step->width < routine->word)
		result.flags &= ~(POINTER_FLAGS | IS_STACK);
	if (slot && step->kind == STEP_STORE)
		*slot = lineage__of_sum(values, &step->value);
	else if (slot && step->access.writes)
		*slot = slot->flags & IS_BLOCK ? displaced(*slot, 0) : result;
	for (int i = 0; i < STEP_REGISTERS; i++) {
		if (step->writes & REGISTER_BIT(i))
			values->registers[i] = result;
	}
	if (step->stack_change)
		*stack_pointer = displaced(*stack_pointer, step->stack_change);
}

static bool merge(struct lineage *into, const struct lineage *from, size_t count)
{
	bool changed = false;

	for (size_t i = 0; i < count; i++) {
		struct lineage merged = either(into[i], from[i]);

		changed |= memcmp(&merged, &into[i], sizeof(merged)) != 0;
		into[i] = merged;
	}
	return changed;
}

/* Returns whether a successor has learned something. */
static bool take_block(struct follower *follower, u32 id, bool visits)
{
	const struct lineage_query *query = follower->query;
	const struct step_block *block = &query->routine->blocks.items[id];
	struct lineages values = follower->entries[id];
	bool changed = false;

	for (u32 at = block->first; at < block->first + block->count; at++) {
		const struct step *step = &query->routine->steps.items[at];

		if (visits)
			query->visit(query->context, step, &values);
		if (step->kind == STEP_CALL && query->never_returns(query->context, step))
			return false;
		take_step(follower, &values, step);
	}
	vec_for_each(next, &block->successors) {
		changed |= !follower->is_reached[*next];
		changed |=
			merge(follower->entries[*next].registers, values.registers, STEP_REGISTERS);
		changed |= merge(follower->entries[*next].slots, values.slots, LINEAGE_SLOTS);
		follower->is_reached[*next] = true;
	}
	return changed;
}

static bool take_pass(struct follower *follower, bool visits)
{
	bool changed = false;

	for (u32 id = 0; id < follower->query->routine->blocks.len; id++)
		changed |= follower->is_reached[id] && take_block(follower, id, visits);
	return changed;
}

bool lineage__follow(const struct lineage_query *query)
{
	const struct routine *routine = query->routine;
	AUTO_FREE struct lineages *entries = alloc__zeroed(routine->blocks.len, sizeof(*entries));
	AUTO_FREE bool *is_reached = alloc__zeroed(routine->blocks.len, sizeof(*is_reached));
	struct follower follower = { .query = query, .entries = entries, .is_reached = is_reached };
	struct lineage *registers = entries[routine->entry].registers;

	for (int i = 0; i < routine->argument_count; i++)
		registers[routine->arguments[i]] =
			(struct lineage){ .copies = 1 << i, .arguments = 1 << i };
	registers[routine->stack_pointer].flags = IS_STACK;
	is_reached[routine->entry] = true;
	for (int pass = 0; take_pass(&follower, false); pass++) {
		if (pass == MAX_PASSES)
			return false;
	}
	take_pass(&follower, true);
	return true;
}
