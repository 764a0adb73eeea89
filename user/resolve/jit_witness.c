#include "resolve/jit_witness.h"

#include "base/file.h"

/* A runtime patches calls and pointers in code that stays the same function. */
#define MAX_PATCHED_BYTES (WITNESS_BYTES / 2)

#define ALWAYS ((struct time_range){ 0, UINT64_MAX })

struct question {
	struct witnesses *witnesses;
	struct time_range times;
	struct code_bytes ran;
	struct witness now; /* of the present code, and the instruction that ran */
};

static struct witness look_at(const struct witnesses *witnesses, u64 address)
{
	const struct jit_source *source = &witnesses->source;
	struct witness now = { .key.address = address, .confirmed = source->looked };

	if (source->memory >= 0)
		now.byte_count = file__read_at(source->memory, address, now.bytes, WITNESS_BYTES);
	return now;
}

static bool is_other_code(const struct witness *a, const struct witness *b)
{
	u32 differences = 0;

	for (u32 i = 0; i < MIN(a->byte_count, b->byte_count); i++)
		differences += a->bytes[i] != b->bytes[i];
	return differences > MAX_PATCHED_BYTES;
}

static bool is_other_instruction(const struct witness *a, const struct witness *b)
{
	return a->instruction && b->instruction && a->instruction != b->instruction;
}

/* Whether what ran is known to be there no more. */
static bool has_gone(const struct question *question)
{
	size_t size = MIN(question->ran.size, question->now.byte_count);

	return size && memcmp(question->ran.bytes, question->now.bytes, size) != 0;
}

static struct jit_lines *lines_of(struct witnesses *witnesses)
{
	return &witnesses->source.map.lines;
}

static struct witness *witness_of(const struct question *question, u64 line)
{
	return table__find(&question->witnesses->all,
			   &(struct witness_key){ question->now.key.address, line });
}

/* NULL if there is no room. */
static struct witness *add_witness(const struct question *question, u64 line, u64 meaning)
{
	struct witnesses *witnesses = question->witnesses;
	struct witness added = question->now, *witness = witness_of(question, line);

	if (!witness && witnesses->all.len >= witnesses->limit)
		return NULL;
	added.key.line = line;
	added.meaning = meaning ?: 1;
	witness = table__intern(&witnesses->all, &added.key);
	*witness = added;
	return witness;
}

static void note_change(struct witnesses *witnesses, struct witness *witness)
{
	struct jit_line *line = jit_lines__at(lines_of(witnesses), witness->key.line);

	witness->changed = witness->changed ?: witnesses->source.looked;
	if (line)
		line->is_outdated = true;
}

static void compare(struct witnesses *witnesses, struct witness *witness, const struct witness *now)
{
	if (is_other_code(witness, now))
		note_change(witnesses, witness);
	else if (now->byte_count && !witness->changed)
		witness->confirmed = now->confirmed;
}

/* Whether the instruction that ran speaks against the candidate at an index. */
static bool is_ruled_out(const struct question *question, const struct jit_candidates *candidates,
			 u32 index)
{
	const struct jit_lines *lines = lines_of(question->witnesses);
	const struct witness *witness = witness_of(question, candidates->numbers[index]);
	struct jit_arrival successor;

	if (witness && witness->instruction)
		return is_other_instruction(witness, &question->now);
	/* If a later line has come, that is why its code has gone. */
	if (index == 0)
		return has_gone(question) && jit_lines__latest(lines, question->now.key.address) ==
						     candidates->numbers[0];
	/* It was never seen to run here, and this instruction began only as it was replaced. */
	successor = jit_lines__arrival(lines, candidates->numbers[index - 1]);
	return !has_gone(question) && successor.after && question->times.first > successor.after &&
	       question->times.last > successor.by;
}

