/*
 * Reads the names of containers while they live. It has a thread of its own, so that neither a
 * large file nor a slow disk holds up its caller; that starts with the first cgroup that needs it.
 */
#pragma once

#include "host/containers.h"

struct namer;

struct namer *namer__new(void);
void namer__free(struct namer **pointer);

/* Starts to look for a cgroup's names, and goes on for some seconds while any is missing. */
void namer__ask(struct namer *namer, const char *cgroup);
/* Looks once, in the caller's thread. Not for a namer that namer__ask() is used on. */
void namer__look_now(struct namer *namer, const char *cgroup);
/* Has one last look for what is missing, and waits for that, but not for ever. */
void namer__settle(struct namer *namer);
/* The names so far, of any cgroup. */
void namer__get(struct namer *namer, const char *cgroup, struct container_names *names);
/* Saves a cgroup's names from the next namer__forget(), which drops all others. */
void namer__keep(struct namer *namer, const char *cgroup);
void namer__forget(struct namer *namer);
