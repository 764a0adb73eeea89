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
	[JIT_UNREACHED] = "is out of reach (the process ended too soon, or it takes CAP_SYS_PTRACE)",
	[JIT_ELSEWHERE] = "is on the recorded machine",
};

/* An image's largest shares of any event's samples. */
struct shares {
	const struct jit_account *account;
	double unnamed; /* in generated code that has no name, or called from it */
	double cut;	/* with stacks that end in generated code */
};

enum trait {
	HAS_UNNAMED = 1,
	IS_MARK = 2,
	IS_CUT = 4, /* in generated code, or soon after a walk through it has gone astray */
};

static u8 traits_of(const struct profile *profile, u32 id, u8 callers)
{
	const struct location *location = profile__location(profile, id);
	u8 traits = callers;

	if (profile__mark(profile, id) != CUT_NONE)
		return profile__mark(profile, id) == CUT_DEPTH ? 0 : IS_MARK;
	if (profile__object(profile, location->key.object)->key.kind != OBJECT_ANONYMOUS)
		return traits;
	return traits | (location->symbol ? 0 : HAS_UNNAMED) | (callers & IS_MARK ? IS_CUT : 0);
}

static u8 *traits_of_stacks(const struct profile *profile)
{
	u8 *traits = alloc__zeroed(profile->frames.len + 1, sizeof(*traits));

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

static void count(const struct tally *tally, u32 context, u8 traits, const struct totals *totals)
{
	const struct jit_account *account =
		table__find(tally->accounts, &profile__context(tally->profile, context)->key.image);
	double share = (double)totals->samples / tally->all;
	struct shares *shares;

	if (!account)
		return;
	shares = &tally->shares[table__id(tally->accounts, account)];
	shares->unnamed += traits & HAS_UNNAMED ? share : 0;
	shares->cut += traits & IS_CUT ? share : 0;
}

static void add_event(struct tally tally, const struct event *event, const u8 *stacks)
{
	AUTO_FREE struct shares *own = alloc__zeroed(tally.accounts->len, sizeof(*own));
	struct shares *largest = tally.shares;

	tally.shares = own;
	tally.all = (double)MAX(event__all_totals(event).samples, 1);
	table_for_each(struct code_row, row, &event->code_rows)
		count(&tally, row->key.context,
		      traits_of(tally.profile, row->key.location, stacks[row->key.stack]),
		      &row->totals);
	table_for_each(struct other_row, row, &event->other_rows)
		count(&tally, row->key.context, stacks[row->key.stack], &row->totals);
	for (u32 i = 0; i < tally.accounts->len; i++) {
		largest[i].unnamed = MAX(largest[i].unnamed, own[i].unnamed);
		largest[i].cut = MAX(largest[i].cut, own[i].cut);
	}
}

static void write_remedy(struct writer *out, const struct jit_account *account)
{
	if (account->runtime->takes_snapshots && !account->has_ended)
		writer__add(out, "run `jcmd %u Compiler.perfmap` once the code is hot, or ",
			    account->pid);
	writer__add(out, "%s", account->runtime->flags);
	if (account->runtime->takes_snapshots && account->has_ended)
		writer__add(out, ", or run `jcmd PID Compiler.perfmap` while it is sampled");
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
		writer__add(out, "is too large, and only its last lines were kept");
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
	size_t known = profile->info.notes.len;
	char cause[320];
	struct writer out = writer__over(cause, sizeof(cause));

	write_cause(&out, account);
	if (shares->unnamed >= NOTABLE_SHARE)
		profile__note(profile,
			      "No names for %sgenerated code of %s (%u): its /tmp/perf-%u.map %s.",
			      account->state == JIT_READ ? "some " : "", comm, account->pid,
			      account->inner_pid, cause);
	if (account->malformed)
		profile__note(profile,
			      "Malformed lines in /tmp/perf-%u.map of %s (%u) were left out; the "
			      "first is line %" PRIu64 ".",
			      account->inner_pid, comm, account->pid, account->first_damage);
	if (shares->cut >= NOTABLE_CUT_SHARE && account->runtime->frame_flag)
		profile__note(profile,
			      "Stacks of %s (%u) are truncated in generated code: start it with %s.",
			      comm, account->pid, account->runtime->frame_flag);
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
	AUTO_FREE u8 *stacks = traits_of_stacks(profile);

	for (u32 i = 0; i < accounts->len; i++)
		shares[i].account = table__at(accounts, i);
	vec_for_each(event, &profile->events)
		add_event((struct tally){ profile, accounts, shares, 0 }, *event, stacks);
	qsort(shares, accounts->len, sizeof(*shares), compare_shares);
	pool_small_shares(shares, accounts->len);
	for (u32 i = 0, noted = 0; i < accounts->len && noted < MAX_PROCESSES_NOTED; i++)
		noted += note(profile, &shares[i]);
}
