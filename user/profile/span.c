#include "profile/span.h"

#include "base/text.h"

struct span_text time_span__text(const struct time_span *span)
{
	struct span_text result;
	struct writer out = writer__over(result.text, sizeof(result.text));

	writer__add(&out, "%s, %u window%s", wall_range__text(time_span__range(span)).text,
		    span->windows, plural(span->windows));
	if (span->rolled_up)
		writer__add(&out, " (%u rolled up)", span->rolled_up);
	if (span->gaps)
		writer__add(&out, ", %u gap%s of %s%s", span->gaps, plural(span->gaps),
			    duration__text(span->gap_time).text, span->gaps == 1 ? "" : " in all");
	if (span->gap_end)
		writer__add(&out, " (%sfrom %s)", span->gaps == 1 ? "" : "the longest ",
			    moment__text(span->gap_start).text);
	return result;
}
