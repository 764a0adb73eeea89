/* The kernel's function names. */
#pragma once

#include <pthread.h>

#include "base/vec.h"

#define RUNNING_KALLSYMS "/proc/kallsyms"
/* A distribution's kernel with all its modules lists about 20 MiB. */
#define MAX_KALLSYMS_BYTES (256 << 20)
#define BPF_MODULE "[bpf]"
#define KALLSYMS_HIDDEN \
	"/proc/kallsyms hides its addresses (set kernel.kptr_restrict to 0 or 1, and run as root)"

struct kernel_symbol {
	u64 start;
	u32 name; /* an offset into `names`; 0 marks where code ends */
	u32 module;
};

struct loaded_module {
	u64 start;
	u64 end;
	const char *name; /* "[ext4]" */
};

/* Why a list of symbols is taken to be that of a recorded kernel. */
enum kernel_proof {
	PROOF_NONE, /* so it must be from the same boot, which its addresses show */
	PROOF_BUILD_ID,
	PROOF_USER,
};

/* Where a recorded kernel was loaded, which differs from boot to boot. */
struct kernel_layout {
	const char *anchor; /* a symbol, or NULL */
	u64 anchor_address; /* 0 if unknown */
	VEC(struct loaded_module) modules;
	enum kernel_proof proof;
};

struct kallsyms {
	const char *path;		    /* NULL for none */
	const char *fallback;		    /* optional: for when `path` gives no symbols */
	const struct kernel_layout *layout; /* optional: symbols move there, or are dropped */
	struct kernel_names *live;	    /* if set, no list is loaded */
	VEC(struct kernel_symbol) symbols;
	VEC(char) names;
	bool lacks_anchor; /* so it is taken to be of the recorded boot */
	bool is_too_large; /* so it has no symbols */
	pthread_t thread;
	bool loading;
	bool loaded;
};

struct kernel_function {
	u64 start;
	u32 size; /* at most: the padding after it counts */
	const char *name;
	const char *module; /* "[ext4]", or NULL */
};

void kallsyms__init(struct kallsyms *kallsyms, const char *path);
/* For the running kernel, over a long time: it is asked for each address, if that can be done. */
void kallsyms__init_live(struct kallsyms *kallsyms);
void kallsyms__free(struct kallsyms *kallsyms);
/* Starts loading on another thread: the kernel takes about 100 ms to print its symbols. */
void kallsyms__prefetch(struct kallsyms *kallsyms);
/* Whether there are any: kptr_restrict hides their addresses. */
bool kallsyms__available(struct kallsyms *kallsyms);
bool kallsyms__find(struct kallsyms *kallsyms, u64 address, struct kernel_function *function);
