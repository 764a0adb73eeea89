/*
 * Stacks that a table or a cache could take for one another. It faults in fill() for each line of
 * input, and answers.
 *
 *   collide   two pairs of paths with the same hash; its first line is the four paths
 *   remains   two stacks that only bp tells apart
 *   tall      two that only an outer frame tells apart, far up the stack
 */
#include <execinfo.h>

#include "call_tree.h"
#include "stacks.h"

#define DEPTH 24
#define ROUNDS 50
#define SLOTS (1 << 22)
#define BLOCKS 8

union stack {
	struct stack_head head;
	struct stack_block blocks[BLOCKS];
	__u64 words[BLOCKS * STACK_BLOCK_WORDS];
};

typedef void leaf(volatile char *byte);

static union stack seen;
static uint32_t paths[4];

/* In fill()'s place, it notes the callers that fill() would have. */
static KEEP void look(volatile char *byte __attribute__((unused)))
{
	void *frames[BLOCKS * STACK_BLOCK_WORDS];
	int count = backtrace(frames, BLOCKS * STACK_BLOCK_WORDS);

	seen.head.frames = count - 1;
	memcpy(seen.words + 1, frames + 1, (count - 1) * sizeof(*frames));
}

static KEEP void branch(int depth, uint32_t path, leaf *end);

static KEEP void left(int depth, uint32_t path, leaf *end)
{
	branch(depth - 1, path, end);
	NO_TAIL_CALL;
}

static KEEP void right(int depth, uint32_t path, leaf *end)
{
	branch(depth - 1, path, end);
	NO_TAIL_CALL;
}

/* The lowest bit of a path is its innermost turn. */
static KEEP void branch(int depth, uint32_t path, leaf *end)
{
	if (!depth)
		end(fresh_page());
	else if (path >> (depth - 1) & 1)
		right(depth, path, end);
	else
		left(depth, path, end);
	NO_TAIL_CALL;
}

static KEEP void take_paths(leaf *end, union stack taken[4])
{
	for (volatile int i = 0; i < 4; i++) {
		for (volatile int repeat = 0; repeat <= i; repeat++)
			branch(DEPTH, paths[i], end);
		taken[i] = seen;
	}
}

static uint32_t hash_of(const union stack *stack)
{
	__u64 hash = 0;

	for (int i = 0; i <= stack->head.frames / STACK_BLOCK_WORDS; i++)
		hash = stack_block__hash(&stack->blocks[i], hash);
	return hash;
}

/* `ends` are the stacks of all lefts and all rights. A turn takes two frames. */
static union stack stack_of(uint32_t path, const union stack ends[2])
{
	union stack stack = ends[0];

	for (int i = 0; i < 2 * DEPTH; i++)
		stack.words[2 + i] = ends[path >> i / 2 & 1].words[2 + i];
	return stack;
}

/* The stacks of the first pair differ in their first block, and those of the second only later. */
static void find_collisions(const union stack ends[2])
{
	struct {
		uint32_t hash, path;
	} *slots = calloc(SLOTS, sizeof(*slots)), *slot;

	paths[1] = 0;
	for (uint32_t path = 1; !paths[1] || !paths[3]; path++) {
		union stack stack = stack_of(path, ends), other;
		uint32_t hash = hash_of(&stack), *pair = paths;

		require(slots && path < 1 << DEPTH, "no collision");
		slot = &slots[hash % SLOTS];
		if (slot->path && slot->hash == hash) {
			other = stack_of(slot->path, ends);
			if (memcmp(&other, &stack, sizeof(*stack.blocks)) == 0)
				pair += 2;
			pair[0] = slot->path;
			pair[1] = path;
		}
		slot->hash = hash;
		slot->path = path;
	}
}

/* Each pass calls take_paths() from the same place: to learn, to check, and then to fault. */
static KEEP void collide(void)
{
	union stack taken[4];

	paths[1] = (1 << DEPTH) - 1;
	for (volatile int pass = 0;; pass++) {
		take_paths(pass < 2 ? look : fill, taken);
		if (pass == 0)
			find_collisions(taken);
		if (pass == 1)
			require(hash_of(&taken[0]) == hash_of(&taken[1]) &&
					hash_of(&taken[2]) == hash_of(&taken[3]),
				"the real stacks do not collide");
		if (pass % ROUNDS == 1) {
			printf("%u %u %u %u\n", paths[0], paths[1], paths[2], paths[3]);
			fflush(stdout);
			wait_for_go();
		}
	}
}

/* Its sp ends up at `floor` from any depth, and it writes nothing on the way there. */
static KEEP void sinks(char *floor, char *page)
{
	void *space = __builtin_alloca((char *)__builtin_frame_address(0) - floor);

	fill(page);
	__asm__ volatile("" : : "r"(space));
}

static KEEP void detour(char *floor, char *page)
{
	char space[512];

	sinks(floor, page);
	__asm__ volatile("" : : "r"(space));
}

/* When sinks() is called directly, all the frames of the detour before are still there. */
static KEEP void remains(void)
{
	static void (*const volatile ways[2])(char *, char *) = { detour, sinks };
	char here;

	for (;;) {
		say_ready();
		wait_for_go();
		for (volatile int i = 0; i < 2 * ROUNDS; i++)
			ways[i % 2]((char *)((uintptr_t)&here & -16) - 2048, fresh_page());
	}
}

static KEEP void descend(int depth, size_t bytes)
{
	void *space = __builtin_alloca(bytes);

	if (depth)
		descend(depth - 1, bytes);
	else
		fill(fresh_page());
	__asm__ volatile("" : : "r"(space));
}

static KEEP void this_way(int depth, size_t bytes)
{
	descend(depth, bytes);
	NO_TAIL_CALL;
}

static KEEP void that_way(int depth, size_t bytes)
{
	descend(depth, bytes);
	NO_TAIL_CALL;
}

/* The first pass is shallow, so that a copy of the stack has it all. */
static KEEP void tall(void)
{
	static void (*const volatile ways[2])(int, size_t) = { this_way, that_way };
	/* With these the stack is read in one stretch, in several, in too many, and with gaps. */
	static const size_t sizes[] = { 16, 160, 1000, 9000 };

	for (volatile int depth = 1;; depth = 100) {
		say_ready();
		wait_for_go();
		for (volatile int i = 0; i < 4 * 4 * ROUNDS; i++)
			ways[i / 2 % 2](depth, sizes[i / 4 / ROUNDS]);
	}
}

int main(int argc, char **argv)
{
	require(argc == 2, "usage");
	make_pool();
	if (strcmp(argv[1], "collide") == 0)
		collide();
	else if (strcmp(argv[1], "tall") == 0)
		tall();
	else
		remains();
	return 0;
}
