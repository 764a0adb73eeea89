#include "hist/column.h"

#include <stdarg.h>

#include "base/text.h"
#include "hist/values.h"
#include "profile/data_src.h"

#define KEY(name, header, what, flags, help)                                          \
	{                                                                             \
		name, NULL, header, help, flags, identify_##what, format_##what, NULL \
	}
#define FIELD(name, header, what, order, help)                                                 \
	{                                                                                      \
		name, NULL, header, help, COLUMN_NUMERIC, NULL, format_##what, compare_##order \
	}
#define PERCENTILE(p, help)                                                               \
	{                                                                                 \
#p, NULL, #p, help, COLUMN_NUMERIC | COLUMN_PERCENTILE, NULL, format_##p, \
			compare_##p                                                       \
	}
#define ADDRESS (COLUMN_DATA | COLUMN_ADDRESS | COLUMN_PROCESS)
#define SOURCE (COLUMN_SOURCE | COLUMN_INSTRUCTION)
#define TYPED (COLUMN_TYPE | COLUMN_INSTRUCTION)
#define CALLER (COLUMN_STACK | COLUMN_CALLERS)
#define SPREAD (COLUMN_FOOTPRINT | COLUMN_DATA | COLUMN_PROCESS | COLUMN_NUMERIC)

/* clang-format off */
static const struct column columns[] = {
	{ "symbol", "sym", "Symbol", "function", COLUMN_FUNCTION, identify_symbol, format_symbol,
	  NULL },
	KEY("symbol_iaddr", "Code Symbol", code_symbol, COLUMN_INSTRUCTION,
	    "instruction, as function+offset"),
	KEY("compilation", "Compilation", compilation, COLUMN_FUNCTION,
	    "generated code: its name in the JIT map, tier and address"),
	KEY("insn", "Instruction", instruction, COLUMN_INSTRUCTION | COLUMN_DISASSEMBLY,
	    "the instruction's text"),
	KEY("srcline", "Source:Line", source_line, SOURCE, "source line, as file:number"),
	KEY("srcfile", "Source File", source_file, SOURCE, "path of the source file"),
	KEY("inlined", "Inlined Function", inlined, SOURCE, "innermost inlined function"),
	KEY("inline_chain", "Inline Chain", inline_chain, SOURCE,
	    "all inlined functions, each with the line that calls it"),
	KEY("caller", "Caller", caller, CALLER, "function that called the row's own (needs -g)"),
	KEY("caller_iaddr", "Return Address", call, CALLER, "where that call returns to, as function+offset"),
	KEY("caller_srcline", "Caller Line", call_line, CALLER | COLUMN_SOURCE, "source line of that call"),
	KEY("dso", "Shared Object", dso, 0, "program or library that holds the code"),
	KEY("op", "Op", op, COLUMN_DATA_SRC, "load, store or lock"),
	KEY("variable", "Variable", variable, COLUMN_DATA, "static variable, or else the region"),
	KEY("symbol_daddr", "Data Symbol", data_symbol, ADDRESS, "data address, as variable+offset"),
	KEY("dso_daddr", "Data Object", data_object, COLUMN_DATA, "file or region that holds the data"),
	KEY("dcacheline", "Data Cacheline", cache_line, ADDRESS, "64-byte line of the data"),
	KEY("type", "Data Type", type, TYPED, "type of the data"),
	KEY("typeoff", "Data Type Offset", member, TYPED, "type, offset and member"),
	KEY("alloc_site", "Allocation Site", alloc_site, COLUMN_DATA | COLUMN_ALLOCS | COLUMN_SOURCE,
	    "code that allocated the data (needs --allocs)"),
	KEY("inferred", "Inferred", inferred, COLUMN_DATA, "whether the data side is inferred"),
	KEY("fault", "Fault", fault, 0, "minor or major"),
	KEY("mem", "Memory access", level, COLUMN_DATA_SRC, "cache level (hardware sources)"),
	KEY("snoop", "Snoop", snoop, COLUMN_DATA_SRC, "snoop result (hardware sources)"),
	KEY("tlb", "TLB access", tlb, COLUMN_DATA_SRC, "TLB level (hardware sources)"),
	KEY("locked", "Locked", locked, COLUMN_DATA_SRC, "whether the access is atomic"),
	KEY("blocked", "Blocked", blocked, COLUMN_DATA_SRC,
	    "why a load was blocked (hardware sources)"),
	KEY("exact_ip", "Exact IP", exact_ip, 0, "whether the instruction is exact (hardware sources)"),
	KEY("pmu", "PMU", pmu, COLUMN_CPU, "kind of core (hardware sources)"),
	KEY("comm", "Command", comm, 0, "thread name"),
	KEY("pid", "Pid:Command", pid, COLUMN_PROCESS, "process"),
	KEY("tid", "Tid:Command", tid, COLUMN_TID, "thread"),
	KEY("cpu", "CPU", cpu, COLUMN_CPU | COLUMN_NUMERIC, "CPU number"),
	KEY("cgroup", "Cgroup", cgroup, COLUMN_CGROUP, "cgroup path"),
	KEY("container", "Container", container, COLUMN_CGROUP,
	    "container's name or short id, or systemd unit"),
	KEY("container_id", "Container Id", container_id, COLUMN_CGROUP, "container's full id"),
	KEY("pod", "Pod", pod, COLUMN_CGROUP, "Kubernetes pod"),
	KEY("namespace", "Namespace", pod_namespace, COLUMN_CGROUP, "the pod's namespace"),

	FIELD("overhead", "Overhead", overhead, overhead, "share of all latency, CPU time or faults"),
	{ "samples", "sample", "Samples", "number of samples", COLUMN_NUMERIC, NULL, format_samples,
	  compare_samples },
	FIELD("period", "Period", period, period, "events that they stand for (stall: nanoseconds)"),
	FIELD("cpu_time", "CPU Time", cpu_time, period, "CPU time that they stand for (stall)"),
	FIELD("weight", "Weight", weight, weight, "sum of latencies (hardware sources)"),
	FIELD("local_weight", "Local Weight", local_weight, local_weight,
	      "mean latency (hardware sources)"),
	PERCENTILE(p50, "median latency (hardware sources)"),
	PERCENTILE(p99, "99th percentile of latency (hardware sources)"),
	{ "footprint", NULL, "Footprint", "bytes of cache lines that the samples are spread over",
	  SPREAD, NULL, format_footprint, compare_footprint },
	{ "footprint_bound", NULL, "Bound", "upper or lower, if the footprint is only a bound",
	  SPREAD, NULL, format_footprint_bound, compare_footprint_bound },
};
/* clang-format on */

