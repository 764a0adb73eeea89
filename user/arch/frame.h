/* What code with no unwind information says of its own frame. */
#pragma once

#include "arch/arch.h"
#include "unwind.h"

struct frame_trace {
	struct unwind_rule rule; /* RULE_NONE if nothing was found */
	bool is_sure;		 /* else it takes an indirect jump for a tail call */
	bool rules_out_bp;	 /* as the pointer to this frame */
	bool has_indirect_jump;
	bool is_interpreter; /* it gets to the dispatch of HotSpot's, with the same bp */
};

/* Follows the code from `ip` to a return. `function_end` is 0 if that is unknown. */
struct frame_trace arch__trace_to_return(const struct code_source *source, u64 ip,
					 bool is_interrupted, u64 function_end);
/* Follows it from a function's entry to `ip`. */
struct frame_trace arch__trace_from_entry(const struct code_source *source, u64 entry, u64 ip);

struct prologue_match {
	u64 address; /* 0 if there is none */
	bool sets_bp;
};

/* The last prologue in [start, ip) that saves bp. */
struct prologue_match arch__find_prologue(const struct code_source *source, u64 start, u64 ip);
/* The last place in [start, end) that looks like the entry of a function with a frame; or 0. */
u64 arch__find_entry(const struct code_source *source, u64 start, u64 end);
struct unwind_rule arch__frame_pointer_rule(int bits);
/* Whether the jump that ends at `end` is from one of HotSpot's bytecodes to the next. */
bool arch__is_dispatch(const struct code_source *source, u64 end);
struct unwind_rule arch__interpreter_rule(void);
bool arch__follows_call(const struct code_source *source, u64 address);
/* The rule for the code to which a signal handler returns; else RULE_NONE. */
struct unwind_rule arch__restorer_rule(const struct code_source *source, u64 ip,
				       bool is_interrupted);
/* Whether `address` is in the start-up code at an ELF entry point. */
bool arch__is_in_entry(const struct code_source *source, u64 entry, bool is_program, u64 address);
/* Whether it is in what only the child of a `clone` runs. */
bool arch__is_in_new_thread(const struct code_source *source, u64 address);
/* Whether it is the code to which glibc's makecontext() has a function return. */
bool arch__ends_context(const struct code_source *source, u64 address);
