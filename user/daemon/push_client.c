#include "daemon/push_client.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <errno.h>

#include "base/file.h"
#include "base/library.h"
#include "base/text.h"
#include "daemon/secret.h"
#include "export/pprof_push.h"
#include "pipeline/options_listen.h"

#define CONNECT_SECONDS 10L
#define REQUEST_SECONDS 30L
#define MAX_RETRY_AFTER_SECONDS 600
#define MAX_REPLY_BYTES 16384
#define MAX_CA_BYTES (16 << 20)
#define INGEST_PATH "/ingest"

/* clang-format off */
#define CURL_FUNCTIONS(X) \
	X(curl_global_init) X(curl_free) X(curl_slist_append) X(curl_slist_free_all) \
	X(curl_url) X(curl_url_set) X(curl_url_get) X(curl_url_cleanup) \
	X(curl_easy_init) X(curl_easy_setopt) X(curl_easy_getinfo) X(curl_easy_escape) \
	X(curl_easy_strerror) X(curl_easy_cleanup) \
	X(curl_multi_init) X(curl_multi_add_handle) X(curl_multi_perform) X(curl_multi_poll) \
	X(curl_multi_info_read) X(curl_multi_remove_handle) X(curl_multi_cleanup)
/* clang-format on */

#define SET(client, option, value) \
	((client)->curl_easy_setopt((client)->easy, CURLOPT_##option, value) == CURLE_OK)

struct push_client {
	CURL_FUNCTIONS(LIBRARY_MEMBER)
	CURL *easy;
	CURLM *multi;
	struct curl_slist *headers;
	char *url;
	bool is_local, uses_tls;
	char *service;
	vec_string labels;
	bool has_host_label;
	char *credentials_file, *credentials;

	CURLcode result;
	char failure[CURL_ERROR_SIZE];
	VEC(char) reply;
};

static bool set_url(struct push_client *client, const char *given, struct error *error)
{
	size_t length = strlen(given), suffix = strlen(INGEST_PATH);
	const char *path = strchrnul(strstr(given, "//") + 2, '/');
	CURLU *parts = client->curl_url();
	char *host = NULL;
	bool valid = parts && client->curl_url_set(parts, CURLUPART_URL, given, 0) == CURLUE_OK &&
		     client->curl_url_get(parts, CURLUPART_HOST, &host, 0) == CURLUE_OK;

	client->is_local = valid && endpoint__is_loopback_host(host, strlen(host));
	client->uses_tls = strncasecmp(given, "https:", strlen("https:")) == 0;
	client->curl_free(host);
	client->curl_url_cleanup(parts);
	while (given[length - 1] == '/')
		length--;
	if (given + length >= path + suffix &&
	    text__starts_with(given + length - suffix, INGEST_PATH))
		length -= suffix;
	client->url = alloc__zeroed(length + suffix + 1, 1);
	memcpy(mempcpy(client->url, given, length), INGEST_PATH, suffix);
	return valid || fail_usage(error, "the URL of --push has a bad host or port: write it as "
					  "http://HOST:PORT");
}

/* libcurl would read it only for the first connection, and could then block on a FIFO. */
static bool set_ca(struct push_client *client, const char *path, struct error *error)
{
	static const char mark[] = "-----BEGIN CERTIFICATE-----";
	AUTO_CLOSE int fd = -1;
	AUTO_FREE char *text = NULL;
	struct stat status;

	if (!client->uses_tls)
		return fail_usage(error, "--push-ca is of no use to %s: give an https URL",
				  client->url);
	if (access(path, R_OK) != 0)
		return fail(error, "cannot read --push-ca %s: %s", path, strerror(errno));
	fd = file__reopen_regular(file__handle("%s", path));
	if (fd < 0 || fstat(fd, &status) != 0)
		return fail(error, "--push-ca %s is no regular file", path);
	if (status.st_size > MAX_CA_BYTES)
		return fail(error, "--push-ca %s has over %d MiB: it must hold only certificates",
			    path, MAX_CA_BYTES >> 20);
	text = alloc__resize(NULL, status.st_size, 1);
	if (!memmem(text, file__read_at(fd, 0, text, status.st_size), mark, strlen(mark)))
		return fail(error, "--push-ca %s holds no certificate: it must be in PEM format",
			    path);
	/* Not all builds have a default directory to turn off. */
	(void)SET(client, CAPATH, NULL);
	return SET(client, CAINFO, path) || fail(error, "libcurl cannot take --push-ca %s", path);
}

static size_t keep_reply(const char *bytes, size_t size, size_t count, void *context)
{
	struct push_client *client = context;

	if (client->reply.len + size * count > MAX_REPLY_BYTES)
		return 0;
	vec_splice(&client->reply, client->reply.len, 0, bytes, size * count);
	return size * count;
}

/* libcurl's own would stay open in the programs that the daemon starts. */
static curl_socket_t open_socket(void *context UNUSED, curlsocktype purpose UNUSED,
				 const struct curl_sockaddr *address)
{
	return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static bool add_header(struct push_client *client, const char *name, const char *value)
{
	struct curl_slist *longer;
	char line[256];

	snprintf(line, sizeof(line), "%s: %s", name, value);
	longer = client->curl_slist_append(client->headers, line);
	client->headers = longer ?: client->headers;
	return longer;
}

/* Certificates are verified, and redirects not followed, by default. */
static bool set_up(struct push_client *client, const char *tenant)
{
#if LIBCURL_VERSION_NUM >= 0x075700
	/* Or else giving up a request would wait for a name server. */
	(void)SET(client, QUICK_EXIT, 1L);
#endif
	return add_header(client, "Content-Type", "application/octet-stream") &&
	       add_header(client, "Expect", "") &&
	       (!tenant || add_header(client, "X-Scope-OrgID", tenant)) &&
	       SET(client, HTTPHEADER, client->headers) && SET(client, USERAGENT, "memtrace") &&
	       SET(client, NOSIGNAL, 1L) &&
	       SET(client, SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
	       SET(client, CONNECTTIMEOUT, CONNECT_SECONDS) &&
	       SET(client, TIMEOUT, REQUEST_SECONDS) &&
	       SET(client, OPENSOCKETFUNCTION, open_socket) &&
	       SET(client, WRITEFUNCTION, keep_reply) && SET(client, WRITEDATA, client) &&
	       SET(client, ERRORBUFFER, client->failure) &&
	       (!client->is_local || SET(client, PROXY, ""));
}

/* The token in "Bearer TOKEN" or "TOKEN", or NULL for "USER:PASSWORD". */
static const char *token_in(const char *credentials)
{
	size_t prefix = strlen("Bearer ");

	if (strncasecmp(credentials, "Bearer ", prefix) == 0)
		return credentials + prefix + strspn(credentials + prefix, " ");
	return strchr(credentials, ':') ? NULL : credentials;
}

bool push_client__reread(struct push_client *client, struct error *error)
{
	const char *path = client->credentials_file, *token;
	CLEANUP(secret__free) char *read = NULL;
	char *old = client->credentials;

	if (!path)
		return true;
	read = secret__read(path, "--push-credentials", error);
	if (!read)
		return false;
	token = token_in(read);
	if (token && strpbrk(token, " \t"))
		return fail(error,
			    "--push-credentials %s must hold USER:PASSWORD, or a token with no "
			    "blanks",
			    path);
	if (!SET(client, HTTPAUTH, token ? CURLAUTH_BEARER : CURLAUTH_BASIC) ||
	    !SET(client, XOAUTH2_BEARER, token) || !SET(client, USERPWD, token ? NULL : read))
		return fail(error, "libcurl cannot take --push-credentials %s", path);
	client->credentials = read;
	read = old;
	return true;
}

static bool start_curl(struct push_client *client, struct error *error)
{
	if (!LIBRARY_LOAD(client, CURL_SONAME, CURL_PACKAGE, CURL_FUNCTIONS, error))
		return false;
	if (client->curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) {
		client->easy = client->curl_easy_init();
		client->multi = client->curl_multi_init();
	}
	return (client->easy && client->multi) || fail(error, "libcurl cannot start");
}

struct push_client *push_client__new(const struct push_options *options, struct error *error)
{
	struct push_client *client = NEW(struct push_client);

	client->service = alloc__string(options->service ?: DEFAULT_PUSH_SERVICE);
	vec_for_each(label, &options->labels) {
		vec_push(&client->labels, alloc__string(*label));
		client->has_host_label |= text__starts_with(*label, "host=");
	}
	if (options->credentials_file)
		client->credentials_file = alloc__string(options->credentials_file);
	if (!start_curl(client, error) || !set_url(client, options->url, error) ||
	    !(set_up(client, options->tenant) || fail(error, "libcurl lacks HTTP or TLS")) ||
	    (options->ca_file && !set_ca(client, options->ca_file, error)) ||
	    !push_client__reread(client, error))
		push_client__free(&client);
	return client;
}

void push_client__free(struct push_client **pointer)
{
	struct push_client *client = *pointer;

	if (!client)
		return;
	if (client->easy)
		client->curl_easy_cleanup(client->easy);
	if (client->multi)
		client->curl_multi_cleanup(client->multi);
	if (client->headers)
		client->curl_slist_free_all(client->headers);
	secret__free(&client->credentials);
	vec_string__free(&client->labels);
	vec_free(&client->reply);
	free(client->credentials_file);
	free(client->service);
	free(client->url);
	free(client);
	*pointer = NULL;
}

const char *push_client__url(const struct push_client *client)
{
	return client->url;
}

bool push_client__exposes_credentials(const struct push_client *client)
{
	return client->credentials && !client->uses_tls && !client->is_local;
}

/* SERVICE{KEY=VALUE,...}, in which nothing can be escaped. */
static void write_name(const struct push_client *client, const char *host, struct writer *name)
{
	AUTO_FREE char *clean = text__printable(host && !client->has_host_label ? host : "");
	const char *separator = "";

	writer__add(name, "%s{", client->service);
	for (char *at = clean; (at = strpbrk(at, ",}"));)
		*at = '_';
	if (!text__is_blank(clean) && strlen(clean) <= 4UL * HOST_NAME_MAX) {
		writer__add(name, "host=%s", clean);
		separator = ",";
	}
	vec_for_each(label, &client->labels) {
		writer__add(name, "%s%s", separator, *label);
		separator = ",";
	}
	writer__add(name, "}");
}

void push_client__begin(struct push_client *client, const struct profile *window,
			const vec_u8 *body)
{
	struct time_slot slot = { window->info.start_time, window->info.duration };
	char name[8192], url[sizeof(name) * 4], *escaped;
	struct writer writer = writer__over(name, sizeof(name));
	int running;

	write_name(client, window->info.host, &writer);
	escaped = client->curl_easy_escape(client->easy, name, 0);
	snprintf(url, sizeof(url), "%s?name=%s&from=%llu&until=%llu&format=pprof&spyName=memtrace",
		 client->url, escaped ?: client->service, pprof_push__date(slot) / NS_PER_SECOND,
		 (slot.start_time + slot.duration + NS_PER_SECOND - 1) / NS_PER_SECOND);
	client->curl_free(escaped);
	client->reply.len = 0;
	client->failure[0] = '\0';
	client->result = CURLE_AGAIN;
	/* Until it has performed once, libcurl still gives the last request's status. */
	if (!SET(client, URL, url) || !SET(client, POSTFIELDSIZE, (long)body->len) ||
	    !SET(client, POSTFIELDS, body->items) ||
	    client->curl_multi_add_handle(client->multi, client->easy) != CURLM_OK ||
	    client->curl_multi_perform(client->multi, &running) != CURLM_OK)
		client->result = CURLE_OUT_OF_MEMORY;
}

bool push_client__work(struct push_client *client, int fd, int timeout)
{
	struct curl_waitfd extra = { .fd = fd, .events = CURL_WAIT_POLLIN };
	const CURLMsg *message;
	int count;

	if (client->result != CURLE_AGAIN)
		return true;
	message = client->curl_multi_info_read(client->multi, &count);
	if (message)
		client->result = message->data.result;
	else if (client->curl_multi_poll(client->multi, &extra, 1, timeout, NULL) != CURLM_OK ||
		 client->curl_multi_perform(client->multi, &count) != CURLM_OK)
		client->result = CURLE_OUT_OF_MEMORY;
	return client->result != CURLE_AGAIN;
}

/* Only Pyroscope's own refusals are quoted: a proxy's page may repeat the request's headers. */
static const char *reason_of(struct push_client *client, long status)
{
	const char *secret = client->credentials;
	char *reply;

	if (status == 401 || status == 403)
		return "check --push-credentials and --push-tenant";
	if (status == 404 || status == 405)
		return "check the path of the URL";
	if (status / 100 == 3)
		return "no redirect is followed, so give --push the final URL";
	if (status != 400 && status != 413 && status != 422 && status != 429)
		return "";
	vec_push(&client->reply, '\0');
	reply = client->reply.items;
	reply[strcspn(reply, "\r\n")] = '\0';
	if (secret)
		secret = token_in(secret) ?: strchr(secret, ':') + 1;
	return secret && (strstr(reply, secret) || strcasestr(reply, "basic ")) ? "" : reply;
}

struct push_answer push_client__end(struct push_client *client)
{
	struct push_answer answer = {};
	AUTO_FREE char *printable = NULL, *cut = NULL;
	const char *reason = client->failure;
	curl_off_t seconds = 0;

	client->curl_easy_getinfo(client->easy, CURLINFO_RESPONSE_CODE, &answer.status);
	client->curl_easy_getinfo(client->easy, CURLINFO_RETRY_AFTER, &seconds);
	client->curl_multi_remove_handle(client->multi, client->easy);
	answer.retry_after = MIN(MAX(seconds, 0), MAX_RETRY_AFTER_SECONDS) * NS_PER_SECOND;
	/* Once there is a status, it does not matter how the rest of the answer ended. */
	if (answer.status < 200 || client->result == CURLE_OUT_OF_MEMORY)
		answer.status = 0;
	if (answer.status)
		reason = reason_of(client, answer.status);
	else if (!*reason)
		reason = client->curl_easy_strerror(client->result);
	cut = alloc__string(reason);
	cut[strnlen(cut, sizeof(answer.text) / 4 * 3)] = '\0';
	printable = text__printable(cut);
	if (answer.status)
		snprintf(answer.text, sizeof(answer.text), "status %ld%s%s", answer.status,
			 *printable ? ": " : "", printable);
	else
		snprintf(answer.text, sizeof(answer.text), "%s%s", printable,
			 client->result == CURLE_PEER_FAILED_VERIFICATION ? " (see --push-ca)"
									  : "");
	return answer;
}
