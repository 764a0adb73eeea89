/* An event's samples as a tree: container, process, object or callers, function, instruction. */
#include "export/stacks.h"
#include "profile/stacks.h"
#include "ui/html/page.h"

#define MOST_FRAMES 6000
#define ROOT 0

enum level {
	LEVEL_ROOT,
	LEVEL_CONTAINER,
	LEVEL_PROCESS,
	LEVEL_OTHER,
	LEVEL_TRUNCATED,
	LEVEL_OBJECT,
	LEVEL_FUNCTION,
	LEVEL_INSTRUCTION,
};

static const struct {
	const char *name;
	const char *key; /* that tells its nodes apart and names them, if any does */
} levels[] = {
	[LEVEL_ROOT] = { "all", NULL },
	[LEVEL_CONTAINER] = { "container", "container" },
	[LEVEL_PROCESS] = { "process", NULL },
	[LEVEL_OTHER] = { "other", NULL },
	[LEVEL_TRUNCATED] = { "truncated", NULL },
	[LEVEL_OBJECT] = { "object", "dso" },
	[LEVEL_FUNCTION] = { "function", "symbol" },
	[LEVEL_INSTRUCTION] = { "instruction", "symbol_iaddr" },
};

/* What a node is, wherever it stands. */
struct label_key {
	struct identity identity;
	u64 level;
};

/* A node always comes after its parent. There can be millions, so it is small. */
struct node {
	struct node_key {
		u32 parent;
		u32 label;
	} key;
	u64 measure, samples;
	u32 subject; /* of a row in it: from LEVEL_OBJECT on its location, else its context */
	u32 frame;   /* its number on the page */
};

/* Where a stack ended when it was last followed, and from which process's node. */
struct reached {
	u32 from, node;
};

struct process {
	u32 key; /* its node */
	u32 images;
};

struct tree {
	const struct page *page;
	const struct event *event;
	const struct column *keys[ARRAY_SIZE(levels)];
	struct table labels;
	struct table nodes;
	struct table processes;
	struct table images;	 /* the pairs of a process's node and an image in it */
	struct reached *reached; /* by stack */
	u32 *caller_labels;	 /* by location, + 1 */
	vec_u32 stacks;
	bool has_containers;
};

static void tree__free(struct tree *tree)
{
	table__free(&tree->labels);
	table__free(&tree->nodes);
	table__free(&tree->processes);
	table__free(&tree->images);
	free(tree->reached);
	free(tree->caller_labels);
	vec_free(&tree->stacks);
}

static struct node *node_at(const struct tree *tree, u32 id)
{
	return table__at(&tree->nodes, id);
}

static enum level level_of(const struct tree *tree, const struct node *node)
{
	return ((const struct label_key *)table__at(&tree->labels, node->key.label))->level;
}

static u32 image_of(const struct tree *tree, u32 context)
{
	return profile__context(tree->page->profile, context)->key.image;
}

static struct code_row row_about(enum level level, u32 subject)
{
	return level < LEVEL_OBJECT ? (struct code_row){ .key.context = subject }
				    : (struct code_row){ .key.location = subject };
}

static u32 label_of(struct tree *tree, enum level level, u32 subject)
{
	const struct profile *profile = tree->page->profile;
	struct code_row code = row_about(level, subject);
	struct row row = { profile, tree->event, &code, NULL };
	struct label_key key = { .level = level };

	if (tree->keys[level])
		key.identity = tree->keys[level]->identify(&row, NULL);
	/* By name, or else a build's thousand compilers would each be too thin to see. */
	if (level == LEVEL_PROCESS)
		key.identity.text = profile->images.items[image_of(tree, subject)].comm;
	return table__intern_id(&tree->labels, &key);
}

static u32 child_of(struct tree *tree, u32 parent, u32 label, u32 subject)
{
	struct node *node = table__intern(&tree->nodes, &(struct node_key){ parent, label });

	node->subject = subject;
	return table__id(&tree->nodes, node);
}

