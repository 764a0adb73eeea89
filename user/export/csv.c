#include "export/csv.h"

#include "base/text.h"

/* An apostrophe of the text's own gets one too, so that a reader can always drop the first. */
static bool needs_apostrophe(const char *text)
{
	/* Spreadsheets in East Asian locales take the full-width forms as well. */
	static const char *const starts[] = { "=",	"+",	  "-",	    "@",
					      "\uff1d", "\uff0b", "\uff0d", "\uff20" };

	array_for_each(start, starts) {
		if (text__starts_with(text + strspn(text, " "), *start))
			return true;
	}
	return *text == '\'';
}

void csv__write_text(FILE *out, const char *text)
{
	AUTO_FREE char *printable = text__printable(text ?: "");
	/* Import dialogs often split at semicolons too. */
	bool quoted = strpbrk(printable, ",\";");

	if (quoted)
		fputc('"', out);
	if (needs_apostrophe(printable))
		fputc('\'', out);
	for (const char *at = printable; *at; at++) {
		if (*at == '"')
			fputc('"', out);
		fputc(*at, out);
	}
	if (quoted)
		fputc('"', out);
}

void csv__write_cell(FILE *out, const struct cell *cell)
{
	switch (cell->kind) {
	case CELL_TEXT:
		csv__write_text(out, cell->text);
		break;
	case CELL_INTEGER:
		fprintf(out, "%" PRIu64, cell->integer);
		break;
	case CELL_REAL:
		fprintf(out, "%.9g", cell->real);
		break;
	case CELL_BOOLEAN:
		fputs(cell->integer ? "true" : "false", out);
		break;
	case CELL_UNKNOWN:
		break;
	}
}
