/* Makes an exact number of page faults at one instruction and one address. */
#pragma once

#include <sys/mman.h>

#include "workload.h"

#define FAULTS 50
#define OFFSET 24

/* `page` must be a whole page whose contents do not matter. */
#define REFAULT(page, access)                                     \
	for (int fault = 0; fault < FAULTS; fault++) {            \
		if (madvise((void *)(page), PAGE, MADV_DONTNEED)) \
			abort();                                  \
		access;                                           \
	}
#define REFAULT_BY_WRITING(page) REFAULT(page, ((volatile char *)(page))[OFFSET] = 1)
#define REFAULT_BY_READING(page) REFAULT(page, (void)((const volatile char *)(page))[OFFSET])
