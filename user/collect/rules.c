#include "collect/rules.h"

#include "arch/frame.h"
#include "symbols/cfi.h"
#include "symbols/frames.h"
#include "symbols/go_rules.h"

/* How far back a function's prologue is looked for. */
#define MAX_FUNCTION_BYTES (64 << 10)
#define MAX_ENTRY_DISTANCE 2048
#define STACK_ALIGNMENT 16 /* at a call */

static u64 rule_address(const struct rule_site *site)
{
	return site->ip - !site->is_interrupted;
}

/* A program that is linked without start-up files has an ordinary function as its entry. */
static bool is_in_entry_function(const struct rule_site *site)
{
	struct range bounds;

	return site->file->is_program && frames__find(site->file, rule_address(site), &bounds) &&
	       bounds.start == site->file->entry;
}

static bool ends_context(const struct rule_site *site)
{
	return !site->is_interrupted && frames__is_start(site->file, site->ip) &&
	       arch__ends_context(&site->source, site->ip);
}

/* Where gcc has realigned the stack, it goes on saying that bp is saved after it has popped it. */
static void mend_epilogue(const struct rule_site *site, struct unwind_rule *rule)
{
	struct frame_trace trace;

	if (!rule->saved_from_bp || rule->flags & RULE_DEREFERENCES)
		return;
	trace = arch__trace_to_return(&site->source, site->ip, site->is_interrupted, 0);
	if (trace.is_sure && trace.rule.frame_register == rule->frame_register &&
	    !trace.rule.saved_from_bp && trace.rule.saved_at[KEPT_BP] == SAVED_IN_PLACE) {
		memcpy(rule->saved_at, trace.rule.saved_at, sizeof(rule->saved_at));
		rule->saved_from_bp = 0;
	}
}

static bool from_tables(struct debug_frames *debug_frames, const struct rule_site *site,
			struct rule_choices *choices)
{
	const struct unwind_rule outermost = { .kind = RULE_OUTERMOST };
	struct unwind_rule *rule = &choices->sure;
	struct binary *file = site->file;
	u64 address = rule_address(site);

	if (go_rules__find(file, address, rule))
		return true;
	*rule = outermost;
	if (ends_context(site) || is_in_entry_function(site))
		return true;
	if (!cfi__rule_in(file, address, rule) &&
	    !debug_frames__rule(debug_frames, file, address, rule))
		return arch__is_in_entry(&site->source, file->entry, file->is_program, address);
	mend_epilogue(site, rule);
	choices->is_from_dwarf = true;
	return true;
}

static struct prologue_match prologue_of(const struct rule_site *site)
{
	u64 reach = MIN(site->ip - site->start, MAX_FUNCTION_BYTES);

	return arch__find_prologue(&site->source, site->ip - reach, site->ip);
}

/* Else what was taken for the entry is none, but perhaps a function's cold part. */
static bool is_aligned(const struct rule_site *site, const struct unwind_rule *rule)
{
	return site->is_interrupted || rule->frame_register != REGISTER_SP ||
	       rule->frame_offset % STACK_ALIGNMENT == 0;
}

/* For a caller that never returns, in a stripped file. */
static struct unwind_rule from_likely_entry(const struct rule_site *site)
{
	u64 start = site->ip - MIN(site->ip - site->start, MAX_ENTRY_DISTANCE);
	u64 entry = arch__find_entry(&site->source, start, site->ip);
	struct unwind_rule none = {},
			   rule = entry ? arch__trace_from_entry(&site->source, entry, site->ip)
						  .rule
					: none;

	return is_aligned(site, &rule) ? rule : none;
}

static struct rule_choices from_compiled_code(const struct rule_site *site)
{
	const struct code_source *source = &site->source;
	struct frame_trace ahead, behind = {};
	struct prologue_match prologue;
	struct range function = {};

	if (source->function)
		source->function(source->context, rule_address(site), &function.start,
				 &function.end);
	ahead = arch__trace_to_return(source, site->ip, site->is_interrupted, function.end);
	if (ahead.is_sure)
		return (struct rule_choices){ .sure = ahead.rule };
	prologue = prologue_of(site);
	prologue.sets_bp &= prologue.address >= function.start;
	if (function.end || prologue.sets_bp)
		behind = arch__trace_from_entry(source, function.start ?: prologue.address,
						site->ip);
	if (behind.is_sure && is_aligned(site, &behind.rule))
		return (struct rule_choices){ .sure = behind.rule };
	/* Only a table of jumps can lead from that prologue to here. */
	if (prologue.sets_bp && behind.has_indirect_jump && !ahead.rules_out_bp)
		return (struct rule_choices){ .likely = ahead.rule,
					      .by_bp = arch__frame_pointer_rule(source->bits) };
	return (struct rule_choices){ .likely = ahead.rule.kind ? ahead.rule
								: from_likely_entry(site) };
}

/*
 * A runtime's callees may pop their arguments or leave sp elsewhere, and then only bp can be
 * believed. And only if the caller has set it: else it is still that of some frame further out.
 */
static struct rule_choices from_generated_code(const struct rule_site *site)
{
	const struct code_source *source = &site->source;
	/* Unlike a compiler's, such code makes calls with no frame around them. */
	struct frame_trace trace =
		arch__trace_to_return(source, site->ip, site->is_interrupted, UINT64_MAX);
	struct unwind_rule by_bp = arch__frame_pointer_rule(source->bits);
	struct rule_choices choices = {};
	bool has_frame = trace.is_sure && trace.rule.saved_at[KEPT_BP] == by_bp.saved_at[KEPT_BP];
	struct prologue_match prologue;

	if (trace.is_interpreter)
		return (struct rule_choices){ .traced = arch__interpreter_rule(), .by_bp = by_bp };
	if (trace.is_sure && (site->is_interrupted || trace.rule.frame_register == REGISTER_BP))
		return (struct rule_choices){ .sure = trace.rule };
	prologue = prologue_of(site);
	if ((has_frame || !trace.rules_out_bp) && prologue.sets_bp)
		choices.by_bp = by_bp;
	if (site->is_interrupted)
		choices.likely = trace.rule;
	if (!trace.is_sure && prologue.address && !choices.by_bp.kind)
		trace = arch__trace_from_entry(source, prologue.address, site->ip);
	if (trace.is_sure) {
		choices.traced = trace.rule;
		choices.traced.flags |= RULE_NEEDS_SP;
	}
	return choices;
}

struct rule_choices rules__make(struct debug_frames *debug_frames, const struct rule_site *site)
{
	struct rule_choices choices = {
		.sure = arch__restorer_rule(&site->source, site->ip, site->is_interrupted),
	};

	if (choices.sure.kind || (site->file && from_tables(debug_frames, site, &choices)))
		return choices;
	if (arch__is_in_new_thread(&site->source, rule_address(site)))
		return (struct rule_choices){ .sure.kind = RULE_OUTERMOST };
	return site->is_generated ? from_generated_code(site) : from_compiled_code(site);
}
