#include "hist/callers.h"

#include "base/text.h"
#include "hist/caller_keys.h"
#include "hist/generic_code.h"
#include "hist/values.h"
#include "profile/stacks.h"

#define BRIEF_KERNEL_FRAMES 1

/* One function of one stack. */
struct step {
	struct caller_key key;
	u32 location;
	u32 frames;
};

struct table hist__strands(const struct hist *hist, const struct entry *entry)
{
	struct table strands = TABLE_OF(struct strand);

	for (u32 id = hist->last_rows.items[entry->id]; id != NO_ID; id = hist->earlier_rows[id]) {
		struct row row = hist__row(hist, id, hist->layout.flags & COLUMN_DATA);
		struct strand *strand = table__intern(&strands, &row.code->key.stack);

		totals__add(&strand->totals, row__totals(&row));
	}
	return strands;
}

static void enter_frame(const struct profile *profile, struct strand *strand, u32 stack)
{
	const struct frame_key *frame = profile__frame(profile, stack);

	strand->key = stack;
	strand->inlined = frame ? profile__location(profile, frame->location)->inlined : 0;
}

struct callers callers__of(const struct hist *hist, const struct entry *entry, bool is_brief)
{
	struct callers callers = { .profile = hist->profile,
				   .event = hist->event,
				   .is_brief = is_brief,
				   .strands = hist__strands(hist, entry) };
	struct caller root = { .totals = entry->totals, .location = NO_ID, .strands = NO_ID };

	table_for_each(struct strand, strand, &callers.strands) {
		enter_frame(hist->profile, strand, strand->key);
		strand->next = root.strands;
		root.strands = table__id(&callers.strands, strand);
	}
	vec_push(&callers.nodes, root);
	return callers;
}

void callers__free(struct callers *callers)
{
	table__free(&callers->strands);
	vec_free(&callers->nodes);
}

static struct caller_key key_of(const struct profile *profile, u32 location, bool folds_kernel)
{
	struct code_row code;
	struct row row = row__at(profile, location, &code);

	if (folds_kernel && (code.key.flags & CODE_KERNEL))
		return (struct caller_key){ .kind = CALLER_KERNEL };
	return (struct caller_key){ identify_symbol(&row, NULL), profile__mark(profile, location)
									 ? CALLER_MARK
									 : CALLER_FUNCTION };
}

/* Passes the inlined calls of one name, and returns how many. */
static u32 pass_inlined(const struct profile *profile, struct strand *strand, const char *name)
{
	const struct inlined_key *call;
	u32 count = 0;

	for (; (call = profile__inlined(profile, strand->inlined)) && call->function == name;
	     count++)
		strand->inlined = call->outer;
	return count;
}

/* Passes the frames of one function, and returns how many. */
static u32 pass_frames(const struct profile *profile, struct strand *strand,
		       const struct step *step)
{
	const struct frame_key *frame = profile__frame(profile, strand->key);
	u32 count = 0, stack;

	for (;;) {
		struct caller_key key;

		count++;
		stack = frame->callers;
		frame = profile__frame(profile, stack);
		if (!frame)
			break;
		key = key_of(profile, frame->location, step->key.kind == CALLER_KERNEL);
		if (memcmp(&key, &step->key, sizeof(key)) != 0)
			break;
	}
	enter_frame(profile, strand, stack);
	return count;
}

/* Those of a library can be a dozen deep, and would fill a brief line before the program's own. */
static void pass_generic_inlined(const struct profile *profile, struct strand *strand)
{
	const struct inlined_key *call;

	while ((call = profile__inlined(profile, strand->inlined)) &&
	       (!call->function || name__is_generic(call->function)))
		strand->inlined = call->outer;
}

/* All but those of the frame's function into itself, which count as its recursion. */
static void pass_outer_inlined(const struct profile *profile, struct strand *strand,
			       const char *function)
{
	const struct inlined_key *call;

	for (u32 at = strand->inlined; (call = profile__inlined(profile, at)); at = call->outer) {
		if (call->function != function)
			strand->inlined = call->outer;
	}
}

static struct step take_step(const struct callers *callers, struct strand *strand, u32 depth)
{
	const struct profile *profile = callers->profile;
	const struct frame_key *frame = profile__frame(profile, strand->key);
	struct step step = { .key.kind = CALLER_NONE, .location = NO_ID };
	const struct inlined_key *call;

