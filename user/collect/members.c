#include "collect/members.h"

#include "base/units.h"
#include "resolve/aging.h"

/* Mappings that are older than this at a first sample may have changed outside the cgroup. */
#define STALE_AFTER (100 * NS_PER_MS)

struct member {
	u32 key;
	bool present;
	bool has_ended; /* when they were last looked over */
	u64 heard_of;	/* the time of the latest news */
	/* What was last welcomed under this pid, and when; or 0. */
	u64 image;
	u64 welcomed;
};

struct arrival {
	u64 image;
	u64 time;
	u32 pid;
};

void members__init(struct members *members)
{
	*members = (struct members){ .by_pid = TABLE_OF(struct member) };
}

void members__free(struct members *members)
{
	table__free(&members->by_pid);
	vec_free(&members->arrivals);
}

void members__add(struct members *members, u32 pid)
{
	((struct member *)table__intern(&members->by_pid, &pid))->present = true;
}

void members__learn(struct members *members, const struct news *news)
{
	struct member *member = table__intern(&members->by_pid, &news->pid);

	member->present = true;
	member->heard_of = news->time;
	vec_push(&members->arrivals, (struct arrival){ news->id, news->time, news->pid });
}

static bool is_member(const struct members *members, u32 pid)
{
	const struct member *member = table__find(&members->by_pid, &pid);

	return member && member->present;
}

bool members__admit(struct members *members, const struct record *record, u64 time)
{
	struct member *member;

	if (record->kind != RECORD_FORK)
		return is_member(members, record->pid);
	if (is_member(members, record->parent)) {
		members__add(members, record->pid);
		return true;
	}
	/* An outsider has the pid now, unless it has since been seen inside. */
	member = table__find(&members->by_pid, &record->pid);
	if (member && member->heard_of < time)
		member->present = false;
	return is_member(members, record->pid);
}

static void welcome(struct member *member, struct processes *processes,
		    const struct arrival *arrival)
{
	struct space *known = processes__latest(processes, arrival->pid);
	bool is_back = member->welcomed && member->image == arrival->image;

	/* No record tells of an exec outside the cgroup, or of a new owner of the pid. */
	if (known && member->welcomed && member->image != arrival->image &&
	    known->start_time <= member->welcomed)
		processes__apply(processes,
				 &(struct record){ .kind = RECORD_FORK, .pid = arrival->pid },
				 arrival->time);
	member->image = arrival->image;
	member->welcomed = arrival->time;
	known = processes__at(processes, arrival->pid, arrival->time);
	/* It may have run elsewhere, so this look cannot wait for its turn. */
	if (is_back)
		known->next_check = 0;
	if (is_back || known->checked + STALE_AFTER < arrival->time)
		processes__recheck(processes, known, arrival->time);
}

void members__welcome(struct members *members, struct processes *processes, u64 time)
{
	size_t waiting = 0;

	vec_for_each(arrival, &members->arrivals) {
		if (arrival->time <= time)
			welcome(table__intern(&members->by_pid, &arrival->pid), processes, arrival);
		else
			members->arrivals.items[waiting++] = *arrival;
	}
	members->arrivals.len = waiting;
}

/* One more window leaves time for its last records. */
static bool may_matter(void *record, void *processes)
{
	struct member *member = record;
	bool had_ended = member->has_ended;

	member->has_ended = !processes__latest(processes, member->key) &&
			    (!member->present || aging__is_unused(member->key));
	return !had_ended || !member->has_ended;
}

void members__forget(struct members *members, const struct processes *processes)
{
	bool had_any = members->by_pid.len;

	table__filter(&members->by_pid, may_matter, (void *)processes);
	/* An empty table says that none was ever seen. */
	if (had_any && !members->by_pid.len)
		table__intern(&members->by_pid, &(u32){ NO_ID });
}
