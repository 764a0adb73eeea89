#include "host/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

#define DELETED_SUFFIX " (deleted)"
#define START_TIME_FIELD 22
#define LOWEST_64BIT_ADDRESS (1ULL << 32)

bool process__status(u32 tid, struct task_status *status)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/%u/status", tid);
	char line[256];

	*status = (struct task_status){};
	while (file && !status->pid && fgets(line, sizeof(line), file)) {
		if (text__starts_with(line, "State:\t")) {
			status->exited = line[7] == 'Z' || line[7] == 'X';
			status->busy = line[7] == 'R' || line[7] == 'D';
		} else if (text__starts_with(line, "Tgid:\t")) {
			status->pid = strtoul(line + 6, NULL, 10);
		}
	}
	file__line(status->comm, sizeof(status->comm), "/proc/%u/comm", tid);
	return status->pid != 0;
}

static u64 birth_date(u32 pid)
{
	char line[1024];
	const char *at =
		file__line(line, sizeof(line), "/proc/%u/stat", pid) ? strrchr(line, ')') : NULL;
	struct timespec uptime;
	u64 date = clock__wall();

	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');
	clock_gettime(CLOCK_BOOTTIME, &uptime);
	date -= clock__nanoseconds(uptime);
	return at ? date + strtoull(at, NULL, 10) * (NS_PER_SECOND / sysconf(_SC_CLK_TCK)) : date;
}

bool process__identify(u32 pid, struct process_identity *identity)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/%u/status", pid);
	struct process_identity found = { .inner_pid = pid };
	AUTO_FREE char *line = NULL;
	bool has_uids = false;
	size_t capacity = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (text__starts_with(line, "Uid:\t")) {
			found.uids[0] = strtoul(strchr(line, '\t'), NULL, 10);
			found.uids[1] = strtoul(strrchr(line, '\t'), NULL, 10);
			has_uids = true;
		} else if (text__starts_with(line, "NStgid:\t")) {
			found.inner_pid = strtoul(strrchr(line, '\t'), NULL, 10);
		}
	}
	if (!has_uids || !found.inner_pid)
		return false;
	found.born = birth_date(pid);
	*identity = found;
	return true;
}

void process__threads(u32 pid, vec_u32 *tids)
{
	const struct dirent *entry;
	DIR *directory;
	char path[32];
	u64 tid;

	snprintf(path, sizeof(path), "/proc/%u/task", pid);
	directory = opendir(path);
	if (!directory)
		return;
	while ((entry = readdir(directory))) {
		if (units__parse_number(entry->d_name, &tid))
			vec_push(tids, tid);
	}
	closedir(directory);
}

int process__open_root(u32 tid)
{
	return file__handle("/proc/%u/root", tid);
}

static bool has_root(u32 tid)
{
	AUTO_CLOSE int root = process__open_root(tid);

	return root >= 0;
}

u32 process__living_thread(u32 pid)
{
	AUTO_VEC vec_u32 tids = {};

	if (!has_root(pid) && errno == ENOENT)
		process__threads(pid, &tids);
	vec_for_each(tid, &tids) {
		if (has_root(*tid))
			return *tid;
	}
	return pid;
}

bool process__check_procfs(struct error *error)
{
	char self[16] = "";
	u64 pid;

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 && units__parse_number(self, &pid) &&
	    pid == (u64)getpid())
		return true;
	return fail(error, "/proc does not show this pid namespace (mount -t proc proc /proc)");
}

/* Reads a number that `terminator` must follow, and steps over both. */
static bool take_number(char **text, int base, char terminator, u64 *value)
{
	char *start = *text;

	*value = strtoull(start, text, base);
	if (*text == start || **text != terminator)
		return false;
	++*text;
	return true;
}

bool mapping__parse(char *line, struct mapping *mapping)
{
	u64 major, minor;

	*mapping = (struct mapping){};
	if (!take_number(&line, 16, '-', &mapping->start) ||
	    !take_number(&line, 16, ' ', &mapping->end) || strnlen(line, 5) < 5)
		return false;
	mapping->executable = line[2] == 'x';
	mapping->shared = line[3] == 's';
	line += 5;
	if (!take_number(&line, 16, ' ', &mapping->offset) ||
	    !take_number(&line, 16, ':', &major) || !take_number(&line, 16, ' ', &minor) ||
	    !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	mapping->device = makedev(major, minor);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	mapping->path = line;
	return mapping->start < mapping->end;
}

bool mapping__is_wide_vdso(const struct mapping *mapping)
{
	return strcmp(mapping->path, "[vdso]") == 0 && mapping->start >= LOWEST_64BIT_ADDRESS;
}

bool mapping__trim_deleted(char *path)
{
	size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

	if (length <= suffix || strcmp(path + length - suffix, DELETED_SUFFIX) != 0)
		return false;
	path[length - suffix] = '\0';
	return true;
}

/* Returns how many mappings the thread has, or -1. */
static long visit_thread_mappings(u32 pid, u32 tid, mapping_visitor *visit, void *context)
{
	AUTO_FCLOSE FILE *file = file__open("/proc/%u/task/%u/maps", pid, tid);
	AUTO_FREE char *line = NULL;
	struct mapping mapping;
	size_t capacity = 0;
	long count = 0;

	while (file && getline(&line, &capacity, file) > 0) {
		if (mapping__parse(line, &mapping)) {
			visit(context, &mapping);
			count++;
		}
	}
	return file ? count : -1;
}

bool process__visit_mappings(u32 pid, mapping_visitor *visit, void *context)
{
	long count = visit_thread_mappings(pid, pid, visit, context);
	AUTO_VEC vec_u32 tids = {};

	/* A main thread that has exited shows nothing, though the others run on. */
	if (count == 0)
		process__threads(pid, &tids);
	vec_for_each(tid, &tids) {
		if (*tid != pid && visit_thread_mappings(pid, *tid, visit, context) > 0)
			break;
	}
	return count >= 0;
}

int process__open_memory(u32 pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", pid);
	return open(path, O_RDONLY | O_CLOEXEC);
}
