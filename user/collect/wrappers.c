#include "collect/wrappers.h"

#include "collect/library_names.h"
#include "symbols/builds.h"
#include "symbols/symtab.h"

/* How far past a call it looks for a use of the result. */
#define LOOK_AHEAD_BYTES 256
#define MAX_BLOCK_USERS 16

/* What a function does about the block that one of its calls gets. */
struct conduct {
	struct binary *file;
	const struct routine *routine;
	const struct step *call;
	const struct callee_frame *callee;
	struct handover handover; /* of that call */
	struct lineage size;
	struct table passed_on;
	u8 outs;	   /* the arguments that point to where it puts the block */
	u8 written;	   /* those through which it writes anything else */
	bool returns;	   /* the block */
	bool keeps;	   /* it stores the block's address outside its frame */
	bool owns;	   /* it does so in what an argument points to */
	bool carves;	   /* likewise an address at a variable distance, such as the block's end */
	bool sets_field;   /* of the block, to anything but zero or a copy of other memory */
	bool hides_header; /* what it hands over lies past the block's start */
	bool sets_first_member; /* to the block, in what its first argument points to */
	u32 users;		/* the calls that are given the block */
	u32 length_errors;	/* the calls that throw one */
	bool names_vector;	/* in the message of one */
	vec_u32 fills;		/* the basic blocks that write values of its own into the block */
};

struct known_call {
	u64 key; /* its address */
	u8 arguments;
};

static bool never_returns(void *context, const struct step *call)
{
	return handover__never_returns(((struct conduct *)context)->file, call);
}

static u8 passes_on(void *context, const struct step *call)
{
	struct conduct *conduct = context;
	struct known_call *known = table__find(&conduct->passed_on, &call->address);

	if (!known && conduct->passed_on.len < MAX_BLOCK_USERS) {
		known = table__intern(&conduct->passed_on, &call->address);
		known->arguments = handover__passed_on(conduct->file, call);
	}
	return known ? known->arguments : 0;
}

static void note_call(struct conduct *conduct, const struct lineages *before)
{
	const struct routine *routine = conduct->routine;

	conduct->handover =
		handover__at(conduct->file, routine, conduct->call, before, conduct->callee);
	conduct->size = lineage__of_arguments(before, routine, conduct->handover.sizes);
	conduct->outs |= lineage__of_arguments(before, routine, conduct->handover.out).copies;
}

static void note_store(struct conduct *conduct, const struct step *step,
		       const struct lineages *before)
{
	struct lineage address = lineage__of_sum(before, &step->access.address);
	struct lineage value = lineage__of_sum(before, &step->value);

	if (address.flags & IS_STACK)
		return;
	if (address.flags & IS_BLOCK) {
		if ((address.flags & IS_MOVED) && (value.flags & IS_MADE))
			vec_push(&conduct->fills, step->block);
		conduct->sets_field |= !(address.flags & IS_MOVED_FREELY) &&
				       ((value.flags & IS_MADE) || value.arguments);
		return;
	}
	conduct->sets_first_member |= (value.flags & IS_BLOCK) && (address.copies & 1);
	if (!(value.flags & IS_BLOCK)) {
		conduct->written |= address.arguments;
	} else if (address.copies && step->access.size == conduct->routine->word) {
		conduct->outs |= address.copies;
		conduct->hides_header |= (value.flags & IS_MOVED) != 0;
	} else {
		conduct->keeps = true;
		conduct->owns |= address.arguments != 0;
		conduct->carves |= (value.flags & IS_MOVED_FREELY) != 0;
	}
}

static void note_throw(struct conduct *conduct, const struct step *call)
{
	struct destination destination = destination__of(conduct->file, call);
	const struct routine *routine = conduct->routine;
	char message[32] = "";

	if (!library_names__is_length_error(destination.import))
		return;
	conduct->length_errors++;
	if (call > routine->steps.items && call[-1].target == routine->arguments[0])
		binary__read(conduct->file, call[-1].value.constant, message, sizeof(message) - 1);
	conduct->names_vector |= library_names__is_vector_growth(message);
}

