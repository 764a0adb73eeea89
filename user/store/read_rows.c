/* One stored row into a profile, checking all that the code to the right of a profile relies on. */
#include "profile/event.h"
#include "profile/stacks.h"
#include "store/open.h"
#include "store/reader.h"

/* A rolled-up window has room for few. */
#define SUMMED_ACCESS_CAPACITY 32768

/* Adds a row, which will have this number in its table. Returns what is wrong with it, or NULL. */
typedef const char *row_reader(struct reader *reader, struct stored *row, u32 number);

static const char *unless_new(u32 got, u32 number)
{
	return got == number ? NULL : "repeats an earlier one";
}

static const char *read_window(struct reader *reader, struct stored *row, u32 number)
{
	const vec_window *chosen = reader->chosen;
	const struct capture_info *info = &row->window;
	size_t at = chosen ? vec_partition(chosen, it->id < reader->row_id) : number;
	bool is_wanted = !chosen || (at < chosen->len && chosen->items[at].id == reader->row_id);

	if (is_wanted)
		profile__merge_info(reader->profile, info, at == 0);
	vec_push(&reader->windows,
		 (struct stored_window){ info->start_time, info->clock_start, info->duration,
					 .is_wanted = is_wanted });
	return NULL;
}

static const char *read_note(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	if (reader->tallies_notes)
		note_tally__add(&reader->notes, row->note, row->owner);
	else if (reader->windows.items[row->owner].is_wanted)
		profile__note(reader->profile, "%s", row->note);
	return NULL;
}

static const char *read_image(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	vec_push(&reader->profile->images, row->image);
	return NULL;
}

static const char *read_context(struct reader *reader, struct stored *row, u32 number)
{
	u32 id = profile__add_context(reader->profile, &row->context.key);

	profile__set_container(reader->profile, id, &row->context.container);
	return unless_new(id, number);
}

static const char *read_object(struct reader *reader, struct stored *row, u32 number)
{
	struct object *object = &row->object;

	if (object->key.kind == OBJECT_FILE && !object->key.name)
		return "is a file with no name";
	if (object__belongs_to_image(&object->key) != (row->object_image != NO_ID))
		return "has an image_id that does not suit its kind";
	if (row->object_image != NO_ID)
		object->key.instance = row->object_image;
	object->binary = NO_ID;
	return unless_new(profile__add_object(reader->profile, object), number);
}

static const char *read_inlined_call(struct reader *reader, struct stored *row, u32 number)
{
	return unless_new(profile__add_inlined(reader->profile, &row->inlined) - 1, number);
}

static const char *read_type(struct reader *reader, struct stored *row, u32 number)
{
	struct data_type *type = table__intern(&reader->profile->types, &row->type.key);

	if ((row->type.kind == TYPE_ARRAY) != (row->type.element != 0))
		return "has an element_id that does not suit its kind";
	*type = row->type;
	return unless_new(table__id(&reader->profile->types, type), number);
}

static const char *read_member(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct data_type *type = profile__type(reader->profile, row->owner + 1);
	typeof(type->members) *members = &type->members;

	if (type->kind != TYPE_STRUCT && type->kind != TYPE_UNION)
		return "belongs to a type that has no members";
	if (row->member.type > row->owner)
		return "has a type that is not earlier than its owner";
	if (members->len && row->member.offset < members->items[members->len - 1].offset)
		return "is not in the order of offsets";
	vec_push(members, row->member);
	return NULL;
}

static const char *read_location(struct reader *reader, struct stored *row, u32 number)
{
	struct location *location = &row->location;
	u32 id = profile__add_location(reader->profile, &location->key);

	if (location->bits && location->bits != 32 && location->bits != 64)
		return "has a bad bits";
	location->byte_count = row->blob.size;
	memcpy(location->bytes, row->blob.bytes, row->blob.size);
	*profile__location(reader->profile, id) = *location;
	return unless_new(id, number);
}

static const char *read_function(struct reader *reader, struct stored *row, u32 number)
{
	profile__add_function(reader->profile, row->function.object, row->function.start,
			      row->blob.bytes, row->blob.size);
	return unless_new(reader->profile->functions.len - 1, number);
}

static const char *read_source_file(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	vec_push(&reader->source_files, row->source_file);
	return NULL;
}

