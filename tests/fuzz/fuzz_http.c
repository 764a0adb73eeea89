/*
 * A request as libmicrohttpd hands it over, through to its answer or the command line of its query.
 * The parts are `method`, `path`, `host`, `authorization`, `password`, the server's `token`,
 * `busy`, and "?NAME" for each parameter. The linker's --wrap keeps it from waiting and from
 * starting a child.
 */
#include "commands.h"
#include "parts.h"

#include <jansson.h>

#include "daemon/admission.h"
#include "daemon/routes.h"

#define STORE "the.db"

typeof(queries__run) __wrap_queries__run;
typeof(request__wait) __wrap_request__wait;
typeof(board__cut) __wrap_board__cut;

enum wait_end __wrap_request__wait(const struct request *request UNUSED, int fd UNUSED,
				   u64 deadline UNUSED)
{
	return WAIT_TIME_UP;
}

u64 __wrap_board__cut(struct board *board UNUSED, u64 patience UNUSED)
{
	static u64 date = 1800000000 * NS_PER_SECOND;

	return ++date;
}

/* No client may make the child read or write another file, or use a terminal. */
static void check_harmless(const struct options *options)
{
	const struct load_options *load = &options->load;

	CHECK(load->paths.len == 1 && strcmp(load->paths.items[0], STORE) == 0);
	CHECK(!load->symfs && !load->kallsyms && !load->debug_dirs.len);
	CHECK(!options->output.path && !options->store && !options->annotate.source_paths.len);
	CHECK(!options->tui && !options->help && !options->version && !options->capture.target);
	CHECK(options->listing.hides_source);
}

/* Parses the child's command line as it would. */
enum http_status __wrap_queries__run(const struct queries *queries,
				     const struct request *request UNUSED, const vec_string *given,
				     struct answer *answer, struct error *error)
{
	CLEANUP(options__free) struct options options = {};
	AUTO_VEC vec_string words = {};
	bool is_page;

	vec_push(&words, "report");
	vec_push(&words, "-i");
	vec_push(&words, (char *)queries->store);
	vec_splice(&words, words.len, 0, given->items, given->len);
	if (!commands__parse(&words, &options, error)) {
		/* Each value has been checked, so only a pair can be wrong. */
		CHECK(error->usage && text__starts_with(error->message, "--since ("));
		return HTTP_BAD_REQUEST;
	}
	check_harmless(&options);
	is_page = output__format(&options.output)->write_page;
	CHECK(is_page == text__same(answer->type, HTML_TYPE));
	return HTTP_OK;
}

static void check_refusal(const struct answer *answer)
{
	size_t size = answer__size(answer);
	AUTO_FREE char *body = alloc__zeroed(size + 1, 1);

	CHECK(size && file__read_at(answer->body, 0, body, size) == size);
	if (text__same(answer->type, JSON_TYPE)) {
		json_auto_t *object = json_loadb(body, size, 0, NULL);

		CHECK(json_integer_value(json_object_get(object, "status")) == answer->status);
		CHECK(json_string_length(json_object_get(object, "error")));
	} else if (text__same(answer->type, TEXT_TYPE)) {
		CHECK(is_printable(body, size));
	} else {
		/* The dictionary has this tag, and the page has not. */
		CHECK(text__same(answer->type, HTML_TYPE) && !strstr(body, "<xmp"));
	}
}

static struct request request_of(const struct parts *parts)
{
	struct request request = { .method = parts__text(parts, "method") ?: "GET",
				   .path = parts__text(parts, "path") ?: "/api/v1/report",
				   .host = parts__text(parts, "host"),
				   .authorization = parts__text(parts, "authorization"),
				   .password = parts__text(parts, "password"),
				   .client = -1,
				   .stopping = -1 };

	parts_for_each(part, parts)
	{
		if (part->name[0] != '?')
			continue;
		request.has_nul |= strlen(part->text) != part->size;
		vec_push(&request.parameters, (struct parameter){ part->name + 1, part->text });
	}
	return request;
}

static void check_admitted(const struct request *request, const char *token)
{
	CHECK(!token || strcmp(request->path, "/healthz") == 0 ||
	      text__same(request->password, token) ||
	      (request->authorization && strstr(request->authorization, token)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	AUTO_PARTS parts = parts__of(data, size);
	CLEANUP(board__free) struct board *board = board__new(NULL, NULL);
	CLEANUP(metrics__free) struct metrics *metrics = metrics__new();
	CLEANUP(answer__free) struct answer answer = NO_ANSWER;
	const struct site site = { { STORE, board, metrics, NULL }, { STORE, board, -1 } };
	const struct http_counts counts = { .jobs = parts__text(&parts, "busy") ? MAX_JOBS : 0 };
	const char *token = parts__text(&parts, "token");
	struct request request = request_of(&parts);
	enum http_status status = admission__judge(&request, token);

	if (status != HTTP_OK) {
		admission__refuse(&request, status, &answer);
	} else {
		check_admitted(&request, token);
		if (!routes__answer_now(&site, &request, &counts, &answer))
			routes__answer_later(&site, &request, &answer);
	}
	CHECK(answer.type && answer.status >= HTTP_OK && answer.status <= HTTP_UNAVAILABLE);
	if (answer.status != HTTP_OK)
		check_refusal(&answer);
	fuzz__accepted = answer.status == HTTP_OK;
	vec_free(&request.parameters);
	return 0;
}
