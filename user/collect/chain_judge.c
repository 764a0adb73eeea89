#include "collect/chain_judge.h"

#include "collect/wrappers.h"
#include "symbols/frames.h"

#define MAX_VERDICTS (1 << 18)

union chain_verdict {
	u32 bits;
	struct {
		u32 action : 3;
		u32 role : 2;
		u32 sizes : 6;
		u32 out : 6;
		u32 zeros : 15; /* an initializer would leave bits without a name undefined */
	};
};

/* A frame, by what it is in its file. */
struct chain_link {
	struct code_site code;
	union chain_verdict verdict;
};

struct known_verdict {
	struct verdict_key {
		u64 offset, callee_offset;
		u32 object, callee_object;
		u64 callee_verdict;
	} key;
	union chain_verdict verdict;
};

void chain_judge__init(struct chain_judge *judge, struct resolver *resolver,
		       struct unwinder *unwinder, u64 *slots)
{
	*judge = (struct chain_judge){ resolver, unwinder, slots,
				       .verdicts = TABLE_OF(struct known_verdict) };
}

void chain_judge__free(struct chain_judge *judge)
{
	table__free(&judge->verdicts);
	vec_free(&judge->frames);
}

struct code_site alloc_record__code(const struct alloc_record *record, struct resolver *resolver,
				    u64 address)
{
	return resolver__code(resolver,
			      processes__at(&resolver->processes, record->pid, record->time),
			      address, false, (struct time_range){ record->time, record->time });
}

/* The allocator itself has no link, and is as sure to hand a block on as any library. */
static struct judgement judgement_of(const struct chain_link *link)
{
	struct range bounds;
	u64 address;

	if (!wrappers__find_call(link->code.file, link->code.offset, &address) ||
	    !frames__find(link->code.file, address - 1, &bounds))
		return (struct judgement){ .role = ROLE_LIBRARY };
	return (struct judgement){
		link->verdict.role,
		{ link->code.file, bounds.start, { link->verdict.sizes, link->verdict.out } }
	};
}

static union chain_verdict reach_verdict(const struct code_site *code,
					 const struct chain_link *inner)
{
	struct judgement callee = judgement_of(inner), own;
	struct range bounds;
	u64 address;

	if (!wrappers__find_call(code->file, code->offset, &address))
		return (union chain_verdict){ .action = code->mapped.end ? CHAIN_ENDS
									 : CHAIN_IS_CUT };
	if (wrappers__is_refuted(code->file, address, &callee))
		return (union chain_verdict){ .action = CHAIN_ENDED };
	own = wrappers__judge(code->file, address, &callee.frame);
	if (own.role == ROLE_SITE)
		return (union chain_verdict){ .action = CHAIN_ENDS };
	/* What looks like a frame pointer may be that of a function further out. */
	if (!frames__find(code->file, address - 1, &bounds))
		return (union chain_verdict){ .action = CHAIN_IS_CUT };
	return (union chain_verdict){ .action = CHAIN_GOES_ON,
				      .role = own.role,
				      .sizes = own.frame.handover.sizes,
				      .out = own.frame.handover.out };
}

static union chain_verdict verdict_on(struct chain_judge *judge, const struct code_site *code,
				      const struct chain_link *inner)
{
	struct verdict_key key = { code->offset, inner->code.offset, code->object,
				   inner->code.object, inner->verdict.bits };
	struct known_verdict *known = table__find(&judge->verdicts, &key);

	if (!known && judge->verdicts.len < MAX_VERDICTS) {
		known = table__intern(&judge->verdicts, &key);
		known->verdict = reach_verdict(code, inner);
	}
	return known ? known->verdict : (union chain_verdict){ .action = CHAIN_IS_CUT };
}

static void install(struct chain_judge *judge, u64 chain, union chain_verdict verdict)
{
	u64 *ways = judge->slots + chain__first_slot(chain);
	u32 way = 0;

	while (way < CHAIN_WAYS && ways[way] && !chain__is_in(chain, ways[way]))
		way++;
	if (way == CHAIN_WAYS)
		way = hash__mix(chain, judge->evictions++) % CHAIN_WAYS;
	/* A store of the same value would still take the cache line from the probes. */
	if (ways[way] != ((chain & ~VERDICT_BITS) | verdict.bits))
		__atomic_store_n(&ways[way], (chain & ~VERDICT_BITS) | verdict.bits,
				 __ATOMIC_RELEASE);
}

/* The caller with this number, or 0. Few are ever needed, and each costs the search for a rule. */
static u64 caller_of(struct chain_judge *judge, const struct chain_question *question, size_t size,
		     size_t number)
{
	struct stack_copy copy = { question->state.general[REGISTER_SP], (const u8 *)(question + 1),
				   size - sizeof(*question), NULL };
	struct sample sample = { .key.pid = question->record.pid,
				 .key.image = question->image,
				 .time = question->record.time };

	if (number >= judge->frames.len) {
		judge->frames.len = 0;
		unwinder__walk(judge->unwinder, &sample, question->state, &copy, 2 * number + 2,
			       &judge->frames);
	}
	return number < judge->frames.len ? judge->frames.items[number] : 0;
}

static u64 answer(struct chain_judge *judge, const struct chain_question *question, size_t size)
{
	struct chain_link inner = { .verdict.bits = question->last_verdict };
	u64 chain = question->chain, last = question->last_frame, frame = question->state.ip;

	if (last)
		inner.code = alloc_record__code(&question->record, judge->resolver, last);
	judge->frames.len = 0;
	for (u32 depth = question->depth; frame && depth < MAX_CHAIN_FRAMES; depth++) {
		struct code_site code =
			alloc_record__code(&question->record, judge->resolver, frame);
		union chain_verdict verdict = verdict_on(judge, &code, &inner);

		chain = chain__add(chain, frame);
		install(judge, chain, verdict);
		if (verdict.action == CHAIN_IS_CUT)
			break;
		if (verdict.action != CHAIN_GOES_ON)
			return verdict.action == CHAIN_ENDS ? frame : last;
		inner = (struct chain_link){ code, verdict };
		last = frame;
		frame = caller_of(judge, question, size, depth - question->depth);
	}
	return 0;
}

u64 chain_judge__caller(struct chain_judge *judge, const struct alloc_record *record, size_t size)
{
	return size < sizeof(struct chain_question)
		       ? ((const struct walked_alloc *)record)->caller
		       : answer(judge, (const struct chain_question *)record, size);
}
