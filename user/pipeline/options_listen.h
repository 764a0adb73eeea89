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
/* The first `length` bytes of `host` are such an address, without a port. */
bool endpoint__parse_host(const char *host, size_t length, union endpoint *endpoint);
bool endpoint__is_loopback(const union endpoint *endpoint);
u16 endpoint__port(const union endpoint *endpoint);
/* As in a URL. */
struct endpoint_text endpoint__text(const union endpoint *endpoint);
