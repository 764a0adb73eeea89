#include "collect/unsampled.h"

struct life {
	bool matters;
	bool is_whole;
};

/* The life that a pid is in, at the point that the walk has reached. */
struct owner {
	u32 key;
	u32 life; /* its number + 1, or 0 */
};

typedef VEC(struct life) vec_life;

/* A life is met at its last record. Unless that is an exit, the process goes on. */
static u32 life_of(struct table *owners, vec_life *lives, u32 pid, bool ends_here)
{
	struct owner *owner = table__intern(owners, &pid);

	if (!owner->life) {
		vec_push(lives, (struct life){ .matters = !ends_here });
		owner->life = lives->len;
	}
	return owner->life - 1;
}

static bool was_sampled(const struct sample_stamps *stamps, u32 pid, u64 since)
{
	return __atomic_load_n(&stamps->by_pid[pid % STAMPED_PIDS], __ATOMIC_RELAXED) >=
	       time__stamp(since);
}

void unsampled__mark(struct life_event *events, size_t count, const struct sample_stamps *stamps,
		     const struct processes *processes)
{
	CLEANUP(table__free) struct table owners = TABLE_OF(struct owner);
	AUTO_FREE u32 *life_ids = alloc__zeroed(count, sizeof(*life_ids));
	AUTO_VEC vec_life lives = {};

	vec_reserve(&lives, count);
	for (size_t i = count; i-- > 0;) {
		const struct life_event *event = &events[i];
		struct life *life;

		life_ids[i] = life_of(&owners, &lives, event->pid, event->kind == RECORD_EXIT);
		if (event->kind != RECORD_FORK)
			continue;
		((struct owner *)table__intern(&owners, &event->pid))->life = 0;
		life = &lives.items[life_ids[i]];
		life->is_whole = true;
		/* A sample may yet come as it dies, and must not go to the pid's former owner. */
		life->matters |= was_sampled(stamps, event->pid, event->time) ||
				 processes__latest(processes, event->pid);
		if (life->matters) {
			u32 parent = life_of(&owners, &lives, event->parent, false);

			lives.items[parent].matters = true;
		}
	}
	for (size_t i = 0; i < count; i++) {
		const struct life *life = &lives.items[life_ids[i]];

		events[i].is_needless = life->is_whole && !life->matters;
	}
}
