/* What a recording's perf_event_attr says: how its records are laid out, and what it is called. */
#pragma once

#include "base/text.h"
#include "perfdata/format.h"

enum attr_type {
	ATTR_HARDWARE,
	ATTR_SOFTWARE,
	ATTR_TRACEPOINT,
	ATTR_CACHE,
	ATTR_RAW,
	ATTR_BREAKPOINT,
};

/* Where a word is, in bytes. 0 if the record lacks it. */
struct word_place {
	u8 in_sample;  /* from the start of the record */
	u8 in_trailer; /* of any other record, from its end */
};

/* 0 if it is not there. */
static inline u64 word_place__in_trailer(struct word_place place, struct raw_record record)
{
	return raw_record__word(record, record.size - place.in_trailer);
}

struct attr {
	u32 type;
	u64 config;
	u64 period; /* or frequency */
	u64 sample_type;
	u64 read_format;
	u64 branch_type;
	u64 flags;
	u32 breakpoint_type;
	u64 breakpoint_address;
	u8 user_registers;
	u8 interrupt_registers;
	u8 precise_ip;
	bool has_frequency;
	bool inherited;
	bool starts_at_exec;
	bool has_trailers; /* sample_id_all */
	struct word_place id, time, task;
};

/* Takes an attr of any size from the cursor. False if it is malformed. */
bool attr__parse(struct cursor *cursor, struct attr *attr);
/* Names a bit that is too new to tell what it does to a sample. False if there is none. */
bool attr__unknown_bit(const struct attr *attr, struct writer *name);
/* The name that perf shows for an event that was recorded without one. */
void attr__name(const struct attr *attr, struct writer *name);
