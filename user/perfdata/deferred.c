#include "perfdata/deferred.h"

#define MAX_WAITING 1024
#define MAX_WAITING_BYTES (4 << 20)
/* The kernel's own limit is a sysctl, 127 by default. */
#define MAX_USER_FRAMES 1024

struct waiting_sample {
	struct recorded_item item;
	u64 cookie;
	size_t size;
	u8 bytes[]; /* the branches, then the callchain without its cookie */
};

void deferred__free(struct deferred *deferred)
{
	vec_for_each(sample, &deferred->waiting)
		free(*sample);
	vec_for_each(sample, &deferred->ready)
		free(*sample);
	vec_free(&deferred->waiting);
	vec_free(&deferred->ready);
}

static void append(struct waiting_sample **sample, const void *bytes, size_t size)
{
	*sample = alloc__resize(*sample, 1, sizeof(**sample) + (*sample)->size + size);
	if (size)
		memcpy((*sample)->bytes + (*sample)->size, bytes, size);
	(*sample)->size += size;
}

static void make_ready(struct deferred *deferred, struct waiting_sample *sample,
		       struct cursor frames)
{
	size_t branch_bytes = sample->item.sample.branches.left;
	u64 marker = htole64(CONTEXT_USER);

	deferred->bytes -= sample->size;
	if (frames.left) {
		append(&sample, &marker, sizeof(marker));
		append(&sample, frames.at, MIN(frames.left, MAX_USER_FRAMES * sizeof(u64)));
	}
	sample->item.sample.branches = cursor__over(sample->bytes, branch_bytes);
	sample->item.sample.callchain =
		cursor__over(sample->bytes + branch_bytes, sample->size - branch_bytes);
	vec_push(&deferred->ready, sample);
}

void deferred__add(struct deferred *deferred, const struct recorded_item *item)
{
	struct waiting_sample *sample = NEW(struct waiting_sample);
	struct cursor chain = item->sample.callchain;
	struct cursor known = cursor__part(&chain, chain.left - 16);

	cursor__take(&chain, 8); /* the marker */
	sample->item = *item;
	sample->cookie = cursor__unsigned(&chain, 8);
	append(&sample, item->sample.branches.at, item->sample.branches.left);
	append(&sample, known.at, known.left);
	vec_push(&deferred->waiting, sample);
	deferred->bytes += sample->size;
	while (deferred->waiting.len > MAX_WAITING || deferred->bytes > MAX_WAITING_BYTES) {
		make_ready(deferred, deferred->waiting.items[0], (struct cursor){});
		vec_remove(&deferred->waiting, 0, 1);
		deferred->given_up++;
	}
}

void deferred__complete(struct deferred *deferred, struct raw_record record)
{
	struct cursor body = raw_record__cursor(record), frames;
	size_t kept = 0;
	u64 cookie;

	record_header__read(&body);
	cookie = cursor__unsigned(&body, 8);
	frames = cursor__array(&body, cursor__unsigned(&body, 8), 8);
	vec_for_each(sample, &deferred->waiting) {
		if ((*sample)->cookie == cookie)
			make_ready(deferred, *sample, frames);
		else
			deferred->waiting.items[kept++] = *sample;
	}
	deferred->waiting.len = kept;
}

void deferred__release(struct deferred *deferred, u32 tid)
{
	size_t kept = 0;

	vec_for_each(sample, &deferred->waiting) {
		if (tid == NO_ID || (*sample)->item.sample.tid == tid)
			make_ready(deferred, *sample, (struct cursor){});
		else
			deferred->waiting.items[kept++] = *sample;
	}
	deferred->waiting.len = kept;
}

const struct recorded_item *deferred__next(struct deferred *deferred)
{
	if (deferred->next_ready < deferred->ready.len)
		return &deferred->ready.items[deferred->next_ready++]->item;
	vec_for_each(sample, &deferred->ready)
		free(*sample);
	deferred->ready.len = deferred->next_ready = 0;
	return NULL;
}
