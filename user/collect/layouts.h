/*
 * Knows the mappings of sampled processes while the kernel keeps no records of them. BPF tells when
 * a sample finds a process new, or its mappings changed in size, and /proc is then read.
 */
#pragma once

#include "news.h"
#include "resolve/processes.h"

struct layouts {
	struct table by_pid; /* what each ran at its latest news */
	VEC(struct layout_news) waiting;
	u64 unrecorded_until; /* UINT64_MAX while there are no records; 0 if there always were */
	u64 missed;	      /* processes that had ended or called exec before they were read */
};

void layouts__init(struct layouts *layouts);
void layouts__free(struct layouts *layouts);

void layouts__learn(struct layouts *layouts, const struct layout_news *news);
/* Acts on the news from before `time`, up to which any records are applied. */
void layouts__follow(struct layouts *layouts, struct processes *processes, u64 time);
/* Drops the pids that `processes` has dropped. */
void layouts__forget(struct layouts *layouts, const struct processes *processes);
