#include "symbols/dwarf/locals.h"

#include <dwarf.h>

#define MAX_DEPTH 256
#define MAX_PARTS 64
/* Of ranges, locations and entries together. */
#define MAX_ITEMS (1 << 20)
#define MAX_FRAME_BYTES (1LL << 32)
#define MAX_CANDIDATES 4096

struct local_reader {
	struct locals *locals;
	struct type_set *types;
	struct spots frame_base;
	u32 items;
};

static bool has_room(struct local_reader *reader)
{
	return reader->items < MAX_ITEMS && ++reader->items;
}

/* One that has no code of its own is taken as `outer`. */
static u32 add_scope(struct local_reader *reader, Dwarf_Die *die, u32 outer, u32 depth)
{
	struct local_scope scope = { .depth = depth };
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0;
	     (at = dwarf_ranges(die, at, &base, &start, &end)) > 0 && has_room(reader);) {
		if (start < end)
			vec_push(&scope.ranges, (struct range){ start, end });
	}
	if (depth && !scope.ranges.len && dwarf_tag(die) != DW_TAG_inlined_subroutine)
		return outer;
	for (size_t i = 0; !depth && i < MIN(scope.ranges.len, MAX_PARTS); i++)
		vec_push(&reader->locals->parts, (struct code_part){ scope.ranges.items[i].start,
								     scope.ranges.items[i].end });
	vec_sort(&scope.ranges, compare_u64);
	vec_push(&reader->locals->scopes, scope);
	return reader->locals->scopes.len - 1;
}

bool locals__in_scope(const struct locals *locals, u32 scope, u64 pc)
{
	const vec_range *ranges = &locals->scopes.items[scope].ranges;
	size_t next = vec_partition(ranges, it->start <= pc);

	return next && pc < ranges->items[next - 1].end;
}

static bool holds_at(const struct locals *locals, const struct validity *valid, u64 pc)
{
	return valid->is_listed ? range__has(valid->range, pc)
				: locals__in_scope(locals, valid->scope, pc);
}

bool locals__is_lost(const struct locals *locals, const struct mention *mention, u64 pc)
{
	bool is_lost = locals__in_scope(locals, mention->scope, pc);

	for (u32 i = mention->first_pointer; is_lost && i < mention->end_pointer; i++)
		is_lost = !holds_at(locals, &locals->pointers.items[i].valid, pc);
	return is_lost;
}

/* A small struct, such as an iterator, is kept in registers. */
static u32 pointee_at(struct type_set *types, u32 type, u64 offset)
{
	struct member_match match;

	if (type_set__is_scalar(types, type))
		return offset ? 0 : type_set__pointee(types, type);
	if (!members__find(types->profile, &(struct member_query){ offset, .type = type },
			   &match) ||
	    match.is_vague || match.leaf_count != 1)
		return 0;
	return type_set__pointee(types, match.leaves[0]);
}

static void add_pointer(struct local_reader *reader, u32 type, u8 number, u64 offset,
			struct validity valid)
{
	if (type && number < STEP_REGISTERS && type_set__size(reader->types, type))
		vec_push(&reader->locals->pointers,
			 (struct held_pointer){ valid, (s64)offset, type, number });
}

static void add_in_memory(struct local_reader *reader, struct spot spot, u32 type,
			  struct validity valid)
{
	const struct spot *frame_base = reader->frame_base.items;
	u64 size = spot.piece_size ?: type_set__size(reader->types, type);

	if (spot.base == SPOT_FRAME_BASE) {
		if (reader->frame_base.len != 1 || frame_base->kind > SPOT_MEMORY)
			return;
		spot.base = frame_base->base;
		spot.offset += frame_base->offset;
	} else if (!spot.piece_size && !spot.offset && !type_set__is_scalar(reader->types, type)) {
		/* It was passed by reference, or its size varies. */
		add_pointer(reader, type_set__element(reader->types, type), spot.base, 0, valid);
		size = size ?: UNBOUNDED_VARIABLE;
	}
	if (!size || size > MAX_FRAME_BYTES || spot.offset + MAX_FRAME_BYTES > 2 * MAX_FRAME_BYTES)
		return;
	vec_push(&reader->locals->frame,
		 (struct frame_variable){ valid, (s64)spot.offset, 0, size, spot.piece_offset, type,
					  spot.base });
	vec_push_once(&reader->locals->bases, spot.base);
}

static void add_locations(struct local_reader *reader, Dwarf_Die *die, u32 type, u32 scope)
{
	Dwarf_Addr base, start, end;
	Dwarf_Attribute attribute;
	Dwarf_Op *operations;
	struct spots spots;
	ptrdiff_t at = 0;
	size_t count;

	if (!dwarf_attr(die, DW_AT_location, &attribute))
		return;
	while ((at = dwarf_getlocations(&attribute, at, &base, &start, &end, &operations, &count)) >
		       0 &&
	       has_room(reader)) {
		struct validity valid = { { start, end }, scope, end != (Dwarf_Addr)-1 };

		spots__read(&attribute, operations, count, &spots);
		vec_for_each(spot, &spots) {
			if (spot->kind == SPOT_VALUE)
				add_pointer(reader,
					    pointee_at(reader->types, type, spot->piece_offset),
					    spot->base, -spot->offset, valid);
			else if (spot->kind == SPOT_MEMORY)
				add_in_memory(reader, *spot, type, valid);
		}
	}
}

