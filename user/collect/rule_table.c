#include "collect/rule_table.h"

#include "base/units.h"

/* A walk that has read a rule just before its removal has had its last sample within this time. */
#define WALK_TIME (RULE_GRACE_NS + NS_PER_MS)

/* Code for which rules were installed. */
struct tenancy {
	struct range range;
	u64 serial; /* of its file, or 0 */
	u64 bias;
	u64 since;
};

/* Other code stood here, while BPF still had the rules of the old. */
struct doubt {
	struct range range;
	struct time_range times;
	vec_u64 addresses; /* of those rules, in order */
	bool lacks_addresses;
};

struct holder {
	u32 key;
	u64 stamp;	     /* of its image, when the tenancies were last checked */
	u64 start_time;	     /* of that image */
	bool has_lost_rules; /* to others, so any address may have had one */
	VEC(struct tenancy) tenancies;
	VEC(struct doubt) doubts;
};

void rule_table__init(struct rule_table *table, struct processes *processes,
		      struct rule_slot *slots, u32 count)
{
	*table = (struct rule_table){ processes, slots, count, .holders = TABLE_OF(struct holder) };
}

static void free_holder(struct holder *holder)
{
	vec_free(&holder->tenancies);
	vec_for_each(doubt, &holder->doubts)
		vec_free(&doubt->addresses);
	vec_free(&holder->doubts);
}

void rule_table__free(struct rule_table *table)
{
	table_for_each(struct holder, holder, &table->holders)
		free_holder(holder);
	table__free(&table->holders);
}

static struct rule_slot *ways_for(const struct rule_table *table, const struct rule_slot *slot)
{
	return table->slots + rule__first_slot(slot->pid, slot->address, table->count);
}

const struct rule_slot *rule_table__find(const struct rule_table *table,
					 const struct rule_slot *wanted)
{
	const struct rule_slot *ways = ways_for(table, wanted);

	for (const struct rule_slot *slot = ways; slot < ways + RULE_WAYS; slot++) {
		if (slot->pid == wanted->pid && slot->address == wanted->address &&
		    slot->image == wanted->image)
			return slot;
	}
	return NULL;
}

static void write_slot(struct rule_slot *slot, struct rule_slot value)
{
	value.sequence = slot->sequence + 1;
	__atomic_store_n(&slot->sequence, value.sequence, __ATOMIC_RELAXED);
	__atomic_thread_fence(__ATOMIC_RELEASE);
	*slot = value;
	__atomic_store_n(&slot->sequence, value.sequence + 1, __ATOMIC_RELEASE);
}

/* The slot of this address, or else an empty one, one of no running process, or any. */
static struct rule_slot *slot_for(struct rule_table *table, const struct rule_slot *wanted)
{
	struct rule_slot *ways = ways_for(table, wanted);

	for (struct rule_slot *slot = ways; slot < ways + RULE_WAYS; slot++) {
		if (slot->pid == wanted->pid && slot->address == wanted->address)
			return slot;
	}
	for (struct rule_slot *slot = ways; slot < ways + RULE_WAYS; slot++) {
		if (!slot->pid)
			return slot;
	}
	for (struct rule_slot *slot = ways; slot < ways + RULE_WAYS; slot++) {
		const struct space *space = processes__latest(table->processes, slot->pid);

		if (!space || space->exit_time)
			return slot;
	}
	return &ways[hash__mix(0, ++table->next_victim) % RULE_WAYS];
}

static struct tenancy tenancy_of(const struct span *span)
{
	const struct binary *file = span->backing.file;

	return (struct tenancy){ span->range, file ? file->serial : 0,
				 file ? span->backing.bias : 0, span->born };
}

static bool is_same_code(const struct tenancy *tenancy, const struct span *span)
{
	struct tenancy other = tenancy_of(span);

	return tenancy->serial == other.serial && tenancy->bias == other.bias;
}

/* Lowers `first` to when a span put other code in a tenancy's place. */
static void note_intruder(const struct tenancy *tenancy, const struct span *span, u64 *first)
{
	struct range shared = range__intersection(tenancy->range, span->range);
	bool can_run = span->backing.file ? span->backing.file->tried
					  : span->backing.kind == BACKING_GENERATED_CODE;

	if (shared.start < shared.end && can_run && !is_same_code(tenancy, span))
		*first = MIN(*first, MAX(span->born, tenancy->since));
}

/* When other code first stood in its place, or UINT64_MAX. */
static u64 end_of(const struct tenancy *tenancy, const struct timeline *mappings)
{
	u64 first = UINT64_MAX;

	for (const struct span *span = timeline__next(mappings, tenancy->range.start);
	     span && span->range.start < tenancy->range.end;
	     span = timeline__next(mappings, span->range.end))
		note_intruder(tenancy, span, &first);
	vec_for_each(span, &mappings->retired) {
		if (span->died > tenancy->since)
			note_intruder(tenancy, span, &first);
	}
	return first;
}

