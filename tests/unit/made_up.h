/* A profile that has something in every member, and a comparison of all of them. */
#pragma once

#include "unit.h"

#include "profile/event.h"

#define AUTO_PROFILE CLEANUP(profile__free) struct profile

#define KERNEL_TEXT 0xffffffff81000000ULL
#define L1_HIT 0x10268100142ULL
#define RAM_HIT 0x11a68101042ULL

static inline u32 add_location(struct profile *profile, u32 object, u64 offset, u32 version,
			       const char *symbol)
{
	u32 id = profile__add_location(profile, &(struct location_key){ offset, object, version });
	struct location *location = profile__location(profile, id);

	location->symbol = profile__string(profile, symbol);
	location->has_function = symbol != NULL;
	location->function = symbol ? offset & ~0xffULL : 0;
	return id;
}

static inline void add_function(struct profile *profile, u64 start)
{
	struct function_code *code =
		profile__add_function(profile, 0, start, (const u8 *)"\x90\0\x90\xc3", 4);
	const char *header = profile__string(profile, "/src/list.h");

	vec_push(&code->lines, (struct code_line){ header, 12, 0 });
	vec_push(&code->lines, (struct code_line){ NULL, 0, 1 });
	vec_push(&code->lines,
		 (struct code_line){ profile__string(profile, "\xff.c"), UINT32_MAX, 2 });
	vec_push(&code->lines, (struct code_line){ header, 11, 3 });
	vec_push(&code->labels, (struct label){ 0x4008, 8, profile__string(profile, "nodes") });
	vec_push(&code->labels, (struct label){ KERNEL_TEXT, 0, profile__string(profile, "far") });
}

static inline void add_code_tables(struct profile *profile)
{
	const struct object objects[] = {
		{ .key = { "prog", "00ff", 0, OBJECT_FILE },
		  "/bin/prog",
		  NO_ID,
		  SYMBOLS_ALL,
		  SOURCE_WHOLE },
		{ .key = { "[kernel.kallsyms]", NULL, 0, OBJECT_KERNEL },
		  NULL,
		  NO_ID,
		  SYMBOLS_NONE,
		  SOURCE_WHOLE },
		{ .key = { "[JIT]", NULL, 1, OBJECT_ANONYMOUS },
		  NULL,
		  NO_ID,
		  SYMBOLS_UNKNOWN,
		  SOURCE_WHOLE },
		{ .key = { NULL, NULL, 0, OBJECT_UNKNOWN },
		  NULL,
		  NO_ID,
		  SYMBOLS_UNKNOWN,
		  SOURCE_WHOLE },
		{ .key = { "caf\xe9.so", NULL, 0xfedcba98, OBJECT_FILE },
		  "/lib/caf\xe9.so",
		  NO_ID,
		  SYMBOLS_EXPORTED,
		  SOURCE_NO_SPLIT_FILE,
		  true },
	};
	struct location *load, *kernel;

	array_for_each(object, objects)
		profile__add_object(profile, object);
	add_location(profile, 0, 0x1114, 0, "chase");
	add_location(profile, 1, KERNEL_TEXT + 8, 0, "copy");
	add_location(profile, 2, 0x7f0000001000, 3, NULL);
	add_location(profile, 3, UINT64_MAX, 0, NULL);
	add_location(profile, 4, 0x20, 0, "007");
	add_location(profile, 0, 0x1230, RETURN_ADDRESS, "main");
	load = profile__location(profile, 0);
	load->address += 0x400000;
	load->function += 0x400000;
	load->instruction = profile__string(profile, "mov (%rdi),%rdi");
	load->linkage_name = profile__string(profile, "_Z5chasev");
	load->source_file = profile__string(profile, "/src/list.h");
	load->source_line = 12;
	load->inlined = profile__add_inlined(
		profile,
		&(struct inlined_key){ "next", "/src/prog.c", 40,
				       profile__add_inlined(profile, &(struct inlined_key){}) });
	load->bits = 64;
	load->byte_count = 3;
	memcpy(load->bytes, "\x48\x8b\x3f", 3);
	kernel = profile__location(profile, 1);
	kernel->module = profile__string(profile, "[ext4]");
	add_function(profile, load->function);
	profile__add_frame(profile, 4, profile__add_frame(profile, 5, 0));
}

