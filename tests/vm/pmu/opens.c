/* Remembers every event that was asked for, so that a test can compare two tools' requests. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "pmu.h"

struct open {
	struct list_head link;
	int id, leader; /* the leader is -1 if it is not one of ours */
	int result, opener, task, cpu;
	const char *pmu;
	struct perf_event_attr attr;
	struct open_counts counts;
};

static LIST_HEAD(opens);
static DEFINE_MUTEX(opens_lock);
static int open_count;

static int leader_id(const struct perf_event *event)
{
	const struct perf_event *leader = event->group_leader;

	return leader->pmu == event->pmu ? ((struct open *)leader->pmu_private)->id : -1;
}

int opens_add(struct perf_event *event, int result)
{
	struct open *open;

	if (event->parent) {
		event->pmu_private = event->parent->pmu_private;
		return result;
	}
	open = kzalloc(sizeof(*open), GFP_KERNEL);
	if (!open)
		return -ENOMEM;
	event->pmu_private = open;
	open->result = result;
	open->opener = task_tgid_nr(current);
	open->task = event->hw.target ? task_pid_nr(event->hw.target) : -1;
	open->cpu = event->cpu;
	open->pmu = event->pmu->name;
	open->attr = event->attr;

	mutex_lock(&opens_lock);
	open->id = open_count++;
	open->leader = leader_id(event);
	list_add_tail(&open->link, &opens);
	mutex_unlock(&opens_lock);
	return result;
}

struct open_counts *opens_counts(const struct perf_event *event)
{
	return &((struct open *)event->pmu_private)->counts;
}

static void show_open(struct seq_file *file, const struct open *open)
{
	const struct perf_event_attr *attr = &open->attr;

	seq_printf(file, "id=%d leader=%d pmu=%s result=%d opener=%d task=%d cpu=%d", open->id,
		   open->leader, open->pmu, open->result, open->opener, open->task, open->cpu);
	seq_printf(file, " offered=%d raised=%d", atomic_read(&open->counts.offered),
		   atomic_read(&open->counts.raised));
	/* These few are for people. Tests decode the bytes. */
	seq_printf(file, " config=%#llx config1=%llu precise_ip=%d attr=", attr->config,
		   attr->config1, (int)attr->precise_ip);
	for (size_t i = 0; i < sizeof(*attr); i += 8)
		seq_printf(file, "%8phN", (const u8 *)attr + i);
	seq_putc(file, '\n');
}

static int show_opens(struct seq_file *file, void *unused)
{
	const struct open *open;

	mutex_lock(&opens_lock);
	list_for_each_entry(open, &opens, link) show_open(file, open);
	mutex_unlock(&opens_lock);
	return 0;
}

int opens_start(void)
{
	return proc_create_single(RECORD_DEVICE, 0444, NULL, show_opens) ? 0 : -ENOMEM;
}

void opens_stop(void)
{
	struct open *open, *next;

	remove_proc_entry(RECORD_DEVICE, NULL);
	list_for_each_entry_safe(open, next, &opens, link) kfree(open);
}
