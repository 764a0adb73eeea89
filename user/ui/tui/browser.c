/* The main loop: keys, slices of the views' work, frames, and the feed. */
#include "ui/tui/browser.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/units.h"
#include "ui/tui/annotate.h"
#include "ui/tui/busy.h"
#include "ui/tui/hist_pane.h"
#include "ui/tui/widgets.h"

/* Keys are looked for after each slice of work. */
#define SLICE_NS (4 * NS_PER_MS)
/* What is done this soon after a key is shown with no "Sorting..." before it. */
#define ANSWER_NS (10 * NS_PER_MS)
#define PROGRESS_NS (100 * NS_PER_MS)

struct browser {
	struct tui tui;
	const struct feed *feed;
	bool paused, ended;
	u64 next_frame; /* when one is due, while there is work */
};

struct saving {
	const struct feed *feed;
	const char *path;
	bool saved;
	struct error error;
};

static void write_store(void *context)
{
	struct saving *saving = context;

	saving->saved = saving->feed->save(saving->feed->context, saving->path, &saving->error);
}

static void save_as(struct tui *tui, void *context UNUSED, const char *path)
{
	struct saving saving = { .feed = tui->options->feed, .path = path };

	if (!*path) {
		tui__say(tui, "Not saved: no path was given.");
		return;
	}
	busy__run(tui, "Saving...", write_store, &saving);
	if (saving.saved)
		tui__say(tui, "Saved %s", path);
	else
		tui__say(tui, "Not saved: %s", saving.error.message);
}

static void act_on_feed(struct browser *browser, enum action action)
{
	const struct feed *feed = browser->feed;
	struct tui *tui = &browser->tui;

	if (action != ACTION_PAUSE && action != ACTION_SAVE)
		return;
	if (!feed) {
		tui__say(tui, "Only memtrace top can %s.", bindings[action].name);
	} else if (action == ACTION_SAVE) {
		prompt__open(tui, "Save as: ", feed->default_path, save_as, NULL);
	} else if (browser->ended) {
		tui__say(tui, "%s", feed->ending(feed->context));
	} else {
		browser->paused = !browser->paused;
		tui->state = browser->paused ? "paused" : NULL;
	}
}

static bool defers(struct tui *tui, struct pane *pane, enum action action)
{
	return pane->type->defers && pane->type->defers(pane, tui, action);
}

/* Gives the first typed key to the pane in front, unless that is not ready for it. */
static bool hand_on_key(struct browser *browser)
{
	struct tui *tui = &browser->tui;
	struct pane *front = tui->panes.items[tui->panes.len - 1];
	u32 key = tui->typed.len ? tui->typed.items[0] : PRESS_NOTHING;

	if (!key || defers(tui, front, keymap__action(&tui->keymap, front->type->scope, key)))
		return false;
	vec_remove(&tui->typed, 0, 1);
	act_on_feed(browser, tui__press(tui, key));
	return true;
}

/* Takes keys and works, until a frame is due or a slice is over. Returns whether work is left. */
static bool advance(struct browser *browser)
{
	struct tui *tui = &browser->tui;
	bool answering = busy__take_keys(tui);
	u64 deadline = clock__now() + (answering ? ANSWER_NS : SLICE_NS);

	while (tui->panes.len) {
		struct pane *view = tui__view(tui);
		bool had_rows = !defers(tui, view, ACTION_OPEN);

		if (hand_on_key(browser)) {
			answering = true;
		} else if (!view->type->work || !view->type->work(view, tui)) {
			return tui->typed.len;
		} else if (!defers(tui, view, ACTION_OPEN) && (answering || !had_rows)) {
			answering = true;
			break;
		}
		if (clock__now() >= deadline)
			break;
	}
	if (answering)
		browser->next_frame = 0;
	return true;
}

/* Returns whether there is news to draw. */
static bool poll_feed(struct browser *browser, int fd)
{
	const struct feed *feed = browser->feed;
	bool refreshes = feed->wait(feed->context, fd) && !browser->paused;

	if (refreshes) {
		feed->refresh(feed->context);
		tui__refresh(&browser->tui);
	}
	if (browser->ended || !feed->ending(feed->context))
		return refreshes;
	browser->ended = true;
	browser->tui.state = "ended";
	tui__say(&browser->tui, "%s", feed->ending(feed->context));
	return true;
}

/* `readable` is always so, which keeps the feed from waiting while there is work. */
static void loop(struct browser *browser, int readable)
{
	struct tui *tui = &browser->tui;

	for (bool news = true; tui->panes.len;) {
		bool works = advance(browser);

		if (!tui->panes.len)
			break;
		if (works ? clock__now() >= browser->next_frame : news) {
			tui__draw(tui);
			browser->next_frame = clock__now() + PROGRESS_NS;
		}
		news = true;
		if (browser->feed)
			news = poll_feed(browser, works ? readable : tui->terminal->fd) || works ||
			       busy__take_keys(tui) || tui->typed.len;
		else if (!works)
			terminal__wait(tui->terminal);
	}
}

bool browser__run(const struct browse_options *options, struct error *error)
{
	AUTO_CLOSE int readable = eventfd(1, EFD_CLOEXEC);
	struct browser browser = { .feed = options->feed };
	struct tui *tui = &browser.tui;
	bool opened;

	if (!options->annotator->profile->events.len)
		return fail(error, "cannot browse a profile that has no event");
	if (readable < 0)
		return fail(error, "cannot start the browser: %s", strerror(errno));
	opened = tui__open(tui, options, error);
	if (opened && (!options->function || options->lists_functions))
		hist_pane__open(tui, !options->function);
	if (opened && options->function)
		annotate_pane__open(tui, options->view, *options->function, NULL);
	loop(&browser, readable);
	tui__close(tui);
	return opened;
}
