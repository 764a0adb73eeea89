#include "pipeline/stop_signals.h"

#include <errno.h>
#include <sys/signalfd.h>

bool stop_signals__catch(struct stop_signals *signals, struct error *error)
{
	sigset_t set = command__stop_signals();

	sigprocmask(SIG_BLOCK, &set, &signals->previous_mask);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	return signals->fd >= 0 || fail(error, "cannot watch for Ctrl-C: %s", strerror(errno));
}

struct stop_signal stop_signals__take(const struct stop_signals *signals)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return (struct stop_signal){};
	return (struct stop_signal){ (int)info.ssi_signo, info.ssi_code };
}

int stop_signals__arrived(const struct stop_signals *signals, const struct command *command)
{
	struct stop_signal signal = stop_signals__take(signals);

	if (signal.number && command)
		command__pass_signal(command, signal.number, signal.code);
	return signal.number;
}

void stop_signals__release(struct stop_signals *signals)
{
	/* A second Ctrl-C that came meanwhile must not cost the report. */
	while (!signals->for_command && stop_signals__arrived(signals, NULL))
		continue;
	cleanup_fd(&signals->fd);
	if (!signals->for_command)
		sigprocmask(SIG_SETMASK, &signals->previous_mask, NULL);
}
