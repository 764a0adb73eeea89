#include "export/script_fields.h"

#include "base/text.h"
#include "base/units.h"
#include "export/json_value.h"
#include "profile/data_src.h"
#include "profile/slim.h"
#include "profile/stacks.h"

static void format_event(const struct script_line *line, struct cell *cell)
{
	cell__set_text(cell, line->entry.first.event->name);
}

static void format_time(const struct script_line *line, struct cell *cell)
{
	u64 time = line->item ? line->item->time : 0;

	if (time)
		cell__print(cell, "%llu.%09llu", time / NS_PER_SECOND, time % NS_PER_SECOND);
}

static void put_time(json_t *object, const struct script_line *line)
{
	u64 time = line->item ? line->item->time : 0;

	json__put(object, "time", time ? json_real((double)time / NS_PER_SECOND) : json_null());
	json__put_known(object, "time_ns", time, time != 0);
}

static void set_address(struct cell *cell, u64 address)
{
	if (address)
		cell__print(cell, "0x%" PRIx64, address);
}

static void format_ip(const struct script_line *line, struct cell *cell)
{
	const struct location *at = row__location(&line->entry.first);

	if (!location__is_folded(at))
		cell__print(cell, "0x%" PRIx64, line->item ? line->item->sample.ip : at->address);
}

static void format_address(const struct script_line *line, struct cell *cell)
{
	const struct data_row_key *data = &line->entry.first.data->key;

	set_address(cell, line->item ? line->item->sample.address : data->address);
	if (cell->kind != CELL_UNKNOWN && !line->item && data->grain != GRAIN_BYTE)
		snprintf(cell->suffix, sizeof(cell->suffix), "(%s)", grain__name(data->grain));
}

static void format_physical_address(const struct script_line *line, struct cell *cell)
{
	set_address(cell, line->item ? line->item->sample.physical_address : 0);
}

static void format_instruction_latency(const struct script_line *line, struct cell *cell)
{
	if (line->item && line->item->sample.instruction_latency)
		cell__set_integer(cell, line->item->sample.instruction_latency);
}

static const struct aspect {
	const char *label;
	const char *key;
} aspects[] = { { "OP", "op" },	  { "LVL", "mem" },    { "SNP", "snoop" },
		{ "TLB", "tlb" }, { "LCK", "locked" }, { "BLK", "blocked" } };

static void format_data_src(const struct script_line *line, struct cell *cell)
{
	struct writer out = writer__over(cell->text, sizeof(cell->text));
	struct cell part;

	if (!line->has_data_src)
		return;
	cell->kind = CELL_TEXT;
	writer__add(&out, "0x%" PRIx64 " ", line->entry.first.code->key.data_src);
	array_for_each(aspect, aspects) {
		column__format(columns__named(aspect->key), &line->entry, &part);
		writer__add(&out, "|%s %s", aspect->label,
			    part.kind == CELL_UNKNOWN ? NOT_AVAILABLE : part.text);
	}
}

static json_t *hex_of(u64 value)
{
	return json_sprintf("0x%" PRIx64, value);
}

static void put_data_src(json_t *object, const struct script_line *line)
{
	json__put(object, "data_src",
		  line->has_data_src ? hex_of(line->entry.first.code->key.data_src) : json_null());
	array_for_each(aspect, aspects)
		json__put_column(object, columns__named(aspect->key), &line->entry);
}

/* A cell is bounded, so a long list ends in a mark that says so. */
static void add_item(struct cell *cell, const char *separator, const char *item)
{
	const char *const cut = " ...";
	size_t length = strlen(cell->text);

	if (length >= strlen(cut) && strcmp(cell->text + length - strlen(cut), cut) == 0)
		return;
	if (length + strlen(separator) + strlen(item) + strlen(cut) >= sizeof(cell->text))
		snprintf(cell->text + length, sizeof(cell->text) - length, "%s", cut);
	else
		snprintf(cell->text + length, sizeof(cell->text) - length, "%s%s",
			 length ? separator : "", item);
	cell->kind = CELL_TEXT;
}

/* Names the innermost frame of `*stack`, and moves on to its callers. False at the end. */
static bool next_caller(const struct script_line *line, u32 *stack, struct cell *cell)
{
	const struct frame_key *frame = profile__frame(line->entry.first.profile, *stack);
	struct code_row code = *line->entry.first.code;
	struct entry entry = line->entry;

	if (!frame)
		return false;
	code.key.location = frame->location;
	entry.first.code = &code;
	column__format(columns__named(profile__mark(entry.first.profile, frame->location)
					      ? "symbol"
					      : "symbol_iaddr"),
		       &entry, cell);
	*stack = frame->callers;
	return true;
}

static void format_callers(const struct script_line *line, struct cell *cell)
{
	struct cell caller;

	for (u32 stack = line->entry.first.code->key.stack; next_caller(line, &stack, &caller);)
		add_item(cell, " < ", caller.text);
}