const struct column *columns__at(size_t index)
{
	return index < ARRAY_SIZE(columns) ? &columns[index] : NULL;
}

const struct column *columns__named(const char *name)
{
	array_for_each(column, columns) {
		if (strcasecmp(name, column->name) == 0 ||
		    (column->alias && strcasecmp(name, column->alias) == 0))
			return column;
	}
	return NULL;
}

const struct column *columns__parse(const char *name, const char *option, struct error *error)
{
	const struct column *found = columns__named(name);
	struct suggestion suggestion = { .typed = name };

	if (found)
		return found;
	array_for_each(column, columns)
		suggestion__offer(&suggestion, column->name);
	if (suggestion.best)
		error__set(error, true, "unknown key '%s' in %s; did you mean '%s'?", name, option,
			   suggestion.best);
	else
		error__set(error, true, "unknown key '%s' in %s (memtrace --help lists the keys)",
			   name, option);
	return NULL;
}

void cell__clear(struct cell *cell)
{
	cell->kind = CELL_UNKNOWN;
	cell->prefix = "";
	cell->text[0] = cell->suffix[0] = cell->rounded.text[0] = '\0';
}

void column__format(const struct column *column, const struct entry *entry, struct cell *cell)
{
	cell__clear(cell);
	column->format(entry, cell);
}

char *cell__shown(const struct cell *cell, char text[CELL_SHOWN_SIZE])
{
	const char *known = cell->rounded.text[0] ? cell->rounded.text : cell->text;
	const char *value = cell->kind == CELL_UNKNOWN ? NOT_AVAILABLE : known;

	stpcpy(stpcpy(stpcpy(text, cell->prefix), value), cell->suffix);
	return text;
}

int identity__compare(const struct identity *a, const struct identity *b)
{
	int order = a->text && b->text && a->text != b->text ? strcmp(a->text, b->text)
							     : COMPARE(!a->text, !b->text);

	return order ?: COMPARE(a->numbers[0], b->numbers[0]) ?: COMPARE(a->numbers[1], b->numbers[1]);
}

void cell__print(struct cell *cell, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cell->text, sizeof(cell->text), format, arguments);
	va_end(arguments);
	cell->kind = CELL_TEXT;
}

void cell__set_text(struct cell *cell, const char *text)
{
	if (!text)
		return;
	if (!memccpy(cell->text, text, '\0', sizeof(cell->text)))
		cell->text[sizeof(cell->text) - 1] = '\0';
	cell->kind = CELL_TEXT;
}

void cell__set_integer(struct cell *cell, u64 value)
{
	cell__print(cell, "%" PRIu64, value);
	cell->kind = CELL_INTEGER;
	cell->integer = value;
}

void cell__set_real(struct cell *cell, double value, int decimals)
{
	cell__print(cell, "%.*f", decimals, value);
	cell->kind = CELL_REAL;
	cell->real = value;
}

void cell__set_boolean(struct cell *cell, bool value)
{
	cell__set_text(cell, value ? "Yes" : "No");
	cell->kind = CELL_BOOLEAN;
	cell->integer = value;
}
