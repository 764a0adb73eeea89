/* False sharing and contended atomics, from the lines that `memtrace sharing` lists. */
#include "analysis/findings/detectors.h"

/* Each proves that the line moved, so fewer will do than of timer samples. */
#define LEAST_TRANSFERS 20

enum contention {
	CONTENTION_OTHER,
	CONTENTION_FALSE,
	CONTENTION_ATOMIC,
};

/* An array of small structs has many lines, none of which takes much time. */
struct contended {
	struct contended_key {
		struct function_key function; /* zero for a variable */
		u64 place;
	} key;
	const struct shared_line *hottest;
	u64 samples, transfers;
	double overhead;
	u32 lines;
};

static bool is_locked(const struct line_access *access)
{
	return access->row.code->key.data_src & DATA_SRC_LOCKED;
}

/*
 * The hottest locked access, if another thread has one of those bytes. A lock's waiters may only
 * be seen reading it.
 */
static const struct line_access *contested_atomic(const struct shared_line *line)
{
	const struct line_access *atomic = NULL;

	vec_for_each(access, &line->accesses) {
		if (is_locked(access) && (!atomic || access->samples > atomic->samples))
			atomic = access;
	}
	vec_for_each(access, &line->accesses) {
		if (atomic && access->offset == atomic->offset &&
		    (access->tid != atomic->tid || access->pid != atomic->pid))
			return atomic;
	}
	return NULL;
}

/* With hardware samples, that of the loads which saw it move. */
static const struct event *event_of(const struct shared_line *line)
{
	vec_for_each(access, &line->accesses) {
		if (snoops__total(access->transfers))
			return access->row.event;
	}
	return line->hottest->row.event;
}

static enum contention contention_of(const struct survey *survey, const struct shared_line *line)
{
	if (event_of(line) != survey->event || (line->hottest->row.code->key.flags & CODE_KERNEL))
		return CONTENTION_OTHER;
	if (line->kind == SHARING_FALSE)
		return CONTENTION_FALSE;
	return line->kind == SHARING_TRUE && contested_atomic(line) ? CONTENTION_ATOMIC
								    : CONTENTION_OTHER;
}

void contention__lines(const struct survey *survey, struct table *lines)
{
	vec_for_each(line, &survey->sharing->lines) {
		if (contention_of(survey, line) == CONTENTION_OTHER)
			continue;
		vec_for_each(access, &line->accesses)
			table__intern(lines, &(u64){ access->address & grain__mask(GRAIN_LINE) });
	}
}

static struct table group_lines(const struct survey *survey, enum contention wanted)
{
	struct table groups = TABLE_OF(struct contended);

	vec_for_each(line, &survey->sharing->lines) {
		struct contended_key key = { .place = line->hottest->place };
		struct contended *group;

		if (contention_of(survey, line) != wanted)
			continue;
		if (!profile__place(survey->profile, key.place)->key.variable_size)
			key.function = function_key__of(row__location(&line->hottest->row));
		group = table__intern(&groups, &key);
		if (!group->hottest || line->overhead > group->hottest->overhead)
			group->hottest = line;
		group->samples += line->samples;
		group->transfers += snoops__total(line->transfers);
		group->overhead += line->overhead;
		group->lines++;
	}
	return groups;
}

static bool has_enough(const struct contended *group)
{
	if (group->hottest->inferred)
		return is_notable(group->samples, group->overhead);
	return group->transfers >= LEAST_TRANSFERS && group->overhead >= LEAST_OVERHEAD;
}

static struct finding *describe(const struct survey *survey, const struct contended *group,
				const struct line_access *access, vec_finding *found)
{
	struct finding *finding =
		finding__new(found, survey, group->samples, MIN(group->overhead, 100));
	struct cell cell;

	finding->inferred = group->hottest->inferred;
	finding__locate(finding, survey, access->row.code, access->place);
	finding__put_caller(finding, survey, &access->caller, access->samples);
	line_access__member(access, &cell);
	finding__put_cell(finding, "typeoff", &cell);
	cell__print(&cell, "0x%" PRIx64, group->hottest->address);
	finding__put_cell(finding, "address", &cell);
	finding__put_count(finding, "threads", group->hottest->threads);
	finding__put_count(finding, "lines", group->lines);
	return finding;
}

static struct phrase doubt_of(const struct survey *survey, const struct contended *group)
{
	struct phrase doubt = {};

	if (sharing__blurs_turns(survey->sharing, group->hottest->window))
		snprintf(doubt.text, sizeof(doubt.text),
			 ", unless they take turns of under %.0f ms, which this rate cannot tell",
			 (double)group->hottest->window / NS_PER_MS);
	return doubt;
}

void detect_false_sharing(const struct survey *survey, vec_finding *found)
{
	CLEANUP(table__free) struct table groups = group_lines(survey, CONTENTION_FALSE);

	table_for_each(struct contended, group, &groups) {
		struct finding *finding;
		char lines[48] = "one cache line";

		if (!has_enough(group))
			continue;
		if (group->lines > 1)
			snprintf(lines, sizeof(lines), "each of %u cache lines", group->lines);
		finding = describe(survey, group, group->hottest->hottest, found);
		finding__say(finding,
			     "False sharing on %s: %u threads use different bytes of %s, at %s%s",
			     finding__data(finding).text, group->hottest->threads, lines,
			     finding__code(finding).text, doubt_of(survey, group).text);
		finding->remedy = "Give each thread's data a 64-byte line of its own, with "
				  "alignas(64); memtrace sharing lists the offsets.";
	}
}

void detect_contended_atomic(const struct survey *survey, vec_finding *found)
{
	CLEANUP(table__free) struct table groups = group_lines(survey, CONTENTION_ATOMIC);

	table_for_each(struct contended, group, &groups) {
		struct finding *finding;

		if (!has_enough(group))
			continue;
		finding = describe(survey, group, contested_atomic(group->hottest), found);
		finding__say(finding,
			     "Contended atomic on %s: %u threads take its line from one another, "
			     "at %s%s",
			     finding__data(finding).text, group->hottest->threads,
			     finding__code(finding).text, doubt_of(survey, group).text);
		finding->remedy =
			"Add up in each thread and publish in batches, or give each thread "
			"its own copy on its own line.";
	}
}
