#include "collect/handover.h"

#include "collect/allocators.h"
#include "collect/code_sources.h"
#include "symbols/symtab.h"

#define MAX_FUNCTION_BYTES 4096
/* How many functions one question may read: tail calls can branch, and go in circles. */
#define MAX_FUNCTIONS 8
/* An allocator that is called through a pointer has its size among these arguments. */
#define POSSIBLE_SIZES 4

enum certainty {
	LEADS_ELSEWHERE,
	MAY_LEAD_THERE,
	LEADS_THERE,
};

struct route {
	enum certainty certainty;
	struct handover handover;
};

/* One function's part in a question. */
struct reading {
	struct binary *file;
	const struct routine *routine;
	u32 *functions_left;
	const struct callee_frame *callee;
	struct route route;
	u8 returned;
	u8 initialised;
};

struct routine *handover__decode(struct binary *file, u64 address)
{
	struct code_source source = code_source__of_file(file);
	struct code_part part;

	if (file->bits != 64 || !source.function(file, address, &part.start, &part.end) ||
	    part.end - part.start > MAX_FUNCTION_BYTES)
		return NULL;
	return routine__decode(&source, &part, 1);
}

bool handover__is_exit(struct binary *file, const struct routine *routine, const struct step *step,
		       const struct lineages *before, bool *is_tail_call)
{
	const struct step_block *block = &routine->blocks.items[step->block];
	const struct lineage *stack_pointer = &before->registers[routine->stack_pointer];
	struct outline outline;

	if (step != &routine->steps.items[block->first + block->count - 1])
		return false;
	outline = destination__outline(file, step);
	*is_tail_call = outline.transfer == TRANSFER_JUMP &&
			!(outline.refers_to == REFERS_TO_TARGET &&
			  routine__step_at(routine, outline.reference)) &&
			!((stack_pointer->flags & IS_STACK) && stack_pointer->stack);
	return *is_tail_call || outline.transfer == TRANSFER_RETURN;
}

bool handover__never_returns(struct binary *file, const struct step *call)
{
	struct destination destination = destination__of(file, call);

	return destination__never_returns(&destination);
}

static bool never_returns(void *context, const struct step *call)
{
	return handover__never_returns(((struct reading *)context)->file, call);
}

static void read_function(struct reading *reading, u64 address,
			  void (*visit)(void *, const struct step *, const struct lineages *))
{
	CLEANUP(routine__free) struct routine *routine = NULL;

	if (!*reading->functions_left)
		return;
	--*reading->functions_left;
	routine = handover__decode(reading->file, address);
	/* Without a source there is no block, and so no question of who passes it on. */
	reading->routine = routine;
	if (routine && routine->steps.items[0].address == address)
		lineage__follow(&(struct lineage_query){ .routine = routine,
							 .context = reading,
							 .never_returns = never_returns,
							 .visit = visit });
	reading->routine = NULL;
}

static u8 passed_on(const struct reading *outer, const struct step *step);

static void note_returned(void *context, const struct step *step, const struct lineages *before)
{
	struct reading *reading = context;
	const struct routine *routine = reading->routine;
	bool is_tail_call;

	if (!handover__is_exit(reading->file, routine, step, before, &is_tail_call))
		return;
	reading->returned |=
		is_tail_call
			? lineage__of_arguments(before, routine, passed_on(reading, step)).copies
			: before->registers[routine->result].copies;
}

static u8 passed_on(const struct reading *outer, const struct step *step)
{
	struct destination destination = destination__of(outer->file, step);
	struct reading reading = { .file = outer->file, .functions_left = outer->functions_left };

	if (destination.address)
		read_function(&reading, destination.address, note_returned);
	return reading.returned | destination__returns_first(&destination);
}

u8 handover__passed_on(struct binary *file, const struct step *step)
{
	return passed_on(&(struct reading){ .file = file, .functions_left = &(u32){ 2 } }, step);
}

