#include "collect/recipes.h"

#include "arch/probes.h"
#include "base/units.h"
#include "collect/code_sources.h"

#define FLOW_BYTES_PER_RECIPE 320
#define MAX_CONTINUOUS_FLOW_BYTES (2 << 20)
/* No more instructions than this are worth a pass over the recipes. */
#define FEW_INSTRUCTIONS 4096
/* When the ring is this far behind, large functions that are not cached are not decoded whole. */
#define MAX_LAG NS_PER_SECOND
#define LARGE_FUNCTION_BYTES (16 << 10)
/* How far to look for branches in code that has no known function bounds. */
#define SEARCH_RADIUS 1024

struct cached_flow {
	struct flow_key {
		u64 binary;
		u64 start;
	} key;
	struct flow *flow; /* NULL if it cannot be read */
	u64 last_use;
};

/* Samples can outlive their recipe, but not by a window. */
#define VACANT 2

struct instruction {
	struct instruction_key {
		u8 bytes[MAX_INSTRUCTION_BYTES];
		u8 length;
		u8 bits;
	} key;
	u8 idle; /* how many times in a row it was found in no recipe, up to VACANT */
};

void recipes__init(struct recipes *recipes, struct programs *programs, struct resolver *resolver)
{
	*recipes = (struct recipes){ .programs = programs,
				     .resolver = resolver,
				     .flows = TABLE_OF(struct cached_flow),
				     .instructions = TABLE_OF(struct instruction) };
}

static size_t cost_of(const struct cached_flow *cached)
{
	return sizeof(*cached) + (cached->flow ? flow__footprint(cached->flow) : 0);
}

static int compare_latest_first(const void *a, const void *b)
{
	return COMPARE(((const struct cached_flow *)b)->last_use,
		       ((const struct cached_flow *)a)->last_use);
}

/* Keeps the most recently used flows that fit in `budget`. */
static void shrink_flows(struct recipes *recipes, size_t budget)
{
	struct table old = recipes->flows;

	if (old.len)
		qsort(old.records, old.len, old.record_size, compare_latest_first);
	recipes->flows = TABLE_OF(struct cached_flow);
	recipes->flow_bytes = 0;
	table_for_each(struct cached_flow, cached, &old) {
		if (recipes->flow_bytes + cost_of(cached) > budget) {
			flow__free(&cached->flow);
			continue;
		}
		recipes->flow_bytes += cost_of(cached);
		*(struct cached_flow *)table__intern(&recipes->flows, &cached->key) = *cached;
	}
	table__free(&old);
}

void recipes__free(struct recipes *recipes)
{
	shrink_flows(recipes, 0);
	table__free(&recipes->instructions);
	vec_free(&recipes->vacant);
}

static size_t flow_budget(const struct recipes *recipes)
{
	/* The table of recipes is sized by how much code the target may run; so is this. */
	size_t budget =
		(size_t)recipes->programs->config.settings.recipe_slots * FLOW_BYTES_PER_RECIPE;

	return recipes->resolver->processes.binaries->continuous ? MAX_CONTINUOUS_FLOW_BYTES
								 : budget;
}

static const struct flow *function_flow(struct recipes *recipes, struct binary *file, u64 address,
					u64 time)
{
	size_t budget = flow_budget(recipes);
	struct code_source source = code_source__of_file(file);
	struct flow_key key = { .binary = file->serial };
	struct cached_flow *cached;
	u64 end;

	if (!source.function(source.context, address, &key.start, &end))
		return NULL;
	cached = table__find(&recipes->flows, &key);
	if (!cached) {
		if (end - key.start > LARGE_FUNCTION_BYTES &&
		    processes__now(&recipes->resolver->processes) > time + MAX_LAG)
			return NULL;
		if (recipes->flow_bytes > budget)
			shrink_flows(recipes, budget / 4 * 3);
		cached = table__intern(&recipes->flows, &key);
		cached->flow = flow__of_function(&source, key.start, end);
		recipes->flow_bytes += cost_of(cached);
	}
	cached->last_use = time;
	return cached->flow;
}

/* Whether decoded code is what ran: it may have been patched, or replaced since. */
static bool is_what_ran(const struct flow *flow, const struct raw_sample *raw, u64 bias)
{
	return flow &&
	       (!raw->has_code || flow__agrees(flow, raw->registers.ip - bias - raw->code_back,
					       raw->code, sizeof(raw->code)));
}

static struct flow *flow_near(const struct code_source *source, struct range code, u64 ip)
{
	u64 start = MAX(code.start, ip - MIN(ip, SEARCH_RADIUS));

	return flow__around(source, start, ip + MIN(code.end - ip, SEARCH_RADIUS), ip,
			    start == code.start);
}

