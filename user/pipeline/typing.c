#include "pipeline/typing.h"

#define COMMANDS_THAT_REPORT (COMMAND_SAMPLE | COMMAND_REPORT | COMMAND_TOP)

enum typing typing__for(const struct options *options)
{
	const struct format *format = output__format(&options->output);
	const struct view *view = &options->view;
	bool is_text = format__is_text(format);

	if (options->tui)
		return TYPING_NONE;
	if (format->write_page)
		return TYPING_ALL;
	if ((view__flags(view) | script_fields__flags(&options->script_fields)) & COLUMN_TYPE)
		return TYPING_ALL;
	if (!(options->command & COMMANDS_THAT_REPORT) || format->flags)
		return TYPING_NONE;
	/* Other keys show no types, but JSON has findings all the same. */
	if (!view__has_default_keys(view))
		return is_text || format->rows_only ? TYPING_NONE : TYPING_FINDINGS;
	return is_text && view__is_default(view) && !view->has_limit && !view__has_filters(view)
		       ? TYPING_HOTTEST
		       : TYPING_ALL;
}
