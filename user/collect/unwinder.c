#include "collect/unwinder.h"

#include "collect/rule_table.h"
#include "symbols/cfi.h"

struct unwinder {
	struct resolver *resolver;
	struct rule_table table;
};

struct unwinder *unwinder__new(struct resolver *resolver, struct rule_slot *slots, u32 count)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->resolver = resolver;
	rule_table__init(&unwinder->table, &resolver->processes, slots, count);
	return unwinder;
}

void unwinder__free(struct unwinder **pointer)
{
	struct unwinder *unwinder = *pointer;

	if (!unwinder)
		return;
	rule_table__free(&unwinder->table);
	free(unwinder);
	*pointer = NULL;
}

static int read_copy(void *stack, __u64 address, __u64 *word)
{
	const struct stack_copy *copy = stack;
	u64 offset = address - copy->address;

	if (offset > copy->size || copy->size - offset < sizeof(*word))
		return false;
	memcpy(word, copy->bytes + offset, sizeof(*word));
	return true;
}

enum stack_cut unwinder__walk(struct unwinder *unwinder, const struct sample *sample,
			      struct unwind_state state, const struct stack_copy *copy,
			      size_t limit, vec_u64 *frames)
{
	struct space *space =
		processes__at(&unwinder->resolver->processes, sample->key.pid, sample->time);

	for (;;) {
		struct rule_slot slot = { .pid = sample->key.pid,
					  .image = sample->key.image,
					  .address = unwind__rule_address(&state) };
		const struct span *span =
			timeline__find(&space->mappings, slot.address,
				       (struct time_range){ sample->time, sample->time });
		enum stack_cut cut;
		u64 address;

		if (!span)
			return CUT_NO_RULE;
		if (span->backing.file &&
		    binary__code_address(span->backing.file, slot.address - span->backing.bias,
					 &address))
			cfi__rule_in(span->backing.file, address, &slot.rule);
		rule_table__install(&unwinder->table, space, span, slot);
		if (slot.rule.kind == RULE_OUTERMOST)
			return CUT_NONE;
		cut = unwind__step(&state, &slot.rule, read_copy, (void *)copy);
		if (cut || frames->len >= limit)
			return cut ?: CUT_DEPTH;
		vec_push(frames, unwind__frame(&state));
	}
}

void unwinder__refresh(struct unwinder *unwinder)
{
	rule_table__refresh(&unwinder->table);
}

bool unwinder__is_doubtful(const struct unwinder *unwinder, u32 pid, u64 frame,
			   struct time_range times)
{
	u64 address = frame & FRAME_INTERRUPTED ? frame & ~FRAME_INTERRUPTED : frame - 1;

	return rule_table__is_doubtful(&unwinder->table, pid, address, times);
}

void unwinder__forget(struct unwinder *unwinder, u64 time)
{
	rule_table__forget(&unwinder->table, time);
}
