#include "resolve/threads.h"

void threads__init(struct threads *threads, struct strings *names)
{
	*threads = (struct threads){ .by_tid = TABLE_OF(struct thread), .names = names };
	/* No record tells of the idle task. */
	threads__get(threads, 0, 0)->comm = strings__intern(names, "swapper");
}

void threads__free(struct threads *threads)
{
	table__free(&threads->by_tid);
}

struct thread *threads__get(struct threads *threads, u32 pid, u32 tid)
{
	struct thread *thread = table__intern(&threads->by_tid, &tid);

	/* The last samples of a task that is being reaped have no pid. */
	if (pid != NO_ID)
		thread->pid = pid;
	return thread;
}

static void start(struct threads *threads, const struct record *record)
{
	const struct thread *parent = table__find(&threads->by_tid, &record->parent_tid);
	const char *inherited = parent ? parent->comm : NULL;
	struct thread *thread = threads__get(threads, record->pid, record->tid);

	if (!record->predates || !thread->comm)
		thread->comm = inherited;
	thread->exit_time = 0;
}

void threads__apply(struct threads *threads, const struct record *record, u64 time)
{
	struct thread *thread;

	switch (record->kind) {
	case RECORD_EXEC:
	case RECORD_RENAME:
		thread = threads__get(threads, record->pid, record->tid);
		thread->comm = strings__intern(threads->names, record->comm);
		thread->exit_time = 0;
		break;
	case RECORD_FORK:
	case RECORD_THREAD_START:
		start(threads, record);
		break;
	case RECORD_EXIT:
	case RECORD_THREAD_EXIT:
		threads__get(threads, record->pid, record->tid)->exit_time = time;
		threads->exited++;
		break;
	default:
		break;
	}
}

void threads__forget(struct threads *threads, u64 time, struct table *pids)
{
	struct table old = threads->by_tid;

	threads->by_tid = TABLE_OF(struct thread);
	threads->exited = 0;
	table_for_each(struct thread, thread, &old) {
		if (thread->exit_time && thread->exit_time < time)
			continue;
		*(struct thread *)table__intern(&threads->by_tid, &thread->key) = *thread;
		table__intern(pids, &thread->pid);
	}
	table__free(&old);
}
