#include "daemon/routes.h"

#include <errno.h>

#include "daemon/metrics_status.h"
#include "daemon/route_options.h"
#include "export/json_value.h"
#include "export/prometheus.h"
#include "ui/html/html.h"

#define DEFAULT_RANGE "1h"
#define DEFAULT_PROFILE_SECONDS 30
#define MAX_PROFILE_SECONDS 600
#define CUT_PATIENCE (30 * NS_PER_SECOND)
/* Clients end windows only at multiples of this, so however many ask, it is seldom. */
#define CUT_GRID (250 * NS_PER_MS)
#define BINARY_TYPE "application/octet-stream"

enum error_form {
	ERROR_JSON,
	ERROR_TEXT,
	ERROR_HTML,
};

struct call {
	const struct site *site;
	const struct request *request;
	const struct http_counts *counts; /* NULL in a job */
	struct answer *answer;
	vec_string options;
	struct error error;
};

struct route {
	const char *path;
	/* With another status than HTTP_OK, it leaves an error. */
	enum http_status (*answer)(struct call *call);
	const char *const *parameters; /* those of a query, which is a job; others ignore theirs */
	enum error_form error_form;
	bool is_public;
};

static void call__free(struct call *call)
{
	vec_string__free(&call->options);
}

static void write_server_metrics(const struct call *call, FILE *out)
{
	static const char *const kinds[] = { "2xx", "4xx", "5xx" };
	const char *name = "memtrace_http_responses_total";

	prometheus__begin(out, name, "Answers of the HTTP server.");
	array_for_each(kind, kinds)
		prometheus__write_by(out, name, "status", *kind,
				     (double)call->counts->answers[**kind - '0']);
	name = "memtrace_http_evicted_connections_total";
	prometheus__begin(out, name, "Idle connections that were closed to admit new ones.");
	prometheus__write(out, name, "", (double)call->counts->evictions);
	name = "memtrace_http_open_queries";
	prometheus__begin(out, name, "Queries that wait, run, or are being delivered.");
	prometheus__write(out, name, "", call->counts->jobs);
	name = "memtrace_http_cpu_seconds_total";
	prometheus__begin(out, name, "CPU time of the server and its queries, outside the budget.");
	prometheus__write(out, name, "",
			  (double)board__query_time(call->site->served.board) / NS_PER_SECOND);
}

static enum http_status finish_body(struct call *call, FILE *out, const char *type)
{
	call->answer->type = type;
	if (out && fflush(out) == 0 && !ferror(out))
		return HTTP_OK;
	error__set(&call->error, false, "cannot write the answer: %s", strerror(errno));
	return HTTP_UNAVAILABLE;
}

static enum http_status answer_metrics(struct call *call)
{
	const struct served *served = &call->site->served;
	struct status status = board__status(served->board);
	AUTO_FCLOSE FILE *out = answer__open(call->answer);

	if (out) {
		metrics__write(served->metrics, &status, out);
		write_server_metrics(call, out);
	}
	return finish_body(call, out, PROMETHEUS_CONTENT_TYPE);
}

static enum http_status answer_health(struct call *call)
{
	struct status status = board__status(call->site->served.board);
	AUTO_FCLOSE FILE *out = NULL;

	if (!status__is_healthy(&status, clock__now(), &call->error))
		return HTTP_UNAVAILABLE;
	out = answer__open(call->answer);
	if (out)
		fputs("ok\n", out);
	return finish_body(call, out, TEXT_TYPE);
}

static const char *type_of(const char *format)
{
	static const struct header types[] = {
		{ "json", JSON_TYPE },
		{ "html", HTML_TYPE },
		{ "csv", "text/csv; charset=utf-8" },
		{ "pprof", BINARY_TYPE },
	};

	array_for_each(type, types) {
		if (strcasecmp(format, type->name) == 0)
			return type->value;
	}
	return TEXT_TYPE;
}

