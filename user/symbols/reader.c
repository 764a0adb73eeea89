#include "symbols/reader.h"

#include "symbols/held.h"
#include "symbols/symtab.h"

#define MAX_TEXT_BYTES 4096
#define MAX_READERS 32
/* Sound DWARF is read about a hundred times faster. */
#define BASE_PATIENCE_MS 20000
#define MAX_PATIENCE_MS 300000
#define BYTES_PER_MS 1000

struct reader_files {
	struct binary *binary;
	struct debug_file file;
	struct debug_file shared;
};

void answer__put_number(vec_u8 *answer, u64 number, size_t size)
{
	u64 bytes = htole64(number);

	vec_splice(answer, answer->len, 0, &bytes, size);
}

void answer__put_text(vec_u8 *answer, const char *text)
{
	size_t length = text ? strnlen(text, MAX_TEXT_BYTES) : 0;

	vec_splice(answer, answer->len, 0, text ?: "", length);
	vec_push(answer, 0);
}

const char *answer__take_text(struct cursor *answer)
{
	const char *text = cursor__string(answer);

	return *text ? text : NULL;
}

/* A request begins with the address of its task, which is the same in a forked process. */
static void serve(int fd, void *context)
{
	const struct reader_files *files = context;
	struct dwarf_reading reading = { .binary = files->binary };
	vec_u8 message = {}, answer = {};
	Dwarf *dwarf;

	if (files->binary->owner->builds.reader_time_limit)
		worker__limit_time(files->binary->owner->builds.reader_time_limit);
	/* A port or a perf event that the daemon closes must not live on in here. */
	if (files->binary->owner->continuous)
		worker__close_shared(fd);
	symtab__focus(files->binary, NULL);
	if (!dwarf_files__confine(files->file.status.st_size + files->shared.status.st_size))
		return;
	dwarf = dwarf_files__open(files->file.fd, files->shared.fd);
	if (!dwarf)
		return;
	units__init(&reading.units, dwarf, files->file.seen_by ?: files->binary);
	while (message__receive(fd, &message, -1)) {
		struct cursor request = cursor__over(message.items, message.len);
		reader_task *task =
			(reader_task *)(uintptr_t)cursor__unsigned(&request, sizeof(u64));

		answer.len = 0;
		if (task)
			task(&reading, &request, &answer);
		message__send(fd, answer.items, answer.len);
	}
}

bool reader__start(struct binary *binary)
{
	struct reader_files files = { binary, .shared.fd = -1 };
	struct build *build = builds__of(binary);
	u64 size;

	if (build->reader.pid || build->source_gap >= SOURCE_UNREADABLE ||
	    !build__find_dwarf(build, &files.file))
		return build->reader.pid;
	if (build->owner->readers >= MAX_READERS) {
		vec_for_each(other, &build->owner->all)
			build__stop_reader(*other);
	}
	if (!debug_files__find_shared(files.file.seen_by ?: binary, &files.file, &files.shared))
		build->source_gap = SOURCE_NO_SHARED_FILE;
	build->reader_copy = NULL;
	vec_for_each(copy, &build->copies) {
		if ((*copy)->fd == files.file.fd)
			build->reader_copy = *copy;
	}
	size = files.file.status.st_size + files.shared.status.st_size;
	build->reader_patience = (int)MIN(BASE_PATIENCE_MS + size / BYTES_PER_MS, MAX_PATIENCE_MS);
	if (worker__start(&build->reader, serve, &files))
		build->owner->readers++;
	else
		build->source_gap = SOURCE_NO_WORKER;
	debug_file__close(&files.shared);
	return build->reader.pid;
}

bool reader__ask(struct build *build, reader_task *task, const vec_u64 *request, vec_u8 *answer)
{
	AUTO_VEC vec_u64 message = {};

	vec_push(&message, (uintptr_t)task);
	vec_splice(&message, 1, 0, request->items, request->len);
	return message__send(build->reader.fd, message.items, message.len * sizeof(u64)) &&
	       message__receive(build->reader.fd, answer, build->reader_patience) &&
	       !(build->reader_copy && held__is_overwritten(build->reader_copy));
}
