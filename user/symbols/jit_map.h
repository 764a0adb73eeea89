/* A perf-PID.map, read as it grows or is written anew. Its lines are "START SIZE name", in hex. */
#pragma once

#include <sys/stat.h>

#include "symbols/jit_lines.h"

/* A longer one is cut. */
#define MAX_JIT_NAME 1024

struct jit_map {
	struct jit_lines lines;
	size_t max_lines; /* past this, the older half goes */
	u64 max_reading;  /* of more new bytes than this, only the last are read */

	int fd;		    /* or -1 */
	struct stat status; /* at the last reading */
	u64 read_bytes;	    /* up to the end of a line */
	u64 tail_hash;	    /* of the last of those */
	bool is_in_line;    /* or else into one that is passed over */

	u64 malformed;	  /* lines */
	u64 first_damage; /* the number in the file of the first of them */
	u64 line_count;
	bool is_cut;	  /* a limit has cost lines */
	bool is_buffered; /* it has been seen to end in half a line */
};

struct jit_map jit_map__of(size_t max_lines, u64 max_reading);
void jit_map__free(struct jit_map *map);

/* Takes a regular file, and reads what it has gained after `after` and by `by`. */
void jit_map__read(struct jit_map *map, int fd, u64 after, u64 by);
/* Takes a regular file, of which only what is written from now on counts. */
void jit_map__pass_over(struct jit_map *map, int fd);
/* Nothing more will be written, so a last line needs no end, unless it looks cut off. */
void jit_map__end(struct jit_map *map);

/* False if the file no longer has it. */
bool jit_map__name(const struct jit_map *map, const struct jit_line *line,
		   char name[MAX_JIT_NAME + 1]);
