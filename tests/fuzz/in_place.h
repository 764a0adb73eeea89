/*
 * Including this has libFuzzer change an input mostly in place. In a format that is full of
 * offsets, one inserted byte ruins all that follows it.
 */
#pragma once

#include "base/base.h"

#define MUTATED_WINDOW_BYTES 256
#define MUTATIONS_PER_RESIZE 16

/* Only libFuzzer has the first, and only it calls the second. */
__attribute__((weak)) size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned seed);

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned seed)
{
	u8 window[MUTATED_WINDOW_BYTES];
	size_t length, at;

	if (size < sizeof(window) || rand_r(&seed) % MUTATIONS_PER_RESIZE == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	length = sizeof(window) >> rand_r(&seed) % 6;
	at = rand_r(&seed) % size;
	at = MIN(at - at % 8, size - length);
	do
		memcpy(window, data + at, length);
	while (LLVMFuzzerMutate(window, length, length) != length);
	memcpy(data + at, window, length);
	return size;
}