static const char *read_code_line(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct function_code *function = table__at(&reader->profile->functions, row->owner);
	typeof(function->lines) *lines = &function->lines;
	const char *file =
		row->line.file == NO_ID ? NULL : reader->source_files.items[row->line.file];

	if (row->line.offset >= function->size)
		return "is outside its function";
	if (lines->len && row->line.offset <= lines->items[lines->len - 1].offset)
		return "is not in the order of offsets";
	vec_push(lines, (struct code_line){ file, row->line.number, row->line.offset });
	return NULL;
}

static const char *read_label(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct function_code *function = table__at(&reader->profile->functions, row->owner);
	typeof(function->labels) *labels = &function->labels;

	if (labels->len && row->label.address <= labels->items[labels->len - 1].address)
		return "is not in the order of addresses";
	vec_push(labels, row->label);
	return NULL;
}

static const char *read_frame(struct reader *reader, struct stored *row, u32 number)
{
	const struct frame_key *frame = &row->frame;
	u32 depth = frame->callers ? reader->depths.items[frame->callers - 1] + 1 : 1;

	vec_push(&reader->depths, depth);
	if (depth > MAX_STACK_DEPTH)
		return "is deeper than any stack";
	if (frame->callers && profile__mark(reader->profile, frame->location))
		return "is a mark, but has a caller";
	return unless_new(profile__add_frame(reader->profile, frame->location, frame->callers) - 1,
			  number);
}

static const char *read_place(struct reader *reader, struct stored *row, u32 number)
{
	const struct place_key *key = &row->place.key;
	u32 id = profile__add_place(reader->profile, key);

	if ((key->kind == PLACE_FILE || key->kind == PLACE_STATIC) && key->object == NO_ID)
		return "has no object_id";
	if (number == UNKNOWN_PLACE && (id != UNKNOWN_PLACE || row->place.variable))
		return "is not the unknown place";
	if ((key->allocation == ALLOCATION_AT_SITE) != (key->site != 0))
		return "has a site_id that does not suit its allocation";
	*profile__place(reader->profile, id) = row->place;
	return unless_new(id, number);
}

static const char *read_mapping(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	vec_push(&reader->profile->pagings, row->paging);
	return row->paging.huge_bytes > row->paging.resident_bytes
		       ? "has more huge bytes than resident ones"
		       : NULL;
}

/* Reports add losses to samples, so the two share a bound. */
static bool add_ledger(struct reader *reader, const struct event *event)
{
	bool wraps = __builtin_add_overflow(reader->expected, event->expected, &reader->expected) ||
		     __builtin_add_overflow(reader->lost_addresses, event->lost_addresses,
					    &reader->lost_addresses);

	array_for_each(lost, event->lost)
		wraps |= __builtin_add_overflow(reader->samples, *lost, &reader->samples);
	return !wraps;
}

static const char *read_event(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	const struct stored_window *window = &reader->windows.items[row->owner];
	size_t known = reader->profile->events.len;
	const struct thinning *thinning = table__find(&reader->thinnings, &reader->row_id);
	struct stored_event event = { .window = row->owner,
				      .priority_limit = row->event.reservoir.limit,
				      .period_ratio = thinning ? thinning->period_ratio : 1 };

	if (!add_ledger(reader, &row->event))
		return "has too many lost or expected samples";
	if (thinning) {
		row->event.reservoir.limit = thinning->limit;
		row->event.weighted_period = event.weighted_period = thinning->weighted_period;
	}
	if (window->is_wanted)
		event.sum = event_sums__add(&reader->sums, reader->profile, &row->event, row->owner,
					    window->duration);
	else
		event.sum = event__new(reader->unwanted, row->event.name, row->event.kind);
	for (int verdict = 0; thinning && verdict < VERDICT_COUNT; verdict++)
		event.sum->case_periods[verdict] +=
			(double)row->event.verdicts[verdict] *
			((double)row->event.period ?: thinning__mean_period(thinning));
	event.running_sum =
		table__intern_id(&reader->running_sums, &(uintptr_t){ (uintptr_t)event.sum });
	event.is_first = reader->profile->events.len > known;
	if (reader->sums_windows) {
		event.sum->data_row_limit = MAX(event.sum->data_row_limit, reader->data_row_limit);
		event.sum->reservoir.capacity =
			MAX(event.sum->reservoir.capacity, SUMMED_ACCESS_CAPACITY);
	}
	vec_push(&reader->events, event);
	return NULL;
}

