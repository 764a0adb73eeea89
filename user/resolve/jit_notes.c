#include "resolve/jit_notes.h"

#include "base/text.h"
#include "profile/event.h"
#include "profile/stacks.h"
#include "resolve/jit.h"

#define NOTABLE_SHARE 0.02
#define NOTABLE_CUT_SHARE 0.05
#define MAX_PROCESSES_NOTED 3

static const char *const faults[JIT_STATES] = {
	[JIT_ABSENT] = "does not exist",
	[JIT_STALE] = "is stale (older than the process)",
	[JIT_OF_SUCCESSOR] = "is stale (a later process with that pid wrote it)",
	[JIT_FOREIGN] = "belongs to another user",
	[JIT_IRREGULAR] = "is no regular file inside its root",
	[JIT_UNREADABLE] = "cannot be read",
	[JIT_UNREACHED] =
		"is out of reach (the process ended too soon, or it takes CAP_SYS_PTRACE)",
	[JIT_ELSEWHERE] = "is on the recorded machine",
};

/* An image's largest shares of any event's samples. */
struct shares {
	const struct jit_account *account;
	double unnamed; /* in generated code that has no name, or called from it */
	double cut;	/* with stacks that end in generated code */
};

/* Of a stack. A recording's contexts may not tell processes apart, but generated code does. */
struct traits {
	u32 image;
	bool has_unnamed;
	bool is_truncated;
	bool is_cut; /* in generated code, or soon after a walk through it has gone astray */
};

static struct traits traits_of(const struct profile *profile, u32 id, struct traits callers)
{
	const struct location *location = profile__location(profile, id);
	const struct object_key *object;

	if (profile__mark(profile, id) != CUT_NONE)
		return (struct traits){ .is_truncated = profile__mark(profile, id) != CUT_DEPTH };
	object = &profile__object(profile, location->key.object)->key;
	/* Offset 0 stands for the whole object, where a report needs no functions. */
	if (object->kind != OBJECT_ANONYMOUS || !location->key.offset)
		return callers;
	return (struct traits){ .image = object->instance,
				.has_unnamed = callers.has_unnamed || !location->symbol,
				.is_cut = callers.is_cut || callers.is_truncated };
}

static struct traits *traits_of_stacks(const struct profile *profile)
{
	struct traits *traits = alloc__zeroed(profile->frames.len + 1, sizeof(*traits));

	table_for_each(struct frame, frame, &profile->frames)
		traits[table__id(&profile->frames, frame) + 1] =
			traits_of(profile, frame->key.location, traits[frame->key.callers]);
	return traits;
}

struct tally {
	const struct profile *profile;
	const struct table *accounts;
	struct shares *shares; /* by account */
	double all;
};

static void count(const struct tally *tally, struct traits traits, const struct totals *totals)
{
	const struct jit_account *account = table__find(tally->accounts, &traits.image);
	double share = (double)totals->samples / tally->all;
	struct shares *shares;

	if (!account)
		return;
	shares = &tally->shares[table__id(tally->accounts, account)];
	shares->unnamed += traits.has_unnamed ? share : 0;
	shares->cut += traits.is_cut ? share : 0;
}

static void add_event(struct tally tally, const struct event *event, const struct traits *stacks)
{
	AUTO_FREE struct shares *own = alloc__zeroed(tally.accounts->len, sizeof(*own));
	struct shares *largest = tally.shares;

	tally.shares = own;
	tally.all = (double)MAX(event__all_totals(event).samples, 1);
	table_for_each(struct code_row, row, &event->code_rows)
		count(&tally, traits_of(tally.profile, row->key.location, stacks[row->key.stack]),
		      &row->totals);
	table_for_each(struct other_row, row, &event->other_rows)
		count(&tally, stacks[row->key.stack], &row->totals);
	for (u32 i = 0; i < tally.accounts->len; i++) {
		largest[i].unnamed = MAX(largest[i].unnamed, own[i].unnamed);
		largest[i].cut = MAX(largest[i].cut, own[i].cut);
	}
}

