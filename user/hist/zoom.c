#include "hist/zoom.h"

#include "hist/values.h"

#define SHORT_BUILD_ID_DIGITS 8

/* A systemd unit has no id. */
static struct identity identify_one_container(const struct row *row, struct strings *scratch)
{
	const struct container *container = &row__context(row)->container;

	if (container->id)
		return identify_container_id(row, scratch);
	return (struct identity){
		container->name, { (uintptr_t)container->pod, (uintptr_t)container->pod_namespace }
	};
}

static void qualify_container(const struct row *row, char *text, size_t size)
{
	const struct container *container = &row__context(row)->container;

	if (container->id && !container__goes_by_id(container))
		snprintf(text, size, " (%s%s%.*s)", container->pod ?: "",
			 container->pod ? ", " : "", CONTAINER_SHORT_ID_DIGITS, container->id);
}

static struct identity identify_one_object(const struct row *row, struct strings *scratch)
{
	struct identity identity = identify_dso(row, scratch);

	identity.numbers[0] = row__location(row)->key.object;
	return identity;
}

static void describe_object(const struct profile *profile, u32 id, char *text, size_t size)
{
	const struct object *object = profile__object(profile, id);

	if (object->path && object->key.kind == OBJECT_FILE)
		snprintf(text, size, " (%s%s%.*s)", object->path, object->key.build_id ? ", " : "",
			 SHORT_BUILD_ID_DIGITS, object->key.build_id ?: "");
}

static void qualify_object(const struct row *row, char *text, size_t size)
{
	describe_object(row->profile, row__location(row)->key.object, text, size);
}

static void qualify_variable(const struct row *row, char *text, size_t size)
{
	const struct place *place = profile__place(row->profile, row->data->key.place);

	if (place->variable && place->key.object != NO_ID)
		snprintf(text, size, " (%s+0x%" PRIx64 ")",
			 profile__object(row->profile, place->key.object)->key.name ?: "",
			 place->key.variable_start);
}

const struct zoom_type zoom_types[ZOOM_KINDS] = {
	[ZOOM_PROCESS] = { "process", "pid", identify_pid, NULL },
	[ZOOM_CONTAINER] = { "container", "container", identify_one_container, qualify_container },
	[ZOOM_OBJECT] = { "object", "dso", identify_one_object, qualify_object },
	[ZOOM_VARIABLE] = { "variable", "variable", identify_variable, qualify_variable },
};

bool zoom__needs_data(enum zoom_kind kind)
{
	return kind == ZOOM_VARIABLE;
}

bool zooms__accept(const struct zoom zooms[ZOOM_KINDS], const struct row *row)
{
	for (int kind = 0; kind < ZOOM_KINDS; kind++) {
		struct identity identity;

		if (!zooms[kind].active || (zoom__needs_data(kind) && !row->data))
			continue;
		identity = zoom_types[kind].identify(row, NULL);
		if (!identity__equals(&identity, &zooms[kind].identity))
			return false;
	}
	return true;
}

char *zoom__name(enum zoom_kind kind, const struct row *row, bool qualified)
{
	const struct zoom_type *type = &zoom_types[kind];
	char text[2 * CELL_TEXT_SIZE];
	struct cell cell;
	size_t length;

	column__format(columns__named(type->key), &(struct entry){ .first = *row }, &cell);
	if (cell.kind == CELL_UNKNOWN)
		return NULL;
	length = stpcpy(stpcpy(text, cell.text), cell.suffix) - text;
	if (qualified && type->qualify)
		type->qualify(row, text + length, sizeof(text) - length);
	return alloc__string(text);
}
