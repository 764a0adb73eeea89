/*
 * regions MODE [FILE FILE]: touches memory that has no symbol, each kind from its own function.
 * The modes that a timer samples end after a fixed amount of CPU time.
 */
#include <fcntl.h>
#include <pthread.h>
#include <time.h>

#include "refault.h"

#define ROUNDS 4
#define TOUCHER(name)                     \
	KEEP static void name(char *page) \
	{                                 \
		REFAULT_BY_WRITING(page); \
	}

TOUCHER(touch_heap)
TOUCHER(touch_stack)
TOUCHER(touch_anonymous)
TOUCHER(touch_first_file)
TOUCHER(touch_second_file)
TOUCHER(touch_moved_anonymous)
TOUCHER(touch_moved_file)

char kernel_buffer[PAGE] __attribute__((aligned(PAGE)));

/* A page of `path`, or of anonymous memory; at `address`, unless that is NULL. */
static char *map(void *address, const char *path, int flags)
{
	int file = path ? open(path, O_RDWR) : -1;
	char *page = mmap(address, PAGE, PROT_READ | PROT_WRITE,
			  flags | (path ? 0 : MAP_ANONYMOUS) | (address ? MAP_FIXED : 0), file, 0);

	if (page == MAP_FAILED)
		abort();
	if (path)
		close(file);
	return page;
}

static char *move(char *from, char *to)
{
	if (mremap(from, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, to) != to)
		abort();
	return to;
}

static void touch_each_kind(char **files)
{
	char on_stack[2 * PAGE];

	touch_heap(aligned_alloc(PAGE, PAGE));
	touch_stack(on_stack + -(uintptr_t)on_stack % PAGE);
	touch_anonymous(map(NULL, NULL, MAP_PRIVATE));
	touch_first_file(map(NULL, files[0], MAP_PRIVATE));
	touch_second_file(map(NULL, files[1], MAP_SHARED));
}

static void reuse_one_address(char **files, int unmap)
{
	void (*const touchers[])(char *) = { touch_first_file, touch_second_file, touch_anonymous };
	const char *paths[] = { files[0], files[1], NULL };
	char *page = map(NULL, NULL, MAP_PRIVATE);

	for (int i = 0; i < 3 * ROUNDS; i++) {
		if (unmap)
			munmap(page, PAGE);
		touchers[i % 3](map(page, paths[i % 3], MAP_PRIVATE));
	}
}

/* Anonymous memory lands where a file was, and a file where anonymous memory was. */
static void touch_moved(char **files)
{
	char *anonymous, *file;

	/* Past the profiler's first look at this process. */
	usleep(200000);
	anonymous = move(map(NULL, NULL, MAP_PRIVATE), map(NULL, files[0], MAP_PRIVATE));
	file = move(map(NULL, files[1], MAP_PRIVATE), map(NULL, NULL, MAP_PRIVATE));
	/* The kernel tells of no move: only /proc shows it, and only while the process lives. */
	for (int i = 0; i < 12; i++) {
		touch_moved_anonymous(anonymous);
		touch_moved_file(file);
		usleep(100000);
	}
}

/* As realloc does to a large block. The program is gone before anyone can ask where it went. */
static void touch_growing(void)
{
	char *block = map(NULL, NULL, MAP_PRIVATE);

	for (size_t size = PAGE; size < 64 * MIB; size *= 4) {
		block = mremap(block, size, 4 * size, MREMAP_MAYMOVE);
		if (block == MAP_FAILED)
			abort();
		touch_moved_anonymous(block + 4 * size - PAGE);
	}
}

static void read_zeros(void)
{
	int zeros = open("/dev/zero", O_RDONLY);

	REFAULT(kernel_buffer, if (read(zeros, kernel_buffer + OFFSET, 1) != 1) abort());
	close(zeros);
}

static int has_time_left(void)
{
	return clock() < CLOCKS_PER_SEC / 4;
}

KEEP static void *count_on_stack(void *unused)
{
	long counter = 0;

	while (has_time_left()) {
		for (int i = 0; i < 100000; i++)
			__asm__ volatile("lock incq %0" : "+m"(counter));
	}
	return unused;
}

static void count_on_thread_stack(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, count_on_stack, NULL) || pthread_join(thread, NULL))
		abort();
}

/* The vDSO's store of the answer faults. Then nearly all that runs is the vDSO's few accesses. */
static void ask_the_time(void)
{
	char *page = map(NULL, NULL, MAP_PRIVATE);
	time_t *now = (time_t *)(page + OFFSET);

	REFAULT(page, time(now));
	while (has_time_left()) {
		for (int i = 0; i < 100000; i++)
			time(now);
	}
}

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (strcmp(mode, "kinds") == 0)
		touch_each_kind(argv + 2);
	else if (strcmp(mode, "unmapped") == 0 || strcmp(mode, "replaced") == 0)
		reuse_one_address(argv + 2, strcmp(mode, "unmapped") == 0);
	else if (strcmp(mode, "moved") == 0)
		touch_moved(argv + 2);
	else if (strcmp(mode, "growing") == 0)
		touch_growing();
	else if (strcmp(mode, "main_stack") == 0)
		count_on_stack(NULL);
	else if (strcmp(mode, "thread_stack") == 0)
		count_on_thread_stack();
	else if (strcmp(mode, "vdso") == 0)
		ask_the_time();
	else if (strcmp(mode, "read_once") == 0)
		read_zeros();
	else if (strcmp(mode, "read_on") == 0)
		while (has_time_left())
			read_zeros();
	else
		return 2;
}
