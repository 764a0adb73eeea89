/* The options of the daemon's push to Pyroscope. */
#include <ctype.h>

#include "base/text.h"
#include "export/pprof_series.h"
#include "pipeline/options_table.h"

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define MAX_URL_BYTES 1024
#define MAX_NAME_BYTES 150
#define MAX_VALUE_BYTES 255
/* Of the 30 that a series may have, memtrace and Pyroscope need the rest. */
#define MAX_LABELS 16
#define MAX_BACKLOG 100000

static bool is_name(const char *text, size_t length, const char *characters)
{
	return length && length <= MAX_NAME_BYTES && strspn(text, characters) >= length;
}

/* A wrong URL may hold a password, so no message repeats it. */
static bool apply_push(struct options *options, const char *value, struct error *error)
{
	const char *host = NULL;

	options->daemon.push.url = value;
	if (strncasecmp(value, "http://", strlen("http://")) == 0 ||
	    strncasecmp(value, "https://", strlen("https://")) == 0)
		host = strstr(value, "//") + 2;
	if (!host || !strcspn(host, "/:"))
		return fail_usage(error, "--push takes an http or https URL, such as "
					 "http://pyroscope:4040");
	if (strchr(host, '@'))
		return fail_usage(error,
				  "the URL of --push must hold no user or password: put them "
				  "in a file, and give --push-credentials FILE");
	if (strpbrk(host, "?#"))
		return fail_usage(error, "the URL of --push takes no query: give --push-service "
					 "and --push-label instead");
	if (strlen(value) > MAX_URL_BYTES)
		return fail_usage(error, "the URL of --push is over %d bytes long", MAX_URL_BYTES);
	for (const char *at = host; *at; at++) {
		if ((u8)*at <= ' ' || (u8)*at > '~')
			return fail_usage(error,
					  "the URL of --push has a blank or a byte that is "
					  "not ASCII: write it as %%%02X",
					  (u8)*at);
	}
	return true;
}

static bool apply_service(struct options *options, const char *value, struct error *error)
{
	options->daemon.push.service = value;
	return is_name(value, strlen(value), ALPHANUMERIC "_./-") ||
	       fail_usage(error,
			  "--push-service takes up to %d letters, digits and _ . / -, not '%s'",
			  MAX_NAME_BYTES, value);
}

static bool apply_tenant(struct options *options, const char *value, struct error *error)
{
	options->daemon.push.tenant = value;
	return is_name(value, strlen(value), ALPHANUMERIC "!-_.*'()") ||
	       fail_usage(
		       error,
		       "--push-tenant takes up to %d letters, digits and ! - _ . * ' ( ), not '%s'",
		       MAX_NAME_BYTES, value);
}

/* Each ends at a '='. Pyroscope reads a '.' as a '_'. */
static bool is_same_key(const char *a, const char *b)
{
	for (; *a == *b || (*a == '.' && *b == '_') || (*a == '_' && *b == '.'); a++, b++) {
		if (*a == '=')
			return true;
	}
	return false;
}

static bool is_reserved(const char *label)
{
	static const char *const keys[] = { "container=",    "pod=", "namespace=",
					    "event=",	     "op=",  "service_name=",
					    "pyroscope_spy=" };

	array_for_each(key, keys) {
		if (is_same_key(label, *key))
			return true;
	}
	return strspn(label, "_.") >= 2;
}

static bool check_label(const char *label, struct error *error)
{
	int length = (int)strcspn(label, "=");
	AUTO_FREE char *printable = text__printable(label);
	const char *value = label + length + 1;

	if (!label[length] || !is_name(label, length, ALPHANUMERIC "_.") || isdigit((u8)*label))
		return fail_usage(error,
				  "--push-label takes KEY=VALUE, with a KEY of up to %d letters, "
				  "digits, _ and . that starts with no digit, not '%s'",
				  MAX_NAME_BYTES, printable);
	if (is_reserved(label))
		return fail_usage(error,
				  "--push-label cannot set '%.*s', which memtrace or Pyroscope "
				  "sets: choose another key",
				  length, label);
	if (text__is_blank(value) || strlen(value) > MAX_VALUE_BYTES || strpbrk(value, ",}") ||
	    strcmp(printable, label) != 0)
		return fail_usage(error,
				  "--push-label %.*s needs a value of 1 to %d bytes of printable "
				  "UTF-8 with no ',' or '}' (give the option once for each label)",
				  length, label, MAX_VALUE_BYTES);
	return true;
}

static bool apply_label(struct options *options, const char *value, struct error *error)
{
	vec_text *labels = &options->daemon.push.labels;

	if (!check_label(value, error))
		return false;
	vec_for_each(label, labels) {
		if (is_same_key(*label, value)) {
			*label = value;
			return true;
		}
	}
	vec_push(labels, value);
	return labels->len <= MAX_LABELS ||
	       fail_usage(error, "--push-label can set %d labels at most", MAX_LABELS);
}

static bool apply_credentials(struct options *options, const char *value, struct error *error)
{
	options->daemon.push.credentials_file = value;
	return *value || fail_usage(error, "--push-credentials needs the path of a file");
}

static bool apply_ca(struct options *options, const char *value, struct error *error)
{
	options->daemon.push.ca_file = value;
	return *value || fail_usage(error, "--push-ca needs the path of a file");
}

static bool parse_limit(const char *option, const char *value, u64 most, u64 *limit,
			struct error *error)
{
	return (units__parse_number(value, limit) && *limit && *limit <= most) ||
	       fail_usage(error, "%s takes a number from 1 to %" PRIu64 ", not '%s'", option, most,
			  value);
}

static bool apply_backlog(struct options *options, const char *value, struct error *error)
{
	return parse_limit("--push-backlog", value, MAX_BACKLOG, &options->daemon.push.backlog,
			   error);
}

static bool apply_containers(struct options *options, const char *value, struct error *error)
{
	return parse_limit("--push-containers", value, MAX_LABELLED_CONTAINERS,
			   &options->daemon.push.containers, error);
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_DAEMON, 0, "push", "URL", "send each window to this Pyroscope", apply_push, 0 },
	{ GROUP_DAEMON, 0, "push-service", "NAME", "its service_name there (default: memtrace)",
	  apply_service, 0 },
	{ GROUP_DAEMON, 0, "push-label", "KEY=VALUE", "a label for all that is sent; repeatable",
	  apply_label, 0 },
	{ GROUP_DAEMON, 0, "push-tenant", "ID", "for a server with several tenants", apply_tenant, 0 },
	{ GROUP_DAEMON, 0, "push-credentials", "FILE", "holds USER:PASSWORD, or a bearer token",
	  apply_credentials, 0 },
	{ GROUP_DAEMON, 0, "push-ca", "FILE", "trust only these certificates (PEM)", apply_ca, 0 },
	{ GROUP_DAEMON, 0, "push-backlog", "N", "let at most N windows wait (default: 1000)",
	  apply_backlog, 0 },
	{ GROUP_DAEMON, 0, "push-containers", "N", "label at most N containers (default: 100)",
	  apply_containers, 0 },
};
/* clang-format on */

const struct option_table push_options_table = { entries, ARRAY_SIZE(entries) };
