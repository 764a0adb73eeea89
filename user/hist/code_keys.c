/* The keys that a code row answers by itself. */
#include "hist/values.h"
#include "profile/data_src.h"
#include "profile/slim.h"

/* As TEXT_KEY, for one aspect of data_src. Words that read alike are one group. */
#define DATA_SRC_KEY(what)                                                                         \
	struct identity identify_##what(const struct row *row, struct strings *scratch)            \
	{                                                                                          \
		char text[DATA_SRC_TEXT_SIZE];                                                     \
		data_src__##what(row->code->key.data_src, text, sizeof(text));                     \
		return (struct identity){ .text = strings__intern(scratch, text) };                \
	}                                                                                          \
	void format_##what(const struct entry *entry, struct cell *cell)                           \
	{                                                                                          \
		data_src__##what(entry->first.code->key.data_src, cell->text, sizeof(cell->text)); \
		cell->kind = strcmp(cell->text, NOT_AVAILABLE) == 0 ? CELL_UNKNOWN : CELL_TEXT;    \
	}

static const struct object *object_of(const struct row *row)
{
	return profile__object(row->profile, row__location(row)->key.object);
}

static const struct context_key *context_of(const struct row *row)
{
	return &row__context(row)->key;
}

static const struct image *image_of(const struct row *row)
{
	return &row->profile->images.items[context_of(row)->image];
}

static const char *mode_prefix(const struct row *row)
{
	return row->code->key.flags & CODE_KERNEL ? "[k] " : "[.] ";
}

/* A function with no name is known by where it starts in its file. */
static u64 function_address(const struct row *row)
{
	const struct location *location = row__location(row);

	if (location->has_function)
		return location->function;
	return object_of(row)->key.kind == OBJECT_FILE ? location->address : 0;
}

/* Each boot puts the kernel somewhere else, so its functions go by their names. */
static bool is_named_kernel_code(const struct row *row)
{
	return row__location(row)->symbol && object_of(row)->key.kind == OBJECT_KERNEL;
}

bool row__is_generated(const struct row *row)
{
	return row__location(row)->symbol && object_of(row)->key.kind == OBJECT_ANONYMOUS;
}

static struct identity identify_kernel_code(const struct location *location, u64 offset)
{
	const char *module = location->module ?: "";

	return (struct identity){ location->symbol, { hash__text(module) | 1ULL << 63, offset } };
}

struct identity identify_symbol(const struct row *row, struct strings *scratch UNUSED)
{
	const struct location *location = row__location(row);

	if (is_named_kernel_code(row))
		return identify_kernel_code(location, 0);
	/* A JIT compiler puts each compilation of a function somewhere else. */
	if (row__is_generated(row))
		return (struct identity){ location->symbol, { location->key.object } };
	return (struct identity){ location->symbol,
				  { location->key.object, function_address(row) } };
}

void format_symbol(const struct entry *entry, struct cell *cell)
{
	const struct row *row = &entry->first;

	cell->prefix = mode_prefix(row);
	if (row__location(row)->symbol)
		cell__set_text(cell, row__location(row)->symbol);
	else if (object_of(row)->key.kind == OBJECT_FILE)
		cell__print(cell, "%s+0x%" PRIx64, object_of(row)->key.name, function_address(row));
}

struct identity identify_code_symbol(const struct row *row, struct strings *scratch UNUSED)
{
	const struct location *location = row__location(row);

	if (is_named_kernel_code(row))
		return identify_kernel_code(location, location->address - location->function);
	/* One instruction of generated code can have several offsets. */
	if (object_of(row)->key.kind == OBJECT_ANONYMOUS)
		return (struct identity){ location->linkage_name ?: location->symbol,
					  { location->key.object, location->address } };
	return (struct identity){ location->symbol,
				  { location->key.object, location->key.offset } };
}

void format_code_symbol(const struct entry *entry, struct cell *cell)
{
	const struct location *location = row__location(&entry->first);
	const struct object *object = object_of(&entry->first);

	cell->prefix = mode_prefix(&entry->first);
	if (location__is_folded(location) && !location->has_function)
		cell__set_text(cell, location->symbol);
	else if (location__is_folded(location) && location->symbol)
		cell__print(cell, "%s+?", location->symbol);
	else if (location__is_folded(location))
		cell__print(cell, "%s+0x%" PRIx64 "+?", object->key.name ?: "", location->function);
	else if (location->symbol)
		cell__print(cell, "%s+0x%" PRIx64, location->symbol,
			    location->address - location->function);
	else if (object->key.kind == OBJECT_FILE)
		cell__print(cell, "%s+0x%" PRIx64, object->key.name, location->address);
	else
		cell__print(cell, "0x%" PRIx64, location->address);
}

