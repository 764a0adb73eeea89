#include "pipeline/script.h"

#include <linux/perf_event.h>

#include "base/text.h"
#include "enrich/missing.h"
#include "enrich/types.h"
#include "export/script.h"
#include "pipeline/perf_file.h"
#include "profile/stacks.h"

struct script {
	const struct options *options;
	struct output *output;
	const struct script_format *format;
	struct script_writer writer;
};

/* Text leaves out what a file lacks. Programs get the same fields from every file of a kind. */
static void list_default_fields(struct writer *list, u64 recorded, bool is_store, bool for_programs)
{
	/* Without them, the rows of one instruction would read alike. */
	bool shows_callers = is_store && !for_programs && (recorded & PERF_SAMPLE_CALLCHAIN);

	if (for_programs)
		recorded = UINT64_MAX;
	writer__add(list, "comm,pid,tid,%s", recorded & PERF_SAMPLE_CPU ? "cpu," : "");
	writer__add(list, "%sevent,", is_store ? "" : "time,");
	writer__add(list, "%speriod,", is_store || for_programs ? "samples," : "");
	writer__add(list, "%s", recorded & PERF_SAMPLE_WEIGHT_TYPE ? "weight," : "");
	writer__add(list, "ip,%ssymbol_iaddr,dso", for_programs ? "symbol," : "");
	writer__add(list, "%s", recorded & PERF_SAMPLE_ADDR ? ",addr,variable" : "");
	if (recorded & PERF_SAMPLE_DATA_SRC)
		writer__add(list, ",data_src");
	else if (is_store)
		writer__add(list, ",op");
	if (shows_callers)
		writer__add(list, ",callchain");
}

/* `recorded` is a sample_type. The first input chooses the fields for all. */
static bool begin(struct script *script, u64 recorded, bool is_store, struct error *error)
{
	const struct options *options = script->options;
	char defaults[256];
	struct writer list = writer__over(defaults, sizeof(defaults));

	if (script->writer.out)
		return true;
	if (options->view.callers.wish == CALLERS_HIDDEN)
		recorded &= ~(u64)PERF_SAMPLE_CALLCHAIN;
	list_default_fields(&list, recorded, is_store, strcmp(script->format->name, "text") != 0);
	if (!options->script_fields.len || options->view.fields_extend)
		script_fields__parse(&script->writer.fields, defaults, error);
	vec_for_each(field, &options->script_fields)
		script_fields__parse(&script->writer.fields, field->name, error);
	if (!output__begin(script->output, error))
		return false;
	script->writer.out = script->output->file;
	if (script->format->begin)
		script->format->begin(&script->writer);
	return true;
}

static bool wants_more(const struct script *script)
{
	u64 limit = script->options->view.limit;

	return !ferror(script->output->file) && (!limit || script->writer.lines < limit);
}

static void write_line(struct script *script, struct row row, const struct recorded_item *item,
		       bool has_data_src)
{
	struct script_line line = { .entry = { .first = row,
					       .totals = row.data->totals,
					       .inferred = row.data->key.inferred,
					       .grain = row.data->key.grain },
				    .item = item,
				    .has_data_src = has_data_src };

	if (!hist__accepts(&script->options->view, &row))
		return;
	script->format->write(&script->writer, &line);
	script->writer.lines++;
}

static void tell_of(const struct script *script, const struct event *event, u64 count,
		    const char *fate)
{
	char sentence[256];

	snprintf(sentence, sizeof(sentence), "Samples of '%.64s' on no line, %s: %" PRIu64 ".",
		 event->name, fate, count);
	if (count)
		script->options->load.warn(sentence);
}

/* Lines have no place for it. */
static void tell_what_is_left_out(const struct script *script, struct profile *profile)
{
	const struct load_options *load = &script->options->load;

	if (load->named & (COLUMN_SOURCE | COLUMN_TYPE))
		missing__advise(profile, load->named & COLUMN_SOURCE, load->typing);
	vec_for_each(event, &profile->events) {
		tell_of(script, *event, event__other_totals(*event).samples, "at no memory access");
		tell_of(script, *event, event__lost(*event), "lost");
	}
	vec_for_each(note, &profile->info.notes)
		script->options->load.warn(*note);
}

