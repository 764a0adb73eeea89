/* The values of contended lines and their accesses, under their names in JSON and CSV. */
#include "analysis/sharing/sharing_report.h"
#include "base/units.h"

#define FIELD(name, condition, set, ...)                                             \
	static void name(const struct shared_line *line UNUSED,                      \
			 const struct line_access *access UNUSED, struct cell *cell) \
	{                                                                            \
		if (condition)                                                       \
			set(cell, __VA_ARGS__);                                      \
	}
#define COUNT(name, condition, value) FIELD(name, condition, cell__set_integer, value)
#define FLAG(name, value) FIELD(name, true, cell__set_boolean, value)

static void set_real(struct cell *cell, double value)
{
	cell__set_real(cell, value, 6);
}

FIELD(put_address, true, cell__print, "0x%" PRIx64, line->address)
FIELD(put_kind, true, cell__set_text, sharing_kind__name(line->kind))
FIELD(put_overhead, true, set_real, line->overhead)
FIELD(put_window, line->inferred, set_real, (double)line->window / NS_PER_SECOND)
FLAG(put_mixed, line->mixed)
FLAG(put_inferred, line->inferred)
FLAG(put_pooled, line->pooled)
COUNT(put_line_samples, true, line->samples)
COUNT(put_threads, true, line->threads)
COUNT(put_line_local, !line->inferred, line->transfers[SNOOP_LOCAL_HITM])
COUNT(put_line_remote, !line->inferred, line->transfers[SNOOP_REMOTE_HITM])
COUNT(put_line_peer, !line->inferred, line->transfers[SNOOP_PEER])

const struct sharing_field line_fields[] = {
	{ "address", put_address },
	{ "variable", NULL },
	{ "dcacheline", NULL },
	{ "alloc_site", NULL },
	{ "kind", put_kind },
	{ "mixed", put_mixed },
	{ "overhead", put_overhead },
	{ "samples", put_line_samples },
	{ "threads", put_threads },
	{ "inferred", put_inferred },
	{ "pooled", put_pooled },
	{ "window", put_window },
	{ "local_hitm", put_line_local },
	{ "remote_hitm", put_line_remote },
	{ "peer", put_line_peer },
	{},
};

static void put_member(const struct shared_line *line UNUSED, const struct line_access *access,
		       struct cell *cell)
{
	line_access__member(access, cell);
}

static void put_caller(const struct shared_line *line UNUSED, const struct line_access *access,
		       struct cell *cell)
{
	main_caller__format(&access->caller, access->row.profile, cell);
}

COUNT(put_caller_samples, access->caller.samples, access->caller.samples)
COUNT(put_offset, access->offset != UNKNOWN_OFFSET, access->offset)
COUNT(put_size, access->size, access->size)
COUNT(put_pid, access->pid != NO_ID, access->pid)
COUNT(put_tid, access->tid != NO_ID, access->tid)
FLAG(put_writes, access->writes)
COUNT(put_samples, true, access->samples)
COUNT(put_local, !line->inferred, access->transfers[SNOOP_LOCAL_HITM])
COUNT(put_remote, !line->inferred, access->transfers[SNOOP_REMOTE_HITM])
COUNT(put_peer, !line->inferred, access->transfers[SNOOP_PEER])

const struct sharing_field access_fields[] = {
	{ "offset", put_offset },
	{ "size", put_size },
	{ "pid", put_pid },
	{ "tid", put_tid },
	{ "comm", NULL },
	{ "op", NULL },
	{ "writes", put_writes },
	{ "symbol_iaddr", NULL },
	{ "dso", NULL },
	{ "srcline", NULL },
	{ "variable", NULL },
	{ "symbol_daddr", NULL },
	{ "alloc_site", NULL },
	{ "typeoff", put_member },
	{ "samples", put_samples },
	{ "local_hitm", put_local },
	{ "remote_hitm", put_remote },
	{ "peer", put_peer },
	{ "caller", put_caller },
	{ "caller_samples", put_caller_samples },
	{},
};

bool sharing_field__applies(const struct sharing_field *field, const struct sharing *sharing)
{
	return sharing->has_stacks ||
	       (field->put != put_caller && field->put != put_caller_samples);
}

const struct sharing_field *sharing_fields__named(const struct sharing_field *fields,
						  const char *name)
{
	while (fields->name && strcmp(fields->name, name) != 0)
		fields++;
	return fields;
}

void sharing_field__format(const struct sharing_field *field, const struct shared_line *line,
			   const struct line_access *access, struct cell *cell)
{
	cell__clear(cell);
	if (field->put)
		field->put(line, access, cell);
	else
		line_access__key(access, field->name, cell);
}