/* A memset stores what it has made of an argument, and a memcpy what it has loaded. */
static void note_field(void *context, const struct step *step, const struct lineages *before)
{
	struct lineage address = lineage__of_sum(before, &step->access.address);
	struct lineage value = lineage__of_sum(before, &step->value);
	bool is_own = (value.flags & IS_MADE) && !value.arguments && !value.derived;

	if (step->kind == STEP_STORE && step->access.address.index >= STEP_REGISTERS &&
	    (is_own || (value.copies && step->access.size >= sizeof(int))))
		((struct reading *)context)->initialised |= address.arguments;
}

u8 handover__initialised(struct binary *file, const struct step *call)
{
	struct destination destination = destination__of(file, call);
	struct reading reading = { .file = file, .functions_left = &(u32){ 1 } };

	if (destination.address)
		read_function(&reading, destination.address, note_field);
	return reading.initialised;
}

/*
 * What is behind a pointer may shuffle its arguments and jump on, as `alloc(context, size)` does. A
 * constant among them is then taken for the size.
 */
static struct handover through_pointer(const struct reading *reading, const struct lineages *before)
{
	struct handover handover = reading->callee->handover;
	struct lineage size = lineage__of_arguments(before, reading->routine, handover.sizes);
	u8 possible = (1 << POSSIBLE_SIZES) - 1;

	if (reading->callee->file && (size.arguments || !handover.sizes))
		return handover;
	handover.sizes = 0;
	for (u8 argument = 1; argument & possible; argument <<= 1) {
		size = lineage__of_arguments(before, reading->routine, argument);
		if ((size.flags & IS_CONSTANT) && !size.arguments)
			return (struct handover){};
		if (size.arguments || (size.derived && argument <= 2))
			handover.sizes |= argument;
	}
	return handover;
}

static struct route route_of(const struct reading *reading, const struct step *step,
			     const struct lineages *before);

static void note_tail_call(void *context, const struct step *step, const struct lineages *before)
{
	struct reading *reading = context;
	struct lineage size;
	struct route route;
	bool is_tail_call;

	if (!handover__is_exit(reading->file, reading->routine, step, before, &is_tail_call) ||
	    !is_tail_call)
		return;
	route = route_of(reading, step, before);
	if (route.certainty > reading->route.certainty)
		reading->route = (struct route){ .certainty = route.certainty };
	if (route.certainty < reading->route.certainty)
		return;
	size = lineage__of_arguments(before, reading->routine, route.handover.sizes);
	reading->route.handover.sizes |= size.arguments | size.derived;
	reading->route.handover.out |=
		lineage__of_arguments(before, reading->routine, route.handover.out).copies;
}

static bool find_allocator(struct binary *file, const struct destination *destination,
			   struct handover *handover)
{
	const struct symbol *symbol =
		destination->address ? symtab__function(file, destination->address) : NULL;
	AUTO_FREE char *own = symbol ? symtab__name(file, symbol) : NULL;
	const char *name = destination->import ?: own;

	return name && allocator__describe(name, &handover->sizes, &handover->out);
}

static struct route route_of(const struct reading *reading, const struct step *step,
			     const struct lineages *before)
{
	const struct callee_frame *callee = reading->callee;
	struct destination destination = destination__of(reading->file, step);
	struct reading next = { .file = reading->file,
				.functions_left = reading->functions_left,
				.callee = callee };
	struct handover handover;

	if (find_allocator(reading->file, &destination, &handover))
		return (struct route){ LEADS_THERE, handover };
	if (destination.import && callee->file) {
		next.file = callee->file;
		destination.address = allocator__exported(next.file, destination.import);
	}
	if (destination.import && !destination.address) {
		next.file = reading->file;
		destination.address = allocator__exported(next.file, destination.import);
	}
	if (!destination.address)
		return (struct route){ MAY_LEAD_THERE, through_pointer(reading, before) };
	if (callee->file && next.file == callee->file && destination.address == callee->start)
		return (struct route){ LEADS_THERE, callee->handover };
	read_function(&next, destination.address, note_tail_call);
	return next.route;
}

struct handover handover__at(struct binary *file, const struct routine *routine,
			     const struct step *call, const struct lineages *before,
			     const struct callee_frame *callee)
{
	struct reading reading = { .file = file,
				   .routine = routine,
				   .functions_left = &(u32){ MAX_FUNCTIONS },
				   .callee = callee };

	return route_of(&reading, call, before).handover;
}