static enum http_status query(struct call *call, const char *default_format)
{
	const char *format = report_options__value(&call->options, "format") ?: default_format;

	report_options__add(&call->options, "format", format);
	/* Any process can name any file as its source, and we could read it. */
	vec_push(&call->options, alloc__string("--no-source"));
	call->answer->type = type_of(format);
	return queries__run(&call->site->queries, call->request, &call->options, call->answer,
			    &call->error);
}

static enum http_status answer_report(struct call *call)
{
	return query(call, "json");
}

static bool has_range(const struct call *call)
{
	return report_options__value(&call->options, "since") ||
	       report_options__value(&call->options, "until");
}

static enum http_status answer_page(struct call *call)
{
	if (!has_range(call))
		report_options__add(&call->options, "since", DEFAULT_RANGE);
	return query(call, "html");
}

/* Ends the open window at a time by clock__now(), and makes its date the value of an option. */
static bool cut_at(struct call *call, u64 time, const char *option)
{
	char value[48];
	u64 date;

	if (request__wait(call->request, -1, time) == WAIT_ABANDONED)
		return fail(&call->error, ABANDONED_SENTENCE);
	date = board__cut(call->site->served.board, CUT_PATIENCE);
	if (!date)
		return fail(&call->error, "the open window could not be stored, or the server is "
					  "stopping (see /healthz)");
	snprintf(value, sizeof(value), "@%llu.%09llu", date / NS_PER_SECOND, date % NS_PER_SECOND);
	report_options__add(&call->options, option, value);
	return true;
}

static bool find_seconds(struct call *call, u64 *seconds)
{
	const char *value = request__value(call->request, "seconds");

	*seconds = has_range(call) ? 0 : DEFAULT_PROFILE_SECONDS;
	if (!value || !*value)
		return true;
	if (has_range(call))
		return fail(&call->error, "give seconds for what comes next, or since and until "
					  "for the past, but not both");
	return (units__parse_number(value, seconds) && *seconds >= 1 &&
		*seconds <= MAX_PROFILE_SECONDS) ||
	       fail(&call->error, "seconds takes a whole number from 1 to %d, not '%.64s'",
		    MAX_PROFILE_SECONDS, value);
}

static enum http_status answer_profile(struct call *call)
{
	u64 start = (clock__now() / CUT_GRID + 1) * CUT_GRID, seconds;

	if (!find_seconds(call, &seconds))
		return HTTP_BAD_REQUEST;
	if (seconds && (!cut_at(call, start, "since") ||
			!cut_at(call, start + seconds * NS_PER_SECOND, "until")))
		return HTTP_UNAVAILABLE;
	call->answer->headers[0] =
		(struct header){ "Content-Disposition", "attachment; filename=\"memtrace.pb.gz\"" };
	return query(call, "pprof");
}

static const char *const page_parameters[] = { VIEW_PARAMETERS, NULL };
static const char *const report_parameters[] = {
	VIEW_PARAMETERS, "format", "field-separator", "call-graph", "max-stack",
	"caller-limit",	 NULL
};
static const char *const profile_parameters[] = { "seconds", VIEW_PARAMETERS, NULL };

static const struct route routes[] = {
	{ "/", answer_page, page_parameters, ERROR_HTML, false },
	{ "/metrics", answer_metrics, NULL, ERROR_TEXT, false },
	{ "/healthz", answer_health, NULL, ERROR_TEXT, true },
	{ "/api/v1/report", answer_report, report_parameters, ERROR_JSON, false },
	{ "/debug/pprof/profile", answer_profile, profile_parameters, ERROR_TEXT, false },
};

static const struct route *route_of(const struct request *request)
{
	array_for_each(route, routes) {
		if (strcmp(request->path, route->path) == 0)
			return route;
	}
	return NULL;
}

bool routes__is_public(const struct request *request)
{
	const struct route *route = route_of(request);

	return route && route->is_public;
}