struct identity identify_compilation(const struct row *row, struct strings *scratch UNUSED)
{
	const struct location *location = row__location(row);

	if (!row__is_generated(row))
		return (struct identity){};
	return (struct identity){ location->linkage_name ?: location->symbol,
				  { location->key.object, location->function } };
}

void format_compilation(const struct entry *entry, struct cell *cell)
{
	const struct location *location = row__location(&entry->first);

	if (row__is_generated(&entry->first))
		cell__print(cell, "%s @0x%" PRIx64, location->linkage_name ?: location->symbol,
			    location->function);
}

static const char *dso_of(const struct row *row)
{
	return row__location(row)->module ?: object_of(row)->key.name;
}

static const char *instruction_of(const struct row *row)
{
	return row__location(row)->instruction;
}

static const char *fault_of(const struct row *row)
{
	if (row->code->key.flags & CODE_MAJOR_FAULT)
		return "major";
	return row->code->key.flags & CODE_MINOR_FAULT ? "minor" : NULL;
}

static const char *comm_of(const struct row *row)
{
	return context_of(row)->comm;
}

static const char *cgroup_of(const struct row *row)
{
	return context_of(row)->cgroup;
}

static const char *container_name_of(const struct row *row)
{
	return row__context(row)->container.name;
}

static const char *container_id_of(const struct row *row)
{
	return row__context(row)->container.id;
}

static const char *pod_namespace_of(const struct row *row)
{
	return row__context(row)->container.pod_namespace;
}

/* Two namespaces can each have a pod of one name. */
struct identity identify_pod(const struct row *row, struct strings *scratch UNUSED)
{
	const char *pod = row__context(row)->container.pod,
		   *space = pod ? pod_namespace_of(row) : NULL;

	return (struct identity){ pod, { hash__text(space) } };
}

void format_pod(const struct entry *entry, struct cell *cell)
{
	cell__set_text(cell, row__context(&entry->first)->container.pod);
}

static const char *pmu_of(const struct row *row)
{
	const struct sampling *sampling = &row->event->hardware;
	u32 cpu = context_of(row)->cpu;

	return cpu < sampling->pmus.len ? sampling->pmus.items[cpu] : NULL;
}

TEXT_KEY(dso, dso_of)
TEXT_KEY(instruction, instruction_of)
TEXT_KEY(fault, fault_of)
TEXT_KEY(comm, comm_of)
TEXT_KEY(cgroup, cgroup_of)
TEXT_KEY(container, container_name_of)
TEXT_KEY(container_id, container_id_of)
TEXT_KEY(pod_namespace, pod_namespace_of)
TEXT_KEY(pmu, pmu_of)

DATA_SRC_KEY(op)
DATA_SRC_KEY(level)
DATA_SRC_KEY(snoop)
DATA_SRC_KEY(tlb)
DATA_SRC_KEY(locked)
DATA_SRC_KEY(blocked)

struct identity identify_exact_ip(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { row->code->key.flags & CODE_INEXACT } };
}

void format_exact_ip(const struct entry *entry, struct cell *cell)
{
	if (entry->first.event->kind == EVENT_MEMORY)
		cell__set_boolean(cell, !(entry->first.code->key.flags & CODE_INEXACT));
}

struct identity identify_pid(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { image_of(row)->pid } };
}

void format_pid(const struct entry *entry, struct cell *cell)
{
	if (image_of(&entry->first)->pid == NO_ID)
		return;
	cell__set_integer(cell, image_of(&entry->first)->pid);
	snprintf(cell->suffix, sizeof(cell->suffix), ":%s", image_of(&entry->first)->comm);
}

struct identity identify_tid(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { context_of(row)->tid } };
}

void format_tid(const struct entry *entry, struct cell *cell)
{
	if (context_of(&entry->first)->tid == NO_ID)
		return;
	cell__set_integer(cell, context_of(&entry->first)->tid);
	snprintf(cell->suffix, sizeof(cell->suffix), ":%s", comm_of(&entry->first) ?: "");
}

struct identity identify_cpu(const struct row *row, struct strings *scratch UNUSED)
{
	return (struct identity){ .numbers = { context_of(row)->cpu } };
}

void format_cpu(const struct entry *entry, struct cell *cell)
{
	if (context_of(&entry->first)->cpu != NO_ID)
		cell__set_integer(cell, context_of(&entry->first)->cpu);
}
