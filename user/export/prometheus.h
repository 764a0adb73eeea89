/* Prometheus's text format, version 0.0.4. */
#pragma once

#include "base/text.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
/* A label's value is cut after so many bytes. */
#define MAX_LABEL_BYTES 128
/* Enough for a label with a name of up to 20 bytes, however much of its value is escaped. */
#define LABEL_TEXT_SIZE (24 + 5 * MAX_LABEL_BYTES)

/*
 * Adds `name="value"` to a list of labels, unless the value is NULL or empty. Two values can come
 * out the same, so it is the text that identifies a series.
 */
void prometheus__add_label(struct writer *labels, const char *name, const char *value);

/* Starts a metric: a counter if its name ends in _total, else a gauge. */
void prometheus__begin(FILE *out, const char *name, const char *help);
/* `labels` is such a list, or empty. */
void prometheus__write(FILE *out, const char *name, const char *labels, double value);
/* For a series with one label, or with none if `label` is NULL. */
void prometheus__write_by(FILE *out, const char *name, const char *label, const char *label_value,
			  double value);
