#include "collect/unwinder.h"

#include "arch/frame.h"
#include "base/file.h"
#include "collect/code_sources.h"
#include "collect/rule_table.h"
#include "collect/rule_time.h"
#include "collect/rules.h"

/* Twice as many are kept: those that are not used for so long go. */
#define MAX_RECENT_SITES 4096

/* An address in a file, for all processes. */
struct known_site {
	struct site_key {
		u64 serial;
		u64 frame;
	} key;
	struct rule_choices choices;
	bool follows_call;
};

struct unwinder {
	struct rule_table table;
	struct table recent, older;
	struct debug_frames debug_frames;
	struct rule_time rule_time;
};

struct walk {
	struct unwinder *unwinder;
	const struct sample *sample;
	const struct stack_copy *copy;
	struct space *space;
	int memory;
	bool tried_memory;
	bool is_undecided; /* the last frame's rule depends on what lies beyond the copy */
};

struct frame_site {
	struct span span;
	struct rule_site code;
};

/* Whether a rule leads to a caller. */
enum fit {
	FIT_NO,
	FIT_UNKNOWN, /* it leads beyond the copy */
	FIT_YES,
};

struct unwinder *unwinder__new(struct resolver *resolver, struct rule_slot *slots, u32 count)
{
	struct unwinder *unwinder = NEW(struct unwinder);

	unwinder->recent = unwinder->older = TABLE_OF(struct known_site);
	rule_table__init(&unwinder->table, &resolver->processes, slots, count);
	return unwinder;
}

void unwinder__free(struct unwinder **pointer)
{
	struct unwinder *unwinder = *pointer;

	if (!unwinder)
		return;
	rule_table__free(&unwinder->table);
	table__free(&unwinder->recent);
	table__free(&unwinder->older);
	debug_frames__free(&unwinder->debug_frames);
	free(unwinder);
	*pointer = NULL;
}

static int read_copy(void *stack, __u64 address, __u64 *word)
{
	for (const struct stack_copy *copy = stack; copy; copy = copy->next) {
		u64 offset = address - copy->address;

		if (offset <= copy->size && copy->size - offset >= sizeof(*word)) {
			memcpy(word, copy->bytes + offset, sizeof(*word));
			return true;
		}
	}
	return false;
}

static struct code_source memory_of(struct walk *walk, const struct unwind_state *state)
{
	/* A 32-bit process has nothing above 4 GiB, where a 64-bit one has its stacks. */
	bool is_narrow = (state->ip | state->general[REGISTER_SP]) <= UINT32_MAX;

	if (!walk->tried_memory)
		walk->memory = process__open_memory(walk->sample->key.pid);
	walk->tried_memory = true;
	return code_source__of_memory(&walk->memory, is_narrow ? 32 : 64);
}

static const struct span *span_at(struct walk *walk, u64 address)
{
	struct time_range times = { walk->sample->time, walk->sample->time };
	const struct span *span = timeline__find(&walk->space->mappings, address, times);

	if (!span && processes__recheck(walk->unwinder->table.processes, walk->space, times.last))
		span = timeline__find(&walk->space->mappings, address, times);
	return span;
}

/* False if the frame is in no code. */
static bool find_site(struct walk *walk, const struct unwind_state *state, struct frame_site *site)
{
	u64 address = unwind__rule_address(state), linked;
	const struct span *span = span_at(walk, address);
	struct binary *file = span ? span->backing.file : NULL;

	if (!span || !(file ? file->tried : span->backing.kind == BACKING_GENERATED_CODE))
		return false;
	*site = (struct frame_site){ *span, { .is_interrupted = state->is_interrupted } };
	if (!file || !file->bits) {
		site->code.source = memory_of(walk, state);
		site->code.start = span->range.start;
		site->code.ip = state->ip;
		site->code.is_generated = !file || strcmp(file->path, "[vdso]") != 0;
		return true;
	}
	if (!binary__code_address(file, address - span->backing.bias, &linked))
		return false;
	site->code.file = file;
	site->code.source = code_source__of_file(file);
	site->code.start = linked - MIN(linked, address - span->range.start);
	site->code.ip = linked + state->ip - address;
	return true;
}

