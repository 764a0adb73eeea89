/* The pieces of a finding's sentence. Each also keeps what it says as evidence. */
#pragma once

#include "analysis/findings/findings.h"
#include "analysis/findings/survey.h"

struct phrase {
	char text[320];
};

/* Adds an empty one. The pointer holds until the next. */
struct finding *finding__new(vec_finding *found, const struct survey *survey, u64 samples,
			     double overhead);
/* Sets the sentence, which it ends with the share, the samples and whether it is inferred. */
PRINTF_LIKE(2) void finding__say(struct finding *finding, const char *format, ...);

/* Each sets a fact, in the place of any of that name. A NULL text is unknown. */
void finding__put_cell(struct finding *finding, const char *name, const struct cell *cell);
void finding__put_text(struct finding *finding, const char *name, const char *text);
void finding__put_count(struct finding *finding, const char *name, u64 count);
void finding__put_real(struct finding *finding, const char *name, double real);

/* Sets the facts about an instruction and its data. `place` may be UNKNOWN_PLACE. */
void finding__locate(struct finding *finding, const struct survey *survey,
		     const struct code_row *code, u32 place);
/* The same for the costliest of some accesses, with its main caller. Returns it, or NULL. */
const struct access *finding__locate_typical(struct finding *finding, const struct survey *survey,
					     const vec_access *accesses);
/* Sets the facts about a main caller, if there is one. It has a part of `samples`. */
void finding__put_caller(struct finding *finding, const struct survey *survey,
			 const struct main_caller *caller, u64 samples);
/* From those facts: "walk+0x14 (list.c:41)", or "memmove+0x9 (80% called from grow)". */
struct phrase finding__code(const struct finding *finding);
/* Any one that has been set to a text, printable and short. */
struct phrase finding__fact(const struct finding *finding, const char *name);
/* "struct node +0x8 (next) allocated in build list.c:20" */
struct phrase finding__data(const struct finding *finding);
/* "~256M, larger than L3 (32M)" */
struct phrase finding__footprint(struct finding *finding, const struct survey *survey,
				 const struct footprint *footprint);
/* Rounded as a footprint is: "1.8M". */
struct unit_text wording__bytes(u64 bytes);
