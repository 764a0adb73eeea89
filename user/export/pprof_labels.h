/* The labels of pprof's samples. */
#pragma once

#include "export/pprof_file.h"
#include "hist/view.h"

struct label_key {
	const char *name;
	const struct column *column;
	bool asked; /* the view names it */
};

struct label_value;

struct pprof_labels {
	VEC(struct label_key) keys;
	struct strings texts;
	struct table sets; /* each record is a value for every key */
	struct label_value *values;
	Pprof__Label *messages;
	Pprof__Label **list;
};

struct pprof_labels pprof_labels__of(const struct view *view);
void pprof_labels__free(struct pprof_labels *labels);
/* A number that rows share if they have the same labels. */
u32 pprof_labels__identify(struct pprof_labels *labels, const struct row *row);
/* Gives a sample the labels of a row, which last until the next call. */
void pprof_labels__fill(struct pprof_labels *labels, struct pprof_file *file, const struct row *row,
			Pprof__Sample *sample);