static u32 descend(struct tree *tree, u32 parent, enum level level, u32 subject)
{
	return child_of(tree, parent, label_of(tree, level, subject), subject);
}

static u32 descend_to_process(struct tree *tree, u32 context)
{
	u32 parent = tree->has_containers ? descend(tree, ROOT, LEVEL_CONTAINER, context) : ROOT;
	u32 pair[2] = { descend(tree, parent, LEVEL_PROCESS, context), image_of(tree, context) };
	struct process *process = table__intern(&tree->processes, &pair[0]);
	u32 known = tree->images.len;

	table__intern(&tree->images, pair);
	process->images += tree->images.len - known;
	return pair[0];
}

static u32 descend_to_caller(struct tree *tree, u32 parent, u32 location)
{
	u32 *label = &tree->caller_labels[location];
	bool is_mark = profile__mark(tree->page->profile, location);

	if (!*label)
		*label = label_of(tree, is_mark ? LEVEL_TRUNCATED : LEVEL_FUNCTION, location) + 1;
	return child_of(tree, parent, *label - 1, location);
}

/* Stacks share their outer frames, which are followed only once. */
static u32 descend_stack(struct tree *tree, u32 process, u32 stack)
{
	const struct profile *profile = tree->page->profile;
	u32 node;

	for (; stack && tree->reached[stack].from != process;
	     stack = profile__frame(profile, stack)->callers)
		vec_push(&tree->stacks, stack);
	node = stack ? tree->reached[stack].node : process;
	while (tree->stacks.len) {
		stack = tree->stacks.items[--tree->stacks.len];
		node = descend_to_caller(tree, node, profile__frame(profile, stack)->location);
		tree->reached[stack] = (struct reached){ process, node };
	}
	return node;
}

static struct identity identify_leaf(void *context, const struct row *row)
{
	const struct code_row_key *key = &row->code->key;
	struct tree *tree = context;
	u32 stack = stacks__shown(tree->page->view, row);
	u32 node = descend_stack(tree, descend_to_process(tree, key->context), stack);

	if (row__is_other(row))
		return (struct identity){ .numbers = { descend(tree, node, LEVEL_OTHER, 0) } };
	/* A stack passes through several objects, so its frames stand in the place of one. */
	if (!stack)
		node = descend(tree, node, LEVEL_OBJECT, key->location);
	node = descend(tree, node, LEVEL_FUNCTION, key->location);
	node = descend(tree, node, LEVEL_INSTRUCTION, key->location);
	return (struct identity){ .numbers = { node } };
}

static void add_to(struct node *node, u64 measure, u64 samples)
{
	node->measure += measure;
	node->samples += samples;
}

/* Returns the measure that shares are of. */
static u64 grow(struct tree *tree)
{
	const struct page *page = tree->page;
	struct grouper grouper = { identify_leaf, tree, COLUMN_STACK };
	CLEANUP(hist__free) struct hist hist = {};

	for (size_t level = 0; level < ARRAY_SIZE(levels); level++)
		tree->keys[level] = levels[level].key ? columns__named(levels[level].key) : NULL;
	table_for_each(struct context, context, &page->profile->contexts)
		tree->has_containers |= context->container.name !=
					profile__context(page->profile, 0)->container.name;
	descend(tree, NO_ID, LEVEL_ROOT, 0);
	hist = hist__build_with(page->profile, tree->event, &page->filters, &grouper);
	vec_for_each(entry, &hist.entries) {
		u32 leaf = identify_leaf(tree, &entry->first).numbers[0];

		add_to(node_at(tree, leaf), event__measure(tree->event, &entry->totals),
		       entry->totals.samples);
	}
	for (u32 id = tree->nodes.len - 1; id != ROOT; id--) {
		const struct node *node = node_at(tree, id);

		add_to(node_at(tree, node->key.parent), node->measure, node->samples);
	}
	return event__measure(tree->event, &hist.whole);
}