static u64 sample_type_of(const struct profile *profile)
{
	u64 recorded = PERF_SAMPLE_ADDR | (profile->info.has_cpu ? PERF_SAMPLE_CPU : 0);

	vec_for_each(event, &profile->events) {
		if ((*event)->kind == EVENT_MEMORY)
			recorded |= PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT;
		if (!(*event)->imported && event__has_stacks(*event))
			recorded |= PERF_SAMPLE_CALLCHAIN;
	}
	return recorded;
}

static bool write_store(struct script *script, const struct input *input, struct error *error)
{
	CLEANUP(profile__free)
	struct profile *profile = load__input(input, &script->options->load, error);

	if (!profile || !begin(script, sample_type_of(profile), true, error))
		return false;
	vec_for_each(event, &profile->events) {
		for (u32 id = 0; id < (*event)->data_rows.len && wants_more(script); id++) {
			const struct data_row *data = table__at(&(*event)->data_rows, id);

			write_line(script,
				   (struct row){ profile, *event,
						 event__code_row(*event, data->key.code_row),
						 data },
				   NULL, (*event)->kind != EVENT_FAULTS);
		}
	}
	tell_what_is_left_out(script, profile);
	return true;
}

static bool write_recording(struct script *script, const struct input *input, struct error *error)
{
	CLEANUP(perf_file__close) struct perf_file file = {};
	struct load_options load = script->options->load;
	struct imported_sample sample;
	bool has_sample;

	/* Warnings are among the notes. */
	load.warn = NULL;
	if (!input__check_range(input, load.range, error) ||
	    !perf_file__open(&file, input->fd, input->name, &load, error))
		return false;
	file.enricher.streams = true;
	/* A pipe has told of its events by its first sample. */
	has_sample = import__next(&file.import, &sample);
	if (!perf_file__check_needs(&file, error) ||
	    !begin(script, perf_file__sample_type(&file), false, error))
		return false;
	for (; has_sample && wants_more(script); has_sample = import__next(&file.import, &sample)) {
		enricher__catch_up(&file.enricher);
		if (load.typing && code_row__is_exact(sample.event, &sample.code)) {
			types__queue(&file.enricher, sample.code.key.location);
			enricher__add_source(&file.enricher, NULL, NULL);
		}
		write_line(script,
			   (struct row){ file.profile, sample.event, &sample.code, &sample.data },
			   sample.item,
			   file.import.facts->events.items[sample.item->sample.event].sample_type &
				   PERF_SAMPLE_DATA_SRC);
	}
	if (!perf_file__finish(&file, error))
		return false;
	tell_what_is_left_out(script, file.profile);
	return true;
}

static bool write_inputs(struct script *script, struct error *error)
{
	CLEANUP(vec_string__free) vec_string skipped = {};

	vec_for_each(path, &script->options->load.paths) {
		CLEANUP(input__close) struct input input = {};

		if (input__open(&input, *path, error) &&
		    (input.is_store ? write_store : write_recording)(script, &input, error))
			continue;
		if (!load__found_nothing(error))
			return false;
		notes__add(&skipped, NOTHING_IN_RANGE_NOTE, input.name);
	}
	if (!script->writer.out)
		return false;
	vec_for_each(note, &skipped)
		script->options->load.warn(*note);
	return output__end(script->output, error);
}

bool script__run(const struct options *options, struct output *output, struct error *error)
{
	const char *format = output__format(&options->output)->name;
	struct script script = { .options = options,
				 .output = output,
				 .format = script_formats__named(format),
				 .writer.separator = options->output.separator };
	bool written;

	if (!script.format)
		return fail_usage(error, "script prints text, json or csv (for %s, use report)",
				  format);
	written = write_inputs(&script, error);
	script_writer__free(&script.writer);
	return written;
}