static u64 only_candidate(const struct question *question, const struct jit_candidates *candidates)
{
	u64 only = 0;

	if (candidates->has_more || (candidates->count > 1 && !question->ran.size))
		return 0;
	for (u32 i = 0; i < candidates->count; i++) {
		if (candidates->count > 1 && is_ruled_out(question, candidates, i))
			continue;
		if (only)
			return 0;
		only = candidates->numbers[i];
	}
	return only;
}

static struct testimony wait_for_line(const struct question *question, u64 outdated)
{
	struct witness *witness = witness_of(question, 0);
	const struct witness *now = &question->now;
	bool is_replaced;

	if (witness)
		compare(question->witnesses, witness, now);
	if (has_gone(question))
		return (struct testimony){};
	is_replaced = witness && (witness->changed || is_other_instruction(witness, now));
	if (!witness || is_replaced) {
		witness = add_witness(
			question, 0,
			hash__mix(hash__bytes(now->bytes, now->byte_count), now->key.address));
		if (!witness)
			return (struct testimony){};
		witness->outdated = outdated;
	}
	witness->instruction = witness->instruction ?: now->instruction;
	/* These samples can be from either side of the change. */
	if (is_replaced && !question->ran.size)
		return (struct testimony){};
	return (struct testimony){ .waiting = witness->meaning };
}

/* The line has a successor by now, which may have come long after the code that it stands for. */
static struct testimony confirm_former(const struct question *question, u64 number)
{
	const struct witness *witness = witness_of(question, number);

	if (witness && is_other_instruction(witness, &question->now))
		return wait_for_line(question, number);
	if (witness && witness->changed && question->times.first > witness->changed)
		return (struct testimony){ .is_in_doubt = true };
	return (struct testimony){ .line = number };
}

/* The map says that it is this line, but the runtime may be behind with its map. */
static struct testimony confirm(const struct question *question, u64 number)
{
	struct witnesses *witnesses = question->witnesses;
	const struct jit_line *line = jit_lines__at(lines_of(witnesses), number);
	struct witness *witness = witness_of(question, number);
	const struct witness *now = &question->now;
	struct testimony named = { .line = number };

	if (jit_lines__latest(lines_of(witnesses), now->key.address) != number)
		return confirm_former(question, number);
	if (!witness) {
		if (line->is_outdated && !has_gone(question))
			return wait_for_line(question, number);
		if (!has_gone(question))
			add_witness(question, number, jit_line__meaning(line));
		return line->is_outdated ? (struct testimony){} : named;
	}
	compare(witnesses, witness, now);
	if (is_other_instruction(witness, now)) {
		note_change(witnesses, witness);
		return wait_for_line(question, number);
	}
	if (!witness->changed) {
		witness->instruction = witness->instruction ?: now->instruction;
		return named;
	}
	if (question->times.first > witness->changed)
		return wait_for_line(question, number);
	if (question->times.last <= witness->confirmed ||
	    (witness->instruction && now->instruction))
		return named;
	return (struct testimony){ .is_in_doubt = true };
}

/* Stacks ask for one address many times over, and the memory is read once for each look. */
static struct witness present_code(const struct witnesses *witnesses, u64 address, u64 line)
{
	const struct witness *known =
		table__find(&witnesses->all, &(struct witness_key){ address, line });
	struct witness now = { .key.address = address, .confirmed = witnesses->source.looked };

	if (!known || known->changed || known->confirmed != now.confirmed || !known->byte_count)
		return look_at(witnesses, address);
	now.byte_count = known->byte_count;
	memcpy(now.bytes, known->bytes, sizeof(now.bytes));
	return now;
}

struct testimony witnesses__ask(struct witnesses *witnesses, const struct processes *processes,
				struct time_range times, struct code_bytes ran)
{
	struct jit_candidates candidates = jit_lines__find(lines_of(witnesses), ran.address, times);
	struct question question = { witnesses, times, ran,
				     ran.size ? look_at(witnesses, ran.address)
					      : present_code(witnesses, ran.address,
							     candidates.numbers[0]) };
	u64 line;