static void write_remedy(struct writer *out, const struct jit_account *account)
{
	const struct jit_runtime *runtime = account->runtime;

	if (!runtime->takes_snapshots) {
		writer__add(out, "%s", runtime->flags);
		return;
	}
	if (account->has_ended)
		writer__add(out, "run `jcmd PID Compiler.perfmap` while it is sampled");
	else
		writer__add(out, "run `jcmd %u Compiler.perfmap` once the code is hot",
			    account->pid);
	/* A map that comes at the exit is too late for the windows that a daemon has stored. */
	if (!account->is_continuous)
		writer__add(out, ", or %s", runtime->flags);
}

static void write_cause(struct writer *out, const struct jit_account *account)
{
	if (account->state != JIT_READ) {
		writer__add(out, "%s", faults[account->state]);
		if (account->state > JIT_OF_SUCCESSOR)
			return;
		writer__add(out, ". To get one, ");
		write_remedy(out, account);
	} else if (account->runtime->takes_snapshots) {
		writer__add(out, "is a snapshot that lacks it. To refresh it, ");
		write_remedy(out, account);
	} else if (account->is_cut) {
		writer__add(out, "has over %d lines or %d MiB, and only its last lines were kept",
			    MAX_JIT_LINES(account->is_continuous),
			    MAX_JIT_READING(account->is_continuous) >> 20);
	} else if (account->has_doubts) {
		writer__add(out, "gives its addresses to several functions, and does not say when");
	} else {
		writer__add(out, "has no line for it%s",
			    account->is_buffered ? " (its writer holds lines back)" : "");
	}
}

/* False if there is nothing to say. */
static bool note(struct profile *profile, const struct shares *shares)
{
	const struct jit_account *account = shares->account;
	const char *comm = profile->images.items[account->key].comm;
	const char *frame_flag = account->keeps_frames ? NULL : account->runtime->frame_flag;
	bool is_unnamed = shares->unnamed >= NOTABLE_SHARE;
	size_t known = profile->info.notes.len;
	char cause[320];
	struct writer out = writer__over(cause, sizeof(cause));

	write_cause(&out, account);
	if (is_unnamed)
		profile__note(profile,
			      "No names for %sgenerated code of %s (%u): its /tmp/perf-%u.map %s.",
			      account->state == JIT_READ ? "some " : "", comm, account->pid,
			      account->inner_pid, cause);
	if (account->malformed)
		profile__note(profile,
			      "Malformed lines in /tmp/perf-%u.map of %s (%u) were left out; the "
			      "first is line %" PRIu64 ".",
			      account->inner_pid, comm, account->pid, account->first_damage);
	if (frame_flag &&
	    (shares->cut >= NOTABLE_CUT_SHARE || (is_unnamed && profile__has_stacks(profile))))
		profile__note(profile, "Stacks of %s (%u) are surest with %s.", comm, account->pid,
			      frame_flag);
	return profile->info.notes.len > known;
}

static int compare_shares(const void *a, const void *b)
{
	const struct shares *left = a, *right = b;

	return COMPARE(right->unnamed + right->cut, left->unnamed + left->cut);
}

/* Many processes of one runtime can each have too little, as the workers of a server do. */
static void pool_small_shares(struct shares *shares, u32 count)
{
	for (u32 i = 1; i < count; i++) {
		for (u32 first = 0; first < MIN(i, MAX_PROCESSES_NOTED); first++) {
			if (shares[first].account->runtime != shares[i].account->runtime ||
			    shares[first].account->state != shares[i].account->state)
				continue;
			shares[first].unnamed += shares[i].unnamed;
			shares[first].cut += shares[i].cut;
			break;
		}
	}
}

void jit_notes__add(struct profile *profile, const struct table *accounts)
{
	AUTO_FREE struct shares *shares = alloc__zeroed(accounts->len, sizeof(*shares));
	AUTO_FREE struct traits *stacks = traits_of_stacks(profile);

	for (u32 i = 0; i < accounts->len; i++)
		shares[i].account = table__at(accounts, i);
	vec_for_each(event, &profile->events)
		add_event((struct tally){ profile, accounts, shares, 0 }, *event, stacks);
	qsort(shares, accounts->len, sizeof(*shares), compare_shares);
	pool_small_shares(shares, accounts->len);
	for (u32 i = 0, noted = 0; i < accounts->len && noted < MAX_PROCESSES_NOTED; i++)
		noted += note(profile, &shares[i]);
}
