/*
 * Blocks that come through allocator wrappers, and through functions that only look like them. The
 * site of what `use_NAME` touches is in `make_NAME`.
 */
#include <malloc.h>

#include "allocs.h"

#define TURNS 24000

KEEP static void *xmalloc(size_t size)
{
	void *block = malloc(size ?: 1);

	if (!block)
		abort();
	return block;
}

static size_t used;

KEEP static void *with_header(size_t size)
{
	size_t *header = xmalloc(size + 2 * sizeof(*header));

	header[0] = size;
	used += malloc_usable_size(header);
	return header + 2;
}

KEEP static void *zeroed(size_t count, size_t size)
{
	return memset(with_header(count * size), 0, count * size);
}

KEEP static void *shuffled(void *context __attribute__((unused)), size_t size)
{
	return malloc(size);
}

static struct {
	void *context;
	void *(*volatile get)(void *context, size_t size);
} hooks = { NULL, shuffled };

KEEP static void *hooked(size_t size)
{
	void *block = hooks.get(hooks.context, size);

	used += size;
	return block;
}

KEEP static void *resized(void *old, size_t size)
{
	void *block = realloc(old, size);

	used += size;
	return block;
}

KEEP static int through_argument(size_t size, void **block)
{
	return -posix_memalign(block, 64, size);
}

KEEP static void *aligned(size_t size)
{
	void *block;

	return through_argument(size, &block) ? NULL : block;
}

KEEP static void *mapped(size_t size)
{
	void *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return block == MAP_FAILED ? NULL : block;
}

KEEP static void *nested(size_t size, int depth)
{
	void *block = depth ? nested(size, depth - 1) : xmalloc(size);

	used += size;
	return block;
}

KEEP static void *guarded(size_t size)
{
	char *block = xmalloc(size + 1);

	block[size] = 0x5a;
	return block;
}

static volatile size_t size = BLOCK;
static volatile int shallow = 12, deep = 40;
static char text[BLOCK + 1], *line;

SITE(plain, xmalloc(size))
SITE(constant, xmalloc(BLOCK))
SITE(header, with_header(size))
SITE(chain, zeroed(size / 8, 8))
SITE(pointer, hooked(size))
SITE(resized, resized(xmalloc(1), size))
SITE(aligned, aligned(size))
SITE(mapped, mapped(size))
SITE(strdup, strdup(memset(text, 'x', BLOCK)))
SITE(printed, asprintf(&line, "%s.", text) < 0 ? NULL : line)
SITE(guarded, guarded(size))
SITE(nested, nested(size, shallow))

/* The rest take their sizes, or seem to, from their arguments, and are still no wrappers. */

struct node {
	struct node *next;
	size_t value;
	char bytes[BLOCK];
};

USER(node)
KEEP static char *make_node(size_t value)
{
	struct node *node = hooks.get(hooks.context, sizeof(*node));

	node->value = value;
	return (char *)node;
}

struct array {
	size_t length;
	char bytes[];
};

USER(array)
KEEP static char *make_array(size_t length)
{
	struct array *array = xmalloc(sizeof(*array) + length);

	array->length = length;
	return (char *)array;
}

KEEP static void set_up(struct array *array, size_t length)
{
	array->length = length;
}

USER(delegated)
KEEP static char *make_delegated(size_t length)
{
	struct array *array = xmalloc(sizeof(*array) + length);

	set_up(array, length);
	return (char *)array;
}

USER(filled)
KEEP static char *make_filled(size_t count)
{
	size_t *numbers = xmalloc(count * sizeof(*numbers));

	for (size_t i = 0; i < count; i++)
		numbers[i] = i * i;
	return (char *)numbers;
}

USER(global)
KEEP static void make_global(size_t bytes)
{
	latest = xmalloc(bytes);
}

USER(member)
KEEP static char *make_member(struct node *owner, size_t bytes)
{
	char *block = xmalloc(bytes);

	owner->value = (size_t)block;
	return block;
}

static char *pool_next, *pool_end;

USER(pool)
KEEP static char *make_pool(size_t bytes)
{
	size_t chunk = bytes > BLOCK ? bytes : BLOCK;
	char *block = xmalloc(chunk);

	pool_next = block + bytes;
	pool_end = block + chunk;
	return block;
}

/* Where this is a tail call, its caller must not pass for a wrapper of xmalloc. */
KEEP static char *make_tail_inner(size_t unused __attribute__((unused)))
{
	return xmalloc(BLOCK);
}

USER(tail)
KEEP static char *make_tail(size_t number)
{
	char *block = make_tail_inner(number);

	used++;
	return block;
}

static inline __attribute__((always_inline)) void *checked_malloc(size_t bytes)
{
	return malloc(bytes) ?: (abort(), NULL);
}

SITE(inlined, checked_malloc(size))
SITE(too_deep, nested(size, deep))

KEEP static char *by_detour(void)
{
	char *block = make_chain(NULL);

	used++;
	return block;
}

#define TRY(name, argument) use_##name(make_##name(argument), BLOCK)

static void try_each(void)
{
	static struct node node;
	struct node *volatile owner = &node;

	TRY(plain, NULL);
	TRY(constant, NULL);
	TRY(header, NULL);
	TRY(chain, NULL);
	use_chain(by_detour(), BLOCK);
	TRY(pointer, NULL);
	TRY(resized, NULL);
	TRY(aligned, NULL);
	TRY(mapped, NULL);
	TRY(strdup, NULL);
	TRY(printed, NULL);
	TRY(guarded, NULL);
	TRY(nested, NULL);
	TRY(node, size);
	TRY(array, size);
	TRY(delegated, size);
	TRY(filled, size / sizeof(size_t));
	make_global(size);
	use_global(latest, BLOCK);
	use_member(make_member(owner, size), BLOCK);
	TRY(pool, size / 2);
	TRY(tail, size);
	TRY(inlined, NULL);
}

/* Two sites take turns at one address, more often than the ring has room for stacks. */
static void take_turns(void (*use_odd)(char *, size_t), void (*use_even)(char *, size_t))
{
	for (int i = 0; i < TURNS; i++) {
		char *block = i % 2 ? make_plain(NULL) : make_constant(NULL);

		if (i >= TURNS - 20)
			(i % 2 ? use_odd : use_even)(block, BLOCK);
		free(block);
	}
}

USER(cold)

int main(int argc, char **argv)
{
	const char *mode = argc > 1 ? argv[1] : "";

	if (!strcmp(mode, "too_deep")) {
		TRY(too_deep, NULL);
	} else if (!strcmp(mode, "churn")) {
		/* So many calls, through so many wrappers. */
		for (long left = atol(argv[2]), depth = atol(argv[3]); left; left--)
			free(latest = depth ? nested(16, (int)depth - 2) : malloc(16));
	} else if (!strcmp(mode, "turns")) {
		for (int round = 0; round < 2; round++) {
			say_ready();
			wait_for_go();
			take_turns(round ? use_plain : use_cold, round ? use_constant : use_cold);
		}
		say_ready();
		wait_for_go();
	} else {
		/* The first time user space walks, and then most likely the probe does. */
		for (int round = 0; round < 2; round++) {
			try_each();
			usleep(40000);
		}
		/* The allocator faults on each block's header, while its return is hooked. */
		for (int i = 0; i < 310 && !strcmp(mode, "inside"); i++)
			make_header(NULL);
	}
	return pool_next > pool_end;
}
