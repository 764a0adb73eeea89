/* The addresses that --listen takes. */
#pragma once

#include <netinet/in.h>

#include "base/error.h"

union endpoint {
	struct sockaddr_in6 v6;
	struct sockaddr_in v4;
	struct sockaddr any;
};

struct endpoint_text {
	char text[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* PORT, :PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT. It looks up no name. */
bool endpoint__parse(const char *text, union endpoint *endpoint, struct error *error);
bool endpoint__is_loopback(const union endpoint *endpoint);
/* Whether the first `length` bytes of `host` are such an address, with no port, and loopback. */
bool endpoint__is_loopback_host(const char *host, size_t length);
u16 endpoint__port(const union endpoint *endpoint);
/* As in a URL. */
struct endpoint_text endpoint__text(const union endpoint *endpoint);
