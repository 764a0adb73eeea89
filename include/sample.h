/* What one sample is made of, on both sides of the kernel boundary. */
#pragma once

#include <linux/types.h>

#define COMM_LENGTH 16
#define NO_CPU 0xffff

/* perf's data_src word, as far as the software sources fill it in. */
#define DATA_SRC_UNKNOWN 0x1e05080021ULL
#define DATA_SRC_OP_MASK 0x1fULL
#define DATA_SRC_LOAD 0x2ULL
#define DATA_SRC_STORE 0x4ULL
#define DATA_SRC_LOCK_MASK (3ULL << 24)
#define DATA_SRC_LOCKED (2ULL << 24)

/* How much is known of a sample. From VERDICT_NO_ACCESS on, it is at no memory access. */
enum verdict {
	VERDICT_EXACT,
	VERDICT_INFERRED,	  /* an address that this instruction is about to use */
	VERDICT_ANCHORED,	  /* the start of the array, whose index was overwritten */
	VERDICT_OVERWRITTEN,	  /* no address: the access overwrote its own registers */
	VERDICT_UNCERTAIN_PATH,	  /* no address: another path also leads here */
	VERDICT_UNSUPPORTED_FORM, /* no address: a vector index, say, or the hardware gave none */
	VERDICT_NO_ACCESS,
	VERDICT_BRANCH_TARGET,
	VERDICT_RETURN,
	VERDICT_SLOW_ARITHMETIC,
	VERDICT_RESTART, /* the interrupt came between a fault and the retry */
	VERDICT_UNDECODED,
	VERDICT_COUNT,
};

enum code_flag {
	CODE_KERNEL = 1,
	CODE_WRITES_BACK = 2, /* the load of `x += n`, whose store follows at once */
	CODE_MINOR_FAULT = 4,
	CODE_MAJOR_FAULT = 8,
	CODE_INEXACT = 16, /* the hardware gave an instruction some way after the access */
	/* A fault for which the process's TLBs were flushed, as when a page is copied on write. */
	CODE_AFTER_FLUSH = 32,
};

enum data_flag {
	DATA_INFERRED = 1,
	DATA_STACK = 2,	     /* addressed through the stack pointer */
	DATA_HEAP = 4,	     /* between the start of the heap and the program break */
	DATA_ANCHOR = 8,     /* only the start of the array that was accessed */
	DATA_ANONYMOUS = 16, /* known to be in no file; other addresses may be so too */
	DATA_FOLDED = 32, /* the anchor is a displacement, into which any constant may be folded */
	DATA_FILE = 64,	  /* known to be in a file; other addresses may be so too */
};

/* How much of a data address a row keeps. A region is one variable, or else one mapping. */
enum grain {
	GRAIN_BYTE,
	GRAIN_LINE,
	GRAIN_PAGE,
	GRAIN_REGION,
};

struct code_key {
	__u64 iaddr; /* without -g, 0 for user-mode samples at no access */
	__u64 data_src;
	__u64 image;  /* differs after an exec, and when a pid is reused */
	__u64 cgroup; /* see cgroup__key() */
	char comm[COMM_LENGTH];
	__u32 pid;
	__u32 tid;
	/*
	 * Differs after the process unmapped a page, so that samples from two mappings at one
	 * address stay apart. 0 when the table has no room for that.
	 */
	__u32 generation;
	__u32 code_version; /* numbers the instruction, for code that is in no file */
	__u32 stack;	    /* see FIRST_STACK_ID */
	__u16 cpu;
	__u8 verdict;
	__u8 flags;
};
_Static_assert(sizeof(struct code_key) == 72, "no implicit padding");

struct totals {
	__u64 samples;
	__u64 period;
	__u64 weight;
	__u64 weighed; /* the samples that have a weight; 0 means that none was measured */
};
_Static_assert(sizeof(struct totals) == 32, "no implicit padding");

struct sample {
	struct code_key key;
	__u64 time;
	__u64 period;
	__u64 address;
	__u32 weight;
	__u32 tid;
	__u16 cpu;
	__u16 size;
	__u8 event;
	__u8 has_address;
	__u8 data_flags;
	__u8 unused;
};
_Static_assert(sizeof(struct sample) == 112, "no implicit padding");

struct extent {
	__u64 start;
	__u64 end;
};

/* clang 14 copies a struct that is passed by value one byte at a time, so BPF passes pointers. */
static inline int extent__has(const struct extent *extent, __u64 address)
{
	return extent->start <= address && address < extent->end;
}

/* perf's first record of a heap calls it anonymous memory, so BPF reads its bounds instead. */
static inline void sample__mark_heap(struct sample *sample, const struct extent *heap)
{
	if (extent__has(heap, sample->address))
		sample->data_flags |= DATA_HEAP;
}

static inline int verdict__is_access(__u8 verdict)
{
	return verdict < VERDICT_NO_ACCESS;
}

/* The address bits that a grain keeps. */
static inline __u64 grain__mask(__u8 grain)
{
	switch (grain) {
	case GRAIN_BYTE:
		return ~0ULL;
	case GRAIN_LINE:
		return ~63ULL;
	case GRAIN_PAGE:
		return ~4095ULL;
	default:
		return 0;
	}
}

/* Latencies 0 to 7 are exact; above, each doubling has four buckets; the last is open. */
#define LATENCY_BUCKETS 64

static inline __u32 latency__bucket(__u32 weight)
{
	__u32 shift = 0;

	if (weight >= 1U << 17)
		return LATENCY_BUCKETS - 1;
	/* BPF has no instruction that counts leading zeros. */
	for (__u32 step = 8; step; step /= 2)
		if (weight >> (shift + step) >= 4)
			shift += step;
	return shift * 4 + (weight >> shift);
}

static inline __u64 hash__mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ (hash >> 32);
}

static inline __attribute__((always_inline)) __u32 hash__words(const void *key, int size)
{
	const __u64 *words = key;
	__u64 hash = 0;

	for (int i = 0; i < size / 8; i++)
		hash = hash__mix(hash, words[i]);
	return hash;
}