static void note_user(struct conduct *conduct, const struct step *call,
		      const struct lineages *before)
{
	const struct routine *routine = conduct->routine;
	u8 set;

	if (!(lineage__of_arguments(before, routine, UINT8_MAX).flags & IS_BLOCK) ||
	    ++conduct->users > MAX_BLOCK_USERS)
		return;
	set = handover__initialised(conduct->file, call);
	conduct->sets_field |= (lineage__of_arguments(before, routine, set).flags & IS_BLOCK) != 0;
}

static void note_step(void *context, const struct step *step, const struct lineages *before)
{
	struct conduct *conduct = context;
	const struct routine *routine = conduct->routine;
	struct lineage result = before->registers[routine->result];
	bool is_tail_call;

	if (step == conduct->call)
		note_call(conduct, before);
	if (step->kind == STEP_CALL) {
		note_throw(conduct, step);
		note_user(conduct, step, before);
	}
	if (step->kind == STEP_STORE)
		note_store(conduct, step, before);
	if (!handover__is_exit(conduct->file, routine, step, before, &is_tail_call))
		return;
	if (is_tail_call)
		result = lineage__of_arguments(before, routine, passes_on(conduct, step));
	conduct->returns |= (result.flags & IS_BLOCK) != 0;
	conduct->hides_header |= (result.flags & IS_MOVED) != 0;
}

static bool ends_for_good(struct conduct *conduct, const struct step_block *block)
{
	for (u32 at = block->first; at < block->first + block->count; at++) {
		const struct step *step = &conduct->routine->steps.items[at];

		if (step == conduct->call ||
		    (step->kind == STEP_CALL && never_returns(conduct, step)))
			return true;
	}
	return false;
}

/* Whether a basic block can run again without another allocation. */
static bool is_in_loop(struct conduct *conduct, u32 start)
{
	const struct routine *routine = conduct->routine;
	AUTO_FREE bool *is_seen = alloc__zeroed(routine->blocks.len, sizeof(*is_seen));
	AUTO_VEC vec_u32 pending = {};

	vec_push(&pending, start);
	while (pending.len && !is_seen[start]) {
		const struct step_block *block =
			&routine->blocks.items[pending.items[--pending.len]];

		if (ends_for_good(conduct, block))
			continue;
		vec_for_each(next, &block->successors) {
			if (!is_seen[*next])
				vec_push(&pending, *next);
			is_seen[*next] = true;
		}
	}
	return is_seen[start];
}

static bool has_own_use(struct conduct *conduct)
{
	if (conduct->sets_field && !conduct->hides_header)
		return true;
	/* A pool rounds a request up to a whole chunk, which later callers share. */
	if (conduct->owns || conduct->carves ||
	    (conduct->keeps && (conduct->size.flags & IS_INDEPENDENT)))
		return true;
	for (size_t i = 0; i < MIN(conduct->fills.len, MAX_BLOCK_USERS); i++) {
		if (is_in_loop(conduct, conduct->fills.items[i]))
			return true;
	}
	return false;
}

static void conclude(struct conduct *conduct, struct judgement *judgement)
{
	u8 sizes = conduct->size.arguments | conduct->size.derived;
	/* Otherwise the argument is a structure whose first member is the block. */
	bool is_plain_out = conduct->outs && !(conduct->outs & (conduct->written | sizes));

	if (!sizes || (conduct->outs ? !is_plain_out : !conduct->returns) || has_own_use(conduct))
		return;
	judgement->role = conduct->keeps ? ROLE_KEEPER : ROLE_WRAPPER;
	judgement->frame.handover = (struct handover){ sizes, conduct->outs };
}

/* Stripped, a method that grows a std::vector still names itself in its one message. */
static bool grows_vector(const struct conduct *conduct)
{
	return conduct->names_vector && conduct->length_errors == 1 && conduct->sets_first_member;
}

static const struct step *call_before(const struct routine *routine, u64 address)
{
	size_t next = vec_partition(&routine->steps, it->address < address);
	const struct step *step = next ? &routine->steps.items[next - 1] : NULL;

	return step && step->kind == STEP_CALL && step->address + step->length == address ? step
											  : NULL;
}

