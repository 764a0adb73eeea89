#include "symbols/builds.h"

#include <signal.h>
#include <sys/resource.h>

#include "symbols/binaries.h"
#include "symbols/mini_debug.h"

/* Binaries take up to 4,096 descriptors, and leave few to spare if the limit is lower. */
#define AMPLE_DESCRIPTORS 16384
#define MANY_DEBUG_FILES 4096
#define FEW_DEBUG_FILES 8

struct known_build {
	struct build_key {
		char id[2 * MAX_BUILD_ID_BYTES];
		u64 layout; /* some builds pass one made-up id to the linker for every program */
	} key;
	struct build *build;
};

size_t build__table_bytes(const struct build *build)
{
	return symbol_table__bytes(&build->functions) + symbol_table__bytes(&build->variables);
}

void build__drop_tables(struct build *build)
{
	symbol_table__free(&build->functions);
	symbol_table__free(&build->variables);
}

static void drop_symbols(struct build *build)
{
	build__drop_tables(build);
	build->has_mini = false;
	build->symbol_copy = NULL;
	build->symbols_from_debug = build->symbols_are_chosen = false;
}

void build__stop_reader(struct build *build)
{
	int death;

	if (!build->reader.pid)
		return;
	build->owner->readers--;
	death = worker__stop(&build->reader);
	build->is_too_slow |= death == SIGPROF;
	/* What stops a service, or comes from a terminal, reaches its children too. */
	build->was_cut_short |=
		death == SIGPROF || death == SIGTERM || death == SIGINT || death == SIGHUP;
	build->owner->reader_time += build->reader.cpu_time;
}

static void free_build(struct build *build)
{
	build__stop_reader(build);
	drop_symbols(build);
	debug_file__close(&build->debug);
	vec_free(&build->copies);
	vec_free(&build->focus);
	free(build);
}

static bool has_copies(void *known, void *context UNUSED)
{
	return ((struct known_build *)known)->build->copies.len;
}

void builds__prune(struct builds *builds)
{
	size_t kept = 0;

	vec_for_each(build, &builds->holding) {
		if ((*build)->copies.len)
			builds->holding.items[kept++] = *build;
	}
	builds->holding.len = kept;
	table__filter(&builds->by_id, has_copies, NULL);
	kept = 0;
	vec_for_each(build, &builds->all) {
		if ((*build)->copies.len)
			builds->all.items[kept++] = *build;
		else
			free_build(*build);
	}
	builds->all.len = kept;
}

void builds__free(struct builds *builds)
{
	vec_for_each(build, &builds->all)
		free_build(*build);
	vec_free(&builds->all);
	table__free(&builds->by_id);
	vec_free(&builds->holding);
}

static struct build *add_build(struct builds *builds)
{
	struct build *build = NEW(struct build);

	build->owner = builds;
	build->debug.fd = -1;
	vec_push(&builds->all, build);
	return build;
}

static struct build *shared_build(struct builds *builds, const struct binary *binary)
{
	struct build_key key = { .layout = binary->successions };
	struct known_build *known;

	memcpy(key.id, binary__build_id(binary), strnlen(binary__build_id(binary), sizeof(key.id)));
	vec_for_each(segment, &binary->segments)
		key.layout =
			hash__bytes((u64[]){ key.layout, segment->address, segment->memory_size },
				    3 * sizeof(u64));
	if (!builds->by_id.len)
		builds->by_id = TABLE_OF(struct known_build);
	known = table__intern(&builds->by_id, &key);
	return known->build = known->build ?: add_build(builds);
}

/* Counts a debug file that has just been opened. One that is closed can be opened again. */
static void hold(struct build *build)
{
	struct builds *builds = build->owner;
	struct rlimit limit = {};
	struct build *earliest;

	if (vec_contains(&builds->holding, build))
		return;
	getrlimit(RLIMIT_NOFILE, &limit);
	vec_push(&builds->holding, build);
	if (builds->holding.len <=
	    (limit.rlim_cur >= AMPLE_DESCRIPTORS ? MANY_DEBUG_FILES : FEW_DEBUG_FILES))
		return;
	earliest = builds->holding.items[0];
	vec_remove(&builds->holding, 0, 1);
	if (earliest != build && earliest->debug.fd >= 0)
		close(take_fd(&earliest->debug.fd));
}

static int debug_descriptor(struct build *build)
{
	bool was_closed = build->debug.fd < 0;
	int fd = debug_file__descriptor(&build->debug);

	if (was_closed && fd >= 0)
		hold(build);
	return fd;
}

static bool is_complete(const struct debug_file *file)
{
	return file->symtab_bytes && file->has_dwarf;
}

/* Takes the file, and keeps it if it is the first, or complete. */
static void offer(struct build *build, struct debug_file *file)
{
	if (build->debug.path && !is_complete(file)) {
		debug_file__close(file);
		return;
	}
	if (build->symbols_from_debug)
		drop_symbols(build);
	debug_file__close(&build->debug);
	build->debug = *file;
	hold(build);
}