static void add_variable(struct local_reader *reader, Dwarf_Die *die, u32 scope)
{
	struct locals *locals = reader->locals;
	u32 type = type_set__type_of(reader->types, die), first = locals->pointers.len;

	if (!type)
		return;
	add_locations(reader, die, type, scope);
	if (reader->types->facts.items[type - 1].is_pointer)
		vec_push(&locals->mentions,
			 (struct mention){ type, scope, first, locals->pointers.len });
}

static void add_call(struct local_reader *reader, Dwarf_Die *die)
{
	bool is_standard = dwarf_tag(die) == DW_TAG_call_site;
	Dwarf_Attribute attribute;
	struct call_site call;

	if (dwarf_formaddr(
		    dwarf_attr(die, is_standard ? DW_AT_call_return_pc : DW_AT_low_pc, &attribute),
		    &call.key) == 0 &&
	    die__follow(die, is_standard ? DW_AT_call_origin : DW_AT_abstract_origin, &call.callee))
		*(struct call_site *)table__intern(&reader->locals->calls, &call.key) = call;
}

static void read_scope(struct local_reader *reader, Dwarf_Die *parent, u32 outer, u32 depth)
{
	u32 scope = add_scope(reader, parent, outer, depth);

	die_for_each_child(die, parent) {
		int tag = dwarf_tag(&die);

		if (!has_room(reader))
			return;
		if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
			add_variable(reader, &die, scope);
		else if (tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site)
			add_call(reader, &die);
		else if (depth < MAX_DEPTH &&
			 (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine ||
			  tag == DW_TAG_GNU_formal_parameter_pack))
			read_scope(reader, &die, scope, depth + 1);
	}
}

static int compare_frame_variables(const void *left, const void *right)
{
	const struct frame_variable *a = left, *b = right;

	return COMPARE(a->base, b->base) ?: COMPARE(a->offset, b->offset);
}

void locals__read(struct locals *locals, struct type_set *types, Dwarf_Die *function)
{
	struct local_reader reader = { .locals = locals, .types = types };

	*locals = (struct locals){ .calls = TABLE_OF(struct call_site) };
	spots__of_entry(function, DW_AT_frame_base, &reader.frame_base);
	read_scope(&reader, function, 0, 0);
	vec_sort(&locals->frame, compare_frame_variables);
	vec_for_each(variable, &locals->frame) {
		variable->reach = variable->offset + (s64)variable->size;
		if (variable > locals->frame.items && variable[-1].base == variable->base)
			variable->reach = MAX(variable->reach, variable[-1].reach);
	}
}

void locals__free(struct locals *locals)
{
	vec_for_each(scope, &locals->scopes)
		vec_free(&scope->ranges);
	vec_free(&locals->parts);
	vec_free(&locals->scopes);
	vec_free(&locals->pointers);
	vec_free(&locals->frame);
	vec_free(&locals->bases);
	vec_free(&locals->mentions);
	table__free(&locals->calls);
}

/* Of two in one place, the larger holds the other, and a typed pointer says more than `void *`. */
static bool says_more(struct type_set *types, const struct frame_variable *a,
		      const struct frame_variable *b)
{
	u32 ours, theirs;

	if (a->size != b->size)
		return a->size > b->size;
	ours = type_set__pointee(types, a->type);
	theirs = type_set__pointee(types, b->type);
	return ours && (!theirs || type_set__size(types, ours) > type_set__size(types, theirs));
}

/* Code is moved out of its scope, so a struct that has its place to itself counts there too. */
const struct frame_variable *locals__in_frame(const struct locals *locals, struct type_set *types,
					      u8 base, s64 offset, u64 pc)
{
	size_t next = vec_partition(&locals->frame,
				    it->base < base || (it->base == base && it->offset <= offset));
	const struct frame_variable *best = NULL, *only = NULL;
	u32 sharers = 0;

	for (size_t i = next; i-- && next - i <= MAX_CANDIDATES;) {
		const struct frame_variable *variable = &locals->frame.items[i];

		if (variable->base != base || variable->reach <= offset)
			break;
		if (offset >= variable->offset + (s64)variable->size)
			continue;
		sharers +=
			!only || only->type != variable->type || only->offset != variable->offset;
		only = variable;
		if (holds_at(locals, &variable->valid, pc) &&
		    (!best || says_more(types, variable, best)))
			best = variable;
	}
	if (!best && sharers == 1 && !only->valid.is_listed &&
	    !type_set__is_scalar(types, only->type))
		return only;
	return best;
}
