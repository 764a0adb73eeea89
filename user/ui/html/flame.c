/* An event's samples as a tree: container, process, object or callers, function, instruction. */
#include "export/stacks.h"
#include "ui/html/page.h"

#define MOST_FRAMES 6000
#define ROOT 0

enum level {
	LEVEL_ROOT,
	LEVEL_CONTAINER,
	LEVEL_PROCESS,
	LEVEL_OTHER,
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
	[LEVEL_OBJECT] = { "object", "dso" },
	[LEVEL_FUNCTION] = { "function", "symbol" },
	[LEVEL_INSTRUCTION] = { "instruction", "symbol_iaddr" },
};

/* A node always comes after its parent. */
struct node {
	struct node_key {
		struct identity identity;
		u32 parent;
		u32 level;
	} key;
	struct code_row_key first; /* of a row in it */
	struct totals totals;
	u32 processes;
	u32 frame; /* its number on the page */
};

struct tree {
	const struct page *page;
	const struct event *event;
	const struct column *keys[ARRAY_SIZE(levels)];
	struct table nodes;
	struct table images; /* the pairs of a process's node and an image in it */
	vec_u32 callers;
	bool has_containers;
};

static void tree__free(struct tree *tree)
{
	table__free(&tree->nodes);
	table__free(&tree->images);
	vec_free(&tree->callers);
}

static struct node *node_at(const struct tree *tree, u32 id)
{
	return table__at(&tree->nodes, id);
}

static u32 image_of(const struct tree *tree, const struct code_row_key *row)
{
	return profile__context(tree->page->profile, row->context)->key.image;
}

static u32 descend(struct tree *tree, u32 parent, enum level level, struct code_row_key first)
{
	const struct profile *profile = tree->page->profile;
	struct row row = { profile, tree->event, &(struct code_row){ .key = first }, NULL };
	struct node_key key = { .parent = parent, .level = level };
	struct node *node;

	if (tree->keys[level])
		key.identity = tree->keys[level]->identify(&row, NULL);
	/* By name, or else a build's thousand compilers would each be too thin to see. */
	if (level == LEVEL_PROCESS)
		key.identity.text = profile->images.items[image_of(tree, &first)].comm;
	node = table__intern(&tree->nodes, &key);
	node->first = first;
	return table__id(&tree->nodes, node);
}

static u32 descend_to_process(struct tree *tree, const struct code_row_key *row)
{
	u32 parent = tree->has_containers ? descend(tree, ROOT, LEVEL_CONTAINER, *row) : ROOT;
	u32 pair[2] = { descend(tree, parent, LEVEL_PROCESS, *row), image_of(tree, row) };
	u32 known = tree->images.len;

	table__intern(&tree->images, pair);
	node_at(tree, pair[0])->processes += tree->images.len - known;
	return pair[0];
}

static u32 descend_callers(struct tree *tree, u32 node, struct code_row_key row)
{
	const struct frame_key *frame;

	for (u32 at = row.stack; (frame = profile__frame(tree->page->profile, at));
	     at = frame->callers)
		vec_push(&tree->callers, frame->location);
	while (tree->callers.len) {
		row.location = tree->callers.items[--tree->callers.len];
		node = descend(tree, node, LEVEL_FUNCTION, row);
	}
	return node;
}

static struct identity identify_leaf(void *context, const struct row *row)
{
	const struct code_row_key *key = &row->code->key;
	struct tree *tree = context;
	u32 node = descend_to_process(tree, key);

	if (row__is_other(row))
		return (struct identity){ .numbers = { descend(tree, node, LEVEL_OTHER, *key) } };
	/* A stack passes through several objects, so its frames stand in the place of one. */
	node = key->stack ? descend_callers(tree, node, *key)
			  : descend(tree, node, LEVEL_OBJECT, *key);
	node = descend(tree, node, LEVEL_FUNCTION, *key);
	return (struct identity){ .numbers = { descend(tree, node, LEVEL_INSTRUCTION, *key) } };
}

/* Returns what shares are of. */
static struct totals grow(struct tree *tree)
{
	const struct page *page = tree->page;
	struct grouper grouper = { identify_leaf, tree, COLUMN_STACK };
	CLEANUP(hist__free) struct hist hist = {};