static const char *read_pmu(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct stored_event *event = &reader->events.items[row->owner];
	struct sampling *sampling = &event->sum->hardware;
	u32 cpu = row->pmu.cpu;

	if (cpu != event->pmus++)
		return "is not for the next CPU";
	if (event->is_first)
		vec_push(&sampling->pmus, row->pmu.name);
	else if (cpu < sampling->pmus.len && sampling->pmus.items[cpu] != row->pmu.name)
		sampling->pmus.items[cpu] = NULL;
	return NULL;
}

static const char *check_totals(struct reader *reader, u32 event, const struct totals *totals)
{
	struct running_sum *sum =
		table__at(&reader->running_sums, reader->events.items[event].running_sum);

	if (totals->weighed > totals->samples)
		return "has more weights than samples";
	if (__builtin_add_overflow(reader->samples, totals->samples, &reader->samples))
		return "has too many samples";
	if (__builtin_add_overflow(sum->period, totals->period, &sum->period) ||
	    __builtin_add_overflow(sum->weight, totals->weight, &sum->weight))
		return "has too much period or weight";
	return NULL;
}

static void watch_stacks(struct reader *reader, u32 event, u32 stack)
{
	struct stored_window *window = &reader->windows.items[reader->events.items[event].window];

	window->has_samples = true;
	window->has_stacks |= stack != 0;
}

static const char *read_code_row(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct event *event = reader->events.items[row->owner].sum;
	u32 id;

	if (profile__mark(reader->profile, row->code.key.location))
		return "has a mark as its instruction";
	/* That one window is coarse is no reason to coarsen the others. */
	if (reader->sums_windows)
		row->code.grain = GRAIN_BYTE;
	watch_stacks(reader, row->owner, row->code.key.stack);
	id = event__merge_code(event, &row->code);
	vec_push(&reader->code_rows,
		 (struct stored_code_row){ event, id, row->owner, row->code.totals });
	if (reader->is_archive)
		reader__chronicle(reader, row->owner, row->code.key.context, &row->code.totals,
				  false);
	return check_totals(reader, row->owner, &row->code.totals);
}

static const char *read_latency(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	const struct stored_code_row *code = &reader->code_rows.items[row->owner];

	event__latency(code->event, code->number)->buckets[row->latency.bucket] +=
		row->latency.samples;
	return NULL;
}

/* Overhead is a share of weight, of which a window at a higher rate would have too much. */
static void scale_weight(const struct reader *reader, const struct stored_code_row *code,
			 struct totals *totals)
{
	double ratio = reader->events.items[code->stored_event].period_ratio;
	u64 scaled = (u64)MIN((double)totals->weight * ratio + 0.5, 0x1p63);

	if (ratio == 1 || code->event->kind != EVENT_MEMORY)
		return;
	code->event->scaled_weights = true;
	event__code_row(code->event, code->number)->totals.weight += scaled - totals->weight;
	totals->weight = scaled;
}

static const char *read_data_row(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	struct stored_code_row *code = &reader->code_rows.items[row->owner];
	struct data_row *data = &row->data;

	if ((data->key.address | data->key.offset) & ~grain__mask(data->key.grain))
		return "has an address that is finer than its grain";
	if (data->totals.weighed > data->totals.samples)
		return "has more weights than samples";
	if (data->totals.samples > code->unexplained.samples)
		return "has more samples than its code row";
	if (data->totals.period > code->unexplained.period ||
	    data->totals.weight > code->unexplained.weight)
		return "has more period or weight than its code row";
	totals__subtract(&code->unexplained, &data->totals);
	data->key.code_row = code->number;
	if (reader->scales_weights)
		scale_weight(reader, code, &data->totals);
	if (reader->sums_windows)
		event__add_data(code->event, data->key, &data->totals);
	else
		event__merge_data(code->event, data);
	return NULL;
}

static const char *read_other_row(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	watch_stacks(reader, row->owner, row->other.key.stack);
	event__add_other(reader->events.items[row->owner].sum, row->other.key, &row->other.totals);
	if (reader->is_archive)
		reader__chronicle(reader, row->owner, row->other.key.context, &row->other.totals,
				  true);
	return check_totals(reader, row->owner, &row->other.totals);
}