static inline void add_side_tables(struct profile *profile)
{
	const char *prog = profile__string(profile, "prog"),
		   *cut = profile__string(profile, "\xe2\x82");
	const struct place_key places[] = {
		{ 0x4000, 64, .object = 0, .kind = PLACE_STATIC },
		{ .device = UINT64_MAX, .inode = 1ULL << 63, .object = 4, .kind = PLACE_FILE },
		{ .object = NO_ID, .kind = PLACE_ANONYMOUS },
		{ .object = NO_ID, .kind = PLACE_HEAP },
		{ .object = NO_ID, .kind = PLACE_STACK },
		{ .object = NO_ID, .kind = PLACE_KERNEL },
	};

	vec_push(&profile->images, (struct image){ NO_ID, 0, profile__string(profile, "") });
	vec_push(&profile->images, (struct image){ 4711, 99, prog });
	profile__add_context(profile, &(struct context_key){ .tid = NO_ID, .cpu = NO_ID });
	profile__add_context(profile, &(struct context_key){ prog, profile__string(profile, "/a"),
							     1, 4711, 0, 0 });
	profile__add_context(profile, &(struct context_key){ cut, NULL, 1, 4712, 2, 0 });
	profile__set_container(profile, 1, &(struct container){ "web", "0123", "web-0", "shop" });
	add_code_tables(profile);
	array_for_each(place, places)
		profile__add_place(profile, place);
	profile__place(profile, 1)->variable = profile__string(profile, "nodes");
}

static inline void add_samples(struct profile *profile, struct event *event, u64 seed, int count)
{
	for (int i = 0; i < count; i++) {
		u32 weight = event->has_weights ? 1 + random_below(&seed, 500) : 0;
		struct totals totals = { 1, 1000, weight, weight != 0 };
		struct code_row_key code = { .data_src = weight > 100 ? RAM_HIT : L1_HIT };
		struct data_row_key data = { .latency = latency__bucket(weight) };

		code.location = random_below(&seed, 5);
		code.context = random_below(&seed, profile->contexts.len);
		code.stack = random_below(&seed, 3);
		code.flags = 1 << random_below(&seed, 6) >> 1;
		data.code_row = event__add_code(event, &code, &totals);
		data.place = random_below(&seed, profile->places.len);
		data.offset = 0x4000 + random_below(&seed, 64);
		data.address = KERNEL_TEXT + data.offset;
		data.grain = random_below(&seed, 4);
		data.inferred = random_below(&seed, 2);
		event__add_data(event, data, &totals);
		if (weight)
			event__latency(event, data.code_row)->buckets[data.latency]++;
		reservoir__offer(&event->reservoir,
				 &(struct access){ .time = seed,
						   .address = data.address,
						   .offset = data.offset,
						   .code_row = data.code_row,
						   .place = data.place,
						   .tid = i % 2 ? NO_ID : 4711,
						   .weight = weight,
						   .priority = random_below(&seed, UINT32_MAX),
						   .cpu = i % 3 ? 0 : NO_CPU,
						   .size = i % 2 ? 0x7fff : 0,
						   .inferred = data.inferred });
	}
}

static inline struct event *add_event(struct profile *profile, const char *name,
				      enum event_kind kind)
{
	struct event *event = event__new(profile, name, kind);