static void put_callers(json_t *object, const struct script_line *line)
{
	json_t *callers = json_array();
	struct cell caller;

	for (u32 stack = line->entry.first.code->key.stack; next_caller(line, &stack, &caller);)
		json_array_append_new(callers, json__cell(&caller));
	json__put(object, "callchain", callers);
}

static size_t count_branches(const struct script_line *line)
{
	return line->item ? recorded_sample__branch_count(&line->item->sample) : 0;
}

static void format_branches(const struct script_line *line, struct cell *cell)
{
	char text[64];

	for (size_t age = 0; age < count_branches(line); age++) {
		struct recorded_branch branch = recorded_sample__branch(&line->item->sample, age);

		snprintf(text, sizeof(text), "0x%" PRIx64 "/0x%" PRIx64 "/%c/%u", branch.from,
			 branch.to, "-PMM"[2 * branch.mispredicted + branch.predicted],
			 branch.cycles);
		add_item(cell, " ", text);
	}
}

static void put_branches(json_t *object, const struct script_line *line)
{
	json_t *list = json_array();

	for (size_t age = 0; age < count_branches(line); age++) {
		struct recorded_branch branch = recorded_sample__branch(&line->item->sample, age);
		json_t *item = json_object();

		json__put(item, "from", hex_of(branch.from));
		json__put(item, "to", hex_of(branch.to));
		json__put(item, "mispredicted",
			  branch.mispredicted || branch.predicted
				  ? json_boolean(branch.mispredicted)
				  : json_null());
		json__put_known(item, "cycles", branch.cycles, branch.cycles != 0);
		json_array_append_new(list, item);
	}
	json__put(object, "brstack", list);
}

/* clang-format off */
static const struct script_field own_fields[] = {
	{ "event", "the event's name", .format = format_event },
	{ "time", "seconds on perf's clock", .format = format_time, .put = put_time },
	{ "ip", "instruction address", .format = format_ip },
	{ "addr", "data address", .format = format_address },
	{ "phys_addr", "physical data address", .format = format_physical_address },
	{ "data_src", "the raw word, and its op, mem, snoop, tlb, locked, blocked",
	  .format = format_data_src, .put = put_data_src },
	{ "ins_lat", "instruction latency", .format = format_instruction_latency },
	{ "callchain", "callers, innermost first", COLUMN_STACK, format_callers, .put = put_callers },
	{ "brstack", "branches, newest first", .format = format_branches, .put = put_branches },
};
/* clang-format on */

const struct script_field *script_fields__at(size_t index)
{
	return index < ARRAY_SIZE(own_fields) ? &own_fields[index] : NULL;
}

static bool find(const char *name, struct script_field *found, struct error *error)
{
	/* That is how perf script spells it. */
	const struct column *column =
		columns__named(strcasecmp(name, "symoff") == 0 ? "symbol_iaddr" : name);
	struct suggestion suggestion = { .typed = name };

	if (column == columns__named("overhead") ||
	    (column && (column->flags & (COLUMN_PERCENTILE | COLUMN_FOOTPRINT))))
		return fail_usage(error, "a line of script has no %s (memtrace report shows it)",
				  column->name);
	if (column) {
		*found = (struct script_field){ column->name, .flags = column->flags,
						.column = column };
		return true;
	}
	array_for_each(field, own_fields) {
		*found = *field;
		if (strcasecmp(name, field->name) == 0)
			return true;
		suggestion__offer(&suggestion, field->name);
	}
	for (size_t i = 0; (column = columns__at(i)); i++)
		suggestion__offer(&suggestion, column->name);
	if (suggestion.best)
		return fail_usage(error, "unknown field '%s' in --fields; did you mean '%s'?", name,
				  suggestion.best);
	return fail_usage(
		error, "unknown field '%s' in --fields (memtrace script --help lists them)", name);
}

bool script_fields__parse(vec_script_field *fields, const char *list, struct error *error)
{
	CLEANUP(vec_string__free) vec_string names = {};

	text__split_list(list, &names);
	vec_for_each(name, &names) {
		struct script_field field;
		bool is_new = true;

		if (!find(*name + strspn(*name, "+ "), &field, error))
			return false;
		vec_for_each(known, fields)
			is_new &= known->name != field.name;
		if (is_new)
			vec_push(fields, field);
	}
	return names.len ||
	       fail_usage(error, "--fields needs a field (memtrace script --help lists them)");
}

u32 script_fields__flags(const vec_script_field *fields)
{
	u32 flags = 0;

	vec_for_each(field, fields)
		flags |= field->flags;
	return flags;
}

void script_field__format(const struct script_field *field, const struct script_line *line,
			  struct cell *cell)
{
	if (field->column) {
		column__format(field->column, &line->entry, cell);
	} else {
		cell__clear(cell);
		field->format(line, cell);
	}
}
