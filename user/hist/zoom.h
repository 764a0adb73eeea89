/* Narrows a view to one process, container, object or variable, whatever else has its name. */
#pragma once

#include "hist/column.h"

enum zoom_kind {
	ZOOM_PROCESS,
	ZOOM_CONTAINER,
	ZOOM_OBJECT,
	ZOOM_VARIABLE,
	ZOOM_KINDS,
};

/* It stays good while the profile's side tables grow, and when its rows change. */
struct zoom {
	bool active;
	struct identity identity;
};

struct zoom_type {
	const char *noun;
	const char *key; /* the column that shows it */
	struct identity (*identify)(const struct row *row, struct strings *scratch);
	/* Optional: writes what tells it from another of its name. */
	void (*qualify)(const struct row *row, char *text, size_t size);
};

extern const struct zoom_type zoom_types[ZOOM_KINDS];

bool zoom__needs_data(enum zoom_kind kind);
/* A zoom that needs the data accepts any row without. */
bool zooms__accept(const struct zoom zooms[ZOOM_KINDS], const struct row *row);
/* A new string that names a row's process or the like; NULL if it has none that is known. */
char *zoom__name(enum zoom_kind kind, const struct row *row, bool qualified);
