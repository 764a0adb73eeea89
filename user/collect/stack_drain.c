#include "collect/stack_drain.h"

#include "base/cursor.h"
#include "collect/code_sources.h"
#include "goroutine.h"

/* How many calls a hardware sample's interrupt is looked back over. */
#define MAX_SKID_CALLS 3

void stack_drain__init(struct stack_drain *stacks, const struct programs *programs,
		       struct resolver *resolver, struct kallsyms *kallsyms)
{
	*stacks = (struct stack_drain){ .programs = programs,
					.kallsyms = kallsyms,
					.frames.resolver = resolver };
	if (programs->rules)
		stacks->unwinder = unwinder__new(resolver, programs->rules,
						 programs->config.settings.rule_slots);
}

void stack_drain__free(struct stack_drain *stacks)
{
	unwinder__free(&stacks->unwinder);
	frames__free(&stacks->frames);
	vec_for_each(mirror, &stacks->mirrors)
		free(*mirror);
	vec_free(&stacks->mirrors);
	vec_free(&stacks->user_frames);
	vec_free(&stacks->all_frames);
}

void stack_drain__refresh(struct stack_drain *stacks)
{
	if (stacks->unwinder)
		unwinder__refresh(stacks->unwinder);
}

void stack_drain__forget(struct stack_drain *stacks, u64 time)
{
	if (stacks->unwinder)
		unwinder__forget(stacks->unwinder, time);
	frames__forget(&stacks->frames);
}

static struct raw_stack stack_after(const struct stack_head *head)
{
	return (struct raw_stack){ (const __u64 *)(head + 1), head->frames, head->kernel_frames,
				   head->cut, head->starts_at_interrupt };
}

struct raw_stack stack_drain__entry(const struct stack_drain *stacks, u32 set, u32 id)
{
	const struct programs *programs = stacks->programs;
	size_t first = (size_t)set * programs->config.settings.stack_capacity;

	if (id < FIRST_STACK_ID)
		return (struct raw_stack){ .cut = id };
	return stack_after((const void *)&programs->stacks[first + id - FIRST_STACK_ID]);
}

static struct stack_mirror *mirror_of(struct stack_drain *stacks, u32 walker)
{
	while (stacks->mirrors.len <= walker)
		vec_push(&stacks->mirrors, NULL);
	if (!stacks->mirrors.items[walker])
		stacks->mirrors.items[walker] = NEW(struct stack_mirror);
	return stacks->mirrors.items[walker];
}

/* Puts a copy together in `chunks`. Those that could not be read are zeros, which end a walk. */
static struct stack_copy rebuild_copy(struct stack_mirror *mirror, const struct rule_miss *miss,
				      struct cursor *sent, struct stack_chunk *chunks)
{
	u32 count = miss->present ? COPY_CHUNKS - __builtin_clzll(miss->present) : 0;

	for (u32 i = 0; i < count; i++) {
		struct stack_chunk *mirrored =
			&mirror->chunks[mirror__slot(miss->address + (u64)i * CHUNK_BYTES)];

		if (miss->sent >> i & 1)
			memcpy(mirrored, cursor__take(sent, CHUNK_BYTES), CHUNK_BYTES);
		chunks[i] = miss->present >> i & 1 ? *mirrored : (struct stack_chunk){};
	}
	return (struct stack_copy){ .address = miss->address,
				    .bytes = (const u8 *)chunks,
				    .size = (size_t)count * CHUNK_BYTES };
}

/* Chains `parts` behind a copy. */
static void add_goroutine(struct cursor *rest, struct stack_copy parts[GOROUTINE_WORDS + 1],
			  struct stack_copy *copy)
{
	const struct goroutine_copy *goroutine =
		(const void *)cursor__take(rest, sizeof(*goroutine));

