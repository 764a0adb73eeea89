/* What a continuous run forgets, and what it must not. */
#include "scratch_store.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/locked_files.h"
#include "base/units.h"
#include "collect/members.h"
#include "collect/recipes.h"
#include "host/state_files.h"
#include "resolve/aging.h"
#include "symbols/symtab.h"
#include "symbols/upkeep.h"

/* No process has these pids. */
#define UNUSED_PID (1U << 23)
#define CODE_START 0x10000

struct run {
	struct profile *profile;
	struct binaries binaries;
	struct resolver resolver;
};

#define AUTO_RUN CLEANUP(free_run) struct run

static struct run *new_run(void)
{
	struct run *run = NEW(struct run);

	run->profile = profile__new();
	binaries__init(&run->binaries, 256);
	run->binaries.continuous = true;
	resolver__init(&run->resolver, run->profile, &run->binaries, 0);
	return run;
}

static void free_run(struct run **run)
{
	resolver__free(&(*run)->resolver);
	binaries__free(&(*run)->binaries);
	profile__free(&(*run)->profile);
	free(*run);
}

static void drain(struct run *run)
{
	processes__forget(&run->resolver.processes, clock__now() + 1);
}

static void end_window(struct run *run)
{
	profile__free(&run->profile);
	run->profile = profile__new();
	resolver__move_to(&run->resolver, run->profile);
	resolver__forget_files(&run->resolver);
}

static void apply(struct run *run, struct record record)
{
	processes__apply(&run->resolver.processes, &record, clock__now());
}