static const char *read_block_row(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	if (__builtin_add_overflow(reader->records, row->block.records, &reader->records) ||
	    __builtin_add_overflow(reader->cycles, row->block.cycles, &reader->cycles))
		return "has too many records or cycles";
	event__add_block(reader->events.items[row->owner].sum, &row->block);
	return NULL;
}

/* Puts an access on the first window's clock, and weighs it by its period. False to drop it. */
static bool rescale_access(const struct reader *reader, const struct stored_event *event,
			   struct access *access)
{
	const struct stored_window *window = &reader->windows.items[event->window];
	const struct capture_info *info = &reader->profile->info;
	double priority = access->priority / event->period_ratio;

	if (access->priority >= event->priority_limit || priority >= UINT32_MAX)
		return false;
	access->priority = (u32)priority;
	if (window->clock_start && info->clock_start)
		access->time += (window->start_time - info->start_time) -
				(window->clock_start - info->clock_start);
	return true;
}

static const char *read_access(struct reader *reader, struct stored *row, u32 number UNUSED)
{
	const struct stored_code_row *code = &reader->code_rows.items[row->owner];

	row->access.code_row = code->number;
	row->access.size = row->access_size;
	row->access.inferred = row->access_inferred;
	if (!reader->sums_windows ||
	    rescale_access(reader, &reader->events.items[code->stored_event], &row->access))
		reservoir__offer(&code->event->reservoir, &row->access);
	return NULL;
}

/* data_sources is only for users' queries. */
static row_reader *const row_readers[TABLE_COUNT] = {
	[TABLE_WINDOWS] = read_window,
	[TABLE_NOTES] = read_note,
	[TABLE_IMAGES] = read_image,
	[TABLE_CONTEXTS] = read_context,
	[TABLE_OBJECTS] = read_object,
	[TABLE_INLINED_CALLS] = read_inlined_call,
	[TABLE_TYPES] = read_type,
	[TABLE_MEMBERS] = read_member,
	[TABLE_LOCATIONS] = read_location,
	[TABLE_FUNCTIONS] = read_function,
	[TABLE_SOURCE_FILES] = read_source_file,
	[TABLE_CODE_LINES] = read_code_line,
	[TABLE_LABELS] = read_label,
	[TABLE_FRAMES] = read_frame,
	[TABLE_PLACES] = read_place,
	[TABLE_MAPPINGS] = read_mapping,
	[TABLE_EVENTS] = read_event,
	[TABLE_PMUS] = read_pmu,
	[TABLE_CODE_ROWS] = read_code_row,
	[TABLE_LATENCIES] = read_latency,
	[TABLE_DATA_ROWS] = read_data_row,
	[TABLE_OTHER_ROWS] = read_other_row,
	[TABLE_BLOCK_ROWS] = read_block_row,
	[TABLE_ACCESSES] = read_access,
};

bool reader__wants(const struct reader *reader, enum table_id id)
{
	return row_readers[id] && !(reader->left_out >> id & 1) &&
	       field__is_in(schema__tables[id].fields, reader->additions);
}

bool reader__add_row(struct reader *reader, enum table_id id, sqlite3_stmt *select, u64 *allowance)
{
	const struct table_schema *table = &schema__tables[id];
	typeof(*reader->referents.ids) *ids = &reader->referents.ids[id];
	s64 row_id = sqlite3_column_int64(select, 0);
	const char *fault;
	struct stored row;
	int column = 0;

	reader->row_id = row_id;
	memset(&row, 0, sizeof(row));
	for (size_t i = 0; i < table->count; i++) {
		sqlite3_value *value;

		if (!reader__wants_field(reader, &table->fields[i]))
			continue;
		value = sqlite3_column_value(select, ++column);
		if (!field__is_integer(&table->fields[i]) && !allowance__take(allowance, value))
			return reader__fail_excess(reader, table->name);
		if (!field__read(&table->fields[i], &row, value, &reader->referents))
			return store__fail_damaged(reader->path, reader->error,
						   "row %" PRId64 " of %s has a bad %s", row_id,
						   table->name, table->fields[i].name);
	}
	if (ids->len && row_id <= ids->items[ids->len - 1])
		fault = "is out of order";
	else
		fault = row_readers[id](reader, &row, ids->len);
	vec_push(ids, row_id);
	return !fault ||
	       store__fail_damaged(reader->path, reader->error, "row %" PRId64 " of %s %s", row_id,
				   table->name, fault);
}
