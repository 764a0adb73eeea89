/*
 * The main() of a fuzz target in a build without libFuzzer:
 *
 *     fuzz_NAME [--mutations=N] FILE...
 *
 * It runs each file, says whether the parser accepted it, and then runs N damaged copies, which are
 * the same every time. An input that fails is named, and kept in $TMPDIR.
 */
#include <sys/time.h>
#include <sys/wait.h>

#include "base/vec.h"
#include "fuzz.h"

#define MAX_INPUT_BYTES (16 << 20)
/* Of CPU time, so that a busy machine fails nothing. */
#define SECONDS_PER_INPUT 20

/* Shared with the parent, which outlives any fault. */
struct input {
	const char *path; /* NULL between inputs */
	long mutation;	  /* 0 for the file itself */
	size_t size;
	u8 bytes[MAX_INPUT_BYTES];
};

static u64 random_below(u64 *seed, u64 limit)
{
	*seed = *seed * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*seed >> 32) % limit;
}

/* Returns the new size. */
static size_t damage(u8 *bytes, size_t size, u64 *seed)
{
	static const u64 extremes[] = {
		0, 1, INT32_MAX, 1ULL << 31, INT64_MAX, 1ULL << 63, -8, -1
	};
	size_t at = random_below(seed, size), from = random_below(seed, size);
	size_t width = 1U << random_below(seed, 4), length = 1 + random_below(seed, 64);

	switch (random_below(seed, 8)) {
	case 0:
	case 1:
		bytes[at] ^= 1U << random_below(seed, 8);
		break;
	case 2:
		bytes[at] = random_below(seed, 256);
		break;
	case 3:
	case 4:
		at -= at % width;
		memcpy(bytes + at, &extremes[random_below(seed, ARRAY_SIZE(extremes))],
		       MIN(width, size - at));
		break;
	case 5:
		memmove(bytes + at, bytes + from, MIN(length, size - MAX(at, from)));
		break;
	case 6:
		length = MIN(length, size - at);
		memmove(bytes + at, bytes + at + length, size - at - length);
		size -= length;
		break;
	default:
		size = at;
	}
	return size;
}

static u64 mutation_seed;

size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size UNUSED)
{
	for (u64 left = 1 + random_below(&mutation_seed, 4); left && size; left--)
		size = damage(data, size, &mutation_seed);
	return size;
}

__attribute__((weak)) size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size,
						     unsigned seed UNUSED)
{
	return LLVMFuzzerMutate(data, size, max_size);
}

/* The target gets a block of just that size, so that ASan sees a read past its end. */
static bool run(struct input *input, const char *path, long mutation)
{
	const struct itimerval limit = { .it_value.tv_sec = SECONDS_PER_INPUT };
	AUTO_FREE u8 *copy = alloc__zeroed(input->size, 1);

	memcpy(copy, input->bytes, input->size);
	input->path = path;
	input->mutation = mutation;
	fuzz__accepted = false;
	setitimer(ITIMER_PROF, &limit, NULL);
	LLVMFuzzerTestOneInput(copy, input->size);
	input->path = NULL;
	return fuzz__accepted;
}

static void load(struct input *input, const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);

	if (fd < 0) {
		fprintf(stderr, "cannot read %s: %s\n", path, strerror(errno));
		exit(1);
	}
	input->size = file__read_at(fd, 0, input->bytes, sizeof(input->bytes));
}

static void replay(struct input *input, char **paths, int count, long mutations)
{
	long accepted = 0;

	setlinebuf(stdout);
	for (int i = 0; i < count; i++) {
		load(input, paths[i]);
		printf("%s %s\n", run(input, paths[i], 0) ? "accepted" : "refused", paths[i]);
	}
	for (long number = 1; number <= mutations; number++) {
		mutation_seed = number * 0x9e3779b97f4a7c15ULL;
		load(input, paths[number % count]);
		input->size = LLVMFuzzerCustomMutator(input->bytes, input->size,
						      sizeof(input->bytes), mutation_seed >> 32);
		accepted += run(input, paths[number % count], number);
	}
	printf("%ld of %ld mutations accepted\n", accepted, mutations);
}

static void explain(const struct input *input, int status)
{
	const char *how = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
	char kept[PATH_MAX];
	AUTO_CLOSE int fd = -1;

	if (!input->path) {
		fprintf(stderr, "failed outside any input (%s), as it does for a leak\n", how);
		return;
	}
	if (!input->mutation) {
		fprintf(stderr, "failed on %s (%s)\n", input->path, how);
		return;
	}
	snprintf(kept, sizeof(kept), "%s/fault-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	fd = mkstemp(kept);
	fprintf(stderr, "failed on mutation %ld, of %s (%s)\n", input->mutation, input->path, how);
	if (fd >= 0 && file__write_all(fd, input->bytes, input->size))
		fprintf(stderr, "that input is now %s\n", kept);
}

int main(int argc, char **argv)
{
	static const char option[] = "--mutations=";
	struct input *input = mmap(NULL, sizeof(*input), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int first = argc > 1 && strncmp(argv[1], option, strlen(option)) == 0 ? 2 : 1, status;
	long mutations = first == 2 ? strtol(argv[1] + strlen(option), NULL, 10) : 0;
	pid_t child;

	if (argc <= first) {
		fprintf(stderr, "usage: %s [--mutations=N] FILE...\n", argv[0]);
		return 2;
	}
	CHECK(input != MAP_FAILED);
	child = fork();
	if (child == 0) {
		replay(input, argv + first, argc - first, mutations);
		return 0;
	}
	CHECK(child > 0 && waitpid(child, &status, 0) == child);
	if (status == 0 && !input->path)
		return 0;
	explain(input, status);
	return 1;
}
