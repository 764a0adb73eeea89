/* memtrace annotate: functions, instruction by instruction; or types, member by member. */
#include "ui/stdio/annotate.h"
#include "cli/cli.h"
#include "symbols/demangle.h"
#include "ui/html/html.h"
#include "ui/stdio/data_types.h"

#define LISTED_CANDIDATES 50

static void tell_candidate(const struct profile *profile, const struct ranked *candidate)
{
	const char *mangled = candidate->linkage_name;
	AUTO_FREE char *signature = mangled ? demangle__signature(mangled, &(u32){ 0 }) : NULL;
	AUTO_FREE char *printable = NULL;
	char text[3 * CELL_TEXT_SIZE];
	struct writer out = writer__over(text, sizeof(text));
	struct cell name, handle;
	const char *dso = function__name(&candidate->function, profile, &name);

	choice__handle(profile, &candidate->function, &handle);
	writer__add(&out, "%6.2f%%  %s  %s", candidate->overhead, handle.text,
		    signature ?: name.text);
	/* As c++filt spells it. A demangled name lacks it. */
	if (signature && strchr(mangled, '.'))
		writer__add(&out, " [clone %s]", strchr(mangled, '.'));
	writer__add(&out, " in %s", dso ?: "");
	printable = text__printable(text);
	fprintf(stderr, "  %s\n", printable);
}

/* A JIT compiler makes several compilations of one. */
static bool are_one_function(const vec_ranked *functions, const struct profile *profile)
{
	const struct function *first = &functions->items->function;

	for (size_t i = 1; i < functions->len; i++) {
		const struct function *other = &functions->items[i].function;

		if (other->symbol != first->symbol || other->object != first->object ||
		    profile__object(profile, other->object)->key.kind != OBJECT_ANONYMOUS)
			return false;
	}
	return true;
}

static int refuse_ambiguous(const struct selection *selection, const char *symbol)
{
	size_t count = selection->functions.len;
	struct error error;
	int status;

	error__set(&error, false,
		   "'%.200s' names %zu functions; give the OBJECT+0xSTART of one in its place:",
		   symbol, count);
	status = cli__fail(&error);
	for (size_t i = 0; i < MIN(count, LISTED_CANDIDATES); i++)
		tell_candidate(selection->annotator->profile, &selection->functions.items[i]);
	if (count > LISTED_CANDIDATES)
		fprintf(stderr, "  and %zu more, with fewer samples\n", count - LISTED_CANDIDATES);
	return status;
}

static size_t within_limit(const struct view *view, size_t count, u64 default_limit)
{
	u64 limit = view__limit(view, default_limit);

	return limit ? MIN(count, limit) : count;
}

static bool write_selection(struct output *output, const struct options *options,
			    struct selection *selection, struct error *error)
{
	const struct format *format = output__format(&options->output);
	const struct view *view = selection->view;

	selection->annotator->finds_chains = format->write_annotations;
	selection->shown = within_limit(
		view, vec_partition(&selection->functions, it->overhead >= view->percent_limit),
		format->write_annotations ? 0 : DEFAULT_ANNOTATED_FUNCTIONS);
	if (!output__begin(output, error))
		return false;
	if (format->write_annotations)
		format->write_annotations(output->file, selection);
	else
		annotate__write_text(output->file, selection, options->listing,
				     output->style.color);
	output__tell_caveats(output, selection->annotator->profile, view);
	return output__end(output, error);
}

static bool write_types(struct output *output, const struct options *options,
			struct type_report *report, struct error *error)
{
	const struct format *format = output__format(&options->output);
	const struct view *view = report->view;

	report->shown = within_limit(
		view, vec_partition(&report->types, it->overhead >= view->percent_limit),
		format->write_data_types ? 0 : DEFAULT_DATA_TYPES);
	if (!output__begin(output, error))
		return false;
	if (format->write_data_types)
		format->write_data_types(output->file, report);
	else
		data_types__write_text(output->file, report, options->listing.measure,
				       output->style.color);
	if (format->rows_only) {
		vec_for_each(note, &report->notes)
			cli__warn(*note);
	}
	output__tell_caveats(output, report->profile, view);
	return output__end(output, error);
}

static int show_types(struct session *session, struct output *output)
{
	const struct options *options = session->options;
	const char *name = options->symbol;
	CLEANUP(type_report__free) struct type_report report = {};
	struct error error;

	finder__type_accesses(&session->finder, NULL, 0);
	/* Lines tell an object that has no debug information from one whose types are unknown. */
	finder__add_source_lines(&session->finder);
	report = type_report__of(session->annotator.profile, &options->view);
	if (name && !type_report__narrow(&report, name, &error))
		return cli__fail(&error);
	if (output__format(output->options)->write_page)
		return cli__show_page(
			session, output,
			&(struct opening){ OPEN_LAYOUTS,
					   .type = name ? report.types.items->type : NULL });
	return write_types(output, options, &report, &error) ? STATUS_OK : cli__fail(&error);
}

static int show_functions(struct session *session, struct output *output)
{
	const struct options *options = session->options;
	const struct profile *profile = session->annotator.profile;
	CLEANUP(selection__free)
	struct selection selection = { .annotator = &session->annotator,
				       .view = &options->view,
				       .functions = choice__rank(profile, &options->view) };
	vec_ranked *functions = &selection.functions;
	struct error error;

	if (options->symbol && !choice__narrow(functions, profile, options->symbol, &error))
		return cli__fail(&error);
	if (options->symbol && !are_one_function(functions, profile))
		return refuse_ambiguous(&selection, options->symbol);
	if (output__format(output->options)->write_page)
		return cli__show_page(
			session, output,
			&(struct opening){ OPEN_CODE,
					   .function = options->symbol ? &functions->items->function
								       : NULL });
	if (options->tui
		    ? session__browse(session, functions->len ? &functions->items->function : NULL,
				      NULL, &error)
		    : write_selection(output, options, &selection, &error))
		return STATUS_OK;
	return cli__fail(&error);
}

int cli__show_annotations(struct session *session, struct output *output)
{
	return (session->options->annotate.by_type ? show_types : show_functions)(session, output);
}