	event->period = 1000;
	event->reservoir.capacity = 50;
	for (int verdict = 0; verdict < VERDICT_COUNT; verdict++)
		event->verdicts[verdict] = 10 + verdict;
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		event->lost[loss] = 1 + loss;
	event->lost_addresses = 7;
	event->has_expected = kind != EVENT_COUNTER;
	event->expected = event->has_expected ? 333 : 0;
	event__add_other(event, (struct other_row_key){ .context = 2, .stack = 2 },
			 &(struct totals){ .samples = 5, .period = 5000 });
	event__add_other(event, (struct other_row_key){ .context = 0 },
			 &(struct totals){ .samples = 1, .period = 1000 });
	event__add_block(event, &(struct block_row){ { 0, NO_ID, 1 }, 2, 9 });
	event__add_block(event, &(struct block_row){ { 1, 4, 2 }, 3, 1ULL << 40 });
	return event;
}

/* The seed chooses the rows. */
static inline struct profile *made_up_profile(u64 seed)
{
	struct profile *profile = profile__new();
	struct event *loads, *cycles;

	profile->info = (struct capture_info){ .target = profile__string(profile, "prog (4711)"),
					       .host = profile__string(profile, "alpha"),
					       .start_time = 1700000000000000000,
					       .duration = 1500000000,
					       .coverage = COVERAGE_WHOLE,
					       .clock_start = 5000,
					       .boot_id = profile__string(profile, "b007"),
					       .machine = profile__string(profile, "x86_64"),
					       .arguments = 77,
					       .cache_bytes = { 0, 32 << 10, 512 << 10, 32 << 20 },
					       .lost_mapping_records = 2,
					       .has_cpu = true,
					       .whole_host = true,
					       .has_tid = true };
	profile__note(profile, "Second.");
	profile__note(profile, "First.");
	add_side_tables(profile);
	add_samples(profile, add_event(profile, "stall", EVENT_STALL), seed, 200);
	loads = add_event(profile, "loads", EVENT_MEMORY);
	loads->hardware =
		(struct sampling){ .facility = profile__string(profile, "Intel PEBS"),
				   .perf_events = profile__string(profile, "cpu/mem-loads/"),
				   .ldlat = 30,
				   .throttles = 4,
				   .running_share = 1.0 / 3 };
	vec_push(&loads->hardware.pmus, profile__string(profile, "cpu_core"));
	vec_push(&loads->hardware.pmus, NULL);
	add_samples(profile, loads, seed + 1, 300);
	event__code_row(loads, 0)->grain = GRAIN_PAGE;
	loads->coarsened = true;
	add_event(profile, "faults", EVENT_FAULTS)->period = 0;
	/* A perf.data can hold two events of one name. */
	for (int i = 0; i < 2; i++) {
		cycles = add_event(profile, "cycles", EVENT_COUNTER);
		cycles->imported = true;
		add_samples(profile, cycles, seed + 2 + i, 10 + i);
	}
	return profile;
}

static inline void assert_text(const char *a, const char *b)
{
	assert_int_equal(a == NULL, b == NULL);
	if (a && b)
		assert_string_equal(a, b);
}

#define assert_same(a, b, member) \
	assert_memory_equal(&(a)->member, &(b)->member, sizeof(typeof((a)->member)))
#define assert_same_text(a, b, member) assert_text((a)->member, (b)->member)

/* Runs the statements with `x` and `y` as each pair of records. */
#define for_both(type, a, b, table, ...)                             \
	do {                                                         \
		assert_int_equal((a)->table.len, (b)->table.len);    \
		for (u32 id_ = 0; id_ < (a)->table.len; id_++) {     \
			const type *x = table__at(&(a)->table, id_), \
				   *y = table__at(&(b)->table, id_); \
			__VA_ARGS__;                                 \
		}                                                    \
	} while (0)

