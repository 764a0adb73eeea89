/* The kernel memory of a run: its BPF maps and perf rings. */
#pragma once

#include "collect/attach.h"

struct residence {
	u64 bytes;
	/* What they add to our resident size, in which the kernel counts a BPF ring twice. */
	u64 mapped_bytes;
};

struct residence residence__measure(const struct programs *programs,
				    const struct attachment *attachment);
/* How much of our resident size is mappings of BPF maps and perf rings. */
u64 residence__mapped_bytes(void);