	if (!frame)
		return step;
	step.location = frame->location;
	step.key =
		key_of(profile, frame->location, callers->is_brief && depth > BRIEF_KERNEL_FRAMES);
	if (callers->is_brief)
		pass_generic_inlined(profile, strand);
	call = profile__inlined(profile, strand->inlined);
	if (call && step.key.kind == CALLER_FUNCTION) {
		const char *function = step.key.function.text;

		step.frames = pass_inlined(profile, strand, call->function);
		/* Compilers inline a recursive function into itself. */
		if (strand->inlined || call->function != function) {
			step.key =
				(struct caller_key){ { .text = call->function }, CALLER_INLINED };
			if (callers->is_brief)
				pass_outer_inlined(profile, strand, function);
			return step;
		}
	}
	step.frames += pass_frames(profile, strand, &step);
	return step;
}

static void add_strand(struct callers *callers, struct table *found, u32 id, u32 depth)
{
	struct strand *strand = table__at(&callers->strands, id);
	struct step step = take_step(callers, strand, depth);
	struct caller *node = table__intern(found, &step.key);
	u64 measure = event__measure(callers->event, &strand->totals);
	bool is_new = !node->depth;

	strand->next = is_new ? NO_ID : node->strands;
	node->strands = id;
	node->depth = depth;
	node->fewest = is_new ? step.frames : MIN(node->fewest, step.frames);
	node->most = MAX(node->most, step.frames);
	totals__add(&node->totals, &strand->totals);
	if (is_new || measure > node->heaviest) {
		node->heaviest = measure;
		node->location = step.location;
	}
}

static int compare_callers(const void *left, const void *right, void *event)
{
	const struct caller *a = left, *b = right;

	return COMPARE(event__measure(event, &b->totals), event__measure(event, &a->totals))
		       ?: COMPARE(a->key.kind, b->key.kind)
				  ?: identity__compare(&a->key.function, &b->key.function);
}

static bool ends_tree(const struct callers *callers, const struct caller *node)
{
	/* A stripped program has no name for its main. */
	static const char *const entries[] = { "main", "__libc_start_call_main",
					       "__libc_start_main", "start_thread",
					       "runtime.main" };

	array_for_each(entry, entries) {
		if (callers->is_brief && text__same(node->key.function.text, *entry))
			return true;
	}
	return node->key.kind == CALLER_NONE;
}

u32 callers__count(struct callers *callers, u32 id)
{
	CLEANUP(table__free) struct table found = TABLE_OF(struct caller);
	struct caller node = *callers__at(callers, id);

	if (node.strands == NO_ID || ends_tree(callers, &node))
		return node.count;
	while (node.strands != NO_ID) {
		u32 strand = node.strands;

		node.strands = ((struct strand *)table__at(&callers->strands, strand))->next;
		add_strand(callers, &found, strand, node.depth + 1);
	}
	node.first = callers->nodes.len;
	table_for_each(struct caller, caller, &found) {
		if (found.len == 1 && caller->key.kind == CALLER_NONE)
			break;
		caller->path = hash__mix(node.path, hash__bytes(&caller->key, sizeof(caller->key)));
		vec_push(&callers->nodes, *caller);
		node.count++;
	}
	qsort_r(callers->nodes.items + node.first, node.count, sizeof(node), compare_callers,
		(void *)callers->event);
	callers->nodes.items[id] = node;
	return node.count;
}

static void name_function(const struct callers *callers, const struct caller *node,
			  struct writer *out)
{
	const struct object *object = profile__object(
		callers->profile, profile__location(callers->profile, node->location)->key.object);
	struct code_row code;
	struct cell cell;

	column__format(columns__named("symbol"),
		       &(struct entry){ .first = row__at(callers->profile, node->location, &code) },
		       &cell);
	writer__add(out, "%s",
		    cell.kind == CELL_UNKNOWN ? object->key.name ?: UNKNOWN_FRAME : cell.text);
}

char *callers__name(const struct callers *callers, u32 id, char text[CALLER_NAME_SIZE])
{
	static const char *const fixed[] = { [CALLER_KERNEL] = "[kernel]",
					     [CALLER_MARK] = TRUNCATED_FRAME,
					     [CALLER_NONE] = "[no caller]" };
	const struct caller *node = callers__at(callers, id);
	struct writer out = writer__over(text, CALLER_NAME_SIZE);

	if (fixed[node->key.kind])
		writer__add(&out, "%s", fixed[node->key.kind]);
	else if (node->key.kind == CALLER_INLINED)
		writer__add(&out, "%.4096s [inlined]", node->key.function.text ?: UNKNOWN_FRAME);
	else
		name_function(callers, node, &out);
	if (node->key.kind == CALLER_KERNEL)
		return text;
	if (node->most > node->fewest)
		writer__add(&out, " (x%u-%u)", node->fewest, node->most);
	else if (node->most > 1)
		writer__add(&out, " (x%u)", node->most);
	return text;
}
