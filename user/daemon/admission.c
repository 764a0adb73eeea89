#include "daemon/admission.h"

#include "daemon/routes.h"
#include "daemon/secret.h"
#include "pipeline/options_listen.h"

#define BEARER "Bearer "

static bool has_token(const struct request *request, const char *token)
{
	const char *offered = request->authorization;

	if (!offered || strncasecmp(offered, BEARER, strlen(BEARER)) != 0)
		return request->password && secret__matches(token, request->password);
	offered += strlen(BEARER);
	return secret__matches(token, offered + strspn(offered, " "));
}

/* A web page can make its own name resolve to loopback, but its browser still sends that name. */
static bool names_loopback(const char *host)
{
	size_t length =
		*host == '[' ? strcspn(host, "]") + !!strchr(host, ']') : strcspn(host, ":");

	return endpoint__is_loopback_host(host, length);
}

enum http_status admission__judge(const struct request *request, const char *token)
{
	if (routes__is_public(request))
		return HTTP_OK;
	if (token)
		return has_token(request, token) ? HTTP_OK : HTTP_UNAUTHORIZED;
	return !request->host || names_loopback(request->host) ? HTTP_OK : HTTP_FORBIDDEN;
}

void admission__refuse(const struct request *request, enum http_status status,
		       struct answer *answer)
{
	if (status == HTTP_FORBIDDEN) {
		routes__refuse(request, status,
			       "without --token-file, the Host header must be localhost or a "
			       "loopback address",
			       answer);
		return;
	}
	routes__refuse(request, status,
		       "this needs the token of --token-file: send it as 'Authorization: Bearer "
		       "TOKEN', or as the password, with any user name",
		       answer);
	answer->headers[0] =
		(struct header){ "WWW-Authenticate",
				 strcmp(request->path, "/") == 0
					 ? "Basic realm=\"memtrace\", charset=\"UTF-8\""
					 : "Bearer realm=\"memtrace\"" };
}
