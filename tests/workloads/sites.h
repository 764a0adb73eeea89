/* Many instructions to fault at: SITES functions, named site_N, of four stores each. */
#pragma once

#include "pages.h"

#define STORES (4L * SITES)
#define STORE_BYTES 4
#define TEXT(number) #number
#define REPEAT(count) ".rept " TEXT(count) "\n"

/* Each store is followed by a return, so each can be called. */
__asm__(".pushsection .text\n"
	".macro site\n"
	".type site_\\@, @function\n"
	"site_\\@:\n"
	".rept 4\n"
	"movb $1, (%rdi)\n"
	"ret\n"
	".endr\n"
	".size site_\\@, . - site_\\@\n"
	".endm\n"
	".set stores, .\n" REPEAT(SITES) "site\n"
					 ".endr\n"
					 ".popsection");
extern char stores[];

static inline void store_at(uint64_t number, char *address)
{
	((void (*)(char *))(stores + number * STORE_BYTES))(address);
}
