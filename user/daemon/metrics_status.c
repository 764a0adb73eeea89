#include "daemon/metrics_status.h"

#include "base/file.h"
#include "export/prometheus.h"

/* A window is overdue after two intervals and this, which leaves time to name its code. */
#define GRACE (30 * NS_PER_SECOND)

/* One series. Those of a metric follow its first, which has its name, help and label. */
struct figure {
	const char *name, *help, *label, *label_value;
	double value;
};

#define PLAIN(name, help, value)                                    \
	{                                                           \
		"memtrace_" name, help, NULL, NULL, (double)(value) \
	}
#define BY(name, help, label, label_value, value)                           \
	{                                                                   \
		"memtrace_" name, help, label, label_value, (double)(value) \
	}
#define AND(label_value, value)                                \
	{                                                      \
		NULL, NULL, NULL, label_value, (double)(value) \
	}

static void write_figures(FILE *out, const struct figure *figures, size_t count)
{
	const struct figure *first = figures;

	for (const struct figure *figure = figures; figure < figures + count; figure++) {
		if (figure->name) {
			first = figure;
			prometheus__begin(out, first->name, first->help);
		}
		prometheus__write_by(out, first->name, first->label, figure->label_value,
				     figure->value);
	}
}

static double seconds(u64 nanoseconds)
{
	return (double)nanoseconds / NS_PER_SECOND;
}

static void write_resident_memory(FILE *out)
{
	const char *resident;
	char line[256];
	struct figure figure = PLAIN("resident_memory_bytes", "The daemon's resident memory.", 0);

	if (!file__line(line, sizeof(line), "/proc/self/statm") || !(resident = strchr(line, ' ')))
		return;
	figure.value = strtod(resident, NULL) * getpagesize();
	write_figures(out, &figure, 1);
}

/* clang-format off */
static void write_cost(FILE *out, const struct status *status)
{
	const struct run_health *health = &status->health;
	const struct figure figures[] = {
		BY("cost_seconds_total", "CPU time that is held against the budget.", "part",
		   "interrupts", seconds(health->cost.interrupt_time)),
		AND("bpf", seconds(health->cost.program_time)),
		AND("records", seconds(health->cost.record_time)),
		AND("daemon", seconds(status->own_time)),
		PLAIN("interrupts_total", "Sampling interrupts.", health->cost.interrupts),
		PLAIN("budget_ratio", "The share of all CPUs' time that it may take.", status->budget),
		PLAIN("cost_ratio", "The share that it took in the last window.", status->spent),
		PLAIN("sampling_frequency_hertz", "Samples a second on a busy CPU.", health->frequency),
		PLAIN("map_memory_bytes", "BPF maps and perf rings.", health->map_bytes),
		PLAIN("mapped_memory_bytes", "The part of them that counts as resident.",
		      health->mapped_bytes),
	};

	write_figures(out, figures, ARRAY_SIZE(figures));
	write_resident_memory(out);
}

static void write_run(FILE *out, const struct status *status)
{
	const struct figure figures[] = {
		PLAIN("start_time_seconds", "When the daemon started.", seconds(status->start_time)),
		PLAIN("interval_seconds", "The length of a window.", seconds(status->interval)),
		PLAIN("online_cpus", "The machine's CPUs.", status->health.online_cpus),
		PLAIN("cpu_changes_total", "CPUs that came or went.", status->health.cpu_changes),
		PLAIN("processes_total", "Processes that started or called exec.",
		      status->health.processes),
		PLAIN("record_pauses_total", "Times that records of mappings were off for the budget.",
		      status->health.record_pauses),
		PLAIN("records_paused", "1 while they are off, else 0.", status->health.lacks_records),
		PLAIN("unread_processes_total", "Sampled processes that ended unread meanwhile.",
		      status->health.missed_processes),
		PLAIN("process_storms_total", "Storms of short-lived processes.", status->process_storms),
		PLAIN("clock_steps_total", "Steps of the wall clock.", status->clock_steps),
		BY("reloads_total", "Reloads of the settings.", "result", "ok", status->reloads),
		AND("failed", status->failed_reloads),
	};

	write_figures(out, figures, ARRAY_SIZE(figures));
}

static void write_store(FILE *out, const struct status *status)
{
	const struct archive_stats *store = &status->store;
	const struct figure figures[] = {
		PLAIN("windows_committed_total", "Windows that the store took.", status->windows),
		PLAIN("last_commit_time_seconds", "When it took the last; 0 before the first.",
		      seconds(status->commit_time)),
		PLAIN("write_failures_total", "Writes to the store that failed.", status->write_failures),
		PLAIN("store_writable", "0 if the last write failed, else 1.", !status->cannot_write),
		PLAIN("unstored_windows_total", "Windows that never reached the store.",
		      status->lost_windows),
		PLAIN("unstored_samples_total", "Their samples.", status->lost_samples),
		PLAIN("store_size_bytes", "The size of the store's files.", store->bytes),
		PLAIN("store_log_size_bytes", "The part of them in its write-ahead log.",
		      store->log_bytes),
		PLAIN("slimmed_windows_total", "Windows that were stored with fewer rows.",
		      store->slimmed),
		PLAIN("store_windows", "The windows in the store.", store->windows),
		PLAIN("store_last_window_id", "The id of the newest.", store->last_window),
		PLAIN("store_oldest_time_seconds", "When the oldest began; 0 if there is none.",
		      seconds(store->oldest_time)),
		BY("store_removed_windows_total", "Windows that left the store.", "cause",
		   "rolled_up", store->rolled_up),
		AND("expired", store->expired),
		AND("evicted", store->evicted),
	};

	write_figures(out, figures, ARRAY_SIZE(figures));
}

static void write_push(FILE *out, const struct push_counts *push)
{
	const struct figure figures[] = {
		BY("push_windows_total", "Windows that --push is done with.", "result",
		   "sent", push->sent),
		AND("refused", push->refused),
		AND("dropped", push->dropped),
		PLAIN("push_retries_total", "Tries that had to be repeated.", push->retries),
		PLAIN("push_backlog_windows", "Windows that wait to be sent.", push->backlog),
	};

	write_figures(out, figures, ARRAY_SIZE(figures));
}
/* clang-format on */

void status__write_metrics(const struct status *status, FILE *out)
{
	write_cost(out, status);
	write_run(out, status);
	write_store(out, status);
	if (status->pushes)
		write_push(out, &status->push);
}

bool status__is_healthy(const struct status *status, u64 now, struct error *why)
{
	u64 silence = now - MIN(now, status->commit_clock);

	if (status->cannot_write)
		return fail(why, "the store cannot be written (the daemon's log has the cause)");
	if (!status->interval)
		return fail(why, "the daemon is starting");
	return silence <= 2 * status->interval + GRACE ||
	       fail(why,
		    "windows are overdue: none was committed for %.0f s, and the interval is %g s",
		    seconds(silence), seconds(status->interval));
}
