#include "ui/stdio/filter_notes.h"

#include "analysis/choice.h"
#include "base/text.h"

struct search {
	const char *typed;
	const char *whole; /* the first in order of the names that it is short for */
	bool has_others;
	bool is_found;
};

/* As `find` is for ns::Table::find, main.(*T).find, "int T.find(int)" and "find (/a.js:3:14)". */
static bool is_short_for(const char *typed, const char *name)
{
	static const char *const scopes[] = { "::", ".", "/", " " };

	if (!strstr(name, typed))
		return false;
	array_for_each(scope, scopes) {
		if (choice__goes_by(name, typed, *scope, ". ("))
			return true;
	}
	return false;
}

static void consider(struct search *search, const char *name)
{
	if (!name || text__same(name, search->whole) || !is_short_for(search->typed, name))
		return;
	search->is_found |= text__same(name, search->typed);
	search->has_others = search->whole;
	if (!search->whole || strcmp(name, search->whole) < 0)
		search->whole = name;
}

static void add_whole_name(vec_string *notes, const struct profile *profile, const char *option,
			   const char *typed, bool takes_inlined)
{
	struct search search = { .typed = typed };

	table_for_each(struct location, location, &profile->locations)
		consider(&search, location->symbol);
	if (takes_inlined) {
		table_for_each(struct inlined_call, call, &profile->inlined_calls)
			consider(&search, call->key.function);
	}
	if (search.whole && !search.is_found)
		notes__add(notes, "%s takes whole names: '%s' is short for '%s'%s.", option, typed,
			   search.whole, search.has_others ? ", among others" : "");
}

void filter_notes__add(vec_string *notes, const struct profile *profile, const struct view *view)
{
	vec_for_each(name, &view->symbols)
		add_whole_name(notes, profile, "--symbols", *name, false);
	vec_for_each(name, &view->under)
		add_whole_name(notes, profile, "--under", *name, true);
}