static bool from_file(struct recipes *recipes, const struct raw_sample *raw,
		      const struct code_site *site, struct recipe *recipe)
{
	CLEANUP(flow__free) struct flow *nearby = NULL;
	struct binary *file = site->file;
	const struct segment *segment;
	struct code_source source;
	const struct flow *flow;
	u64 address, bias;

	if (!file || file->bits != raw->bits || !binary__code_address(file, site->offset, &address))
		return false;
	bias = raw->registers.ip - address;
	flow = function_flow(recipes, file, address, raw->sample.time);
	if (is_what_ran(flow, raw, bias) && flow__recipe(flow, address, bias, recipe))
		return true;
	/* No function is known here, or data inside it threw the decoding off. */
	source = code_source__of_file(file);
	segment = binary__segment_at(file, address);
	if (segment)
		nearby = flow_near(
			&source,
			(struct range){ segment->address, segment->address + segment->file_size },
			address);
	return is_what_ran(nearby, raw, bias) && flow__recipe(nearby, address, bias, recipe);
}

static struct instruction *instruction_at(const struct recipes *recipes, u32 id)
{
	return table__at(&recipes->instructions, id);
}

static u32 version_of(struct recipes *recipes, const struct instruction_key *key)
{
	u32 id;

	while (recipes->vacant.len && !table__find(&recipes->instructions, key)) {
		id = recipes->vacant.items[--recipes->vacant.len];
		if (instruction_at(recipes, id)->idle == VACANT)
			table__reuse(&recipes->instructions, id, key);
	}
	id = table__intern_id(&recipes->instructions, key);
	instruction_at(recipes, id)->idle = 0;
	return id + 1;
}

void recipes__forget(struct recipes *recipes)
{
	const struct programs *programs = recipes->programs;

	if (recipes->instructions.len <= FEW_INSTRUCTIONS)
		return;
	table_for_each(struct instruction, instruction, &recipes->instructions)
		instruction->idle = MIN(instruction->idle + 1, VACANT);
	for (u32 slot = 0; slot < programs->config.settings.recipe_slots; slot++) {
		if (programs->recipes[slot].code_version)
			instruction_at(recipes, programs->recipes[slot].code_version - 1)->idle = 0;
	}
	recipes->vacant.len = 0;
	for (u32 id = 0; id < recipes->instructions.len; id++) {
		if (instruction_at(recipes, id)->idle == VACANT)
			vec_push(&recipes->vacant, id);
	}
}

/* Takes the flow. The instruction is kept, because there is no file to read it from later. */
static bool from_live_flow(struct recipes *recipes, const struct raw_sample *raw,
			   struct flow *taken, struct recipe *recipe)
{
	CLEANUP(flow__free) struct flow *flow = taken;
	struct instruction_key key = { .bits = raw->bits };

	if (!is_what_ran(flow, raw, 0) || !flow__recipe(flow, raw->registers.ip, 0, recipe))
		return false;
	if (recipe->certain | recipe->likely) {
		key.length = flow__instruction(flow, recipe->ip + recipe->access_offset, key.bytes);
		recipe->code_version = version_of(recipes, &key);
	}
	return true;
}

/*
 * A map's bounds bring all the function's branches into view. They only widen the search, and its
 * start counts only where nothing else will do, since a map can be out of date.
 */
static struct flow *flow_in_memory(const struct code_source *source, const struct code_site *site,
				   u64 ip)
{
	struct range function = range__intersection(site->function, site->mapped);
	struct flow *flow;

	if (!range__has(function, ip) || function.end - function.start > LARGE_FUNCTION_BYTES)
		return flow_near(source, site->mapped, ip);
	function.start = MIN(function.start, MAX(site->mapped.start, ip - MIN(ip, SEARCH_RADIUS)));
	function.end = MAX(function.end, ip + MIN(site->mapped.end - ip, SEARCH_RADIUS));
	flow = flow__around(source, function.start, function.end, ip,
			    function.start == site->mapped.start);
	return flow ?: flow_near(source, range__intersection(site->function, site->mapped), ip);
}

static bool from_memory(struct recipes *recipes, const struct raw_sample *raw,
			const struct code_site *site, struct recipe *recipe)
{
	bool kernel = raw->sample.key.flags & CODE_KERNEL;
	AUTO_CLOSE int memory = -1;
	struct code_source source;

	if (!raw->has_code || site->mapped.start == site->mapped.end)
		return false;
	if (!kernel)
		memory = process__open_memory(raw->sample.key.pid);
	source = kernel ? code_source__of_kernel(recipes->programs)
			: code_source__of_memory(&memory, raw->bits);
	return from_live_flow(recipes, raw, flow_in_memory(&source, site, raw->registers.ip),
			      recipe);
}

