#include "pipeline/session.h"

void session__open(struct session *session, const struct options *options, struct profile *profile,
		   struct binaries *files)
{
	*session = (struct session){ .options = options, .search.symfs = options->load.symfs };
	binaries__init(&session->recorded, OPEN_BINARIES);
	session->recorded.search = &session->search;
	load__configure(&session->recorded, &options->load);
	finder__init(&session->finder, profile, files ?: &session->recorded);
	session->annotator = (struct annotator){ .profile = profile,
						 .finder = &session->finder,
						 .options = &options->annotate };
}

void session__close(struct session *session)
{
	if (!session->options)
		return;
	annotator__free(&session->annotator);
	finder__free(&session->finder);
	binaries__free(&session->recorded);
}

bool session__browse(struct session *session, const struct function *function,
		     const struct feed *feed, struct error *error)
{
	const struct options *options = session->options;
	const struct column *symbol = columns__named("symbol");
	struct view view = options->view;

	if (options->command == COMMAND_ANNOTATE)
		view.sort = (vec_column){ .items = &symbol, .len = 1 };
	return browser__run(&(struct browse_options){ .annotator = &session->annotator,
						      .view = &view,
						      .listing = options->listing,
						      .function = function,
						      .lists_functions = !options->symbol,
						      .feed = feed,
						      .color = output__wants_color(&options->output,
										   STDOUT_FILENO) },
			    error);
}