static inline void assert_same_rows(const struct event *a, const struct event *b)
{
	for_both(struct code_row, a, b, code_rows, {
		assert_same(x, y, key);
		assert_same(x, y, totals);
		assert_same(x, y, grain);
		assert_int_equal(!x->latency, !y->latency);
		if (x->latency)
			assert_same(&a->latencies.items[x->latency - 1],
				    &b->latencies.items[y->latency - 1], buckets);
	});
	for_both(struct data_row, a, b, data_rows, assert_memory_equal(x, y, sizeof(*x)));
	for_both(struct other_row, a, b, other_rows, assert_same(x, y, key);
		 assert_same(x, y, totals));
	for_both(struct block_row, a, b, block_rows, {
		assert_same(x, y, key);
		assert_same(x, y, records);
		assert_same(x, y, cycles);
	});
	assert_same(a, b, reservoir.accesses.len);
	for (size_t i = 0; i < a->reservoir.accesses.len; i++)
		assert_same(a, b, reservoir.accesses.items[i]);
}

static inline void assert_same_event(const struct event *a, const struct event *b)
{
	assert_same_text(a, b, name);
	assert_same(a, b, kind);
	assert_same(a, b, period);
	assert_same_text(a, b, hardware.facility);
	assert_same_text(a, b, hardware.perf_events);
	assert_same(a, b, hardware.pmus.len);
	for (size_t cpu = 0; cpu < a->hardware.pmus.len; cpu++)
		assert_same_text(a, b, hardware.pmus.items[cpu]);
	assert_same(a, b, hardware.ldlat);
	assert_same(a, b, hardware.throttles);
	assert_same(a, b, hardware.running_share);
	assert_same(a, b, imported);
	assert_same(a, b, counts_time);
	assert_same(a, b, has_weights);
	assert_same(a, b, reservoir.capacity);
	assert_same(a, b, reservoir.limit);
	assert_same(a, b, data_row_limit);
	assert_same(a, b, coarsened);
	assert_same(a, b, verdicts);
	assert_same(a, b, lost);
	assert_same(a, b, lost_addresses);
	assert_same(a, b, expected);
	assert_same(a, b, has_expected);
	assert_same_rows(a, b);
}

static inline void assert_same_function(const struct function_code *a,
					const struct function_code *b)
{
	assert_same(a, b, key);
	assert_same(a, b, size);
	assert_memory_equal(a->bytes, b->bytes, a->size);
	assert_same(a, b, lines.len);
	for (size_t i = 0; i < a->lines.len; i++) {
		assert_same_text(a, b, lines.items[i].file);
		assert_same(a, b, lines.items[i].line);
		assert_same(a, b, lines.items[i].offset);
	}
	assert_same(a, b, labels.len);
	for (size_t i = 0; i < a->labels.len; i++) {
		assert_same_text(a, b, labels.items[i].name);
		assert_same(a, b, labels.items[i].address);
		assert_same(a, b, labels.items[i].offset);
	}
}

static inline void assert_same_type(const struct data_type *a, const struct data_type *b)
{
	assert_same_text(a, b, key.name);
	assert_same(a, b, key.size);
	assert_same(a, b, key.shape);
	assert_same(a, b, kind);
	assert_same(a, b, element);
	assert_same(a, b, members.len);
	for (size_t i = 0; i < a->members.len; i++) {
		assert_same_text(a, b, members.items[i].name);
		assert_same(a, b, members.items[i].offset);
		assert_same(a, b, members.items[i].type);
		assert_same(a, b, members.items[i].bit_offset);
		assert_same(a, b, members.items[i].bit_size);
		assert_same(a, b, members.items[i].is_base);
	}
}

