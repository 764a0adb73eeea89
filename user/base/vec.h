/* A growable array of any type. All zeros is an empty one. */
#pragma once

#include "base/base.h"

#define VEC(type)                     \
	struct {                      \
		type *items;          \
		size_t len, capacity; \
	}

typedef VEC(u8) vec_u8;
typedef VEC(u32) vec_u32;
typedef VEC(u64) vec_u64;
typedef VEC(char *) vec_string;
typedef VEC(const char *) vec_text; /* it does not own them */

#define vec_reserve(vec, wanted)                                                              \
	do {                                                                                  \
		if ((wanted) > (vec)->capacity || !(vec)->items) {                            \
			(vec)->capacity = MAX((size_t)(wanted), 8 + (vec)->capacity * 3 / 2); \
			(vec)->items = alloc__resize((vec)->items, (vec)->capacity,           \
						     sizeof(typeof(*(vec)->items)));          \
		}                                                                             \
	} while (0)

#define vec_push(vec, ...)                                     \
	do {                                                   \
		typeof(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->len + 1);              \
		(vec)->items[(vec)->len++] = pushed_;          \
	} while (0)

/* Replaces `removed` items at `at` by `added` items. */
#define vec_splice(vec, at, removed, source, added)                                     \
	do {                                                                            \
		size_t size_ = sizeof(typeof(*(vec)->items));                           \
		vec_reserve(vec, (vec)->len - (removed) + (added));                     \
		memmove((vec)->items + (at) + (added), (vec)->items + (at) + (removed), \
			((vec)->len - (at) - (removed)) * size_);                       \
		if ((added) > 0)                                                        \
			memcpy((vec)->items + (at), source, (added)*size_);             \
		(vec)->len = (vec)->len - (removed) + (added);                          \
	} while (0)

#define vec_remove(vec, at, removed)                                          \
	do {                                                                  \
		(vec)->len -= (removed);                                      \
		memmove((vec)->items + (at), (vec)->items + (at) + (removed), \
			((vec)->len - (at)) * sizeof(typeof(*(vec)->items))); \
	} while (0)

#define vec_free(vec)                             \
	do {                                      \
		free((vec)->items);               \
		(vec)->items = NULL;              \
		(vec)->len = (vec)->capacity = 0; \
	} while (0)

#define vec_for_each(item, vec)                                                                    \
	for (typeof(&*(vec)->items) item = (vec)->items; item && item < (vec)->items + (vec)->len; \
	     item++)

#define vec_sort(vec, compare)                                                                   \
	do {                                                                                     \
		if ((vec)->len > 1)                                                              \
			qsort((vec)->items, (vec)->len, sizeof(typeof(*(vec)->items)), compare); \
	} while (0)

#define vec_contains(vec, value)                                         \
	({                                                               \
		bool found_ = false;                                     \
		for (size_t at_ = 0; !found_ && at_ < (vec)->len; at_++) \
			found_ = (vec)->items[at_] == (value);           \
		found_;                                                  \
	})

#define vec_push_once(vec, value)                        \
	do {                                             \
		typeof(*(vec)->items) wanted_ = (value); \
		if (!vec_contains(vec, wanted_))         \
			vec_push(vec, wanted_);          \
	} while (0)

/* How many leading items of a sorted vec satisfy `condition`, in which `it` is an item. */
#define vec_partition(vec, condition)                                     \
	({                                                                \
		size_t low_ = 0, high_ = (vec)->len;                      \
		while (low_ < high_) {                                    \
			size_t middle_ = low_ + (high_ - low_) / 2;       \
			typeof((vec)->items) it = &(vec)->items[middle_]; \
			if (condition)                                    \
				low_ = middle_ + 1;                       \
			else                                              \
				high_ = middle_;                          \
		}                                                         \
		low_;                                                     \
	})

/* For any vec: `AUTO_VEC vec_u32 ids = {};` */
#define AUTO_VEC CLEANUP(cleanup_pointer)

static inline int compare_u32(const void *a, const void *b)
{
	return COMPARE(*(const u32 *)a, *(const u32 *)b);
}

static inline int compare_u64(const void *a, const void *b)
{
	return COMPARE(*(const u64 *)a, *(const u64 *)b);
}

static inline void vec_string__free(vec_string *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}
