#include "ui/html/document.h"

#include <sys/random.h>

#include "base/text.h"
#include "base/units.h"
#include "ui/html/assets.h"

/* Only the page's own script and style run, nothing is fetched, and no text can become markup. */
#define POLICY                                                                             \
	"default-src 'none'; script-src 'nonce-%s'; style-src 'nonce-%s'; img-src data:; " \
	"form-action 'self'; base-uri 'none'; require-trusted-types-for 'script'"

static char *new_nonce(void)
{
	u64 bits[2];

	if (getrandom(bits, sizeof(bits), 0) != sizeof(bits)) {
		bits[0] = clock__wall();
		bits[1] = clock__raw();
	}
	return text__hex((const u8 *)bits, sizeof(bits));
}

/* JSON has these only inside strings, where an escape means the same but ends no element. */
static ssize_t write_escaped(void *out, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '<' || bytes[i] == '>' || bytes[i] == '&')
			fprintf(out, "\\u%04x", bytes[i]);
		else
			fputc_unlocked(bytes[i], out);
	}
	return (ssize_t)size;
}

FILE *document__begin(FILE *out)
{
	/* It fails only for want of memory. */
	FILE *data = alloc__checked(
		fopencookie(out, "w", (cookie_io_functions_t){ .write = write_escaped }));
	AUTO_FREE char *nonce = new_nonce();

	fprintf(out,
		"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
		"<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
		"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
		"<meta name=\"referrer\" content=\"no-referrer\">\n"
		"<link rel=\"icon\" href=\"data:,\">\n<title>memtrace</title>\n"
		"<style nonce=\"%s\">\n%s</style>\n<script nonce=\"%s\">\n%s</script>\n"
		"</head>\n<body>\n<noscript>This report needs JavaScript. Without it, use "
		"--format text.</noscript>\n<script type=\"application/json\" id=\"data\">\n",
		nonce, nonce, nonce, html_style, nonce, html_script);
	return data;
}

void document__end(FILE *out, FILE *data)
{
	fclose(data);
	fputs("\n</script>\n</body>\n</html>\n", out);
}
