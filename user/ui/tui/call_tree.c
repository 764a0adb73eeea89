#include "ui/tui/call_tree.h"
#include "hist/generic_code.h"
#include "hist/short_name.h"

#include "ui/stdio/callers.h"

#define MARGIN 4
#define LEVEL_WIDTH 2

static const struct caller *caller_of(const struct call_tree *tree, size_t line)
{
	return callers__at(&tree->callers, tree->lines.items[line].node);
}

static bool is_opened(const struct call_tree *tree, u32 node)
{
	u64 path = callers__at(&tree->callers, node)->path;

	return vec_contains(&tree->opened, path);
}

static void list_lines(struct call_tree *tree)
{
	AUTO_VEC VEC(struct tree_line) pending = {};
	struct tree_line line = { .node = CALLERS_ROOT };

	tree->lines.len = 0;
	for (;;) {
		u32 count = !line.is_branch || is_opened(tree, line.node)
				    ? callers__count(&tree->callers, line.node)
				    : 0;
		u32 first = callers__at(&tree->callers, line.node)->first;
		bool branches = count > 1 || line.node == CALLERS_ROOT;

		while (count--)
			vec_push(&pending, (struct tree_line){ first + count, line.level + branches,
							       branches });
		if (!pending.len)
			return;
		line = pending.items[--pending.len];
		vec_push(&tree->lines, line);
	}
}

void call_tree__load(struct call_tree *tree, const struct hist *hist, const struct entry *entry)
{
	u64 selected = tree->cursor ? call_tree__selected(tree)->path : 0;

	callers__free(&tree->callers);
	tree->callers = callers__of(hist, entry, false);
	list_lines(tree);
	tree->cursor = MIN(tree->cursor, tree->lines.len);
	for (size_t line = 0; selected && line < tree->lines.len; line++) {
		if (caller_of(tree, line)->path == selected)
			tree->cursor = line + 1;
	}
}

void call_tree__close(struct call_tree *tree)
{
	callers__free(&tree->callers);
	vec_free(&tree->lines);
	vec_free(&tree->opened);
	*tree = (struct call_tree){};
}

const struct caller *call_tree__selected(const struct call_tree *tree)
{
	return tree->cursor ? caller_of(tree, tree->cursor - 1) : NULL;
}

bool call_tree__expand(struct call_tree *tree)
{
	const struct tree_line *line = &tree->lines.items[tree->cursor - 1];

	if (!callers__count(&tree->callers, line->node))
		return false;
	if (line->is_branch && !is_opened(tree, line->node)) {
		vec_push(&tree->opened, call_tree__selected(tree)->path);
		list_lines(tree);
	}
	return true;
}

void call_tree__collapse(struct call_tree *tree)
{
	const struct tree_line *lines = tree->lines.items;
	u32 level = tree->cursor ? lines[tree->cursor - 1].level : 0;

	for (; tree->cursor; tree->cursor--) {
		const struct tree_line *line = &lines[tree->cursor - 1];

		if (!line->is_branch || line->level > level)
			continue;
		if (is_opened(tree, line->node))
			break;
		level = line->level - 1;
	}
	if (!tree->cursor) {
		call_tree__close(tree);
		return;
	}
	for (size_t i = tree->opened.len; i-- > 0;) {
		if (tree->opened.items[i] == call_tree__selected(tree)->path)
			vec_remove(&tree->opened, i, 1);
	}
	list_lines(tree);
}

bool call_tree__move(struct call_tree *tree, const struct scroll *scroll, enum action action)
{
	struct scroll own = { .count = tree->lines.len + 1,
			      .selected = tree->cursor,
			      .rows = scroll->rows };

	if (action == ACTION_FIRST || action == ACTION_LAST || !scroll__act(&own, action) ||
	    own.selected == tree->cursor)
		return false;
	tree->cursor = own.selected;
	return true;
}

struct gap call_tree__fit(struct call_tree *tree, const struct scroll *scroll)
{
	size_t row = scroll->selected - scroll->top, rows = MAX(scroll->rows, 1);
	size_t end = row + 1 + tree->lines.len, cursor = row + tree->cursor;
	size_t overflow = end - MIN(end, rows);
	/* The selected branch shows as much of what follows it as there is room for. */
	size_t least = MAX(MIN(overflow, row), cursor + 1 - MIN(cursor + 1, rows));

	for (size_t line = tree->cursor; tree->cursor && line < tree->lines.len; line++) {
		const struct tree_line *its = &tree->lines.items[line];

		if (its->level < tree->lines.items[tree->cursor - 1].level + its->is_branch)
			break;
		least = MAX(least, row + line + 2 - MIN(row + line + 2, rows));
	}
	tree->skipped = MIN(MAX(tree->skipped, least), MIN(overflow, cursor));
	return (struct gap){ tree->lines.len, tree->skipped, tree->cursor };
}

static void draw_name(struct pen *pen, const struct callers *callers, u32 node, bool is_alone)
{
	char name[CALLER_NAME_SIZE];

	callers__name(callers, node, name);
	if (!is_alone || pen->column + (int)strlen(name) > pen->end)
		name__abridge(name);
	pen__fitted(pen, name);
}

static bool is_inlined_library(const struct caller *caller)
{
	return caller->key.kind == CALLER_INLINED && caller->key.function.text &&
	       name__is_generic(caller->key.function.text);
}

/* What opening it would show, up to the next fork, but for a library's inlined calls. */
static void draw_preview(struct pen *pen, struct callers *callers, u32 node)
{
	while (pen->column < pen->end && callers__count(callers, node)) {
		if (callers__at(callers, node)->count > 1) {
			pen__text(pen, CALLED_BY MORE_CALLERS);
			return;
		}
		node = callers__at(callers, node)->first;
		if (is_inlined_library(callers__at(callers, node)))
			continue;
		pen__text(pen, CALLED_BY);
		draw_name(pen, callers, node, false);
	}
}

static void draw_line(struct call_tree *tree, const struct hist *hist, size_t index, struct pen pen)
{
	const struct tree_line *line = &tree->lines.items[index];
	bool is_closed = line->is_branch && !is_opened(tree, line->node);
	const char *sign = is_closed ? "+" : "-";
	int indent = (int)MIN(MARGIN + (line->level - 1) * LEVEL_WIDTH, (u32)pen.end / 2);

	pen.reverse = index + 1 == tree->cursor;
	pen__pad(&pen, pen.column + indent);
	if (!callers__count(&tree->callers, line->node))
		sign = " ";
	if (line->is_branch)
		pen__print(&pen, "%s %6.2f%% ", sign,
			   hist__share(hist, &caller_of(tree, index)->totals));
	else
		pen__print(&pen, "%*s", (int)strlen("+ 100.00% "), CALLED_BY);
	draw_name(&pen, &tree->callers, line->node, !is_closed);
	if (is_closed)
		draw_preview(&pen, &tree->callers, line->node);
	pen__pad(&pen, pen.end);
}

void call_tree__draw(struct call_tree *tree, const struct hist *hist, const struct scroll *scroll,
		     const struct terminal *terminal, struct box box)
{
	size_t first = scroll->selected - scroll->top + 1;

	for (size_t at = MAX(first, tree->skipped);
	     at < MIN(first + tree->lines.len, tree->skipped + scroll->rows); at++)
		draw_line(tree, hist, at - first,
			  pen__in(terminal, box, (int)(at - tree->skipped) + 1));
}
