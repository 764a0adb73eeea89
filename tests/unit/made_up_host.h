/* The windows of a busy host, and their sums by what the rows mean. */
#pragma once

#include "made_up.h"

#include "base/text.h"
#include "base/units.h"
#include "profile/slim.h"
#include "profile/stacks.h"

#define MINUTE (60 * NS_PER_SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define MIDNIGHT (20000 * DAY)
#define SERVER_PID 100
#define HEAVY_DEPTH 40

struct host {
	u64 seed;
	u64 time, clock; /* of the next window */
	u64 interval;
	const char *boot;
	u32 samples;   /* in a window */
	u32 functions; /* in each object */
	u32 build;
	u32 last_pid;
	bool has_stacks;
};

static inline struct host made_up_host(u64 seed, u32 samples, u32 functions)
{
	return (struct host){ seed,    MIDNIGHT,  HOUR, MINUTE, "boot-1",
			      samples, functions, 1,	1000,	false };
}

PRINTF_LIKE(2) static inline const char *pooled(struct profile *profile, const char *format, ...)
{
	va_list arguments;
	char text[64];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	return profile__string(profile, text);
}

/* Low numbers are far more likely. */
static inline u64 skewed_below(u64 *seed, u64 limit)
{
	return random_below(seed, 1 + random_below(seed, 1 + random_below(seed, limit)));
}

static inline void add_process(struct profile *profile, u32 pid, u64 start_time, const char *comm,
			       const char *container)
{
	vec_push(&profile->images, (struct image){ pid, start_time, pooled(profile, "%s", comm) });
	for (u32 thread = 0; thread < 2; thread++) {
		struct context_key key = { pooled(profile, "%s", comm),
					   pooled(profile, "/%s", container),
					   profile->images.len - 1,
					   pid + thread,
					   NO_ID,
					   0 };

		profile__set_container(profile, profile__add_context(profile, &key),
				       &(struct container){ .name = container });
	}
}

static inline u32 add_instruction(struct host *host, struct profile *profile, u32 object)
{
	u64 function = skewed_below(&host->seed, host->functions);
	u64 offset = (object == 1 ? KERNEL_TEXT : 0x1000) + function * 0x100 +
		     4 * random_below(&host->seed, 4);
	u32 id = add_location(profile, object, offset, 0,
			      pooled(profile, "f%u_%" PRIu64, object, function));
	struct location *location = profile__location(profile, id);
	struct data_type type = { .key = { "long", 8, 0 } };
	const u8 bytes[64] = { 0x90 };

	if (object != 0)
		return id;
	location->instruction = pooled(profile, "mov %" PRIu64 "(%%rdi),%%rax", offset & 0xff);
	location->source_file = pooled(profile, "/src/%" PRIu64 ".c", function % 7);
	location->source_line = offset & 0xfff;
	location->inlined = profile__add_inlined(
		profile, &(struct inlined_key){ "next", location->source_file, function % 5, 0 });
	location->typed.type = profile__add_type(profile, &type);
	if (!profile__function(profile, object, location->function)) {
		struct function_code *code =
			profile__add_function(profile, object, location->function, bytes, 64);

		vec_push(&code->lines, (struct code_line){ location->source_file, 1, 0 });
		vec_push(&code->labels, (struct label){ 8, 0, pooled(profile, "table") });
	}
	return id;
}

static inline u32 add_call(struct profile *profile, u64 function, u32 callers)
{
	return profile__add_frame(profile,
				  add_location(profile, 0, 0x100008 + function * 0x100,
					       RETURN_ADDRESS,
					       pooled(profile, "caller%" PRIu64, function)),
				  callers);
}

/* One in four is the heavy stack. Nearly all others are new, but for their two innermost frames. */
static inline u32 add_host_stack(struct host *host, struct profile *profile)
{
	bool is_heavy = !random_below(&host->seed, 4);
	u32 stack =
		is_heavy || random_below(&host->seed, 9) ? 0 : profile__add_cut(profile, CUT_DEPTH);

	for (u64 depth = is_heavy ? HEAVY_DEPTH : 10; depth; depth--)
		stack = add_call(profile, is_heavy ? 0 : 3 + random_below(&host->seed, 20), stack);
	return is_heavy ? stack : add_call(profile, 1, add_call(profile, 2, stack));
}

