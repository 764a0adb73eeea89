/* The options of the daemon's HTTP server. */
#include "pipeline/options_listen.h"

#include <arpa/inet.h>

#include "pipeline/options_table.h"

static bool parse_host(const char *host, size_t length, union endpoint *endpoint)
{
	char name[INET6_ADDRSTRLEN + 2];

	memset(endpoint, 0, sizeof(*endpoint));
	if (length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, host);
	if (name[0] == '[' && name[length - 1] == ']') {
		name[length - 1] = '\0';
		endpoint->v6.sin6_family = AF_INET6;
		return inet_pton(AF_INET6, name + 1, &endpoint->v6.sin6_addr) == 1;
	}
	endpoint->v4.sin_family = AF_INET;
	endpoint->v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	return !length || strcasecmp(name, "localhost") == 0 ||
	       inet_pton(AF_INET, name, &endpoint->v4.sin_addr) == 1;
}

bool endpoint__parse(const char *text, union endpoint *endpoint, struct error *error)
{
	const char *colon = strrchr(text, ':');
	int length = colon ? (int)(colon - text) : 0;
	u64 port;

	if (!units__parse_number(colon ? colon + 1 : text, &port) || port > UINT16_MAX)
		return fail_usage(error,
				  "--listen takes PORT or ADDR:PORT, with a port from 0 to 65535, "
				  "not '%s'",
				  text);
	if (!parse_host(text, length, endpoint))
		return fail_usage(error,
				  "--listen takes localhost or an address such as 0.0.0.0 or [::1] "
				  "before the port, not '%.*s'",
				  length, text);
	if (endpoint->any.sa_family == AF_INET6)
		endpoint->v6.sin6_port = htons(port);
	else
		endpoint->v4.sin_port = htons(port);
	return true;
}

bool endpoint__is_loopback(const union endpoint *endpoint)
{
	if (endpoint->any.sa_family == AF_INET6)
		return IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
	return ntohl(endpoint->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool endpoint__is_loopback_host(const char *host, size_t length)
{
	union endpoint endpoint;

	return parse_host(host, length, &endpoint) && endpoint__is_loopback(&endpoint);
}

u16 endpoint__port(const union endpoint *endpoint)
{
	return ntohs(endpoint->any.sa_family == AF_INET6 ? endpoint->v6.sin6_port
							 : endpoint->v4.sin_port);
}

struct endpoint_text endpoint__text(const union endpoint *endpoint)
{
	struct endpoint_text result;
	char host[INET6_ADDRSTRLEN];

	if (endpoint->any.sa_family == AF_INET6)
		snprintf(result.text, sizeof(result.text), "[%s]:%u",
			 inet_ntop(AF_INET6, &endpoint->v6.sin6_addr, host, sizeof(host)),
			 endpoint__port(endpoint));
	else
		snprintf(result.text, sizeof(result.text), "%s:%u",
			 inet_ntop(AF_INET, &endpoint->v4.sin_addr, host, sizeof(host)),
			 endpoint__port(endpoint));
	return result;
}

static bool apply_listen(struct options *options, const char *value, struct error *error)
{
	union endpoint endpoint;

	options->daemon.listen.address = value;
	return endpoint__parse(value, &endpoint, error);
}

static bool apply_token_file(struct options *options, const char *value, struct error *error)
{
	options->daemon.listen.token_file = value;
	return *value || fail_usage(error, "--token-file needs the path of a file");
}

/* clang-format off */
static const struct option_entry entries[] = {
	{ GROUP_DAEMON, 0, "listen", "[ADDR:]PORT", "serve HTTP there (default address: loopback)",
	  apply_listen, 0 },
	{ GROUP_DAEMON, 0, "token-file", "FILE", "the token that clients must send; needed off loopback",
	  apply_token_file, 0 },
};
/* clang-format on */

const struct option_table listen_options_table = { entries, ARRAY_SIZE(entries) };