static inline void assert_same_side_tables(const struct profile *a, const struct profile *b)
{
	assert_same(a, b, images.len);
	for (size_t i = 0; i < a->images.len; i++) {
		assert_same(a, b, images.items[i].pid);
		assert_same(a, b, images.items[i].start_time);
		assert_same_text(a, b, images.items[i].comm);
	}
	for_both(struct context, a, b, contexts, {
		assert_same_text(x, y, key.comm);
		assert_same_text(x, y, key.cgroup);
		assert_same(x, y, key.image);
		assert_same(x, y, key.tid);
		assert_same(x, y, key.cpu);
		assert_same_text(x, y, container.name);
		assert_same_text(x, y, container.id);
		assert_same_text(x, y, container.pod);
		assert_same_text(x, y, container.pod_namespace);
	});
	for_both(struct inlined_call, a, b, inlined_calls, {
		assert_same_text(x, y, key.function);
		assert_same_text(x, y, key.call_file);
		assert_same(x, y, key.call_line);
		assert_same(x, y, key.outer);
	});
	for_both(struct object, a, b, objects, {
		assert_same_text(x, y, key.name);
		assert_same_text(x, y, key.build_id);
		assert_same(x, y, key.instance);
		assert_same(x, y, key.kind);
		assert_same_text(x, y, path);
		assert_same(x, y, symbols);
		assert_same(x, y, source_gap);
		assert_same(x, y, foreign_root);
		assert_same(x, y, binary);
	});
	for_both(struct location, a, b, locations, {
		assert_same(x, y, key);
		assert_same(x, y, address);
		assert_same_text(x, y, symbol);
		assert_same_text(x, y, linkage_name);
		assert_same_text(x, y, module);
		assert_same_text(x, y, instruction);
		assert_same_text(x, y, source_file);
		assert_same(x, y, source_line);
		assert_same(x, y, inlined);
		assert_same_text(x, y, typed.member);
		assert_same(x, y, typed.offset);
		assert_same(x, y, typed.type);
		assert_same(x, y, typed.size);
		assert_same(x, y, function);
		assert_same(x, y, has_function);
		assert_same(x, y, bits);
		assert_same(x, y, byte_count);
		assert_memory_equal(x->bytes, y->bytes, x->byte_count);
	});
	for_both(struct function_code, a, b, functions, assert_same_function(x, y));
	for_both(struct frame, a, b, frames, assert_same(x, y, key));
	for_both(struct place, a, b, places, {
		assert_same(x, y, key);
		assert_same_text(x, y, variable);
		assert_same(x, y, type);
	});
	for_both(struct data_type, a, b, types, assert_same_type(x, y));
	assert_same(a, b, pagings.len);
	for (size_t i = 0; i < a->pagings.len; i++) {
		assert_same(a, b, pagings.items[i].start);
		assert_same(a, b, pagings.items[i].end);
		assert_same(a, b, pagings.items[i].resident_bytes);
		assert_same(a, b, pagings.items[i].huge_bytes);
		assert_same(a, b, pagings.items[i].image);
	}
}

static inline void assert_same_profile(const struct profile *a, const struct profile *b)
{
	assert_same_text(a, b, info.target);
	assert_same_text(a, b, info.host);
	assert_same(a, b, info.start_time);
	assert_same(a, b, info.duration);
	assert_same(a, b, info.coverage);
	assert_same(a, b, info.clock_start);
	assert_same(a, b, info.arguments);
	assert_same_text(a, b, info.boot_id);
	assert_same_text(a, b, info.machine);
	assert_same(a, b, info.cache_bytes);
	assert_same(a, b, info.lost_mapping_records);
	assert_same(a, b, info.allocs.recorded);
	assert_same(a, b, info.allocs.calls);
	assert_same(a, b, info.allocs.tracked);
	assert_same(a, b, info.allocs.lost);
	assert_same(a, b, info.allocs.cost);
	assert_same(a, b, info.per_cpu);
	assert_same(a, b, info.has_cpu);
	assert_same(a, b, info.has_tid);
	assert_same(a, b, info.whole_host);
	assert_same(a, b, info.notes.len);
	for (size_t i = 0; i < a->info.notes.len; i++)
		assert_same_text(a, b, info.notes.items[i]);
	assert_same_side_tables(a, b);
	assert_same(a, b, events.len);
	for (size_t i = 0; i < a->events.len; i++)
		assert_same_event(a->events.items[i], b->events.items[i]);
}
