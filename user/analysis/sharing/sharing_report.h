/* What `memtrace sharing` shows, in any format. */
#pragma once

#include "analysis/sharing/sharing.h"
#include "enrich/finder.h"

struct sharing_report {
	struct sharing sharing;
	const struct view *view;
	size_t shown;	  /* the first so many lines; a limit left out the rest */
	vec_string notes; /* on what the samples could not show; not yet printable */
};

/* The error says what to record instead. */
bool sharing_report__check(const struct profile *profile, struct error *error);
/* It takes over `sharing`. `default_limit` holds unless the view has its own; 0 is no limit. */
struct sharing_report sharing_report__of(struct sharing sharing, struct finder *finder,
					 const struct view *view, u64 default_limit);
void sharing_report__free(struct sharing_report *report);

/* A value of a line, or of one of its accesses. */
struct sharing_field {
	const char *name;
	/* NULL if it is the key of that name. For a line, `access` is its hottest. */
	void (*put)(const struct shared_line *line, const struct line_access *access,
		    struct cell *cell);
};

/* Each ends with a field that has no name. */
extern const struct sharing_field line_fields[], access_fields[];

/* Those about callers are only in the report of a profile that has stacks. */
bool sharing_field__applies(const struct sharing_field *field, const struct sharing *sharing);

const struct sharing_field *sharing_fields__named(const struct sharing_field *fields,
						  const char *name);
void sharing_field__format(const struct sharing_field *field, const struct shared_line *line,
			   const struct line_access *access, struct cell *cell);