	/* The map must be as recent as the look at the memory. */
	if (candidates.count > 1 && has_gone(&question)) {
		jit_source__look(&witnesses->source, processes);
		candidates = jit_lines__find(lines_of(witnesses), ran.address, times);
	}
	if (ran.size)
		question.now.instruction = (u32)hash__bytes(ran.bytes, ran.size) ?: 1;
	if (!candidates.count && !candidates.has_more)
		return wait_for_line(&question, 0);
	line = only_candidate(&question, &candidates);
	if (line)
		return confirm(&question, line);
	/* One sample of what is there now ran under the latest line, if it ran under no other. */
	if (ran.size && times.first == times.last && question.now.byte_count &&
	    !has_gone(&question) && candidates.count == 2 &&
	    !witness_of(&question, candidates.numbers[1]) &&
	    jit_lines__arrival(lines_of(witnesses), candidates.numbers[0]).after)
		return confirm(&question, candidates.numbers[0]);
	return (struct testimony){ .is_in_doubt = true };
}

static void check(struct witnesses *witnesses, struct witness *witness)
{
	struct witness now;

	if (witness->changed || !witness->byte_count)
		return;
	now = look_at(witnesses, witness->key.address);
	compare(witnesses, witness, &now);
}

void witnesses__check(struct witnesses *witnesses, u32 count)
{
	for (u32 i = 0; witnesses->source.memory >= 0 && i < MIN(count, witnesses->all.len); i++)
		check(witnesses,
		      table__at(&witnesses->all, witnesses->next_check++ % witnesses->all.len));
}

/* Code that is still there has the latest line. Without that proof, there must be no choice. */
static u64 line_of_code(struct witnesses *witnesses, struct witness *witness)
{
	const struct jit_lines *lines = lines_of(witnesses);
	struct jit_candidates all = jit_lines__find(lines, witness->key.address, ALWAYS);
	u64 latest = all.numbers[0];

	if (latest <= witness->outdated)
		return 0;
	check(witnesses, witness);
	if (witness->changed)
		return 0;
	if (witness->byte_count && witness->confirmed >= jit_lines__arrival(lines, latest).by)
		return latest;
	return all.numbers[1] <= witness->outdated && !all.has_more ? latest : 0;
}

struct settling {
	struct witnesses *witnesses;
	bool believes_silence;
	verdict_visitor *visit;
	void *context;
};

/* A snapshot that is written anew can show that the last one was out of date from the start. */
static bool is_still_needed(void *record, void *context)
{
	const struct settling *settling = context;
	const struct jit_lines *lines = lines_of(settling->witnesses);
	struct witness *witness = record;
	u64 line;

	if (jit_lines__at(lines, witness->key.line))
		return true;
	line = line_of_code(settling->witnesses, witness);
	if (witness->key.line) {
		if (line && jit_line__meaning(jit_lines__at(lines, line)) != witness->meaning)
			settling->visit(settling->context, witness, 0);
		return !line && !witness->changed;
	}
	if (line)
		settling->visit(settling->context, witness, line);
	else if (settling->believes_silence && witness->outdated &&
		 jit_lines__latest(lines, witness->key.address) == witness->outdated)
		settling->visit(settling->context, witness, witness->outdated);
	return !line;
}

void witnesses__settle(struct witnesses *witnesses, bool is_due, bool is_snapshot,
		       verdict_visitor *visit, void *context)
{
	struct settling settling = { witnesses,
				     is_due && !is_snapshot && !witnesses->source.map.is_buffered,
				     visit, context };

	if (!is_due && witnesses->settled_readings == witnesses->source.readings)
		return;
	witnesses->settled_readings = witnesses->source.readings;
	if (lines_of(witnesses)->all.len)
		table__filter(&witnesses->all, is_still_needed, &settling);
}