static struct rule_choices make_rules(struct unwinder *unwinder, const struct rule_site *site)
{
	u64 began = clock__thread();
	struct rule_choices choices = rules__make(&unwinder->debug_frames, site);

	unwinder->rule_time.spent += clock__thread() - began;
	return choices;
}

static struct frame_trace trace_to_return(struct unwinder *unwinder, const struct rule_site *site)
{
	u64 began = clock__thread();
	struct frame_trace trace =
		arch__trace_to_return(&site->source, site->ip, site->is_interrupted, 0);

	unwinder->rule_time.spent += clock__thread() - began;
	return trace;
}

/* The record stays good until the next call. */
static struct known_site *know(struct unwinder *unwinder, const struct rule_site *site)
{
	struct site_key key = { site->file->serial, site->ip << 1 | site->is_interrupted };
	struct known_site *known = table__find(&unwinder->recent, &key);
	const struct known_site *older;

	if (known)
		return known;
	if (unwinder->recent.len >= MAX_RECENT_SITES) {
		table__free(&unwinder->older);
		unwinder->older = unwinder->recent;
		unwinder->recent = TABLE_OF(struct known_site);
	}
	older = table__find(&unwinder->older, &key);
	known = table__intern(&unwinder->recent, &key);
	if (older) {
		*known = *older;
	} else {
		known->choices = make_rules(unwinder, site);
		known->follows_call = arch__follows_call(&site->source, site->ip);
	}
	return known;
}

/* Whether a call could return there. An interpreter pushes return addresses of its own. */
static bool can_return_to(struct walk *walk, const struct rule_site *site, bool needs_call)
{
	const struct known_site *known;

	if (!site->file)
		return !needs_call || arch__follows_call(&site->source, site->ip);
	known = know(walk->unwinder, site);
	return known->follows_call || known->choices.sure.kind > RULE_CALL;
}

static enum fit try_rule(struct walk *walk, struct unwind_state state,
			 const struct unwind_rule *rule, bool needs_call)
{
	enum stack_cut cut = unwind__step(&state, rule, read_copy, (void *)walk->copy);
	struct frame_site caller;

	if (cut)
		return cut == CUT_UNREADABLE ? FIT_UNKNOWN : FIT_NO;
	return find_site(walk, &state, &caller) && can_return_to(walk, &caller.code, needs_call)
		       ? FIT_YES
		       : FIT_NO;
}

/* Where bp is seen to point at the frame, it outlasts a recompilation with another frame size. */
static struct unwind_rule prefer_bp(const struct walk *walk, const struct unwind_state *state,
				    struct unwind_rule rule)
{
	struct unwind_rule by_bp = arch__frame_pointer_rule(rule.flags & RULE_32_BITS ? 32 : 64);
	__u64 bp = 0;

	unwind__register(state, REGISTER_BP, read_copy, (void *)walk->copy, &bp);
	by_bp.flags &= rule.flags;
	return rule.frame_register == REGISTER_SP && !(rule.flags & RULE_DEREFERENCES) &&
			       rule.saved_at[KEPT_BP] == by_bp.saved_at[KEPT_BP] &&
			       bp + by_bp.frame_offset ==
				       state->general[REGISTER_SP] + rule.frame_offset
		       ? by_bp
		       : rule;
}

static struct unwind_rule choose(struct walk *walk, const struct unwind_state *state,
				 struct rule_choices choices)
{
	enum fit likely;

	if (choices.sure.kind)
		return choices.sure;
	if (try_rule(walk, *state, &choices.traced, false) != FIT_NO)
		return choices.traced;
	likely = try_rule(walk, *state, &choices.likely, true);
	if (likely == FIT_YES)
		return choices.likely;
	if (try_rule(walk, *state, &choices.by_bp, false) != FIT_NO)
		return choices.by_bp;
	/* It is of no use for this callee, but may be for the next. */
	if (unwind__lacks_sp(state, &choices.traced))
		return choices.traced;
	walk->is_undecided = likely == FIT_UNKNOWN;
	return choices.sure;
}