	for (size_t level = 0; level < ARRAY_SIZE(levels); level++)
		tree->keys[level] = levels[level].key ? columns__named(levels[level].key) : NULL;
	table_for_each(struct context, context, &page->profile->contexts)
		tree->has_containers |= context->container.name !=
					profile__context(page->profile, 0)->container.name;
	table__intern(&tree->nodes, &(struct node_key){ .parent = NO_ID });
	hist = hist__build_with(page->profile, tree->event, &page->filters, &grouper);
	vec_for_each(entry, &hist.entries) {
		u32 leaf = identify_leaf(tree, &entry->first).numbers[0];

		totals__add(&node_at(tree, leaf)->totals, &entry->totals);
	}
	for (u32 id = tree->nodes.len - 1; id != ROOT; id--)
		totals__add(&node_at(tree, node_at(tree, id)->key.parent)->totals,
			    &node_at(tree, id)->totals);
	return hist.whole;
}

static json_t *process_name(const struct tree *tree, const struct node *node)
{
	const struct image *image =
		&tree->page->profile->images.items[image_of(tree, &node->first)];
	char name[CELL_TEXT_SIZE];
	struct writer out = writer__over(name, sizeof(name));

	writer__add(&out, "%s", image->comm[0] ? image->comm : UNKNOWN_FRAME);
	if (node->processes > 1)
		writer__add(&out, " (%u processes)", node->processes);
	else if (image->pid != NO_ID)
		writer__add(&out, " (%u)", image->pid);
	return page__text(name);
}

static json_t *name_of(const struct tree *tree, const struct node *node, const struct row *row)
{
	if (levels[node->key.level].key)
		return page__key(row, levels[node->key.level].key);
	if (node->key.level == LEVEL_PROCESS)
		return process_name(tree, node);
	return json_string(node->key.level == LEVEL_OTHER ? OTHER_ROW_NAME : "all");
}

static json_t *frame_of(const struct tree *tree, const struct node *node, double share)
{
	const struct profile *profile = tree->page->profile;
	struct row row = { profile, tree->event, &(struct code_row){ .key = node->first }, NULL };
	enum level level = node->key.level;
	json_t *frame = json_object();

	json__put_known(frame, "parent", level ? node_at(tree, node->key.parent)->frame : 0, level);
	json__put(frame, "level", json_string(levels[level].name));
	json__put(frame, "name", name_of(tree, node, &row));
	json__put(frame, "overhead", json_real(share));
	json__put_count(frame, "samples", node->totals.samples);
	if (level < LEVEL_OBJECT)
		return frame;
	json__put(frame, "dso", page__key(&row, "dso"));
	if (profile__object(profile, row__location(&row)->key.object)->key.kind == OBJECT_KERNEL)
		json__put(frame, "kernel", json_true());
	if (level == LEVEL_INSTRUCTION)
		json__put(frame, "insn", page__key(&row, "insn"));
	if (level >= LEVEL_FUNCTION)
		page__link_code(tree->page, frame, node->first.location,
				level == LEVEL_INSTRUCTION);
	return frame;
}

/* The widest first, which puts a parent before its children. */
static int compare_nodes(const void *a, const void *b, void *context)
{
	const struct tree *tree = context;
	u32 left = *(const u32 *)a, right = *(const u32 *)b;
	u64 left_width = event__measure(tree->event, &node_at(tree, left)->totals);
	u64 right_width = event__measure(tree->event, &node_at(tree, right)->totals);

	return COMPARE(right_width, left_width) ?: COMPARE(left, right);
}

json_t *flame__of(const struct page *page, const struct event *event)
{
	CLEANUP(tree__free)
	struct tree tree = { page, event, .nodes = TABLE_OF(struct node),
			     .images = SET_OF(u32[2]) };
	struct totals whole = grow(&tree);
	AUTO_FREE u32 *order = alloc__resize(NULL, tree.nodes.len, sizeof(*order));
	json_t *frames = json_array();
	u32 kept = 0;

	for (u32 id = 0; id < tree.nodes.len; id++)
		order[id] = id;
	qsort_r(order, tree.nodes.len, sizeof(*order), compare_nodes, &tree);
	for (; kept < MIN(tree.nodes.len, MOST_FRAMES); kept++) {
		struct node *node = node_at(&tree, order[kept]);
		double share = event__share(event, &node->totals, &whole);

		if (kept && share < page->view->percent_limit)
			break;
		node->frame = kept;
		page__append(frames, frame_of(&tree, node, share));
	}
	return json_pack("{so sI}", "frames", frames, "hidden_frames",
			 (json_int_t)(tree.nodes.len - kept));
}
