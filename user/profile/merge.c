#include "profile/merge.h"

#include "base/text.h"
#include "profile/event.h"
#include "profile/merger.h"
#include "profile/stacks.h"
#include "profile/sums.h"

static void merge_images(const struct merger *merger)
{
	struct known_image {
		struct image_key {
			u64 pid, start_time;
			const char *comm;
		} key;
		u32 number; /* + 1; 0 once joined, as one profile's images are all distinct */
	};
	CLEANUP(table__free) struct table known = TABLE_OF(struct known_image);
	struct profile *into = merger->into;
	bool same_host = text__same(into->info.host, merger->from->info.host) &&
			 !into->info.several_hosts && !merger->from->info.several_hosts;

	for (u32 id = same_host ? into->images.len : 0; id > 0; id--) {
		const struct image *image = &into->images.items[id - 1];
		struct image_key key = { image->pid, image->start_time,
					 profile__string(into, image->comm) };

		((struct known_image *)table__intern(&known, &key))->number = id;
	}
	vec_for_each(image, &merger->from->images) {
		struct image_key key = { image->pid, image->start_time,
					 profile__string(into, image->comm) };
		struct known_image *match = table__intern(&known, &key);

		if (!match->number)
			vec_push(&into->images,
				 (struct image){ image->pid, image->start_time, key.comm });
		merger->images[image - merger->from->images.items] =
			(match->number ?: into->images.len) - 1;
		match->number = 0;
	}
}

static void merge_pagings(const struct merger *merger)
{
	vec_for_each(paging, &merger->from->pagings) {
		struct paging moved = *paging;

		moved.image = merger->images[paging->image];
		vec_push(&merger->into->pagings, moved);
	}
}

static void merge_contexts(const struct merger *merger)
{
	table_for_each(struct context, context, &merger->from->contexts) {
		struct context_key key = context->key;
		u32 id;

		key.comm = profile__string(merger->into, key.comm);
		key.cgroup = profile__string(merger->into, key.cgroup);
		key.image = merger->images[key.image];
		id = profile__add_context(merger->into, &key);
		profile__set_container(merger->into, id, &context->container);
		merger->contexts[table__id(&merger->from->contexts, context)] = id;
	}
}

static void merge_pmus(struct profile *into, struct sampling *sum, const struct sampling *from,
		       bool is_first)
{
	for (size_t cpu = 0; is_first && cpu < from->pmus.len; cpu++)
		vec_push(&sum->pmus, profile__string(into, from->pmus.items[cpu]));
	sum->pmus.len = MIN(sum->pmus.len, from->pmus.len);
	for (size_t cpu = 0; cpu < sum->pmus.len; cpu++) {
		if (!text__same(sum->pmus.items[cpu], from->pmus.items[cpu]))
			sum->pmus.items[cpu] = NULL;
	}
}

static u32 merge_code_row(const struct merger *merger, struct event *sum, const struct event *event,
			  struct code_row row)
{
	row.key.location = merger->locations[row.key.location];
	row.key.context = merger->contexts[row.key.context];
	row.key.stack = merger->stacks[row.key.stack];
	return event__merge_code_from(sum, event, &row);
}

static void merge_rows(const struct merger *merger, struct event *sum, const struct event *event)
{
	AUTO_FREE u32 *code_rows = alloc__zeroed(event->code_rows.len, sizeof(*code_rows));

	for (u32 id = 0; id < event->code_rows.len; id++)
		code_rows[id] = merge_code_row(merger, sum, event, *event__code_row(event, id));
	table_for_each(struct data_row, row, &event->data_rows) {
		struct data_row moved = *row;

		moved.key.code_row = code_rows[row->key.code_row];
		moved.key.place = merger->places[row->key.place];
		event__merge_data(sum, &moved);
	}
	table_for_each(struct other_row, row, &event->other_rows) {
		struct other_row_key key = { merger->contexts[row->key.context],
					     merger->stacks[row->key.stack] };

		event__add_other(sum, key, &row->totals);
	}
	table_for_each(struct block_row, row, &event->block_rows) {
		struct block_row moved = *row;

		moved.key.end = merger->locations[row->key.end];
		if (row->key.start != NO_ID)
			moved.key.start = merger->locations[row->key.start];
		moved.key.context = merger->contexts[row->key.context];
		event__add_block(sum, &moved);
	}
	vec_for_each(access, &event->reservoir.accesses) {
		struct access moved = *access;

		moved.code_row = code_rows[access->code_row];
		moved.place = merger->places[access->place];
		reservoir__offer(&sum->reservoir, &moved);
	}
}

void merger__join_events(const struct merger *merger)
{
	struct profile *into = merger->into;
	AUTO_VEC event_sums sums = {};

	vec_for_each(event, &into->events) {
		(*event)->duration = event__duration(*event, into);
		vec_push(&sums, (struct event_sum){ *event, 0 });
	}
	vec_for_each(event, &merger->from->events) {
		size_t known = into->events.len;
		struct event *sum = event_sums__add(&sums, into, *event, 1,
						    event__duration(*event, merger->from));

		merge_pmus(into, &sum->hardware, &(*event)->hardware, into->events.len > known);
		merge_rows(merger, sum, *event);
	}
}

void profile__merge(struct profile *into, const struct profile *from)
{
	struct merger merger = {
		.into = into,
		.from = from,
		.images = alloc__zeroed(from->images.len, sizeof(u32)),
		.contexts = alloc__zeroed(from->contexts.len, sizeof(u32)),
		.objects = alloc__zeroed(from->objects.len, sizeof(u32)),
		.locations = alloc__zeroed(from->locations.len, sizeof(u32)),
		.stacks = alloc__zeroed(from->frames.len + 1, sizeof(u32)),
		.places = alloc__zeroed(from->places.len, sizeof(u32)),
	};
	bool is_first = !into->events.len && !into->info.target;

	if (!is_first && profile__has_stacks(into) != profile__has_stacks(from) &&
	    profile__samples(into) && profile__samples(from))
		profile__note(into, MIXED_STACKS_NOTE);
	merge_images(&merger);
	merge_pagings(&merger);
	merge_contexts(&merger);
	merger__join_objects(&merger);
	merger__join_events(&merger);
	profile__merge_info(into, &from->info, is_first);
	/* It would tell of only a part. */
	into->history.slots.len = into->history.shares.len = 0;
	vec_for_each(note, &from->info.notes)
		profile__note(into, "%s", *note);
	free(merger.images);
	free(merger.contexts);
	free(merger.objects);
	free(merger.locations);
	free(merger.stacks);
	free(merger.places);
}
