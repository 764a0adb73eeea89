/*
 * Tells a function that only fetches memory for its caller from one that has a use for it. It goes
 * by the code, and by name only for the standard libraries of C, C++ and Rust.
 */
#pragma once

#include "collect/handover.h"

enum frame_role {
	ROLE_SITE,
	ROLE_WRAPPER,
	ROLE_LIBRARY, /* it is the standard library's */
	/* It notes the block down too, so the block may be in its result register by chance. */
	ROLE_KEEPER,
};

struct judgement {
	enum frame_role role;
	struct callee_frame frame; /* for judging its caller */
};

/* Turns the file offset of a return address into a link-time address. `file` may be NULL. */
bool wrappers__find_call(const struct binary *file, u64 offset, u64 *return_address);
/* Judges the function that an address in a file is in, to which a call returns with a block. */
struct judgement wrappers__judge(struct binary *file, u64 return_address,
				 const struct callee_frame *callee);
/* Whether the code at a return address shows that the callee, whatever it seemed, is a site. */
bool wrappers__is_refuted(struct binary *file, u64 return_address, const struct judgement *callee);
