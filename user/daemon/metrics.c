#include "daemon/metrics.h"

#include <pthread.h>

#include "base/thread.h"
#include "daemon/metrics_series.h"
#include "daemon/metrics_status.h"
#include "export/prometheus.h"
#include "profile/event.h"
#include "profile/stacks.h"

struct event_ledger {
	char *name;
	u64 lost[LOSS_COUNT];
	u64 lost_addresses;
	u64 throttles;
	u64 stacks[CUT_COUNT];
	bool has_stacks;
};

struct metrics {
	pthread_mutex_t lock;
	struct series_set series;
	VEC(struct event_ledger) ledgers;
	u64 lost_mapping_records;
	u64 lost_allocations;
};

struct metrics *metrics__new(void)
{
	struct metrics *metrics = NEW(struct metrics);

	pthread_mutex_init(&metrics->lock, NULL);
	return metrics;
}

void metrics__free(struct metrics **pointer)
{
	struct metrics *metrics = *pointer;

	if (!metrics)
		return;
	vec_for_each(ledger, &metrics->ledgers)
		free(ledger->name);
	vec_free(&metrics->ledgers);
	series_set__free(&metrics->series);
	pthread_mutex_destroy(&metrics->lock);
	free(metrics);
	*pointer = NULL;
}

static struct event_ledger *ledger_of(struct metrics *metrics, const char *name)
{
	vec_for_each(ledger, &metrics->ledgers) {
		if (strcmp(ledger->name, name) == 0)
			return ledger;
	}
	vec_push(&metrics->ledgers, (struct event_ledger){ .name = alloc__string(name) });
	return &metrics->ledgers.items[metrics->ledgers.len - 1];
}

static void add_stacks(struct event_ledger *ledger, const struct event *event,
		       const struct profile *window)
{
	struct stack_counts counts = event__count_stacks(event, window);

	for (enum stack_cut cut = 0; cut < CUT_COUNT; cut++) {
		ledger->stacks[cut] += counts.by_cut[cut];
		ledger->has_stacks |= counts.by_cut[cut] != 0;
	}
}

void metrics__add(struct metrics *metrics, const struct profile *window)
{
	HOLD(&metrics->lock);

	series_set__add(&metrics->series, window);
	vec_for_each(event, &window->events) {
		struct event_ledger *ledger = ledger_of(metrics, (*event)->name);

		for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
			ledger->lost[loss] += (*event)->lost[loss];
		ledger->lost_addresses += (*event)->lost_addresses;
		ledger->throttles += (*event)->hardware.throttles;
		add_stacks(ledger, *event, window);
	}
	metrics->lost_mapping_records += window->info.lost_mapping_records;
	metrics->lost_allocations += window->info.allocs.lost;
}

static void write_by_cause(FILE *out, const char *name, const struct event_ledger *ledger,
			   const char *cause, u64 count)
{
	char text[2 * LABEL_TEXT_SIZE];
	struct writer labels = writer__over(text, sizeof(text));

	prometheus__add_label(&labels, "event", ledger->name);
	prometheus__add_label(&labels, "cause", cause);
	prometheus__write(out, name, text, (double)count);
}

static void write_lost_samples(const struct metrics *metrics, FILE *out)
{
	const char *name = "memtrace_lost_samples_total";

	prometheus__begin(out, name, "Samples that are in no window.");
	vec_for_each(ledger, &metrics->ledgers) {
		for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
			write_by_cause(out, name, ledger, loss__name(loss), ledger->lost[loss]);
	}
}

/* Only the store folds stacks, and that is later. */
static void write_truncated_stacks(const struct metrics *metrics, FILE *out)
{
	const char *name = "memtrace_truncated_stacks_total";

	prometheus__begin(out, name, "Samples whose stacks were cut short.");
	vec_for_each(ledger, &metrics->ledgers) {
		if (!ledger->has_stacks)
			continue;
		for (enum stack_cut cut = CUT_NONE + 1; cut < CUT_COUNT; cut++) {
			if (cut != CUT_FOLDED)
				write_by_cause(out, name, ledger, stack_cut__name(cut),
					       ledger->stacks[cut]);
		}
	}
}

static void write_other_losses(const struct metrics *metrics, FILE *out)
{
	const char *name = "memtrace_lost_addresses_total";

	prometheus__begin(out, name, "Samples that were kept without their data address.");
	vec_for_each(ledger, &metrics->ledgers)
		prometheus__write_by(out, name, "event", ledger->name,
				     (double)ledger->lost_addresses);
	name = "memtrace_throttles_total";
	prometheus__begin(out, name, "How often the kernel paused a hardware event.");
	vec_for_each(ledger, &metrics->ledgers)
		prometheus__write_by(out, name, "event", ledger->name, (double)ledger->throttles);
	name = "memtrace_lost_records_total";
	prometheus__begin(out, name, "Lost records of what samples are named by.");
	prometheus__write_by(out, name, "kind", "mapping", (double)metrics->lost_mapping_records);
	prometheus__write_by(out, name, "kind", "allocation", (double)metrics->lost_allocations);
}

void metrics__write(struct metrics *metrics, const struct status *status, FILE *out)
{
	pthread_mutex_lock(&metrics->lock);
	series_set__write(&metrics->series, out);
	write_lost_samples(metrics, out);
	write_truncated_stacks(metrics, out);
	write_other_losses(metrics, out);
	pthread_mutex_unlock(&metrics->lock);
	status__write_metrics(status, out);
}
