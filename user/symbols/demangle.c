#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <time.h>

#undef ARRAY_SIZE
#include "base/base.h"

/* Back-references let a short name expand without bound. */
#define MAX_DEMANGLED_BYTES 4096
/* Others make the library loop for years, and print nothing. A real name takes microseconds. */
#define MAX_CPU_NS 100000000
#define MAX_OVERRUNS 5
/* The library takes up to 64 bytes of stack for each pair of a template and a reference. */
#define MAX_PAIRS 32768

enum {
	TOO_LONG = 1,
	TOO_SLOW
};

struct output {
	char text[MAX_DEMANGLED_BYTES];
	size_t length;
	sigjmp_buf escape;
};

static void append(const char *piece, size_t length, void *context)
{
	struct output *output = context;

	if (length >= sizeof(output->text) - output->length)
		siglongjmp(output->escape, TOO_LONG);
	memcpy(output->text + output->length, piece, length);
	output->length += length;
	output->text[output->length] = '\0';
}

/* The callback demanglers take no locks, and their loops use no heap. */
static void on_timer(int signal UNUSED, siginfo_t *info, void *context UNUSED)
{
	if (info->si_code == SI_TIMER)
		siglongjmp(((struct output *)info->si_value.sival_ptr)->escape, TOO_SLOW);
}

/* The signal must reach the thread that it stops: the browser has one for slow work. */
static bool make_timer(struct output *output, timer_t *timer)
{
	struct sigaction action = { .sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID,
				  ._sigev_un._tid = gettid(),
				  .sigev_signo = SIGVTALRM,
				  .sigev_value.sival_ptr = output };
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGVTALRM);
	return sigaction(SIGVTALRM, &action, NULL) == 0 &&
	       pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0 &&
	       timer_create(CLOCK_THREAD_CPUTIME_ID, &event, timer) == 0;
}

/* To spare its stack, the library refuses all names of over 1,024 bytes unless it is told not to.
 */
static bool fits_on_stack(const char *name)
{
	size_t length = 0, templates = 0, references = 0;

	for (; name[length] && length < MAX_DEMANGLED_BYTES; length++) {
		templates += name[length] == 'I';
		references += name[length] == 'R' || name[length] == 'O';
	}
	return !name[length] && templates * references <= MAX_PAIRS;
}

/* Rust's older scheme is also valid C++, so it goes first. */
static char *attempt(const char *name, bool as_signature, u32 *overruns)
{
	const int options = DMGL_ANSI | (as_signature ? DMGL_PARAMS | DMGL_RET_DROP : 0) |
			    (fits_on_stack(name) ? DMGL_NO_RECURSE_LIMIT : 0);
	/* What follows a dot is a compiler's suffix. */
	AUTO_FREE char *stem = alloc__string(name);
	volatile bool done = false;
	struct output output;
	timer_t timer;
	int escape;

	if (*overruns >= MAX_OVERRUNS || !looks_mangled(name) || !make_timer(&output, &timer))
		return NULL;
	stem[strcspn(stem, ".")] = '\0';
	escape = sigsetjmp(output.escape, false);
	if (!escape) {
		timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = MAX_CPU_NS },
			      NULL);
		output.length = 0;
		if (rust_demangle_callback(name, DMGL_ANSI, append, &output) && output.length) {
			done = !as_signature;
		} else {
			output.length = 0;
			done = cplus_demangle_v3_callback(as_signature ? stem : name, options,
							  append, &output);
		}
	}
	timer_delete(timer);
	*overruns += escape == TOO_SLOW;
	return done && output.length ? alloc__string(output.text) : NULL;
}

bool looks_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

char *demangle(const char *name, u32 *overruns)
{
	return attempt(name, false, overruns) ?: alloc__string(name);
}

char *demangle__signature(const char *name, u32 *overruns)
{
	return attempt(name, true, overruns);
}
