/* Types, scope guards and allocation, for every file in user/. */
#pragma once

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;

#define NO_ID UINT32_MAX
#define CACHE_LINE_BYTES 64
#define PAGE_BYTES 4096ULL
#define PAGE_DOWN(address) ((address) & ~(PAGE_BYTES - 1))
#define PAGE_UP(address) PAGE_DOWN((address) + PAGE_BYTES - 1)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define array_for_each(item, array) \
	for (typeof(&(array)[0]) item = (array); item < (array) + ARRAY_SIZE(array); item++)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, right over all 64 bits. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* `CLEANUP(f) T x` calls f(&x) when x leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(cleanup_pointer)
#define AUTO_CLOSE CLEANUP(cleanup_fd)
#define AUTO_FCLOSE CLEANUP(cleanup_file)

static inline void cleanup_pointer(void *pointer)
{
	free(*(void **)pointer);
}

static inline void cleanup_fd(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void cleanup_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

/* Moves a descriptor out of its guard. */
static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

/* These never return NULL: running out of memory ends the process with a message. */
void *alloc__checked(void *memory) __attribute__((returns_nonnull));
void *alloc__zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc__resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));
/* Zeroed, and in huge pages if the kernel gives them: for what is looked up at random. */
void *alloc__huge(size_t size) __attribute__((returns_nonnull));
/* Asks for huge pages for a large block that is yet to be written: it then faults far less. */
void alloc__prefer_huge(void *memory, size_t size);
char *alloc__string(const char *text) __attribute__((returns_nonnull));
#define NEW(type) ((type *)alloc__zeroed(1, sizeof(type)))

/* The least power of two that is at least `value`, kept within [low, high]. */
u64 power_of_two_within(u64 value, u64 low, u64 high);
u64 greatest_common_divisor(u64 a, u64 b);
