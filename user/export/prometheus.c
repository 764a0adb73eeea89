#include "export/prometheus.h"

void prometheus__add_label(struct writer *labels, const char *name, const char *value)
{
	char start[MAX_LABEL_BYTES + 1];
	AUTO_FREE char *clean = NULL;

	if (!value || !*value)
		return;
	snprintf(start, sizeof(start), "%s", value);
	/* That leaves valid UTF-8 with no newline. */
	clean = text__printable(start);
	writer__add(labels, "%s%s=\"", labels->length ? "," : "", name);
	for (const char *at = clean; *at;) {
		size_t plain = strcspn(at, "\\\"");

		writer__add(labels, "%.*s", (int)plain, at);
		at += plain;
		if (*at)
			writer__add(labels, "\\%c", *at++);
	}
	writer__add(labels, "\"");
}

void prometheus__begin(FILE *out, const char *name, const char *help)
{
	fprintf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name,
		text__same(strrchr(name, '_'), "_total") ? "counter" : "gauge");
}

void prometheus__write(FILE *out, const char *name, const char *labels, double value)
{
	if (*labels)
		fprintf(out, "%s{%s} %.15g\n", name, labels, value);
	else
		fprintf(out, "%s %.15g\n", name, value);
}

void prometheus__write_by(FILE *out, const char *name, const char *label, const char *label_value,
			  double value)
{
	char text[LABEL_TEXT_SIZE];
	struct writer labels = writer__over(text, sizeof(text));

	if (label)
		prometheus__add_label(&labels, label, label_value);
	prometheus__write(out, name, text, value);
}
