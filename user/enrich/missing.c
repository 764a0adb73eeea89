#include "enrich/missing.h"

#include "base/text.h"
#include "enrich/types.h"
#include "host/privileges.h"
#include "profile/event.h"

#define NAMES_SHOWN 3
#define NOTABLE_PERCENT 1

static void note_files(struct profile *profile, const char *what, const vec_text *names,
		       const char *reason)
{
	char text[256];
	struct writer list = writer__over(text, sizeof(text));
	CLEANUP(table__free) struct table seen = SET_OF(const char *);

	vec_for_each(name, names) {
		u32 known = seen.len;

		if (table__intern_id(&seen, name) == known && known < NAMES_SHOWN)
			writer__add(&list, "%s%.64s", known ? ", " : "", *name);
	}
	if (seen.len > NAMES_SHOWN)
		writer__add(&list, " and %u more", seen.len - NAMES_SHOWN);
	if (names->len)
		profile__note(profile, "No %s for %s: %s.", what, text, reason);
}

static void note_kernel(struct profile *profile, const struct kallsyms *kallsyms)
{
	if (!kallsyms->layout && !privileges__may_see_kernel_addresses())
		profile__note(profile,
			      "No kernel names: /proc/kallsyms hides its addresses without "
			      "CAP_SYSLOG.");
	else if (!kallsyms->layout)
		profile__note(profile, "No kernel names: " KALLSYMS_HIDDEN ".");
	else
		profile__note(profile, "No kernel names: give --kallsyms a copy of the recorded "
				       "machine's /proc/kallsyms, read as root.");
}

/* A URL can hold a password, and a note goes into stores. */
static void note_dead_server(struct profile *profile, const char *url)
{
	const char *host = strstr(url, "://") ? strstr(url, "://") + 3 : url;
	size_t length = strcspn(host, "/?#");
	const char *at = memrchr(host, '@', length);

	profile__note(profile,
		      "The debuginfod server %.*s did not answer, and was not asked again.",
		      (int)MIN(host + length - (at ? at + 1 : host), 128), at ? at + 1 : host);
}

void missing__note_servers(const struct enricher *enricher)
{
	const struct debuginfod *servers = enricher->binaries->builds.debuginfod;
	struct profile *profile = enricher->profile;

	if (!servers)
		return;
	vec_for_each(url, &servers->dead)
		note_dead_server(profile, *url);
	if (servers->lacks_library)
		profile__note(profile,
			      "DEBUGINFOD_URLS is set, but libdebuginfod is not installed.");
	if (servers->interrupted)
		profile__note(profile, "The download of debug information was interrupted.");
}

void missing__note_lost_file(struct profile *profile, const char *path)
{
	profile__note(profile,
		      "Some code has no names: its file was gone, changed or unreadable%s%s%s.",
		      path ? " (" : "", path ?: "", path ? ")" : "");
	if (privileges__lacking_for_files())
		profile__note(profile, "Private or deleted files can take %s.",
			      privileges__lacking_for_files());
}

static bool has_too_many_symbols(const struct binary *binary)
{
	return MAX(binary->symtab_bytes, binary->build ? binary->build->debug.symtab_bytes : 0) >
	       MAX_SECTION_BYTES;
}

bool missing__is_too_large(const struct binary *binary)
{
	return (binary->has_too_many_headers && !binary->segments.len) ||
	       has_too_many_symbols(binary);
}

static void note_excess(struct profile *profile, const vec_text *headers, const vec_text *symbols)
{
	char reason[96];

	snprintf(reason, sizeof(reason), "the file has over %d sections or %d program headers",
		 MAX_SECTIONS, MAX_PROGRAM_HEADERS);
	note_files(profile, "names", headers, reason);
	snprintf(reason, sizeof(reason), "the symbol table has over %d MiB",
		 MAX_SECTION_BYTES >> 20);
	note_files(profile, "names", symbols, reason);
}

void missing__note(const struct enricher *enricher)
{
	struct profile *profile = enricher->profile;
	AUTO_FREE bool *has_code = alloc__zeroed(profile->objects.len, sizeof(*has_code));
	AUTO_VEC vec_text other_build = {}, replaced = {}, no_build_id = {};
	AUTO_VEC vec_text many_headers = {}, many_symbols = {};
	const char *unreadable = NULL;
	bool has_kernel = false;

	table_for_each(struct location, location, &profile->locations)
		has_code[location->key.object] |= !location->symbol;
	table_for_each(struct object, object, &profile->objects) {
		struct binary *binary;

		if (!has_code[table__id(&profile->objects, object)])
			continue;
		has_kernel |= object->key.kind == OBJECT_KERNEL && !enricher->skips_kernel;
		binary = enricher__binary(enricher, table__id(&profile->objects, object));
		if (binary && missing__is_too_large(binary)) {
			vec_text *names =
				has_too_many_symbols(binary) ? &many_symbols : &many_headers;

			vec_push(names, object->key.name);
			continue;
		}
		if (!binary || binaries__descriptor(binary) >= 0 ||
		    (binary->opened && binary->build && build__symbol_file(binary->build) >= 0))
			continue;
		if (!enricher->binaries->search)
			unreadable = binary->inode ? binary->path : unreadable;
		else if (binary->recorded_id)
			vec_push(&other_build, object->key.name);
		else if (binary->replaced)
			vec_push(&replaced, object->key.name);
		else if (binary->path[0] == '/')
			vec_push(&no_build_id, object->key.name);
	}
	if (has_kernel && !kallsyms__available(enricher->kallsyms))
		note_kernel(profile, enricher->kallsyms);
	if (!enricher->skips_kernel && enricher->kallsyms->layout &&
	    kallsyms__available(enricher->kallsyms) && enricher->kallsyms->lacks_anchor)
		profile__note(profile,
			      "--kallsyms does not list %s: kernel names are right only if it is "
			      "of the recorded boot.",
			      enricher->kallsyms->layout->anchor);
	if (unreadable)
		missing__note_lost_file(profile, unreadable);
	note_files(profile, "names", &other_build,
		   "no file with the recorded build id is in place, in ~/.debug or under --symfs");
	note_files(profile, "names", &replaced,
		   "it was replaced during the recording, and perf keeps only the last build id "
		   "(record with --buildid-mmap)");
	note_files(profile, "names", &no_build_id,
		   "no sure build id is on record, and the very file is not here (--symfs DIR "
		   "vouches for the files under DIR)");
	note_excess(profile, &many_headers, &many_symbols);
	missing__note_servers(enricher);
}