static void judge_code(struct conduct *conduct, struct judgement *judgement)
{
	struct lineage_query query = { .routine = conduct->routine,
				       .source = conduct->call,
				       .context = conduct,
				       .never_returns = never_returns,
				       .passes_on = passes_on,
				       .visit = note_step };
	bool is_followed = lineage__follow(&query);

	/* Only the first time shows that the call does not return its block. */
	if (is_followed && conduct->handover.out) {
		query.out = conduct->handover.out;
		vec_free(&conduct->fills);
		*conduct = (struct conduct){ conduct->file, conduct->routine, conduct->call,
					     conduct->callee, .passed_on = conduct->passed_on };
		is_followed = lineage__follow(&query);
	}
	if (is_followed)
		conclude(conduct, judgement);
	vec_free(&conduct->fills);
	table__free(&conduct->passed_on);
}

bool wrappers__find_call(const struct binary *file, u64 offset, u64 *return_address)
{
	if (!file || !binary__code_address(file, offset - 1, return_address))
		return false;
	++*return_address;
	return true;
}

/* A verdict is for good, so it waits for a table that another thread is still reading. */
static char *name_at(struct binary *file, u64 address)
{
	const struct symbol *symbol = symtab__function(file, address);

	if (!symbol && symbol_table__is_ready(&builds__with_symbols(file)->functions, true))
		symbol = symtab__function(file, address);
	return symbol ? symtab__name(file, symbol) : NULL;
}

struct judgement wrappers__judge(struct binary *file, u64 return_address,
				 const struct callee_frame *callee)
{
	AUTO_FREE char *name = name_at(file, return_address - 1);
	CLEANUP(routine__free) struct routine *routine = handover__decode(file, return_address - 1);
	struct judgement judgement = { .frame.file = file };
	struct conduct conduct = { file, routine,
				   routine ? call_before(routine, return_address) : NULL, callee,
				   .passed_on = TABLE_OF(struct known_call) };

	if (conduct.call) {
		judgement.frame.start = routine->steps.items[0].address;
		judge_code(&conduct, &judgement);
	}
	if (library_names__has(file->name, name) || (!name && grows_vector(&conduct)))
		judgement.role = ROLE_LIBRARY;
	else if (library_names__is_constructor(name))
		judgement.role = ROLE_SITE;
	return judgement;
}

enum use {
	USE_NONE,
	USE_POSSIBLE,
	USE_CERTAIN,
};

static enum use use_of_result(const struct routine *routine)
{
	AUTO_FREE bool *is_reached = alloc__zeroed(routine->blocks.len, sizeof(*is_reached));
	u64 result = REGISTER_BIT(routine->result);
	enum use use = USE_NONE;

	is_reached[routine->entry] = true;
	for (u32 id = 0; id < routine->blocks.len; id++) {
		const struct step_block *block = &routine->blocks.items[id];
		bool is_live = is_reached[id];

		for (u32 at = block->first; is_live && at < block->first + block->count; at++) {
			const struct step *step = &routine->steps.items[at];

			if ((step->reads | sum__registers(&step->access.address)) & result)
				return USE_CERTAIN;
			is_live = !(step->writes & result);
		}
		if (is_live && !block->successors.len)
			use = USE_POSSIBLE;
		vec_for_each(next, &block->successors)
			is_reached[*next] |= is_live;
	}
	return use;
}

bool wrappers__is_refuted(struct binary *file, u64 return_address, const struct judgement *callee)
{
	CLEANUP(routine__free) struct routine *routine = NULL;
	u8 bytes[LOOK_AHEAD_BYTES];

	if ((callee->role != ROLE_WRAPPER && callee->role != ROLE_KEEPER) ||
	    callee->frame.handover.out)
		return false;
	routine = routine__of_bytes((struct code_bytes){
		bytes, binary__read(file, return_address, bytes, sizeof(bytes)), file->bits,
		return_address });
	return routine &&
	       use_of_result(routine) < (callee->role == ROLE_KEEPER ? USE_CERTAIN : USE_POSSIBLE);
}
