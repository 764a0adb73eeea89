/* The functions that the column table is made of. */
#pragma once

#include "hist/column.h"

typedef struct identity identifier(const struct row *row, struct strings *scratch);
typedef void formatter(const struct entry *entry, struct cell *cell);
typedef int comparer(const struct entry *a, const struct entry *b);

/* Both functions of a key that is just a string, which `text_of` finds in a row. */
#define TEXT_KEY(what, text_of)                                                                \
	struct identity identify_##what(const struct row *row, struct strings *scratch UNUSED) \
	{                                                                                      \
		return (struct identity){ .text = text_of(row) };                              \
	}                                                                                      \
	void format_##what(const struct entry *entry, struct cell *cell)                       \
	{                                                                                      \
		cell__set_text(cell, text_of(&entry->first));                                  \
	}

/* code_keys.c */
identifier identify_compilation;
formatter format_compilation;
identifier identify_symbol, identify_code_symbol, identify_dso, identify_instruction;
formatter format_symbol, format_code_symbol, format_dso, format_instruction;
identifier identify_op, identify_level, identify_snoop, identify_tlb, identify_locked,
	identify_blocked, identify_fault, identify_exact_ip, identify_pmu;
formatter format_op, format_level, format_snoop, format_tlb, format_locked, format_blocked,
	format_fault, format_exact_ip, format_pmu;
identifier identify_comm, identify_pid, identify_tid, identify_cpu, identify_cgroup;
formatter format_comm, format_pid, format_tid, format_cpu, format_cgroup;
identifier identify_container, identify_container_id, identify_pod, identify_pod_namespace;
formatter format_container, format_container_id, format_pod, format_pod_namespace;

/* source_keys.c */
identifier identify_source_line, identify_source_file, identify_inlined, identify_inline_chain;
formatter format_source_line, format_source_file, format_inlined, format_inline_chain;

/* caller_keys.c */
identifier identify_caller, identify_call, identify_call_line;
formatter format_caller, format_call, format_call_line;

/* data_keys.c */
identifier identify_variable, identify_data_symbol, identify_data_object, identify_cache_line,
	identify_inferred;
formatter format_variable, format_data_symbol, format_data_object, format_cache_line,
	format_inferred;

/* type_keys.c and alloc_key.c */
identifier identify_type, identify_member, identify_alloc_site;
formatter format_type, format_member, format_alloc_site;

/* fields.c */
formatter format_overhead, format_samples, format_period, format_cpu_time, format_weight,
	format_local_weight, format_p50, format_p99, format_footprint, format_footprint_bound;
comparer compare_overhead, compare_samples, compare_period, compare_weight, compare_local_weight,
	compare_p50, compare_p99, compare_footprint, compare_footprint_bound;
