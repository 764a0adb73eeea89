#include "resolve/sites.h"

#include "symbols/functions.h"

#define RECENT_MAPPINGS 1024
#define RECENT_KINDS 4096
#define ROW_SETS 65536
#define ROWS_PER_SET 4
/* No object of a profile: addresses in it are the kernel's. */
#define IN_KERNEL (NO_ID - 1)

struct recent_mapping {
	struct range mapped;
	u64 bias;
	struct binary *file;
	const struct space *space;
	u64 changes;
	u32 object;
};

/* All that a row depends on but the low bits of its offset, packed for speed. */
struct recent_kind {
	u64 data_src;
	u64 context_and_object;
	u64 stack_and_event; /* with the flags and the grain */
	u64 high_bits;	     /* with the kernel's changes */
	u64 number;	     /* that no other kind has had; 0 for none */
};

/* One cache line, most recent first. */
struct row_set {
	struct recent_row {
		u32 first; /* the low bits of offsets */
		u32 last;
		u32 kind;
		u32 row;
	} rows[ROWS_PER_SET];
};

void sites__init(struct sites *sites, struct replay *replay)
{
	*sites = (struct sites){ .replay = replay,
				 .mappings =
					 alloc__zeroed(RECENT_MAPPINGS, sizeof(*sites->mappings)),
				 .kinds = alloc__zeroed(RECENT_KINDS, sizeof(*sites->kinds)),
				 .sets = alloc__huge(ROW_SETS * sizeof(*sites->sets)) };
}

void sites__free(struct sites *sites)
{
	free(sites->mappings);
	free(sites->kinds);
	free(sites->sets);
}

static const struct recent_mapping *mapping_of(struct sites *sites, struct space *space,
					       const struct recorded_sample *sample)
{
	static const struct recent_mapping kernel = { .object = IN_KERNEL };
	struct recent_mapping *recent =
		&sites->mappings[((sample->ip >> 18) + sample->pid * 67) % RECENT_MAPPINGS];
	/* Both only ever rise, and the first does when a space is freed. */
	u64 changes = sites->replay->changes + space->code_changes;
	struct code_site site;

	if (sample->mode == MODE_KERNEL)
		return &kernel;
	if (range__has(recent->mapped, sample->ip) && recent->space == space &&
	    recent->changes == changes && sample->mode == MODE_USER)
		return recent;
	site = replay__site(sites->replay, space, sample->mode, sample->ip);
	if (site.has_map)
		site.mapped = (struct range){ sample->ip, sample->ip + 1 };
	if (site.function.end)
		site.file = NULL;
	*recent = (struct recent_mapping){ site.mapped, sample->ip - site.offset,
					   site.file,	space,
					   changes,	site.object };
	return recent;
}

static u32 add_kind(struct sites *sites, struct recent_kind *recent, struct recent_kind kind)
{
	if (++sites->kind_count == 0) {
		memset(sites->kinds, 0, RECENT_KINDS * sizeof(*sites->kinds));
		memset(sites->sets, 0, ROW_SETS * sizeof(*sites->sets));
		sites->kind_count = 1;
	}
	*recent = kind;
	return recent->number = sites->kind_count;
}

static u32 kind_of(struct sites *sites, const struct code_row_key *key, u32 object, u64 event,
		   u64 offset)
{
	u64 who = (u64)key->context << 32 | object,
	    what = (u64)key->stack << 32 | event | key->flags;
	u64 where = offset >> 32 << 32 | (object == IN_KERNEL ? sites->replay->kernel.changes : 0);
	u64 hash = (key->data_src + where) * 0x9e3779b97f4a7c15ULL + who * 0xbf58476d1ce4e5b9ULL +
		   what * 0x94d049bb133111ebULL;
	struct recent_kind *recent = &sites->kinds[hash / (UINT64_MAX / RECENT_KINDS + 1)];

	if (recent->number &&
	    !((recent->data_src ^ key->data_src) | (recent->context_and_object ^ who) |
	      (recent->stack_and_event ^ what) | (recent->high_bits ^ where)))
		return recent->number;
	return add_kind(sites, recent, (struct recent_kind){ key->data_src, who, what, where, 0 });
}

/* The kernel's symbols load meanwhile, and code in no known file has no functions. */
static enum code_grain grain_in(const struct recent_mapping *mapping, enum code_grain wanted)
{
	if (mapping->object == IN_KERNEL ||
	    (wanted == CODE_BY_FUNCTION && !(mapping->file && mapping->file->opened)))
		return CODE_BY_INSTRUCTION;
	return wanted;
}

static struct recent_row find_row(struct replay *replay, const struct site_query *query)
{
	u64 offset = query->offset, base = offset & ~(u64)UINT32_MAX;
	struct range span = { offset, offset + 1 };
	struct code_row_key key = query->key;

	if (query->grain == CODE_BY_OBJECT)
		span = (struct range){ 0, UINT64_MAX };
	else if (query->grain == CODE_BY_FUNCTION)
		span = functions__span(query->file, offset);
	if (query->object == IN_KERNEL)
		key.location = kernel__locate(&replay->kernel, offset, 0);
	else
		key.location = profile__add_location(
			replay->resolver.profile,
			&(struct location_key){ span.start, query->object, 0 });
	return (struct recent_row){ .first = MAX(span.start, base),
				    .last = MIN(span.end - 1, base + UINT32_MAX),
				    .kind = query->kind,
				    .row = event__add_code(query->event, &key,
							   &(struct totals){}) };
}

void sites__finish(struct sites *sites, struct site_query *query)
{
	struct recent_row *set = query->set;
	u32 low = query->offset, row = query->row;

	/* Which way it is cannot be predicted, so this has no branches. */
	for (int way = 0; way < ROWS_PER_SET; way++) {
		bool matches = (set[way].kind == query->kind) &
			       (low - set[way].first <= set[way].last - set[way].first);

		row = matches ? set[way].row : row;
	}
	query->row = row;
	if (row != NO_ID)
		return;
	memmove(set + 1, set, (ROWS_PER_SET - 1) * sizeof(*set));
	*set = find_row(sites->replay, query);
	query->row = set->row;
}

void sites__begin(struct sites *sites, struct site_query *query, struct space *space,
		  const struct recorded_sample *sample, enum code_grain grain)
{
	/* Offsets that agree but for so many bits share a set. */
	static const u8 shifts[] = {
		[CODE_BY_OBJECT] = 32, [CODE_BY_FUNCTION] = 5, [CODE_BY_INSTRUCTION] = 2
	};
	const struct recent_mapping *mapping = mapping_of(sites, space, sample);
	u64 offset = sample->ip - mapping->bias, cell;

	query->file = mapping->file;
	query->object = mapping->object;
	query->offset = offset;
	query->grain = grain = grain_in(mapping, grain);
	query->kind = kind_of(sites, &query->key, mapping->object, sample->event << 12 | grain << 8,
			      offset);
	cell = (offset & UINT32_MAX) >> shifts[grain];
	query->set = sites->sets[hash__mix((u64)query->kind << 32, cell) % ROW_SETS].rows;
	query->row = NO_ID;
	/* Only the kernel's present state is known. */
	if (mapping->object == IN_KERNEL)
		sites__finish(sites, query);
	else
		__builtin_prefetch(query->set);
}