static json_t *process_name(const struct tree *tree, const struct node *node)
{
	const struct image *image =
		&tree->page->profile->images.items[image_of(tree, node->subject)];
	const struct process *process =
		table__find(&tree->processes, &(u32){ table__id(&tree->nodes, node) });
	char name[CELL_TEXT_SIZE];
	struct writer out = writer__over(name, sizeof(name));

	writer__add(&out, "%s", image->comm[0] ? image->comm : UNKNOWN_FRAME);
	if (process->images > 1)
		writer__add(&out, " (%u processes)", process->images);
	else if (image->pid != NO_ID)
		writer__add(&out, " (%u)", image->pid);
	return page__text(name);
}

static json_t *name_of(const struct tree *tree, const struct node *node, const struct row *row)
{
	enum level level = level_of(tree, node);

	if (levels[level].key)
		return page__key(row, levels[level].key);
	if (level == LEVEL_PROCESS)
		return process_name(tree, node);
	if (level == LEVEL_TRUNCATED)
		return json_string(TRUNCATED_FRAME);
	return json_string(level == LEVEL_OTHER ? OTHER_ROW_NAME : "all");
}

static json_t *frame_of(const struct tree *tree, const struct node *node, double share)
{
	const struct profile *profile = tree->page->profile;
	enum level level = level_of(tree, node);
	struct code_row code = row_about(level, node->subject);
	struct row row = { profile, tree->event, &code, NULL };
	json_t *frame = json_object();

	json__put_known(frame, "parent", level ? node_at(tree, node->key.parent)->frame : 0, level);
	json__put(frame, "level", json_string(levels[level].name));
	json__put(frame, "name", name_of(tree, node, &row));
	json__put(frame, "overhead", json_real(share));
	json__put_count(frame, "samples", node->samples);
	if (level < LEVEL_OBJECT)
		return frame;
	json__put(frame, "dso", page__key(&row, "dso"));
	if (profile__object(profile, row__location(&row)->key.object)->key.kind == OBJECT_KERNEL)
		json__put(frame, "kernel", json_true());
	if (level == LEVEL_INSTRUCTION)
		json__put(frame, "insn", page__key(&row, "insn"));
	if (level >= LEVEL_FUNCTION)
		page__link_code(tree->page, frame, node->subject, level == LEVEL_INSTRUCTION);
	return frame;
}

/* The widest first, which puts a parent before its children. */
static int compare_nodes(const void *a, const void *b, void *context)
{
	const struct tree *tree = context;
	u32 left = *(const u32 *)a, right = *(const u32 *)b;

	return COMPARE(node_at(tree, right)->measure, node_at(tree, left)->measure)
		       ?: COMPARE(left, right);
}

json_t *flame__of(const struct page *page, const struct event *event)
{
	CLEANUP(tree__free)
	struct tree tree = {
		page,
		event,
		.labels = SET_OF(struct label_key),
		.nodes = TABLE_OF(struct node),
		.processes = TABLE_OF(struct process),
		.images = SET_OF(u32[2]),
		.reached = alloc__zeroed(page->profile->frames.len + 1UL, sizeof(struct reached)),
		.caller_labels = alloc__zeroed(page->profile->locations.len, sizeof(u32)),
	};
	u64 whole = grow(&tree);
	AUTO_FREE u32 *order = alloc__resize(NULL, tree.nodes.len, sizeof(*order));
	json_t *frames = json_array();
	u32 kept = 0;

	for (u32 id = 0; id < tree.nodes.len; id++)
		order[id] = id;
	qsort_r(order, tree.nodes.len, sizeof(*order), compare_nodes, &tree);
	for (; kept < MIN(tree.nodes.len, MOST_FRAMES); kept++) {
		struct node *node = node_at(&tree, order[kept]);
		double share = 100.0 * (double)node->measure / (double)MAX(whole, 1);

		if (kept && share < page->view->percent_limit)
			break;
		node->frame = kept;
		page__append(frames, frame_of(&tree, node, share));
	}
	return json_pack("{so sI}", "frames", frames, "hidden_frames",
			 (json_int_t)(tree.nodes.len - kept));
}
