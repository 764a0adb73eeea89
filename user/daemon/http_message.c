#include "daemon/http_message.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/units.h"

const char *request__value(const struct request *request, const char *name)
{
	const char *value = NULL;

	vec_for_each(parameter, &request->parameters) {
		if (strcmp(parameter->name, name) == 0)
			value = parameter->value;
	}
	return value;
}

enum wait_end request__wait(const struct request *request, int fd, u64 deadline)
{
	struct pollfd fds[] = {
		{ .fd = fd, .events = POLLIN },
		{ .fd = request->client, .events = POLLRDHUP },
		{ .fd = request->stopping, .events = POLLIN },
	};

	for (u64 now; (now = clock__now()) < deadline;) {
		if (poll(fds, ARRAY_SIZE(fds), (int)((deadline - now) / NS_PER_MS) + 1) > 0)
			return fds[1].revents || fds[2].revents ? WAIT_ABANDONED : WAIT_READY;
	}
	return WAIT_TIME_UP;
}

bool answer__new_body(struct answer *answer)
{
	cleanup_fd(&answer->body);
	answer->body = memfd_create("memtrace-answer", MFD_CLOEXEC);
	return answer->body >= 0;
}

FILE *answer__open(struct answer *answer)
{
	AUTO_CLOSE int copy =
		answer__new_body(answer) ? fcntl(answer->body, F_DUPFD_CLOEXEC, 0) : -1;
	FILE *out = copy < 0 ? NULL : fdopen(copy, "w");

	if (out)
		take_fd(&copy);
	return out;
}

u64 answer__size(const struct answer *answer)
{
	struct stat status;

	return answer->body >= 0 && fstat(answer->body, &status) == 0 ? status.st_size : 0;
}

void answer__free(struct answer *answer)
{
	cleanup_fd(&answer->body);
	*answer = NO_ANSWER;
}
