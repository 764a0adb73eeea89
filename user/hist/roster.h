/* All of a view's entries, to be browsed. It is made in steps, between which keys are answered. */
#pragma once

#include "hist/ranking.h"

struct roster {
	struct event *snapshot; /* NULL if it reads the profile's own event */
	struct hist hist;	/* its entries stay in the order in which they were met */
	struct grouping grouping;
	struct ranking ranking;
	bool grouped;
};

/* The view must stay as it is. With `snapshot`, it outlives the event's rows. */
struct roster *roster__new(const struct profile *profile, const struct event *event,
			   const struct view *view, bool snapshot);
void roster__free(struct roster **pointer);

/* A millisecond's work or so. Once it returns true, the ranking can be asked. */
bool roster__step(struct roster *roster);
/* How far the steps are, from 0 to 100. */
unsigned roster__progress(const struct roster *roster);
/* After a change of the view's text. It then needs more steps. */
void roster__filter_again(struct roster *roster);
/* The ranks within the view's limit. */
size_t roster__count(const struct roster *roster);
