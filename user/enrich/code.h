/* The code of whole functions, with the source lines and names that annotate it. */
#pragma once

#include "enrich/enrich.h"

#define MAX_FUNCTION_BYTES (1 << 20)

/* Copies a function into the profile, unless it is there. NULL if it is unreadable or too large. */
struct function_code *code__keep(struct profile *profile, struct binary *binary, u32 object,
				 struct range bounds);
/* Adds the lines and labels that it lacks. This leaves the reader of DWARF running. */
void code__describe(struct enricher *enricher, struct binary *binary, struct function_code *code,
		    int bits);
