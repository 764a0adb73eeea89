/* memtrace annotate: functions, instruction by instruction. */
#include "ui/stdio/annotate.h"
#include "cli/cli.h"
#include "export/caveats.h"
#include "symbols/demangle.h"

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

static void apply_limits(struct selection *selection, u64 default_limit)
{
	const struct view *view = selection->view;
	u64 limit = view->has_limit ? view->limit : default_limit;

	selection->shown =
		vec_partition(&selection->functions, it->overhead >= view->percent_limit);
	if (limit)
		selection->shown = MIN(selection->shown, limit);
}

static bool write_selection(struct output *output, const struct options *options,
			    struct selection *selection, struct error *error)
{
	const struct format *format = output__format(&options->output);
	CLEANUP(vec_string__free) vec_string caveats = {};

	apply_limits(selection, format->write_annotations ? 0 : DEFAULT_ANNOTATED_FUNCTIONS);
	if (!output__begin(output, error))
		return false;
	if (format->write_annotations)
		format->write_annotations(output->file, selection);
	else
		annotate__write_text(output->file, selection, options->listing,
				     output->style.color);
	if (format->rows_only)
		caveats = caveats__of(selection->annotator->profile, selection->view);
	vec_for_each(caveat, &caveats)
		cli__warn(*caveat);
	return output__end(output, error);
}

int cli__show_annotations(struct session *session, struct output *output)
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
	if (options->symbol && functions->len > 1)
		return refuse_ambiguous(&selection, options->symbol);
	if (options->tui
		    ? session__browse(session, functions->len ? &functions->items->function : NULL,
				      NULL, &error)
		    : write_selection(output, options, &selection, &error))
		return STATUS_OK;
	return cli__fail(&error);
}

int cli__annotate(const struct options *options)
{
	return options->capture.target ? cli__sample(options) : cli__report(options);
}
