/* A unit's events/, format/, caps/ and cpus under /sys/bus/event_source/devices. */
#include <linux/device.h>
#include <linux/slab.h>

#include "pmu.h"

#define MAX_FOLDERS 4
#define MAX_FILES 8

struct folder {
	struct attribute_group group;
	struct attribute *list[MAX_FILES + 1];
	struct perf_pmu_events_attr files[MAX_FILES];
};

struct description {
	const struct attribute_group *groups[MAX_FOLDERS + 1];
	struct folder folders[MAX_FOLDERS];
	unsigned int count;
	char cpus[32];
};

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
	return sysfs_emit(page, "%s\n",
			  container_of(attribute, struct perf_pmu_events_attr, attr)->event_str);
}

/* Without a name, the files lie in the PMU's own folder. */
static void add_folder(struct description *description, const char *name,
		       const struct sysfs_text *texts)
{
	struct folder *folder = &description->folders[description->count];

	if (!texts)
		return;
	for (int i = 0; texts[i].name && !WARN_ON(i == MAX_FILES); i++) {
		folder->files[i] = (struct perf_pmu_events_attr){
			.attr = { .attr = { texts[i].name, 0444 }, .show = show_text },
			.event_str = texts[i].text,
		};
		folder->list[i] = &folder->files[i].attr.attr;
	}
	folder->group = (struct attribute_group){ .name = name, .attrs = folder->list };
	description->groups[description->count++] = &folder->group;
}

int sysfs_describe(struct unit *unit)
{
	struct description *description = kzalloc(sizeof(*description), GFP_KERNEL);

	if (!description)
		return -ENOMEM;
	add_folder(description, "events", unit->model->events);
	add_folder(description, "format", unit->model->format);
	add_folder(description, "caps", unit->model->caps);
	if (unit->model->cores != EVERY_CORE) {
		const struct sysfs_text cpus[] = { { "cpus", description->cpus }, {} };

		scnprintf(description->cpus, sizeof(description->cpus), "%*pbl",
			  cpumask_pr_args(&unit->cpus));
		add_folder(description, NULL, cpus);
	}
	unit->pmu.attr_groups = description->groups;
	return 0;
}

void sysfs_free(struct unit *unit)
{
	/* The list is the description's first member. */
	kfree(unit->pmu.attr_groups);
}