static void evict(struct rule_table *table, struct holder *holder, struct range range, u64 since)
{
	struct doubt doubt = { .range = range,
			       .times.first = since,
			       .lacks_addresses = holder->has_lost_rules };

	for (struct rule_slot *slot = table->slots; slot < table->slots + table->count; slot++) {
		if (slot->pid == holder->key && range__has(range, slot->address)) {
			vec_push(&doubt.addresses, slot->address);
			write_slot(slot, (struct rule_slot){});
		}
	}
	doubt.times.last = processes__now(table->processes) + WALK_TIME;
	vec_sort(&doubt.addresses, compare_u64);
	vec_push(&holder->doubts, doubt);
}

/* It grows with each record of new code, and each look at /proc. */
static u64 stamp_of(const struct space *space)
{
	return space->code_changes + space->checked;
}

static void check(struct rule_table *table, struct holder *holder, const struct space *space)
{
	if (holder->stamp == stamp_of(space))
		return;
	holder->stamp = stamp_of(space);
	for (size_t i = holder->tenancies.len; i--;) {
		u64 end = end_of(&holder->tenancies.items[i], &space->mappings);

		if (end != UINT64_MAX) {
			evict(table, holder, holder->tenancies.items[i].range, end);
			vec_remove(&holder->tenancies, i, 1);
		}
	}
}

/* The image that a holder's rules are for, or NULL. */
static const struct space *space_of(const struct rule_table *table, const struct holder *holder)
{
	const struct space *space = processes__latest(table->processes, holder->key);

	while (space && space->start_time != holder->start_time)
		space = space->previous;
	return space;
}

static void check_holder(struct rule_table *table, struct holder *holder)
{
	const struct space *space = space_of(table, holder);

	if (space)
		check(table, holder, space);
}

void rule_table__refresh(struct rule_table *table)
{
	table_for_each(struct holder, holder, &table->holders)
		check_holder(table, holder);
}

static void add_tenancy(struct holder *holder, const struct span *span)
{
	vec_for_each(tenancy, &holder->tenancies) {
		struct range shared = range__intersection(tenancy->range, span->range);

		if (shared.start < shared.end && is_same_code(tenancy, span)) {
			tenancy->range.start = MIN(tenancy->range.start, span->range.start);
			tenancy->range.end = MAX(tenancy->range.end, span->range.end);
			return;
		}
	}
	vec_push(&holder->tenancies, tenancy_of(span));
}

static void displace(struct rule_table *table, struct rule_slot *slot, struct rule_slot value)
{
	struct holder *loser = table__find(&table->holders, &slot->pid);

	if (loser && (slot->pid != value.pid || slot->address != value.address))
		loser->has_lost_rules = true;
	write_slot(slot, value);
}

void rule_table__install(struct rule_table *table, const struct space *space,
			 const struct span *span, struct rule_slot slot)
{
	const struct span *live = timeline__next(&space->mappings, slot.address);
	struct holder *holder;

	if (space->superseded || !live || !range__has(live->range, slot.address) ||
	    !backing__equal(&live->backing, &span->backing))
		return;
	holder = table__intern(&table->holders, &slot.pid);
	check_holder(table, holder);
	if (holder->start_time != space->start_time)
		holder->tenancies.len = 0;
	holder->start_time = space->start_time;
	holder->stamp = stamp_of(space);
	add_tenancy(holder, live);
	displace(table, slot_for(table, &slot), slot);
}

static bool had_rule(const struct doubt *doubt, u64 address)
{
	size_t at = vec_partition(&doubt->addresses, *it < address);

	return at < doubt->addresses.len && doubt->addresses.items[at] == address;
}

bool rule_table__is_doubtful(const struct rule_table *table, u32 pid, u64 address,
			     struct time_range times)
{
	const struct holder *holder = table__find(&table->holders, &pid);

	if (!holder)
		return false;
	/* A stack that came again once the old rules were gone is what the new ones give. */
	vec_for_each(doubt, &holder->doubts) {
		if (range__has(doubt->range, address) && times.last >= doubt->times.first &&
		    times.last <= doubt->times.last &&
		    (doubt->lacks_addresses || had_rule(doubt, address)))
			return true;
	}
	return false;
}

struct forgetting {
	struct rule_table *table;
	u64 time;
};

static bool keep_holder(void *record, void *context)
{
	const struct forgetting *forgetting = context;
	struct holder *holder = record;

	for (size_t i = holder->doubts.len; i--;) {
		if (holder->doubts.items[i].times.last < forgetting->time) {
			vec_free(&holder->doubts.items[i].addresses);
			vec_remove(&holder->doubts, i, 1);
		}
	}
	if (holder->doubts.len || space_of(forgetting->table, holder))
		return true;
	free_holder(holder);
	return false;
}

void rule_table__forget(struct rule_table *table, u64 time)
{
	size_t before = table->holders.len;

	table__filter(&table->holders, keep_holder, &(struct forgetting){ table, time });
	if (table->holders.len == before)
		return;
	/* An image can be forgotten while it runs, and nothing would then keep its rules true. */
	for (struct rule_slot *slot = table->slots; slot < table->slots + table->count; slot++) {
		if (slot->pid && !table__find(&table->holders, &slot->pid))
			write_slot(slot, (struct rule_slot){});
	}
}