static size_t open_descriptors(void)
{
	size_t count = 0;

	for (int fd = 0; fd < 1024; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* Copies a program to a new path, and has a process run it. The path is then deleted. */
static void run_new_program(struct run *run, u32 pid)
{
	AUTO_CLOSE int from = open("/bin/true", O_RDONLY | O_CLOEXEC), to = -1;
	AUTO_FREE char *folder = getcwd(NULL, 0);
	char path[PATH_MAX];
	struct stat status;

	snprintf(path, sizeof(path), "%s/%u", folder, pid);
	to = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
	for (u8 bytes[PAGE_BYTES], done = false; !done;) {
		ssize_t size = read(from, bytes, sizeof(bytes));

		done = size <= 0 || !file__write_all(to, bytes, size);
	}
	assert_int_equal(fstat(to, &status), 0);
	apply(run, (struct record){ .kind = RECORD_EXEC, .pid = pid, .comm = "new" });
	apply(run, (struct record){ .kind = RECORD_MAPPING,
				    .pid = pid,
				    .mapping = { .start = CODE_START,
						 .end = CODE_START + PAGE_UP(status.st_size),
						 .device = status.st_dev,
						 .inode = status.st_ino,
						 .executable = true,
						 .path = path } });
	unlink(path);
}

static struct binary *sample(struct run *run, u32 pid, u64 address)
{
	u64 now = clock__now();

	return resolver__code(&run->resolver, processes__at(&run->resolver.processes, pid, now),
			      address, false, (struct time_range){ now, now })
		.file;
}

TEST(programs_that_have_ended_leave_nothing_behind)
{
	IN_NEW_DIRECTORY;
	size_t descriptors = open_descriptors();
	AUTO_RUN *run = new_run();

	for (u32 pid = UNUSED_PID; pid < UNUSED_PID + 200; pid++) {
		struct binary *file;

		run_new_program(run, pid);
		file = sample(run, pid, CODE_START);
		assert_true(file->opened);
		file->lent = LENT;
		apply(run, (struct record){ .kind = RECORD_EXIT, .pid = pid });
		drain(run);
		drain(run);
		/* Its window is yet to be named. */
		processes__release_files(&run->resolver.processes);
		assert_true(binaries__descriptor(file) >= 0);
		if ((pid - UNUSED_PID) % 10 == 9)
			end_window(run);
	}
	assert_int_equal(run->resolver.processes.by_pid.len, 0);
	assert_int_equal(binaries__count(&run->binaries), 0);
	assert_int_equal(run->binaries.all.len, 10);
	assert_int_equal(run->binaries.by_inode.len, 0);
	assert_int_equal(run->binaries.builds.all.len + run->binaries.builds.by_id.len, 0);
	assert_int_equal(run->binaries.copied_bytes, 0);
	assert_int_equal(run->binaries.ended_loans.len, 200);
	assert_int_equal(open_descriptors(), descriptors);
}

TEST(a_file_stays_until_its_process_is_found_gone)
{
	IN_NEW_DIRECTORY;
	AUTO_RUN *run = new_run();

	run_new_program(run, UNUSED_PID);
	for (int i = 0; i < 3; i++)
		end_window(run);
	assert_true(binaries__descriptor(sample(run, UNUSED_PID, CODE_START)) >= 0);
	/* The record of its exit was lost. */
	for (int i = 0; i < 3; i++)
		drain(run);
	end_window(run);
	assert_int_equal(run->resolver.processes.by_pid.len, 0);
	assert_int_equal(binaries__count(&run->binaries), 0);
}

TEST(shed_mappings_and_tables_come_back)
{
	AUTO_RUN *run = new_run();
	struct processes *processes = &run->resolver.processes;
	struct binary *file = sample(run, getpid(), (uintptr_t)sample);
	const struct span *module =
		timeline__next(&processes__latest(processes, getpid())->modules, (uintptr_t)sample);
	u64 address = (uintptr_t)sample - module->backing.bias;
	AUTO_FREE char *name = NULL;

	builds__stop_hurrying(&run->binaries.builds);
	assert_non_null(symtab__function(file, address));
	assert_true(binaries__table_bytes(&run->binaries) > 0);
	binaries__shed_tables(&run->binaries, 0);
	assert_int_equal(binaries__table_bytes(&run->binaries), 0);
	processes__shed(processes, 0);
	assert_int_equal(space__bytes(processes__latest(processes, getpid())),
			 sizeof(struct space));

	assert_ptr_equal(sample(run, getpid(), (uintptr_t)sample), file);
	name = symtab__name(file, symtab__function(file, address));
	assert_true(text__starts_with(name, "sample"));
}

TEST(members_that_have_ended_are_dropped)
{
	CLEANUP(members__free) struct members members = {};
	AUTO_RUN *run = new_run();

	members__init(&members);
	members__add(&members, getpid());
	for (u32 pid = UNUSED_PID; pid < UNUSED_PID + 100; pid++)
		members__add(&members, pid);
	members__forget(&members, &run->resolver.processes);
	assert_true(members__admit(&members, &(struct record){ .pid = UNUSED_PID }, 1));
	members__forget(&members, &run->resolver.processes);
	assert_int_equal(members.by_pid.len, 1);
	assert_true(members__admit(&members, &(struct record){ .pid = getpid() }, 1));
}

static void tell_of_container(struct cgroups *cgroups, u32 id)
{
	struct news news = { .id = id, .kind = NEWS_V2_CGROUP };
	int length = snprintf(news.names, sizeof(news.names), "docker-%064x.scope", id);

	cgroups__learn(cgroups, &news, length + 2);
}

TEST(cgroups_that_have_no_samples_are_dropped)
{
	CLEANUP(cgroups__free) struct cgroups cgroups = {};

	cgroups__init(&cgroups);
	tell_of_container(&cgroups, 1);
	for (u32 id = 2; id < 2000; id++) {
		tell_of_container(&cgroups, id);
		assert_non_null(cgroups__path(&cgroups, id, 0));
		assert_has(cgroups__path(&cgroups, 1, 0), "0001.scope");
		if (id % 10 == 0)
			cgroups__forget(&cgroups);
		assert_in_range(cgroups.paths.len, 2, 150);
		assert_in_range(cgroups.chosen.len, 0, 150);
	}
}

static void name_container(u32 id, const char *name)
{
	char path[PATH_MAX];
	AUTO_FCLOSE FILE *file = NULL;

	snprintf(path, sizeof(path), "var/lib/docker/containers/%064x/config.v2.json", id);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "we");
	assert_non_null(file);
	fprintf(file, "{\"Name\": \"%s\"}", name);
}

static void assert_named(struct cgroups *cgroups, u32 id, const char *name)
{
	struct container_names names;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/docker-%064x.scope", id);
	namer__get(cgroups->namer, path, &names);
	assert_string_equal(names.name, name);
}

TEST(the_name_of_a_container_goes_with_its_cgroup)
{
	IN_NEW_DIRECTORY;
	CLEANUP(cgroups__free) struct cgroups cgroups = {};

	setenv(HOST_ROOT_VARIABLE, directory, true);
	name_container(1, "busy");
	name_container(2, "idle");
	cgroups__init(&cgroups);
	for (u32 id = 1; id < 200; id++)
		tell_of_container(&cgroups, id);
	namer__settle(cgroups.namer);
	unsetenv(HOST_ROOT_VARIABLE);
	assert_named(&cgroups, 2, "idle");
	for (int window = 0; window < 2; window++) {
		assert_non_null(cgroups__path(&cgroups, 1, 0));
		tell_of_container(&cgroups, 1);
		cgroups__forget(&cgroups);
	}
	assert_named(&cgroups, 1, "busy");
	assert_named(&cgroups, 2, "000000000000");
}

/* A sample just after `mov DISPLACEMENT(%rdi), %rax`, in code of no file. */
static u32 version_of_load(struct recipes *recipes, u32 displacement)
{
	struct raw_sample raw = { .sample.key.pid = UNUSED_PID,
				  .registers.ip = CODE_START,
				  .code_back = SAMPLED_CODE_BYTES / 2,
				  .has_code = true,
				  .bits = 64 };
	const u8 opcode[] = { 0x48, 0x8b, 0x87 }, nop = 0x90;
	u8 *operand = raw.code + raw.code_back - sizeof(displacement);

	memset(raw.code, nop, sizeof(raw.code));
	memcpy(operand - sizeof(opcode), opcode, sizeof(opcode));
	memcpy(operand, &displacement, sizeof(displacement));
	return recipes__complete(recipes, &raw).key.code_version;
}

static u32 displacement_of(const struct recipes *recipes, u32 version)
{
	struct location location = { .key.version = version };
	u32 displacement;

	recipes__fill_location(recipes, &location);
	memcpy(&displacement, location.bytes + 3, sizeof(displacement));
	return displacement;
}

TEST(generated_instructions_make_room_for_others)
{
	struct recipe slots[RECIPE_WAYS] = {};
	struct programs programs = { .config.settings.recipe_slots = RECIPE_WAYS,
				     .recipes = slots };
	AUTO_RUN *run = new_run();
	CLEANUP(recipes__free) struct recipes recipes = {};
	u32 previous;

	recipes__init(&recipes, &programs, &run->resolver);
	previous = slots[0].code_version = version_of_load(&recipes, 0);
	for (u32 displacement = 1; displacement < 12000; displacement++) {
		u32 version;

		if (displacement % 500 == 0)
			recipes__forget(&recipes);
		version = version_of_load(&recipes, displacement);
		assert_int_equal(displacement_of(&recipes, version), displacement);
		/* Its sample may still be in a table. */
		assert_int_equal(displacement_of(&recipes, previous), displacement - 1);
		previous = version;
	}
	assert_int_equal(displacement_of(&recipes, slots[0].code_version), 0);
	assert_in_range(recipes.instructions.len, 1, 6000);
}

static bool is_locked_to_others(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	/* An open file description is another owner, even in this process. */
	assert_int_equal(fcntl(fd, F_OFD_GETLK, &lock), 0);
	return lock.l_type != F_UNLCK;
}

TEST(no_link_to_a_locked_file_is_opened)
{
	IN_NEW_DIRECTORY;
	AUTO_CLOSE int fd = open("store", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	assert_int_equal(link("store", "other"), 0);
	assert_int_equal(fcntl(fd, F_SETLK, &(struct flock){ .l_type = F_WRLCK }), 0);
	assert_true(locked_files__add("store"));
	assert_int_equal(file__reopen_regular(file__handle("other")), -1);
	assert_true(is_locked_to_others(fd));
}