/* Of each object, the samples of one event that lack a name, and those that lack a source file. */
struct gaps {
	u64 names;
	u64 source;
	bool has_source;
	bool has_hot_access;
};

/* The names of the objects that have notable gaps. */
struct lacking {
	vec_text names, source, types;
};

static void find_notable(const struct profile *profile, const struct event *event,
			 struct lacking *lacking)
{
	AUTO_FREE struct gaps *all = alloc__zeroed(profile->objects.len, sizeof(*all));
	u64 notable = event__row_totals(event).samples / 100 * NOTABLE_PERCENT;
	struct totals whole = event__whole(event);
	u64 hot = event__measure(event, &whole) / 100 * HOT_ACCESS_PERCENT;

	table_for_each(struct code_row, row, &event->code_rows) {
		const struct location *location = profile__location(profile, row->key.location);
		struct gaps *gaps = &all[location->key.object];

		gaps->names += location->symbol ? 0 : row->totals.samples;
		gaps->source += location->source_file ? 0 : row->totals.samples;
		gaps->has_source |= location->source_file != NULL;
		gaps->has_hot_access |= code_row__is_exact(event, row) && location->has_function &&
					event__measure(event, &row->totals) > hot;
	}
	table_for_each(struct object, object, &profile->objects) {
		const struct gaps *gaps = &all[table__id(&profile->objects, object)];

		if (object->key.kind != OBJECT_FILE || object->key.name[0] == '[' ||
		    object->symbols < SYMBOLS_EXPORTED)
			continue;
		if (gaps->names > notable)
			vec_push(&lacking->names, object->key.name);
		if (gaps->has_source || object->source_gap)
			continue;
		if (gaps->source > notable)
			vec_push(&lacking->source, object->key.name);
		if (gaps->has_hot_access)
			vec_push(&lacking->types, object->key.name);
	}
}

static void note_source_gaps(struct profile *profile)
{
	static const struct {
		const char *what, *reason;
	} sentences[SOURCE_GAPS] = {
		[SOURCE_NO_SPLIT_FILE] = { "inlined functions or types",
					   "a .dwo file is missing, or of another build (put it "
					   "beside the binary)" },
		[SOURCE_NO_SHARED_FILE] = { "inlined functions' names",
					    "the file that dwz shares between binaries is "
					    "missing" },
		[SOURCE_UNREADABLE] = { "source lines or types",
					"the DWARF is damaged, or too large to read" },
		[SOURCE_NO_WORKER] = { "source lines", "no process could be started to read them "
						       "(see ulimit -u and -n)" },
	};

	for (enum source_gap gap = SOURCE_WHOLE + 1; gap < SOURCE_GAPS; gap++) {
		AUTO_VEC vec_text names = {};

		table_for_each(struct object, object, &profile->objects) {
			if (object->source_gap == gap && object->key.name)
				vec_push(&names, object->key.name);
		}
		note_files(profile, sentences[gap].what, &names, sentences[gap].reason);
	}
}

static void lacking__free(struct lacking *lacking)
{
	vec_free(&lacking->names);
	vec_free(&lacking->source);
	vec_free(&lacking->types);
}

void missing__advise(struct profile *profile, bool shows_source, enum typing typing)
{
	const char *servers = getenv("DEBUGINFOD_URLS");
	CLEANUP(lacking__free) struct lacking lacking = {};
	bool asked = servers && *servers;
	const char *no_debug_info =
		asked ? "no debug info, here or from debuginfod (build with -g)"
		      : "no debug info (build with -g, install it, or set DEBUGINFOD_URLS)";

	if (profile__is_from_daemon(profile))
		no_debug_info = "no debug info, or the daemon's budget had no room to read it";
	vec_for_each(event, &profile->events)
		find_notable(profile, *event, &lacking);
	note_files(profile, "internal names", &lacking.names,
		   asked ? "stripped, and debuginfod gave nothing (install debug info)"
			 : "stripped (install debug info, or set DEBUGINFOD_URLS)");
	if (shows_source)
		note_files(profile, "source lines", &lacking.source, no_debug_info);
	if (typing >= TYPING_HOTTEST)
		note_files(profile, "member names", &lacking.types, no_debug_info);
	if (shows_source || typing >= TYPING_HOTTEST)
		note_source_gaps(profile);
}