static inline void add_host_sample(struct host *host, struct profile *profile, struct event *event)
{
	u64 *seed = &host->seed;
	u32 weight = event->has_weights ? 1 + random_below(seed, 500) : 0;
	struct totals totals = { 1, event->period, weight, weight != 0 };
	struct code_row_key code = { .data_src = random_below(seed, 4) ? L1_HIT : RAM_HIT };
	struct data_row_key data = { .latency = latency__bucket(weight) };

	code.context = random_below(seed, random_below(seed, 2) ? 2 : profile->contexts.len);
	code.stack = host->has_stacks ? add_host_stack(host, profile) : 0;
	if (!random_below(seed, 10)) {
		event__add_other(event, (struct other_row_key){ code.context, code.stack },
				 &totals);
		return;
	}
	code.location = add_instruction(host, profile, skewed_below(seed, 3));
	data.code_row = event__add_code(event, &code, &totals);
	data.place = 1 + random_below(seed, profile->places.len - 1);
	data.address = data.offset = 0x4000 + 8 * skewed_below(seed, 4096);
	event__add_data(event, data, &totals);
	if (weight)
		event__latency(event, data.code_row)->buckets[data.latency]++;
	reservoir__offer(&event->reservoir,
			 &(struct access){ .time = host->clock + random_below(seed, NS_PER_MS),
					   .address = data.address,
					   .offset = data.offset,
					   .code_row = data.code_row,
					   .place = data.place,
					   .tid = profile__context(profile, code.context)->key.tid,
					   .priority = random_below(seed, UINT32_MAX) });
}

/* A server that was always there has half of the samples, and 30 new processes the rest. */
static inline struct profile *next_window(struct host *host)
{
	struct profile *profile = profile__new();
	const struct object_key objects[] = {
		{ "server", pooled(profile, "%08x", host->build), 0, OBJECT_FILE },
		{ "[kernel.kallsyms]", NULL, 0, OBJECT_KERNEL },
		{ "[JIT]", NULL, 1, OBJECT_ANONYMOUS },
	};
	struct event *events[] = { event__new(profile, "stall", EVENT_STALL),
				   event__new(profile, "loads", EVENT_MEMORY) };

	profile->info = (struct capture_info){ .target = pooled(profile, "all"),
					       .host = pooled(profile, "alpha"),
					       .boot_id = profile__string(profile, host->boot),
					       .start_time = host->time,
					       .clock_start = host->clock,
					       .duration = host->interval,
					       .lost_mapping_records = 1,
					       .has_tid = true };
	add_process(profile, SERVER_PID, 0, "server", "web");
	for (int i = 0; i < 30; i++)
		add_process(profile, host->last_pid += 2, host->clock + 1 + i, i % 2 ? "cc" : "sh",
			    i % 3 ? "build" : "cron");
	array_for_each(key, objects)
		profile__add_object(profile, &(struct object){ .key = *key, .binary = NO_ID });
	profile__add_place(profile, &(struct place_key){ .object = NO_ID, .kind = PLACE_HEAP });
	profile__add_place(profile, &(struct place_key){ 0x4000, 1 << 15, .kind = PLACE_STATIC });
	profile__place(profile, 2)->variable = pooled(profile, "table");
	array_for_each(event, events) {
		(*event)->period = 1000 + 100 * random_below(&host->seed, 3);
		(*event)->lost[LOSS_RING_FULL] = random_below(&host->seed, 5);
		(*event)->verdicts[VERDICT_EXACT] = random_below(&host->seed, 100);
	}
	for (u32 i = 0; i < host->samples; i++)
		add_host_sample(host, profile, events[i % 4 == 0]);
	host->time += host->interval;
	host->clock += host->interval;
	return profile;
}

/* Each tells apart what those before it do, and more. */
enum meaning {
	BY_CONTAINER,
	BY_COMM,
	BY_SYMBOL,
	BY_EVERYTHING
};

static inline u64 mix_text(u64 hash, const char *text)
{
	return hash__mix(hash + 1, text ? hash__bytes(text, strlen(text)) : 0);
}

