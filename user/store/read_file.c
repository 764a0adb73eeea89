/* The ranges that a command asks of a store's file. */
#include "profile/span.h"
#include "store/effort.h"
#include "store/open.h"
#include "store/read.h"
#include "store/store.h"

/* A daemon would have to start during each of them. */
#define ATTEMPTS 4
#define NOTABLE_ONE_IN 5

struct request {
	const char *path;
	struct excerpt *excerpts;
	size_t count;
	sqlite3 *db;
	vec_window all;
	struct table taken; /* the ids of the windows that an excerpt has */
};

static bool take(struct request *request, const vec_window *windows, struct error *error)
{
	AUTO_VEC vec_window shared = {};
	struct time_span span;

	vec_for_each(window, windows) {
		if (table__find(&request->taken, &window->id))
			vec_push(&shared, *window);
		table__intern(&request->taken, &window->id);
	}
	span = windows__span(&shared);
	return !shared.len ||
	       fail(error,
		    "both ranges have the %s%s of %s for %s, which cannot be compared with %s "
		    "(choose ranges that are further apart)",
		    span.rolled_up ? "rolled-up " : "", shared.len == 1 ? "window" : "windows",
		    request->path, wall_range__text(time_span__range(&span)).text,
		    shared.len == 1 ? "itself" : "themselves");
}

static void note_excess(struct profile *profile, struct wall_range asked)
{
	struct wall_range covered = time_span__range(&profile->info.span);
	struct wall_range inside = wall_range__within(covered, asked);
	u64 length = covered.until - covered.since,
	    outside = length - (inside.until - inside.since);

	if (outside > length / NOTABLE_ONE_IN)
		profile__note(
			profile,
			"Windows are read whole, so %s of this is outside the range: it covers %s.",
			duration__text(outside).text, wall_range__text(covered).text);
}

static bool read_excerpt(struct request *request, struct excerpt *excerpt, struct error *error)
{
	struct summing summing = { excerpt->data_row_limit, .tallies_notes = true,
				   .scales_weights = excerpt->stands_alone };
	bool is_archive = store__is_archive(request->db);
	AUTO_VEC vec_window chosen = {};

	if (!is_archive && request->count == 1 && wall_range__is_all(excerpt->range)) {
		excerpt->profile = store__read_whole(request->db, request->path, NULL, error);
		return excerpt->profile;
	}
	if ((!request->all.len &&
	     !windows__scan(request->db, request->path, ALL_IDS, &request->all, error)) ||
	    !windows__choose(&request->all, excerpt->range, request->path, &chosen, error) ||
	    !take(request, &chosen, error))
		return false;
	excerpt->profile =
		is_archive ? store__sum_windows(request->db, request->path, &chosen, summing, error)
			   : store__read_whole(request->db, request->path, &chosen, error);
	if (!excerpt->profile)
		return false;
	excerpt->profile->info.span = windows__span(&chosen);
	note_excess(excerpt->profile, excerpt->range);
	return true;
}

/* Sets `again` if what it read, or why it failed, means nothing. */
static bool read_snapshot(struct request request, bool *again, struct error *error)
{
	CLEANUP(snapshot__close) struct snapshot snapshot;
	CLEANUP(effort__end) struct effort effort = {};
	bool succeeded = snapshot__open(&snapshot, request.path, error);

	request.db = snapshot.db;
	if (succeeded)
		effort__begin(&effort, snapshot.db);
	for (size_t i = 0; succeeded && i < request.count; i++)
		succeeded = read_excerpt(&request, &request.excerpts[i], error);
	if (effort.rounds_left < 0)
		succeeded = store__fail_damaged(
			request.path, error,
			"it takes more steps to read than a file of this size can need");
	*again = snapshot__was_disturbed(&snapshot);
	for (size_t i = 0; (*again || !succeeded) && i < request.count; i++)
		profile__free(&request.excerpts[i].profile);
	vec_free(&request.all);
	table__free(&request.taken);
	return succeeded;
}

bool store__read_excerpts(const char *path, struct excerpt *excerpts, size_t count,
			  struct error *error)
{
	struct request request = { path, excerpts, count, .taken = SET_OF(s64) };

	for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
		bool again, succeeded = read_snapshot(request, &again, error);

		if (!again)
			return succeeded;
	}
	return fail(error, "cannot read %s: it keeps changing (try again later)", path);
}
