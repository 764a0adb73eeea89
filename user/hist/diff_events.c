#include "hist/diff_events.h"

#include "base/text.h"

struct event_name {
	char text[128];
};

/* An event's name without its PMU and modifiers. */
static struct event_name plain_name(const struct event *event)
{
	const char *name = event->name, *slash = strchr(name, '/'), *colon = strrchr(name, ':');
	size_t length = strlen(name);
	struct event_name plain;

	if (event->kind == EVENT_MEMORY && (strcasestr(name, "load") || strcasestr(name, "store")))
		return strcasestr(name, "load") ? (struct event_name){ "loads" }
						: (struct event_name){ "stores" };
	if (slash && slash[1] != '/' && slash[1 + strcspn(slash + 1, "=,/")] != '=') {
		name = slash + 1;
		length = strcspn(name, ",/");
	} else if (slash && (strstr(slash, "event=") || strstr(slash, "config="))) {
		/* Any term of a raw event may say what it counts. */
		length = strrchr(name, '/') - name;
	} else if (slash) {
		length = slash - name;
	} else if (colon && !colon[1 + strspn(colon + 1, "ukhIGHpPSDWeb")]) {
		length = colon - name;
	}
	if (length == strlen("cpu-cycles") && text__starts_with(name, "cpu-cycles")) {
		name += strlen("cpu-");
		length -= strlen("cpu-");
	}
	snprintf(plain.text, sizeof(plain.text), "%.*s", (int)length, name);
	return plain;
}

static bool counts_all_faults(const struct event *event)
{
	struct event_name plain = plain_name(event);

	return event->kind == EVENT_FAULTS || strcmp(plain.text, "page-faults") == 0 ||
	       strcmp(plain.text, "faults") == 0;
}

bool event__is_like(const struct event *a, const struct event *b)
{
	if (counts_all_faults(a) && counts_all_faults(b))
		return true;
	if (a->kind != b->kind || a->counts_time != b->counts_time)
		return false;
	return a->counts_time || strcmp(plain_name(a).text, plain_name(b).text) == 0;
}
