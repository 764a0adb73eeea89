#include "resolve/jit.h"

#include "base/units.h"
#include "resolve/jit_notes.h"
#include "resolve/jit_pieces.h"

/* The maps may take one part in this many of the descriptors for files. */
#define DESCRIPTOR_RATIO 2
#define MIN_PROCESSES 2

struct limits {
	u32 processes;
	size_t bytes;  /* of all processes */
	u32 witnesses; /* of each */
	u32 checks;    /* of witnesses in each round, for all processes */
	u64 check_interval;
};

static const struct limits usual = { 256, 256 << 20, 1 << 17, 2048, 100 * NS_PER_MS };
static const struct limits continuous = { 64, 4 << 20, 1 << 11, 128, 5 * NS_PER_SECOND };

struct jit_process {
	struct witnesses witnesses;
	const struct jit_runtime *runtime;
	u32 object, image; /* in the present profile; NO_ID until it has samples there */
	u64 last_use;
	bool has_doubts;
	bool keeps_frames; /* its command line has the runtime's flag for that */
};

static const struct limits *limits_of(const struct resolver *resolver)
{
	return resolver->processes.binaries->continuous ? &continuous : &usual;
}

void jit__init(struct jit *jit)
{
	*jit = (struct jit){ .pieces = TABLE_OF(struct piece),
			     .accounts = TABLE_OF(struct jit_account),
			     .starts = TABLE_OF(struct piece_start) };
}

static void remove_process(struct jit *jit, size_t index)
{
	struct jit_process *process = jit->processes.items[index];

	jit_source__close(&process->witnesses.source);
	table__free(&process->witnesses.all);
	free(process);
	vec_remove(&jit->processes, index, 1);
	jit->recent = NULL;
}

void jit__move_on(struct jit *jit)
{
	table__free(&jit->pieces);
	table__free(&jit->accounts);
	table__free(&jit->starts);
	jit->code_bytes = jit->named_locations = 0;
	vec_for_each(slot, &jit->processes) {
		struct jit_process *process = *slot;

		process->object = process->image = NO_ID;
		process->has_doubts = false;
		if (process->witnesses.all.len > process->witnesses.limit / 2)
			table__free(&process->witnesses.all);
	}
}

void jit__free(struct jit *jit)
{
	while (jit->processes.len)
		remove_process(jit, jit->processes.len - 1);
	vec_free(&jit->processes);
	jit__move_on(jit);
}

static u64 identity_of(u64 meaning, u64 line)
{
	return hash__mix(meaning, line);
}

struct hearing {
	struct resolver *resolver;
	struct jit_process *process;
};

static void hear_verdict(void *context, const struct witness *witness, u64 line)
{
	const struct hearing *hearing = context;
	struct piece *piece = pieces__find(&hearing->resolver->jit, hearing->process->object,
					   identity_of(witness->meaning, witness->key.line));

	if (piece && line)
		pieces__name(hearing->resolver, piece, &hearing->process->witnesses.source, line);
	else if (piece)
		piece->symbol = NULL;
}

static void settle(struct resolver *resolver, struct jit_process *process, bool is_due)
{
	witnesses__settle(&process->witnesses, is_due, process->runtime->takes_snapshots,
			  hear_verdict, &(struct hearing){ resolver, process });
}

static void close_account(struct resolver *resolver, struct jit_process *process)
{
	struct jit_source *source = &process->witnesses.source;
	struct jit_account *account;

	if (process->image == NO_ID)
		return;
	source->next_look = 0;
	jit_source__look(source, &resolver->processes);
	settle(resolver, process, true);
	account = table__intern(&resolver->jit.accounts, &process->image);
	*account = (struct jit_account){ .key = process->image,
					 .pid = source->pid,
					 .inner_pid = source->identity.inner_pid,
					 .runtime = process->runtime,
					 .state = source->state,
					 .malformed = source->map.malformed,
					 .first_damage = source->map.first_damage,
					 .is_cut = source->map.is_cut,
					 .is_buffered = source->map.is_buffered,
					 .has_doubts = process->has_doubts || account->has_doubts,
					 .keeps_frames = process->keeps_frames,
					 .has_ended = source->has_ended,
					 .is_continuous = limits_of(resolver) == &continuous };
}

static void drop_process(struct resolver *resolver, size_t index)
{
	close_account(resolver, resolver->jit.processes.items[index]);
	remove_process(&resolver->jit, index);
}

static size_t bytes_of(const struct jit *jit)
{
	size_t bytes = 0;

	vec_for_each(process, &jit->processes)
		bytes += jit_lines__bytes(&(*process)->witnesses.source.map.lines) +
			 (*process)->witnesses.all.capacity * sizeof(struct witness);
	return bytes;
}

/* Drops those that had samples longest ago. Their maps can be read again. */
static void shed(struct resolver *resolver)
{
	const struct limits *limits = limits_of(resolver);
	struct jit *jit = &resolver->jit;
	u32 room = resolver->processes.binaries->open_limit / DESCRIPTOR_RATIO /
		   JIT_SOURCE_DESCRIPTORS;

	while (jit->processes.len > MAX(MIN_PROCESSES, MIN(limits->processes, room)) ||
	       (jit->processes.len > 1 && bytes_of(jit) > limits->bytes)) {
		size_t oldest = 0;

		for (size_t i = 1; i < jit->processes.len; i++) {
			if (jit->processes.items[i]->last_use <
			    jit->processes.items[oldest]->last_use)
				oldest = i;
		}
		drop_process(resolver, oldest);
	}
}

