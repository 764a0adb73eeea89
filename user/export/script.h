/* The lines of `script`, in each format that has them. */
#pragma once

#include "export/script_fields.h"

struct script_writer {
	FILE *out;
	vec_script_field fields;
	const char *separator; /* for text; NULL for padding */
	vec_u32 widths;	       /* by field: the widest value so far */
	u64 lines;
};

struct script_format {
	const char *name;
	void (*begin)(const struct script_writer *writer); /* optional */
	void (*write)(struct script_writer *writer, const struct script_line *line);
};

/* NULL if script has no format of that name. */
const struct script_format *script_formats__named(const char *name);
void script_writer__free(struct script_writer *writer);
