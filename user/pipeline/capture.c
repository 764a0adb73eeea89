#include "pipeline/capture.h"

#include <sys/resource.h>

#include "enrich/finder.h"
#include "enrich/missing.h"
#include "enrich/variables.h"
#include "pipeline/page_survey.h"
#include "pipeline/stop_signals.h"
#include "symbols/kernel_names.h"

/* At -10, a hundred busy threads on two CPUs keep the drain waiting until a table overflows. */
#define DRAIN_NICE (-20)

void capture__init(struct capture *capture)
{
	*capture = (struct capture){};
	collection__init(&capture->collection);
}

void capture__free(struct capture *capture)
{
	draft__close(&capture->draft);
	collection__free(&capture->collection);
	command__wait(&capture->command);
}

bool capture__raise_priority(void)
{
	return getpriority(PRIO_PROCESS, 0) == 0 && setpriority(PRIO_PROCESS, 0, DRAIN_NICE) == 0;
}

static void restore_priority(const bool *raised)
{
	if (*raised)
		setpriority(PRIO_PROCESS, 0, 0);
}

static bool sample(struct capture *capture, const struct capture_options *options,
		   const struct stop_signals *signals, struct error *error)
{
	pid_t command = capture->command.pid;
	CLEANUP(collector__free)
	struct collector *collector =
		collector__start(options, command, &capture->collection, error);
	CLEANUP(restore_priority) bool raised UNUSED = capture__raise_priority();
	struct page_survey survey = page_survey__start();
	bool surveys = capture->draft || capture->typing;

	if (!collector || (command && !command__start(&capture->command, error)))
		return false;
	do {
		if (surveys)
			page_survey__step(&survey, capture->collection.profile, false);
		if (capture->on_progress) {
			struct progress progress = collector__progress(collector);

			capture->on_progress(capture->context, &progress);
		}
	} while (collector__step(collector, signals->fd) &&
		 !stop_signals__arrived(signals, &capture->command));
	collector__finish(collector);
	if (surveys)
		page_survey__step(&survey, capture->collection.profile, true);
	if (capture->on_progress)
		capture->on_progress(capture->context, NULL);
	return true;
}

void capture__name(struct capture *capture)
{
	struct collection *collection = &capture->collection;
	CLEANUP(enricher__free)
	struct enricher enricher =
		enricher__of(collection->profile, &collection->binaries, &collection->kallsyms);
	CLEANUP(finder__free) struct finder finder = {};

	/* To list all its symbols takes the kernel longer than the rest of a short run. */
	if (!collection->kallsyms.loading && !collection->kallsyms.loaded &&
	    kernel_names__are_public())
		kallsyms__init_live(&collection->kallsyms);
	/* A store gets everything, in one pass over the DWARF. */
	enricher.wants_source = capture->wants_source && !capture->draft;
	enricher.typing = capture->draft ? TYPING_NONE : capture->typing;
	variables__attribute(&enricher);
	enricher__catch_up(&enricher);
	if (capture->draft) {
		finder__init(&finder, collection->profile, &collection->binaries);
		finder.kernel.symbols = &collection->kallsyms;
		finder__complete(&finder);
	}
	missing__note(&enricher);
}

static bool sample_and_save(struct capture *capture, const struct capture_options *options,
			    struct error *error)
{
	CLEANUP(stop_signals__release)
	struct stop_signals signals = { .for_command = capture->command.pid != 0 };

	if (!stop_signals__catch(&signals, error) || !sample(capture, options, &signals, error))
		return false;
	capture__name(capture);
	capture->complete = true;
	return !capture->draft || draft__commit(capture->draft, capture->collection.profile, error);
}

bool capture__run(struct capture *capture, const struct capture_options *options,
		  struct error *error)
{
	if (options->target == TARGET_COMMAND &&
	    !command__prepare(&capture->command, options->command, error))
		return false;
	return sample_and_save(capture, options, error);
}