static inline u64 mix_context(u64 hash, const struct profile *profile, u32 id, enum meaning meaning)
{
	const struct context *context = profile__context(profile, id);

	hash = mix_text(mix_text(hash, context->container.name), context->key.cgroup);
	if (meaning >= BY_COMM)
		hash = mix_text(hash, context->key.comm);
	if (meaning == BY_EVERYTHING)
		hash = hash__mix(hash__mix(hash, context->key.tid),
				 profile->images.items[context->key.image].pid);
	return hash;
}

static inline u64 mix_location(u64 hash, const struct profile *profile, u32 id,
			       enum meaning meaning)
{
	const struct location *at = profile__location(profile, id);

	if (meaning >= BY_SYMBOL)
		hash = mix_text(mix_text(hash__mix(hash, at->function), at->symbol),
				profile__object(profile, at->key.object)->key.build_id);
	if (meaning < BY_EVERYTHING)
		return hash;
	hash = mix_text(mix_text(hash__mix(hash, at->address), at->instruction), at->source_file);
	hash = mix_text(hash, at->inlined ? profile__inlined(profile, at->inlined)->function : 0);
	return mix_text(hash,
			at->typed.type ? profile__type(profile, at->typed.type)->key.name : 0);
}

static inline u64 mix_stack(u64 hash, const struct profile *profile, u32 stack,
			    enum meaning meaning)
{
	for (; stack && meaning == BY_EVERYTHING; stack = profile__frame(profile, stack)->callers)
		hash = mix_location(hash, profile, profile__frame(profile, stack)->location,
				    meaning);
	return hash;
}

static inline u64 weigh(u64 hash, const struct totals *totals)
{
	return hash__mix(hash, 1) * totals->samples + hash__mix(hash, 2) * totals->period +
	       hash__mix(hash, 3) * totals->weight + hash__mix(hash, 4) * totals->weighed;
}

static inline u64 hash_of_row(const struct profile *profile, const struct event *event, u32 id,
			      enum meaning meaning)
{
	const struct code_row_key *key = &event__code_row(event, id)->key;
	u64 hash = mix_text(hash__mix(key->flags, key->data_src), event->name);

	hash = mix_stack(hash, profile, key->stack, meaning);
	return mix_location(mix_context(hash, profile, key->context, meaning), profile,
			    key->location, meaning);
}

static inline u64 digest_of_event(const struct profile *profile, const struct event *event,
				  enum meaning meaning)
{
	u64 name = mix_text(0, event->name), sum = 0;

	for (u32 id = 0; id < event->code_rows.len; id++) {
		const struct code_row *row = event__code_row(event, id);
		u64 hash = hash_of_row(profile, event, id, meaning);

		sum += weigh(hash, &row->totals);
		for (int bucket = 0; row->latency && bucket < LATENCY_BUCKETS; bucket++)
			sum += hash__mix(hash, 9 + bucket) *
			       event->latencies.items[row->latency - 1].buckets[bucket];
	}
	table_for_each(struct data_row, row, &event->data_rows) {
		u64 hash = hash_of_row(profile, event, row->key.code_row, meaning) + 1;

		if (meaning == BY_EVERYTHING)
			hash = mix_text(hash__mix(hash, row->key.address),
					profile__place(profile, row->key.place)->variable);
		sum += weigh(hash, &row->totals);
	}
	table_for_each(struct other_row, row, &event->other_rows)
		sum += weigh(mix_context(mix_stack(name, profile, row->key.stack, meaning), profile,
					 row->key.context, meaning),
			     &row->totals);
	table_for_each(struct block_row, row, &event->block_rows)
		sum += mix_context(name, profile, row->key.context, meaning) * row->cycles;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		sum += hash__mix(name, 100 + loss) * event->lost[loss];
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		sum += hash__mix(name, 200 + verdict) * event->verdicts[verdict];
	return sum;
}

/* A number that is the same for equal sums by that meaning, and adds up over profiles. */
static inline u64 digest(const struct profile *profile, enum meaning meaning)
{
	u64 sum = profile->info.duration + profile->info.lost_mapping_records * 0x9e3779b9;

	vec_for_each(event, &profile->events)
		sum += digest_of_event(profile, *event, meaning);
	return sum;
}