static void write_json_error(FILE *out, enum http_status status, const char *sentence)
{
	json_t *object = json_object();

	json__put_count(object, "schema", JSON_SCHEMA);
	json__put_count(object, "status", status);
	json__put(object, "error", json__string(sentence));
	json__dump(out, object, 0);
	fputc('\n', out);
}

static void refuse(const struct call *call, enum http_status status)
{
	static const char *const types[] = {
		[ERROR_JSON] = JSON_TYPE, [ERROR_TEXT] = TEXT_TYPE, [ERROR_HTML] = HTML_TYPE
	};
	const struct route *route = route_of(call->request);
	enum error_form form = route ? route->error_form : ERROR_JSON;
	AUTO_FREE char *sentence = text__printable(call->error.message);
	struct answer *answer = call->answer;
	AUTO_FCLOSE FILE *out = NULL;

	/* That page is large, and offers what such a client cannot have. */
	if (form == ERROR_HTML && (status == HTTP_UNAUTHORIZED || status == HTTP_FORBIDDEN))
		form = ERROR_TEXT;
	answer__free(answer);
	answer->status = status;
	answer->type = types[form];
	if (status == HTTP_BAD_METHOD)
		answer->headers[0] = (struct header){ "Allow", "GET, HEAD" };
	if (status == HTTP_TOO_MANY)
		answer->headers[0] = (struct header){ "Retry-After", "5" };
	/* Only with this does pprof show its user the text. */
	if (route && route->answer == answer_profile)
		answer->headers[1] = (struct header){ "X-Go-Pprof", "1" };
	out = answer__open(answer);
	if (out && form == ERROR_JSON)
		write_json_error(out, status, sentence);
	else if (out && form == ERROR_HTML)
		html__write_failure(out, sentence);
	else if (out)
		fprintf(out, "%s\n", sentence);
}

void routes__refuse(const struct request *request, enum http_status status, const char *sentence,
		    struct answer *answer)
{
	struct call call = { .request = request, .answer = answer };

	error__set(&call.error, false, "%s", sentence);
	refuse(&call, status);
}

static enum http_status refuse_path(struct call *call)
{
	char paths[128];
	struct writer known = writer__over(paths, sizeof(paths));

	array_for_each(route, routes)
		writer__add(&known, "%s%s", known.length ? ", " : "", route->path);
	error__set(&call->error, false, "there is nothing at %.64s (there are: %s)",
		   call->request->path, paths);
	return HTTP_NOT_FOUND;
}

/* What can be said against a request at once. */
static enum http_status admit(struct call *call, const struct route *route)
{
	const char *method = call->request->method;

	if (!route)
		return refuse_path(call);
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0) {
		error__set(&call->error, false, "%s takes GET, not %.16s", route->path, method);
		return HTTP_BAD_METHOD;
	}
	if (!route->parameters)
		return HTTP_OK;
	if (!request__options(call->request, route->parameters, &call->options, &call->error))
		return HTTP_BAD_REQUEST;
	if (!call->counts || call->counts->jobs < MAX_JOBS)
		return HTTP_OK;
	error__set(&call->error, false, "%d queries are open already: try again soon", MAX_JOBS);
	return HTTP_TOO_MANY;
}

static bool serve(struct call *call)
{
	const struct route *route = route_of(call->request);
	enum http_status status = admit(call, route);

	if (status == HTTP_OK && route->parameters && call->counts)
		return false;
	if (status == HTTP_OK)
		status = call->answer->status = route->answer(call);
	if (status != HTTP_OK)
		refuse(call, status);
	return true;
}

bool routes__answer_now(const struct site *site, const struct request *request,
			const struct http_counts *counts, struct answer *answer)
{
	CLEANUP(call__free) struct call call = { site, request, counts, .answer = answer };

	return serve(&call);
}

void routes__answer_later(const struct site *site, const struct request *request,
			  struct answer *answer)
{
	CLEANUP(call__free) struct call call = { site, request, .answer = answer };

	serve(&call);
}