/*
 * The unwind information of assembly code often leaves out a push. If the code itself leads to no
 * caller either, the rule counts as a guess, so that what it finds is not taken on trust.
 */
static struct unwind_rule make_file_rule(struct walk *walk, const struct unwind_state *state,
					 const struct rule_site *site)
{
	struct rule_choices choices = know(walk->unwinder, site)->choices;
	struct unwind_rule rule = choose(walk, state, choices);
	struct frame_trace trace;

	if (!choices.is_from_dwarf || rule.kind != RULE_CALL ||
	    try_rule(walk, *state, &rule, false) != FIT_NO)
		return rule;
	trace = trace_to_return(walk->unwinder, site);
	if (trace.is_sure && try_rule(walk, *state, &trace.rule, true) == FIT_YES)
		return trace.rule;
	rule.flags |= RULE_GUESSED;
	return rule;
}

/* Code in memory can be rewritten with no record, so its rule carries some of its bytes. */
static bool make_live_rule(struct walk *walk, const struct unwind_state *state,
			   const struct rule_site *site, struct rule_slot *slot)
{
	const struct rule_slot *installed = rule_table__find(&walk->unwinder->table, slot);
	size_t size = file__read_at(walk->memory, slot->address, &slot->proof, sizeof(slot->proof));

	if (size != sizeof(slot->proof) || !slot->proof || walk->space->superseded)
		return false;
	if (installed && installed->proof == slot->proof)
		slot->rule = installed->rule;
	else
		slot->rule = prefer_bp(walk, state,
				       choose(walk, state, make_rules(walk->unwinder, site)));
	return true;
}

static struct unwind_rule install_rule(struct walk *walk, const struct unwind_state *state,
				       const struct frame_site *site)
{
	struct rule_slot slot = { .pid = walk->sample->key.pid,
				  .image = walk->sample->key.image,
				  .address = unwind__rule_address(state) };

	if (site->code.file)
		slot.rule = make_file_rule(walk, state, &site->code);
	else if (!make_live_rule(walk, state, &site->code, &slot))
		return slot.rule;
	if (!walk->is_undecided)
		rule_table__install(&walk->unwinder->table, walk->space, &site->span, slot);
	return slot.rule;
}

static enum stack_cut walk_on(struct walk *walk, struct unwind_state *state, size_t limit,
			      vec_u64 *frames)
{
	for (;;) {
		struct frame_site site;
		struct unwind_rule rule;
		enum stack_cut cut;

		if (!rule_time__is_left(&walk->unwinder->rule_time))
			return CUT_NO_ROOM;
		if (!find_site(walk, state, &site) ||
		    (state->is_guessed && !can_return_to(walk, &site.code, false)))
			break;
		rule = install_rule(walk, state, &site);
		if (rule.kind == RULE_OUTERMOST)
			return CUT_NONE;
		if (walk->is_undecided)
			return CUT_UNREADABLE;
		cut = unwind__step(state, &rule, read_copy, (void *)walk->copy);
		if (cut || frames->len >= limit)
			return cut ?: CUT_DEPTH;
		vec_push(frames, unwind__frame(state));
	}
	if (!state->is_interrupted && frames->len &&
	    frames->items[frames->len - 1] == unwind__frame(state))
		frames->len--;
	return CUT_NO_RULE;
}

enum stack_cut unwinder__walk(struct unwinder *unwinder, const struct sample *sample,
			      struct unwind_state state, const struct stack_copy *copy,
			      size_t limit, vec_u64 *frames)
{
	struct walk walk = { unwinder, sample, copy,
			     processes__at(unwinder->table.processes, sample->key.pid,
					   sample->time),
			     .memory = -1 };
	enum stack_cut cut;

	rule_time__earn(&unwinder->rule_time, sample->time, clock__now());
	cut = walk_on(&walk, &state, limit, frames);
	cleanup_fd(&walk.memory);
	return cut;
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
