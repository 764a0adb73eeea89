/* The device: each record written to it is sampled in the writer, before the write returns. */
#include <linux/miscdevice.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include "pmu.h"

static bool is_valid(const struct record *record)
{
	return record->op <= RECORD_OTHER && record->branch_count <= RECORD_MAX_BRANCHES;
}

/* A throttled event is waited for, so that no record is dropped. */
static int play(const struct record *record)
{
	bool raised = false;

	while (!raised) {
		if (fatal_signal_pending(current))
			return -EINTR;
		local_irq_disable();
		raised = raise_record(record, task_pt_regs(current), true);
		local_irq_enable();
		cond_resched();
	}
	return 0;
}

static ssize_t write_records(struct file *file, const char __user *bytes, size_t size,
			     loff_t *position)
{
	struct record record;

	if (size % sizeof(record) != 0)
		return -EINVAL;
	for (size_t done = 0; done < size; done += sizeof(record)) {
		int error;

		if (copy_from_user(&record, bytes + done, sizeof(record)))
			return -EFAULT;
		error = is_valid(&record) ? play(&record) : -EINVAL;
		if (error)
			return error;
	}
	return size;
}

static const struct file_operations script_operations = {
	.owner = THIS_MODULE,
	.write = write_records,
};

static struct miscdevice script_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = RECORD_DEVICE,
	.fops = &script_operations,
	.mode = 0222,
};

int script_start(void)
{
	return misc_register(&script_device);
}

void script_stop(void)
{
	misc_deregister(&script_device);
}