static void search_locally(struct build *build, struct binary *copy)
{
	struct debug_file found;

	if (!is_complete(&build->debug) && !(copy->symtab_bytes && copy->has_dwarf) &&
	    debug_files__find(copy, &found))
		offer(build, &found);
}

struct build *builds__of(struct binary *binary)
{
	struct builds *builds = &binary->owner->builds;

	if (binary->build)
		return binary->build;
	binary->build = binary__build_id(binary) ? shared_build(builds, binary) : add_build(builds);
	vec_push(&binary->build->copies, binary);
	search_locally(binary->build, binary);
	binary->build->searched_in_hurry |= builds->hurried;
	binary->build->symbols_are_chosen &= build__has_symtab(binary->build);
	return binary->build;
}

void builds__forget(struct binary *binary)
{
	struct build *build = binary->build;

	if (!build)
		return;
	for (size_t i = build->copies.len; i--;) {
		if (build->copies.items[i] == binary)
			vec_remove(&build->copies, i, 1);
	}
	if (build->reader_copy == binary)
		build->reader_copy = NULL;
	if (build->symbol_copy == binary)
		drop_symbols(build);
	if (build->debug.seen_by == binary) {
		debug_file__close(&build->debug);
		/* Another copy may have one beside it. */
		build->searched_in_hurry = true;
	}
	if (build->symbols_from_debug && !build->debug.path)
		drop_symbols(build);
}

void builds__stop_hurrying(struct builds *builds)
{
	vec_for_each(build, &builds->all) {
		symbol_table__is_ready(&(*build)->functions, true);
		symbol_table__is_ready(&(*build)->variables, true);
		(*build)->symbols_are_chosen = false;
	}
	builds->hurried = false;
}

/* A debug file may have been installed during the run, or been too large to check in a hurry. */
static void search_again(struct build *build)
{
	vec_for_each(copy, &build->copies) {
		if (build->searched_in_hurry)
			search_locally(build, *copy);
	}
	build->searched_in_hurry = false;
}

static void ask_servers(struct build *build)
{
	struct binary *first = build->copies.len ? build->copies.items[0] : NULL;
	AUTO_FREE char *path = NULL;
	struct debug_file found;

	if (build->asked_servers || !first || !binary__build_id(first))
		return;
	build->asked_servers = true;
	path = debuginfod__fetch(build->owner->debuginfod, FETCH_DEBUG_FILE,
				 binary__build_id(first), first->name);
	if (path && debug_files__take(path, binary__build_id(first), &found))
		offer(build, &found);
}

/* Of the copies that can still be read, the first with the most symbols. */
static struct binary *best_copy(const struct build *build)
{
	struct binary *best = NULL;

	vec_for_each(copy, &build->copies) {
		if ((!best || (*copy)->symtab_bytes > best->symtab_bytes) &&
		    binaries__descriptor(*copy) >= 0)
			best = *copy;
	}
	return best;
}

/* strip can leave a part of .symtab, so the larger table is the better one. */
static void choose_symbols(struct build *build)
{
	bool hurried = build->owner->hurried, from_debug;
	struct binary *copy;
	u64 own_bytes;

	if (!hurried)
		search_again(build);
	copy = best_copy(build);
	own_bytes = copy ? copy->symtab_bytes : 0;
	if (!hurried && !own_bytes && !build->debug.symtab_bytes)
		ask_servers(build);
	from_debug = build->debug.symtab_bytes > own_bytes && debug_descriptor(build) >= 0;
	if (from_debug != build->symbols_from_debug || (!from_debug && copy != build->symbol_copy))
		drop_symbols(build);
	build->symbols_from_debug = from_debug;
	build->symbol_copy = from_debug ? NULL : copy;
	build->symbols_are_chosen = true;
	if (own_bytes || from_debug || hurried || build->has_mini)
		return;
	build->has_mini = mini_debug__is_in(build__symbol_file(build));
	if (build->has_mini)
		symbol_table__free(&build->functions);
}

struct build *builds__with_symbols(struct binary *binary)
{
	struct build *build = builds__of(binary);

	if (!build->symbols_are_chosen)
		choose_symbols(build);
	return build;
}

int build__symbol_file(struct build *build)
{
	if (build->symbols_from_debug)
		return debug_descriptor(build);
	return build->symbol_copy ? binaries__descriptor(build->symbol_copy) : -1;
}

bool build__has_symtab(const struct build *build)
{
	return build->symbols_from_debug ||
	       (build->symbol_copy && build->symbol_copy->symtab_bytes);
}

bool build__find_dwarf(struct build *build, struct debug_file *file)
{
	vec_for_each(item, &build->copies) {
		struct binary *copy = *item;

		if (copy->has_dwarf && binaries__descriptor(copy) >= 0) {
			*file = (struct debug_file){ .fd = copy->fd,
						     .path = copy->path,
						     .seen_by = copy,
						     .status = copy->status };
			return true;
		}
	}
	search_again(build);
	if (!build->debug.has_dwarf)
		ask_servers(build);
	if (!build->debug.has_dwarf || debug_descriptor(build) < 0)
		return false;
	*file = build->debug;
	return true;
}