/* The few bytes that came with the sample show the instruction before, but not every branch. */
static bool from_sample(struct recipes *recipes, const struct raw_sample *raw,
			const struct code_site *site, struct recipe *recipe)
{
	struct code_source source = code_source__of_sample(raw);
	u64 ip = raw->registers.ip, first = ip - raw->code_back;
	u64 start = MAX(first, site->mapped.start);

	if (!raw->has_code ||
	    !from_live_flow(recipes, raw,
			    flow__around(&source, start, first + sizeof(raw->code), ip,
					 start == site->mapped.start),
			    recipe))
		return false;
	if (recipe->access_offset) {
		recipe->certain = 0;
		recipe->likely_verdict = VERDICT_UNCERTAIN_PATH;
	}
	return true;
}

/* The time of a trap lands after its breakpoint, and what that has overwritten decodes wrongly. */
static bool is_near_probe(const struct recipes *recipes, const struct raw_sample *raw,
			  const struct code_site *site)
{
	u8 original[sizeof(raw->code)];
	u64 address;

	return recipes->programs->config.settings.probes_allocator && raw->has_code && site->file &&
	       binary__code_address(site->file, site->offset, &address) &&
	       arch__has_breakpoint(raw->code, original,
				    binary__read(site->file, address - raw->code_back, original,
						 sizeof(original)));
}

/* The slot that has the sample's recipe, or else the one to put it in. */
static struct recipe *slot_for(struct recipes *recipes, const struct raw_sample *raw)
{
	u32 pid = recipe__owner(&raw->sample),
	    slots = recipes->programs->config.settings.recipe_slots;
	struct recipe *ways =
		recipes->programs->recipes + recipe__first_slot(pid, raw->registers.ip, slots);

	/* Slots fill in order and are never emptied. */
	for (int way = 0; way < RECIPE_WAYS; way++) {
		if (!ways[way].sequence ||
		    (ways[way].ip == raw->registers.ip && ways[way].pid == pid))
			return &ways[way];
	}
	return &ways[recipes->next_victim++ % RECIPE_WAYS];
}

static bool is_current(const struct recipe *recipe, const struct raw_sample *raw)
{
	size_t skip = raw->code_back - recipe->proof_back;

	return recipe->sequence && recipe->ip == raw->registers.ip &&
	       recipe->pid == recipe__owner(&raw->sample) && raw->has_code &&
	       recipe->proof_back <= raw->code_back &&
	       skip + recipe->proof_length <= sizeof(raw->code) &&
	       memcmp(raw->code + skip, recipe->proof, recipe->proof_length) == 0;
}

static void install(struct recipe *slot, struct recipe recipe)
{
	recipe.sequence = slot->sequence + 1;
	__atomic_store_n(&slot->sequence, recipe.sequence, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*slot = recipe;
	__atomic_store_n(&slot->sequence, recipe.sequence + 1, __ATOMIC_RELEASE);
}

struct sample recipes__complete(struct recipes *recipes, const struct raw_sample *raw)
{
	struct time_range times = { raw->sample.time, raw->sample.time };
	struct recipe *slot = slot_for(recipes, raw), recipe = *slot;
	struct sample sample = raw->sample;

	/* Several samples come up for one address before the first is looked at. */
	if (!is_current(slot, raw)) {
		struct resolver *resolver = recipes->resolver;
		struct space *space =
			processes__at(&resolver->processes, sample.key.pid, sample.time);
		struct code_site site = resolver__code(resolver, space, raw->registers.ip,
						       sample.key.flags & CODE_KERNEL, times);
		bool is_patched = is_near_probe(recipes, raw, &site);

		if (!is_patched && (from_file(recipes, raw, &site, &recipe) ||
				    from_memory(recipes, raw, &site, &recipe))) {
			recipe.pid = recipe__owner(&raw->sample);
			install(slot, recipe);
		} else if (is_patched || !from_sample(recipes, raw, &site, &recipe)) {
			recipe = (struct recipe){ .otherwise = VERDICT_UNDECODED };
		}
	}
	recipe__apply(&recipe, &raw->registers, &sample);
	sample__mark_heap(&sample, &raw->heap);
	return sample;
}

struct code_site recipes__site(const struct recipes *recipes, struct space *space,
			       const struct code_key *key, struct time_range times)
{
	bool kernel = key->flags & CODE_KERNEL;
	const struct instruction_key *ran;

	if (kernel || key->code_version - 1 >= recipes->instructions.len)
		return resolver__code(recipes->resolver, space, key->iaddr, kernel, times);
	ran = &instruction_at(recipes, key->code_version - 1)->key;
	return resolver__instruction(
		recipes->resolver, space,
		(struct code_bytes){ ran->bytes, ran->length, ran->bits, key->iaddr }, times);
}

void recipes__fill_location(const struct recipes *recipes, struct location *location)
{
	const struct instruction *instruction;

	if (location->key.version - 1 >= recipes->instructions.len)
		return;
	instruction = instruction_at(recipes, location->key.version - 1);
	memcpy(location->bytes, instruction->key.bytes, sizeof(location->bytes));
	location->byte_count = instruction->key.length;
	location->bits = instruction->key.bits;
}
