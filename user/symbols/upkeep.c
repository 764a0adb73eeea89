#include "symbols/upkeep.h"

#include "base/units.h"
#include "symbols/held.h"

/* A held file keeps its file system busy, so this is short. */
#define MAX_IDLE_TIME (20 * NS_PER_SECOND)
#define MAX_IDLE_BINARIES 128

static bool leads_to_binary(void *record, void *context UNUSED)
{
	const struct inode_entry *entry = record;

	return entry->binary && !entry->binary->is_over;
}

void binaries__sweep(struct binaries *binaries)
{
	size_t vacant = binaries->vacant.len;

	binaries_for_each(binary, binaries) {
		if (binary->is_over)
			vec_push(&binaries->vacant, binary->id);
	}
	if (vacant != binaries->vacant.len)
		table__filter(&binaries->by_inode, leads_to_binary, NULL);
	for (size_t i = vacant; i < binaries->vacant.len; i++) {
		struct binary **slot = &binaries->all.items[binaries->vacant.items[i]];

		binaries__end_loan(*slot);
		held__let_go(*slot);
		binary__free(*slot);
		*slot = NULL;
	}
	builds__prune(&binaries->builds);
	binaries_for_each(binary, binaries)
		roots__want(&binaries->roots, binary->origin.root);
	roots__release_unwanted(&binaries->roots);
}

static bool may_run_again(const struct binary *binary, u64 now)
{
	struct stat status;

	return binary->last_wanted + MAX_IDLE_TIME > now && !binary->origin.copy &&
	       binary->fd >= 0 && fstat(binary->fd, &status) == 0 && status.st_nlink;
}

void binaries__note_wanted(struct binaries *binaries, u64 now)
{
	binaries_for_each(binary, binaries) {
		if (binary->origin.wanted)
			binary->last_wanted = now;
		binary->origin.wanted = false;
	}
}

void binaries__forget_unwanted(struct binaries *binaries, u64 now)
{
	u32 idle = 0;

	binaries_for_each(binary, binaries) {
		if (!binary->origin.wanted && !binary->origin.sampled && binary != binaries->vdso)
			binary->is_over = !may_run_again(binary, now) || ++idle > MAX_IDLE_BINARIES;
	}
	binaries__sweep(binaries);
}

size_t binaries__table_bytes(const struct binaries *binaries)
{
	size_t bytes = 0;

	binaries_for_each(binary, binaries)
		bytes += binary__table_bytes(binary);
	vec_for_each(build, &binaries->builds.all)
		bytes += build__table_bytes(*build);
	return bytes;
}

static int compare_uses(const void *a, const void *b)
{
	return COMPARE((*(struct binary *const *)a)->last_use,
		       (*(struct binary *const *)b)->last_use);
}

static bool is_latest_copy(const struct binary *binary)
{
	vec_for_each(copy, &binary->build->copies) {
		if ((*copy)->last_use > binary->last_use)
			return false;
	}
	return true;
}

void binaries__shed_tables(struct binaries *binaries, size_t max_bytes)
{
	AUTO_VEC VEC(struct binary *) by_use = {};
	size_t bytes = binaries__table_bytes(binaries);

	if (bytes <= max_bytes)
		return;
	binaries_for_each(binary, binaries)
		vec_push(&by_use, binary);
	vec_sort(&by_use, compare_uses);
	for (size_t i = 0; i < by_use.len && bytes > max_bytes; i++) {
		struct binary *binary = by_use.items[i];

		bytes -= binary__table_bytes(binary);
		binary__drop_tables(binary);
		if (binary->build && is_latest_copy(binary)) {
			bytes -= build__table_bytes(binary->build);
			build__drop_tables(binary->build);
		}
	}
}