	for (int i = 0; i < GOROUTINE_WORDS; i++)
		parts[i] = (struct stack_copy){ goroutine->words[i].address,
						(const u8 *)&goroutine->words[i].value, sizeof(u64),
						&parts[i + 1] };
	parts[GOROUTINE_WORDS] = (struct stack_copy){ .address = goroutine->address,
						      .bytes = cursor__take(rest, goroutine->size),
						      .size = goroutine->size,
						      .next = copy->next };
	copy->next = parts;
}

/* Moves to `top` what lies beyond a copy's gap. */
static void split_copy(struct stack_copy *copy, u64 gap, struct stack_copy *top)
{
	const size_t near = (size_t)NEAR_CHUNKS * CHUNK_BYTES;

	if (!gap || copy->size <= near)
		return;
	*top = (struct stack_copy){ .address = copy->address + near + gap,
				    .bytes = copy->bytes + near,
				    .size = copy->size - near };
	copy->size = near;
	copy->next = top;
}

static void finish_walk(struct stack_drain *stacks, const struct stack_record *record,
			struct cursor *rest, struct raw_stack *stack)
{
	const struct sample *sample = &record->sample;
	const struct rule_miss *miss = (const void *)cursor__take(rest, sizeof(*miss));
	struct stack_chunk chunks[COPY_CHUNKS];
	struct stack_copy copy =
		rebuild_copy(mirror_of(stacks, record->walker), miss, rest, chunks);
	vec_u64 *user = &stacks->user_frames, *all = &stacks->all_frames;
	struct stack_copy parts[GOROUTINE_WORDS + 1], top;

	split_copy(&copy, miss->gap, &top);
	if (record->parts & PART_GOROUTINE)
		add_goroutine(rest, parts, &copy);
	user->len = all->len = 0;
	for (u32 i = 0; i < stack->count; i++)
		vec_push(i < stack->kernel_frames ? all : user, stack->frames[i]);
	stack->cut =
		unwinder__walk(stacks->unwinder, sample, miss->state, &copy, MAX_USER_FRAMES, user);
	vec_for_each(frame, user)
		vec_push(all, *frame);
	stack->frames = (const __u64 *)all->items;
	stack->count = all->len;
}

struct raw_stack stack_drain__unpack(struct stack_drain *stacks, const struct stack_record *record,
				     size_t size, struct raw_sample *raw)
{
	struct raw_stack stack = stack_after(&record->head);
	struct cursor rest = cursor__over(record, size);

	cursor__take(&rest, sizeof(*record) + stack.count * sizeof(*stack.frames));
	if (record->parts & PART_RAW_SAMPLE) {
		raw->sample = record->sample;
		memcpy((u8 *)raw + sizeof(raw->sample), cursor__take(&rest, RAW_SAMPLE_REST),
		       RAW_SAMPLE_REST);
	}
	if (record->parts & PART_RULE_MISS)
		finish_walk(stacks, record, &rest, &stack);
	return stack;
}

/* A sample's context, for the functions below. */
struct row_source {
	struct stack_drain *stacks;
	struct space *space;
	const struct code_key *key;
	struct time_range times;
};

/* The addresses of the function around one. Where none is known, that is only the address. */
static struct range function_at(const struct row_source *row, u64 address, bool kernel)
{
	struct kernel_function function;
	struct code_site site;
	u64 linked, start, end;

	if (kernel && kallsyms__find(row->stacks->kallsyms, address, &function))
		return (struct range){ function.start, function.start + function.size };
	site = resolver__code(row->stacks->frames.resolver, row->space, address, kernel,
			      row->times);
	if (site.function.end)
		return site.function;
	if (site.file && binary__code_address(site.file, site.offset, &linked) &&
	    code_source__of_file(site.file).function(site.file, linked, &start, &end))
		return (struct range){ address - (linked - start), address + (end - linked) };
	return (struct range){ address, address + 1 };
}

static void drop_innermost(struct raw_stack *stack, u32 count)
{
	stack->frames += count;
	stack->count -= count;
	stack->kernel_frames -= MIN(stack->kernel_frames, count);
}

