#include "base/base.h"

#include <sys/mman.h>

#define HUGE_PAGE_BYTES (2UL << 20)

void *alloc__checked(void *memory)
{
	if (!memory) {
		fputs("memtrace: out of memory\n", stderr);
		quick_exit(1);
	}
	return memory;
}

void *alloc__zeroed(size_t count, size_t size)
{
	return alloc__checked(calloc(MAX(count, 1), size));
}

void *alloc__resize(void *memory, size_t count, size_t size)
{
	return alloc__checked(reallocarray(memory, MAX(count, 1), size));
}

void *alloc__huge(size_t size)
{
	const size_t page = HUGE_PAGE_BYTES, whole = (size + page - 1) / page * page;
	void *memory = alloc__checked(aligned_alloc(page, whole));

	madvise(memory, whole, MADV_HUGEPAGE);
	return memset(memory, 0, whole);
}

void alloc__prefer_huge(void *memory, size_t size)
{
	uintptr_t start = PAGE_UP((uintptr_t)memory), end = PAGE_DOWN((uintptr_t)memory + size);

	if (size >= 2 * HUGE_PAGE_BYTES)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
}

char *alloc__string(const char *text)
{
	return alloc__checked(strdup(text));
}

u64 power_of_two_within(u64 value, u64 low, u64 high)
{
	u64 result = low;

	while (result < value && result < high)
		result *= 2;
	return result;
}

u64 greatest_common_divisor(u64 a, u64 b)
{
	while (b) {
		u64 rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}
