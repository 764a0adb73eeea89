#include "export/pprof_stacks.h"

#include "base/text.h"
#include "export/stacks.h"
#include "profile/stacks.h"

#define MAX_LABEL_BYTES 255
#define UNLABELLED "[other containers]"

struct gatherer {
	struct pprof_stacks *stacks;
	const struct column *op, *variable, *member, *level, *function;
	struct pushed_key *by_context; /* with only what a context says */
};

static const char *label_of(struct pprof_stacks *stacks, const char *name)
{
	AUTO_FREE char *text = text__printable(name ?: "");
	size_t length = strnlen(text, MAX_LABEL_BYTES);

	/* Not inside a character. */
	while ((text[length] & 0xc0) == 0x80)
		length--;
	text[length] = '\0';
	return length ? strings__intern(&stacks->texts, text) : NULL;
}

static struct pushed_key key_of_context(struct pprof_stacks *stacks, const struct context *context,
					const struct pprof_series *series)
{
	const struct container *container = &context->container;
	struct pushed_key key = { .comm = label_of(stacks, context->key.comm), .location = NO_ID };

	if (pprof_series__has(series, container)) {
		key.container = label_of(stacks, container->name);
		key.pod = label_of(stacks, container->pod);
		key.pod_namespace = label_of(stacks, container->pod_namespace);
	} else if (container->name) {
		key.container = label_of(stacks, UNLABELLED);
		key.unlabelled_container = label_of(stacks, container->name);
	}
	return key;
}

static const char *text_of(struct gatherer *gatherer, const struct row *row,
			   const struct column *key)
{
	struct cell cell;

	stacks__format_key(row, key, &cell);
	return cell.kind == CELL_TEXT ? strings__intern(&gatherer->stacks->texts, cell.text) : NULL;
}

static void add_stack(struct table *stacks, const struct pushed_key *key,
		      const struct totals *totals)
{
	if (totals->samples)
		totals__add(&((struct pushed_stack *)table__intern(stacks, key))->totals, totals);
}

static void add_row(struct gatherer *gatherer, const struct row *row)
{
	struct pushed_key key = gatherer->by_context[row->code->key.context];

	key.event = row->event;
	key.op = text_of(gatherer, row, gatherer->op);
	key.function = text_of(gatherer, row, gatherer->function);
	key.variable = text_of(gatherer, row, gatherer->variable);
	key.member = text_of(gatherer, row, gatherer->member);
	key.level = text_of(gatherer, row, gatherer->level);
	key.callers = row->code->key.stack;
	key.location = row->code->key.location;
	add_stack(&gatherer->stacks->stacks, &key, row__totals(row));
}

static void add_other(struct gatherer *gatherer, const struct profile *window,
		      const struct event *event, const struct other_row *other)
{
	const struct frame_key *running = profile__frame(window, other->key.stack);
	struct pushed_key key = gatherer->by_context[other->key.context];
	struct cell cell;

	key.event = event;
	key.is_other = true;
	if (running) {
		key.function =
			strings__intern(&gatherer->stacks->texts,
					stacks__function(window, running->location, true, &cell));
		key.callers = running->callers;
	}
	add_stack(&gatherer->stacks->stacks, &key, &other->totals);
}

static void add_event(struct gatherer *gatherer, const struct profile *window,
		      const struct event *event)
{
	gatherer->stacks->has_callers |= event__has_stacks(event);
	table_for_each(struct data_row, data, &event->data_rows)
		add_row(gatherer,
			&(struct row){ window, event, event__code_row(event, data->key.code_row),
				       data });
	/* The other ops that IBS samples have no latency to take a share of. */
	if (event->kind == EVENT_MEMORY)
		return;
	table_for_each(struct other_row, other, &event->other_rows)
		add_other(gatherer, window, event, other);
}

struct pprof_stacks pprof_stacks__of(const struct profile *window,
				     const struct pprof_series *series)
{
	struct pprof_stacks stacks = { .stacks = TABLE_OF(struct pushed_stack) };
	AUTO_FREE struct pushed_key *by_context =
		alloc__zeroed(window->contexts.len, sizeof(*by_context));
	struct gatherer gatherer = { .stacks = &stacks,
				     .op = columns__named("op"),
				     .variable = columns__named("variable"),
				     .member = columns__named("typeoff"),
				     .level = columns__named("mem"),
				     .function = columns__named("symbol"),
				     .by_context = by_context };

	strings__init(&stacks.texts);
	for (u32 id = 0; id < window->contexts.len; id++)
		by_context[id] = key_of_context(&stacks, profile__context(window, id), series);
	vec_for_each(event, &window->events)
		add_event(&gatherer, window, *event);
	return stacks;
}

static struct pushed_key folded(struct pushed_key key, enum fold fold)
{
	/* It has nothing but its function and callers. */
	if (key.is_other && fold == FOLD_TO_CALLERS)
		return key;
	/* Its callers are no use without it. */
	if (!key.function && key.callers)
		key.function = UNKNOWN_FRAME;
	key.fold = MAX(key.fold, fold);
	key.location = NO_ID;
	key.variable = key.member = key.level = NULL;
	if (fold >= FOLD_TO_FUNCTION) {
		key.lost_callers |= key.callers != 0;
		key.callers = 0;
	}
	if (fold >= FOLD_TO_COMMAND) {
		key.function = NULL;
		key.is_other = key.lost_callers = false;
	}
	if (fold >= FOLD_TO_LABELS)
		key.comm = key.unlabelled_container = NULL;
	return key;
}

static int heaviest_first(const void *a, const void *b, void *stacks)
{
	const struct pushed_stack *left = table__at(stacks, *(const u32 *)a);
	const struct pushed_stack *right = table__at(stacks, *(const u32 *)b);

	return COMPARE(right->totals.samples, left->totals.samples) ?: compare_u32(a, b);
}

static void fold_all_but(struct table *stacks, u32 kept, enum fold fold)
{
	AUTO_FREE u32 *order = alloc__zeroed(stacks->len, sizeof(u32));
	struct table fewer = TABLE_OF(struct pushed_stack);

	for (u32 id = 0; id < stacks->len; id++)
		order[id] = id;
	qsort_r(order, stacks->len, sizeof(u32), heaviest_first, stacks);
	for (u32 rank = 0; rank < stacks->len; rank++) {
		const struct pushed_stack *stack = table__at(stacks, order[rank]);
		struct pushed_key key = rank < kept ? stack->key : folded(stack->key, fold);

		add_stack(&fewer, &key, &stack->totals);
	}
	table__free(stacks);
	*stacks = fewer;
}

void pprof_stacks__fold(struct pprof_stacks *stacks, u32 limit)
{
	for (int fold = stacks->has_callers ? FOLD_TO_CALLERS : FOLD_TO_FUNCTION;
	     fold <= FOLD_TO_LABELS && stacks->stacks.len > limit; fold++)
		fold_all_but(&stacks->stacks, limit / 2, fold);
}

void pprof_stacks__free(struct pprof_stacks *stacks)
{
	strings__free(&stacks->texts);
	table__free(&stacks->stacks);
}
