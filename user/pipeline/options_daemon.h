/* What only the daemon is told. */
#pragma once

#include "base/units.h"
#include "base/vec.h"

#define DEFAULT_INTERVAL (60 * NS_PER_SECOND)
#define DEFAULT_RETAIN (90 * 86400 * NS_PER_SECOND)
#define DEFAULT_MAX_SIZE (2ULL << 30)
#define DEFAULT_BUDGET 0.2

struct listen_options {
	const char *address; /* [ADDR:]PORT; NULL for no server */
	const char *token_file;
};

#define DEFAULT_PUSH_SERVICE "memtrace"
#define DEFAULT_PUSH_BACKLOG 1000
#define DEFAULT_PUSH_CONTAINERS 100

/* The numbers are 0 unless they were given. */
struct push_options {
	const char *url; /* NULL to push nothing */
	const char *service;
	vec_text labels; /* KEY=VALUE */
	const char *credentials_file;
	const char *ca_file;
	const char *tenant;
	u64 backlog;	/* in windows */
	u64 containers; /* that get labels at one time */
};

/* The numbers are 0 unless they were given. */
struct daemon_options {
	const char *store;
	const char *config;
	u64 interval, retain; /* in nanoseconds */
	u64 max_size;
	double budget;	    /* in percent of the machine's CPU time */
	bool asks_for_more; /* samples or room than the defaults give */
	struct listen_options listen;
	struct push_options push;
};
