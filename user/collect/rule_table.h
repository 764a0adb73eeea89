/* BPF's table of unwind rules, kept true while processes replace their code. */
#pragma once

#include "resolve/processes.h"
#include "unwind.h"

struct rule_table {
	struct processes *processes;
	struct rule_slot *slots;
	u32 count;
	u32 next_victim;
	struct table holders; /* the processes that have rules */
};

void rule_table__init(struct rule_table *table, struct processes *processes,
		      struct rule_slot *slots, u32 count);
void rule_table__free(struct rule_table *table);

/* The slot with the pid, image and address of `wanted`, or NULL. */
const struct rule_slot *rule_table__find(const struct rule_table *table,
					 const struct rule_slot *wanted);
/* Installs a rule for code of `span`, unless that has been replaced since. */
void rule_table__install(struct rule_table *table, const struct space *space,
			 const struct span *span, struct rule_slot slot);

/* These are those of unwinder.h. */
void rule_table__refresh(struct rule_table *table);
bool rule_table__is_doubtful(const struct rule_table *table, u32 pid, u64 address,
			     struct time_range times);
void rule_table__forget(struct rule_table *table, u64 time);