static u64 address_of(const struct raw_stack *stack, u32 i)
{
	if (i < stack->kernel_frames)
		return stack->frames[i] - (i != 0);
	return stack->frames[i] & FRAME_INTERRUPTED ? stack->frames[i] & ~FRAME_INTERRUPTED
						    : stack->frames[i] - 1;
}

/*
 * Leaves the callers of the sampled function, of a stack that was taken a little later. If that
 * function has returned by then, nothing tells who called it.
 */
static void undo_skid(const struct row_source *row, struct raw_stack *stack)
{
	bool kernel = row->key->flags & CODE_KERNEL;
	u64 sampled = row->key->iaddr;
	struct range function = { sampled, sampled + 1 };
	u32 first = 0;

	if (stack->kernel_frames && stack->frames[0] >= PERF_CONTEXT_MAX)
		drop_innermost(stack, 1);
	if (!kernel)
		first = stack->kernel_frames;
	if (first < stack->count && address_of(stack, first) != sampled)
		function = function_at(row, sampled, kernel);
	for (u32 i = first; i < stack->count && i <= first + MAX_SKID_CALLS; i++) {
		if (range__has(function, address_of(stack, i))) {
			drop_innermost(stack, i + 1);
			return;
		}
	}
	*stack = (struct raw_stack){ .cut = stack->cut ?: CUT_SKID };
}

/* Cuts a stack where BPF may have followed the rule of code that had been replaced. */
static void drop_doubtful(const struct row_source *row, struct raw_stack *stack)
{
	const struct unwinder *unwinder = row->stacks->unwinder;
	const struct code_key *key = row->key;

	if (stack->count && !stack->starts_at_interrupt && !(key->flags & CODE_KERNEL) &&
	    unwinder__is_doubtful(unwinder, key->pid, key->iaddr | FRAME_INTERRUPTED, row->times))
		*stack = (struct raw_stack){ .cut = CUT_NO_RULE };
	for (u32 i = stack->kernel_frames; i < stack->count; i++) {
		if (unwinder__is_doubtful(unwinder, key->pid, stack->frames[i], row->times)) {
			stack->count = i + 1;
			stack->cut = CUT_NO_RULE;
		}
	}
}

/*
 * A walk that found no room has stopped at a frame that has no rule. Nothing has checked that it is
 * code, so it may be any word of the stack. One that is from the registers stays.
 */
static void drop_unchecked(const struct code_key *key, struct raw_stack *stack)
{
	u32 from_registers = stack->starts_at_interrupt || (key->flags & CODE_KERNEL);

	if (stack->cut == CUT_NO_ROOM && stack->count > stack->kernel_frames + from_registers)
		stack->count--;
}

u32 stack_drain__resolve(struct stack_drain *stacks, struct space *space,
			 const struct code_key *key, struct time_range times,
			 const struct raw_stack *taken)
{
	struct row_source row = { stacks, space, key, times };
	struct resolver *resolver = stacks->frames.resolver;
	struct raw_stack stack = *taken;
	struct code_site site;
	u32 callers;

	if (!stacks->programs->config.settings.stack_capacity)
		return 0;
	drop_unchecked(key, &stack);
	drop_doubtful(&row, &stack);
	if (stack.starts_at_interrupt)
		undo_skid(&row, &stack);
	callers = frames__resolve(&stacks->frames, space, &stack, times);
	if ((key->flags & CODE_KERNEL) || verdict__is_access(key->verdict) || !key->iaddr)
		return callers;
	site = resolver__code(resolver, space, key->iaddr, false, times);
	site.offset -= key->iaddr - function_at(&row, key->iaddr, false).start;
	return profile__add_frame(
		resolver->profile,
		profile__add_location(resolver->profile,
				      &(struct location_key){ site.offset, site.object, 0 }),
		callers);
}
