/* A pprof file on its way out, with the tables that its samples refer to by number. */
#pragma once

#include <pprof.pb-c.h>

#include "export/gzip.h"
#include "profile/profile.h"

struct pprof_file {
	ProtobufCBuffer buffer; /* first, so that its callback finds the rest */
	struct gzip *gzip;
	size_t size; /* so far, before compression */
	const struct profile *profile;
	bool are_unwound;
	struct strings pool;
	/* A record's number, plus one except for strings, is its id in the file. */
	struct table strings;
	struct table locations;
	struct table functions;
	struct table mappings;
};

/* It takes `gzip` over. */
void pprof_file__begin(struct pprof_file *file, struct gzip *gzip, const struct profile *profile);
/* Writes some of the fields. Protobuf reads messages in a row as one that has them all. */
void pprof_file__write(struct pprof_file *file, const Pprof__Profile *part);
/* Writes a part that holds one item of a repeated field. */
#define pprof_file__write_one(file, field, item)             \
	do {                                                 \
		Pprof__Profile part_ = PPROF__PROFILE__INIT; \
		typeof(*part_.field) item_ = (item);         \
		part_.n_##field = 1;                         \
		part_.field = &item_;                        \
		pprof_file__write(file, &part_);             \
	} while (0)

/* The index of a text, which is made printable. NULL is the empty one. */
s64 pprof_file__string(struct pprof_file *file, const char *text);
/* The id of one of the profile's locations. */
u64 pprof_file__location(struct pprof_file *file, u32 location);
/* The same for a frame that stands for the location's whole function. */
u64 pprof_file__function(struct pprof_file *file, u32 location);
/* Appends a stack's ids, innermost first. Past `most` frames in all, it ends in a mark. */
void pprof_file__add_callers(struct pprof_file *file, vec_u64 *frames, u32 stack, size_t most);
/* The id of a frame that has a name and no code. */
u64 pprof_file__named_frame(struct pprof_file *file, const char *name);
/* Writes the tables, and frees them. */
void pprof_file__end(struct pprof_file *file);
