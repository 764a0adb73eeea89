/* The running kernel's memory, as /proc/kcore shows it. Lockdown and some builds have none. */
#pragma once

#include "symbols/binary.h"

/* All zeros is one that has not been tried. */
struct kcore {
	bool tried;
	int fd;
	VEC(struct segment) segments;
};

bool kcore__available(struct kcore *kcore);
/* False unless it has all those bytes. */
bool kcore__read(struct kcore *kcore, u64 address, void *buffer, size_t size);
void kcore__free(struct kcore *kcore);