static bool is_of(const struct jit_process *process, const struct space *space)
{
	return process && process->witnesses.source.pid == space->pid &&
	       process->witnesses.source.start_time == space->start_time;
}

static struct jit_process *process_of(struct resolver *resolver, const struct space *space)
{
	struct jit *jit = &resolver->jit;
	struct jit_process *process = jit->recent;

	for (size_t i = 0; !is_of(process, space) && i < jit->processes.len; i++)
		process = jit->processes.items[i];
	if (!is_of(process, space)) {
		process = NEW(struct jit_process);
		*process = (struct jit_process){ .witnesses.all = TABLE_OF(struct witness),
						 .runtime = jit_runtimes__of(space),
						 .object = NO_ID,
						 .image = NO_ID,
						 .last_use = UINT64_MAX };
		/* A recording's map gains no lines to wait for. */
		if (!resolver->processes.binaries->search) {
			process->witnesses.limit = limits_of(resolver)->witnesses;
			process->keeps_frames =
				jit_runtime__keeps_frames(process->runtime, space->pid);
		}
		jit_source__open(&process->witnesses.source, &resolver->processes, space,
				 jit->date_offset);
		vec_push(&jit->processes, process);
		shed(resolver);
	}
	process->last_use = ++jit->uses;
	return jit->recent = process;
}

static struct piece *named_piece(struct resolver *resolver, struct jit_process *process, u64 number)
{
	const struct jit_source *source = &process->witnesses.source;
	const struct jit_line *line = jit_lines__at(&source->map.lines, number);
	u32 known = resolver->jit.pieces.len;
	struct piece *piece =
		pieces__add(&resolver->jit, process->object,
			    identity_of(jit_line__meaning(line), number), line->start);

	if (resolver->jit.pieces.len > known)
		pieces__name(resolver, piece, source, number);
	return piece;
}

static struct jit_process *process_at(struct resolver *resolver, const struct space *space,
				      u64 time)
{
	struct jit_process *process = process_of(resolver, space);

	if (time > process->witnesses.source.looked)
		jit_source__look(&process->witnesses.source, &resolver->processes);
	return process;
}

bool jit__has_map(struct resolver *resolver, const struct space *space, u64 time)
{
	return process_at(resolver, space, time)->witnesses.source.seen.st_ino;
}

void jit__locate_builtin(struct resolver *resolver, struct space *space, u64 address,
			 struct code_site *site)
{
	const struct jit_source *source = &process_at(resolver, space, 0)->witnesses.source;
	u64 number = jit_lines__latest(&source->map.lines, address);
	const struct jit_line *line = jit_lines__at(&source->map.lines, number);

	site->has_map = source->map.lines.all.len;
	if (line && line->start >= site->mapped.start &&
	    pieces__add_builtin(resolver, source, line, site, address - line->start))
		site->function = (struct range){ line->start, line->start + line->size };
}

void jit__locate(struct resolver *resolver, struct space *space, struct time_range times,
		 struct code_bytes ran, struct code_site *site)
{
	struct jit_process *process = process_at(resolver, space, times.last);
	struct jit_source *source = &process->witnesses.source;
	const struct piece *piece = NULL;
	struct testimony testimony;

	process->object = site->object;
	process->image = resolver__image(resolver, space);
	testimony = witnesses__ask(&process->witnesses, &resolver->processes, times, ran);
	process->has_doubts |= testimony.is_in_doubt;
	if (testimony.line) {
		const struct jit_line *line = jit_lines__at(&source->map.lines, testimony.line);

		piece = named_piece(resolver, process, testimony.line);
		site->function = (struct range){ line->start, line->start + line->size };
	} else if (testimony.waiting) {
		piece = pieces__add(&resolver->jit, site->object, identity_of(testimony.waiting, 0),
				    ran.address);
	}
	site->offset = piece ? piece->key.offset + (ran.address - piece->start) : ran.address;
	site->has_map = source->map.lines.all.len;
}

void jit__follow(struct resolver *resolver)
{
	const struct limits *limits = limits_of(resolver);
	struct jit *jit = &resolver->jit;
	u64 now = jit->processes.len ? processes__now(&resolver->processes) : 0;
	bool checks = now > jit->next_check;

	vec_for_each(slot, &jit->processes) {
		struct jit_process *process = *slot;

		jit_source__look(&process->witnesses.source, &resolver->processes);
		if (checks) {
			settle(resolver, process, false);
			witnesses__check(&process->witnesses, limits->checks / jit->processes.len);
		}
	}
	if (!checks)
		return;
	jit->next_check = now + limits->check_interval;
	shed(resolver);
}

void jit__forget(struct resolver *resolver, u64 time)
{
	for (size_t i = resolver->jit.processes.len; i-- > 0;) {
		const struct jit_source *source =
			&resolver->jit.processes.items[i]->witnesses.source;

		if (source->has_ended && source->looked < time)
			drop_process(resolver, i);
	}
}

void jit__finish(struct resolver *resolver)
{
	struct jit *jit = &resolver->jit;

	vec_for_each(process, &jit->processes)
		close_account(resolver, *process);
	jit__name(resolver);
	if (jit->accounts.len)
		jit_notes__add(resolver->profile, &jit->accounts);
}
