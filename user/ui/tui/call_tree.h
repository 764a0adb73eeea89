/* The callers of the selected row, as lines under it that open and close. */
#pragma once

#include "hist/callers.h"
#include "ui/tui/draw.h"
#include "ui/tui/hist_table.h"

/* All zeros is a closed one. */
struct call_tree {
	struct callers callers;
	VEC(struct tree_line {
		u32 node;
		u32 level;
		bool is_branch; /* else it is the only caller of the line above */
	})
	lines;
	vec_u64 opened; /* the paths of branches */
	size_t cursor;	/* its line + 1, or 0 on the row itself */
	size_t skipped; /* see struct gap */
};

static inline bool call_tree__is_open(const struct call_tree *tree)
{
	return tree->lines.len;
}

/* Takes an entry's callers in place of those that it has. What was open or selected stays so. */
void call_tree__load(struct call_tree *tree, const struct hist *hist, const struct entry *entry);
void call_tree__close(struct call_tree *tree);
/* NULL on the row. */
const struct caller *call_tree__selected(const struct call_tree *tree);

/* False if the selected line has nothing more to show. */
bool call_tree__expand(struct call_tree *tree);
/* Closes the selected line, or else the branch that it is in, or the whole. */
void call_tree__collapse(struct call_tree *tree);
/* False if the action is no movement, or leads past its lines. */
bool call_tree__move(struct call_tree *tree, const struct scroll *scroll, enum action action);

/* Before drawing: the room that it takes among the rows, with the cursor in view. */
struct gap call_tree__fit(struct call_tree *tree, const struct scroll *scroll);
/* `box` is that of the table, heading included. */
void call_tree__draw(struct call_tree *tree, const struct hist *hist, const struct scroll *scroll,
		     const struct terminal *terminal, struct box box);
