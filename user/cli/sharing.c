/* memtrace sharing: the cache lines that threads contend for. */
#include "ui/stdio/sharing.h"
#include "cli/cli.h"
#include "export/sharing.h"
#include "ui/html/html.h"

static bool write_report(struct session *session, struct output *output, struct error *error)
{
	const struct format *format = output__format(output->options);
	CLEANUP(sharing_report__free)
	struct sharing_report report = sharing_report__of(
		sharing__find(session->annotator.profile, &session->options->view),
		&session->finder, &session->options->view,
		format->write_sharing ? 0 : DEFAULT_SHARED_LINES);
	CLEANUP(vec_string__free) vec_string caveats = sharing__caveats(&report);

	if (!output__begin(output, error))
		return false;
	if (format->write_sharing)
		format->write_sharing(output->file, &report);
	else
		sharing__write_text(output->file, &report, &caveats, &output->style);
	for (size_t i = 0; format->rows_only && i < caveats.len; i++)
		cli__warn(caveats.items[i]);
	return output__end(output, error);
}

int cli__show_sharing(struct session *session, struct output *output)
{
	struct error error;

	if (!sharing_report__check(session->annotator.profile, &error))
		return cli__fail(&error);
	if (output__format(output->options)->write_page)
		return cli__show_page(session, output,
				      &(struct opening){ .section = OPEN_SHARING });
	return write_report(session, output, &error) ? STATUS_OK : cli__fail(&error);
}
