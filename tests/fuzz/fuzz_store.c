/*
 * A store, through one of the commands that read it. The input is the file itself: the command is
 * chosen by bytes of its header that SQLite reserves and ignores. With FUZZ_VERBOSE set, it prints
 * the command, and then what that wrote.
 */
#include "commands.h"
#include "store_edits.h"

#include <jansson.h>

#include "base/units.h"

#define CHOICE_OFFSET 72
/* A page has some 100 KB of its own, and the inputs are as large. */
#define MAX_OUTPUT_BYTES (32 << 20)
#define FILE_WORD "FILE"
#define KEY_WORD "KEY"

struct choice {
	u8 command;
	u8 keys[3];
};

/* That time is between the windows of a daemon's store among the seeds. */
static const char *const commands[] = {
	"report FILE",
	"report FILE --format json",
	"report FILE --format html",
	"report FILE --format pprof",
	"report FILE --format folded",
	"report FILE --format csv -s KEY -s KEY -F KEY",
	"report FILE --format json -g -s KEY -s KEY -F KEY",
	"report FILE -s KEY -s KEY -F KEY --limit 0",
	"report FILE FILE -s KEY",
	"report FILE --until @1728100000 --containers web --under main",
	"script FILE",
	"script FILE --format json -g -F KEY -F KEY",
	"annotate -i FILE",
	"annotate -i FILE --format json",
	"annotate -i FILE --format csv -M intel chase",
	"annotate -i FILE --data-type",
	"annotate -i FILE --data-type --format json",
	"sharing -i FILE",
	"sharing -i FILE --format json",
	"diff FILE FILE -s KEY -s KEY --format json",
	"diff FILE --old ..@1728100000 --new @1728100000.. --fail-above 1",
};

/*
 * Of the inputs that it starts with, one of each size. libFuzzer favours its latest finds, and at
 * this pace would never get back to most seeds.
 */
static VEC(vec_u8) ancestors;
static bool has_mutated;

static void keep_ancestor(const u8 *data, size_t size)
{
	vec_u8 copy = {};

	vec_for_each(ancestor, &ancestors) {
		if (ancestor->len >> 10 == size >> 10)
			return;
	}
	vec_splice(&copy, 0, 0, data, size);
	vec_push(&ancestors, copy);
}

struct capture {
	FILE **stream, *usual;
	char *text;
	size_t size;
};

static void capture__begin(struct capture *capture, FILE **stream)
{
	*capture = (struct capture){ .stream = stream, .usual = *stream };
	*stream = open_memstream(&capture->text, &capture->size);
}

static void capture__end(struct capture *capture)
{
	fclose(*capture->stream);
	*capture->stream = capture->usual;
	if (getenv("FUZZ_VERBOSE"))
		fwrite(capture->text, 1, capture->size, stderr);
}

static vec_string words_of(struct choice choice, const char *path)
{
	AUTO_FREE char *line = alloc__string(commands[choice.command % ARRAY_SIZE(commands)]);
	size_t columns = 1, keys = 0;
	vec_string words = {};

	while (columns__at(columns))
		columns++;
	for (char *rest = line, *typed; (typed = strsep(&rest, " "));) {
		const char *word = strcmp(typed, FILE_WORD) == 0 ? path : typed;

		if (strcmp(typed, KEY_WORD) == 0)
			word = columns__at(choice.keys[keys++] % columns)->name;
		vec_push(&words, alloc__string(word));
	}
	return words;
}

static double number_in(const json_t *object, const char *name)
{
	return json_number_value(json_object_get(object, name));
}

/* However the rows are grouped, they have all of the event's samples. */
static void check_sums(const json_t *report)
{
	const json_t *event, *row;
	size_t i, j;

	json_array_foreach(json_object_get(report, "events"), i, event)
	{
		double sum = 0, samples = number_in(event, "samples");

		json_array_foreach(json_object_get(event, "rows"), j, row)
		{
			sum += number_in(row, "samples");
			CHECK(number_in(row, "overhead") >= 0 &&
			      number_in(row, "overhead") <= 100.01);
		}
		CHECK(sum >= samples * (1 - 1e-9) && sum <= samples * (1 + 1e-9));
	}
}

static void check_json(const struct options *options, const struct capture *output)
{
	for (size_t at = 0; at + 1 < output->size;) {
		json_error_t end;
		json_auto_t *value =
			json_loadb(output->text + at, output->size - at,
				   JSON_DECODE_INT_AS_REAL | JSON_DISABLE_EOF_CHECK, &end);

		CHECK(value);
		if (options->command == COMMAND_REPORT)
			check_sums(value);
		at += end.position;
	}
}

static void check_output(const struct options *options, const struct capture *output)
{
	const struct format *format = output__format(&options->output);

	CHECK(output->size < MAX_OUTPUT_BYTES);
	for (char *end = output->text;
	     strcmp(format->name, "csv") == 0 && (end = strstr(end, "\r\n"));)
		*end = ' ';
	if (format->write_page)
		CHECK(!strstr(output->text, "<xmp")); /* a tag that only the dictionary has */
	else if (!format->binary)
		CHECK(is_printable(output->text, output->size));
	if (strcmp(format->name, "json") == 0)
		check_json(options, output);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	CLEANUP(vec_string__free) vec_string words = {};
	CLEANUP(options__free) struct options options = {};
	struct capture output, complaints;
	struct choice choice;
	struct error error;

	if (size < CHOICE_OFFSET + sizeof(choice) || !store__has_magic(data))
		return 0;
	memcpy(&choice, data + CHOICE_OFFSET, sizeof(choice));
	words = words_of(choice, fuzz__scratch_file("store", data, size));
	for (size_t i = 0; getenv("FUZZ_VERBOSE") && i < words.len; i++)
		fprintf(stderr, "%s%c", words.items[i], i + 1 < words.len ? ' ' : '\n');
	CHECK(words.len);
	if (!commands__parse(&words, &options, &error))
		return 0;
	capture__begin(&output, &stdout);
	capture__begin(&complaints, &stderr);
	fuzz__accepted = subcommands__named(words.items[0])->run(&options) == STATUS_OK;
	capture__end(&complaints);
	capture__end(&output);
	CHECK(is_printable(complaints.text, complaints.size));
	check_output(&options, &output);
	if (fuzz__accepted && !has_mutated)
		keep_ancestor(data, size);
	free(output.text);
	free(complaints.text);
	return 0;
}

size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned seed)
{
	size_t edited;

	has_mutated = true;
	if (ancestors.len && rand_r(&seed) % 4 == 0) {
		const vec_u8 *ancestor = &ancestors.items[rand_r(&seed) % ancestors.len];

		size = MIN(ancestor->len, max_size);
		memcpy(data, ancestor->items, size);
	}
	if (size < CHOICE_OFFSET + sizeof(struct choice) || rand_r(&seed) % 16 == 0)
		return LLVMFuzzerMutate(data, size, max_size);
	edited = store__edit(data, size, max_size, seed);
	if (rand_r(&seed) % 2) {
		for (size_t i = 0; i < sizeof(struct choice); i++)
			data[CHOICE_OFFSET + i] = (u8)rand_r(&seed);
	}
	return edited ?: size;
}
