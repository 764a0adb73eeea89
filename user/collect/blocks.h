/* Moves the kernel's table of timed blocks into the profile. */
#pragma once

#include "collect/programs.h"
#include "resolve/resolver.h"

/* Adds the blocks of a set that no program touches to its event's rows. */
void blocks__drain(const struct programs *programs, u32 set, struct resolver *resolver,
		   struct event *event);
