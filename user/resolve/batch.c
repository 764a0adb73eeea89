#include "resolve/batch.h"

static const struct pending_sample *end_of(const struct batch *batch)
{
	return batch->samples + batch->len;
}

static void offer_access(const struct pending_sample *pending)
{
	struct reservoir *reservoir = &pending->site.event->reservoir;
	const struct data_row *data = &pending->data;

	if (data->key.address && pending->priority < reservoir->limit)
		reservoir__offer(reservoir,
				 &(struct access){ .time = pending->time,
						   .address = data->key.address,
						   .offset = data->key.offset,
						   .code_row = data->key.code_row,
						   .place = data->key.place,
						   .tid = pending->tid,
						   .weight = MIN(data->totals.weight, UINT32_MAX),
						   .priority = pending->priority,
						   .cpu = MIN(pending->cpu, NO_CPU) });
}

static void add_to_code_row(struct pending_sample *pending)
{
	struct data_row *data = &pending->data;
	struct event *event = pending->site.event;
	u32 row = pending->site.row, bucket = 0;

	totals__add(&event__code_row(event, row)->totals, &data->totals);
	if (pending->detail->latencies && data->totals.weight) {
		bucket = latency__bucket(MIN(data->totals.weight, UINT32_MAX));
		event__latency(event, row)->buckets[bucket]++;
	}
	data->key.code_row = row;
	data->key.latency = bucket;
}

static void add_to_data_rows(struct batch *batch)
{
	const struct event *first = batch->samples->site.event;
	u32 count = 0;

	for (struct pending_sample *pending = batch->samples; pending < end_of(batch); pending++) {
		if (pending->detail->addresses && pending->site.event == first)
			batch->lookups[count++] = pending->data;
	}
	table__prefetch(&first->data_rows, batch->lookups, count);
	for (struct pending_sample *pending = batch->samples; pending < end_of(batch); pending++) {
		if (!pending->detail->places)
			continue;
		offer_access(pending);
		if (!pending->detail->addresses)
			pending->data.key.grain = GRAIN_REGION;
		event__add_data(pending->site.event, pending->data.key, &pending->data.totals);
	}
}

void batch__flush(struct batch *batch, struct sites *sites)
{
	bool has_places = false;

	for (struct pending_sample *pending = batch->samples; pending < end_of(batch); pending++) {
		sites__finish(sites, &pending->site);
		__builtin_prefetch(
			&event__code_row(pending->site.event, pending->site.row)->totals);
	}
	for (struct pending_sample *pending = batch->samples; pending < end_of(batch); pending++) {
		add_to_code_row(pending);
		has_places |= pending->detail->places;
	}
	if (has_places)
		add_to_data_rows(batch);
	batch->len = 0;
}
