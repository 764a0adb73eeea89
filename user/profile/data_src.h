/*
 * The one decoder of perf's data_src word. Each function fills the caller's buffer, never
 * overruns it, and returns the length. What the word does not say is "N/A".
 */
#pragma once

#include "base/base.h"

#define NOT_AVAILABLE "N/A"
/* Enough for any word. */
#define DATA_SRC_TEXT_SIZE 256

typedef size_t data_src_printer(u64 data_src, char *buffer, size_t size);

data_src_printer data_src__op; /* load, store or lock */
data_src_printer data_src__level;
data_src_printer data_src__snoop;
data_src_printer data_src__tlb;
data_src_printer data_src__locked;
data_src_printer data_src__blocked;

/* Whether it tells an op or a level. */
bool data_src__is_known(u64 data_src);
/* Whether it is a store that is not locked. */
bool data_src__is_plain_store(u64 data_src);
