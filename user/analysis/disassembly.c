/* A function's code lines: all of them, or else those that have samples. */
#include "analysis/steps.h"
#include "base/text.h"
#include "enrich/code.h"
#include "profile/slim.h"

#define UNDECODED "(bad)"

struct disassembler {
	struct annotation *annotation;
	struct finder *finder;
	enum syntax syntax;
	const struct function_code *code; /* NULL if it cannot be had */
	int bits;
};

static struct label label_of(const struct disassembler *work, u64 address)
{
	const struct function_code *code = work->code;
	const struct label *label = code ? function_code__label(code, address) : NULL;

	if (code && address - code->key.start < code->size)
		return (struct label){ address, address - code->key.start,
				       work->annotation->function.symbol };
	return label ? *label : (struct label){ .address = address };
}

static void find_source(const struct function_code *code, struct line *line)
{
	size_t next = vec_partition(&code->lines, it->offset <= line->address - code->key.start);

	if (next) {
		line->source_file = code->lines.items[next - 1].file;
		line->source_line = code->lines.items[next - 1].line;
	}
}

/* Adds a line, and returns the length of its instruction, or 0. */
static u32 add_line(struct disassembler *work, struct code_bytes bytes)
{
	struct outline outline = bytes.size ? arch__outline(bytes) : (struct outline){};
	struct line line = { .address = bytes.address,
			     .transfer = outline.transfer,
			     .refers_to = outline.refers_to,
			     .target_line = NO_LINE };
	char text[MAX_INSTRUCTION_TEXT] = UNDECODED;

	if (outline.length && arch__format(bytes, work->syntax, text, sizeof(text)) &&
	    outline.refers_to == REFERS_TO_TARGET)
		*(strrchr(text, ' ') ?: text) = '\0';
	if (bytes.size)
		line.text = strings__intern(&work->annotation->strings, text);
	if (outline.refers_to)
		line.reference = label_of(work, outline.reference);
	if (work->code)
		find_source(work->code, &line);
	vec_push(&work->annotation->lines, line);
	return outline.length;
}

static struct code_bytes bytes_at(const struct disassembler *work, u64 address)
{
	u64 offset = address - work->code->key.start;

	return (struct code_bytes){ work->code->bytes + offset, work->code->size - offset,
				    work->bits, address };
}

static bool is_in_code(const struct disassembler *work, u64 address)
{
	return work->code && address - work->code->key.start < work->code->size;
}

/* Generated code can have had several instructions at one address, and each gets a line. */
static bool has_line(const struct disassembler *work, const struct site *site,
		     const struct site *first)
{
	const struct annotation *annotation = work->annotation;
	const struct location *own, *other;

	if (!annotation->lines.len ||
	    annotation->lines.items[annotation->lines.len - 1].address != site->address)
		return false;
	if (is_in_code(work, site->address) || site == first)
		return true;
	own = profile__location(annotation->profile, site->location);
	other = profile__location(annotation->profile, site[-1].location);
	return own->instruction == other->instruction;
}

/* A jump past a prefix, or data among the code, puts samples where the sweep has no line. */
static void place_site(struct disassembler *work, struct site *site, const struct site *first)
{
	const struct location *at = profile__location(work->annotation->profile, site->location);
	bool is_new = !has_line(work, site, first);
	struct line *line;

	if (is_new && is_in_code(work, site->address)) {
		add_line(work, bytes_at(work, site->address));
	} else if (is_new) {
		u8 buffer[MAX_INSTRUCTION_BYTES];
		struct code_bytes own = finder__instruction(work->finder, at, buffer);

		own.address = site->address;
		add_line(work, own);
	}
	site->line = work->annotation->lines.len - 1;
	line = &work->annotation->lines.items[site->line];
	line->overlaps |= is_new && is_in_code(work, site->address);
	if (!line->source_file) {
		line->source_file = at->source_file;
		line->source_line = at->source_line;
	}
}

static void explain_missing_code(struct annotation *annotation, struct finder *finder)
{
	const struct object *object =
		profile__object(annotation->profile, annotation->function.object);
	const struct binary *binary = finder__binary(finder, annotation->function.object);
	const char *lead = "Only the sampled addresses are listed";

	if (object->key.kind == OBJECT_KERNEL)
		annotation__note(annotation,
				 "%s: the kernel's code is read only while memtrace samples, and "
				 "where root can read /proc/kcore.",
				 lead);
	else if (object->key.kind != OBJECT_FILE)
		annotation__note(
			annotation,
			"%s: this code is in no file. A run or `record` copies it if it has "
			"samples of its own, a JIT map gives its bounds while it lives, and it has "
			"them to itself.",
			lead);
	else if (!binary || !binary->opened || object->symbols < SYMBOLS_EXPORTED)
		annotation__note(annotation,
				 "%s: %s was not found, or is another build (--symfs DIR looks "
				 "elsewhere).",
				 lead, object->path ?: "its file");
	else if (!binary->bits)
		annotation__note(annotation, "%s: only x86 code is decoded.", lead);
	else
		annotation__note(annotation,
				 "%s: no symbol or unwind entry gives the function's bounds, or it "
				 "has over %d MiB.",
				 lead, MAX_FUNCTION_BYTES >> 20);
}

void disassembly__fill(struct annotation *annotation, struct annotator *annotator, vec_site *sites)
{
	struct disassembler work = { .annotation = annotation,
				     .finder = annotator->finder,
				     .syntax = annotator->options->syntax };
	const struct function *function = &annotation->function;
	u64 address = function->start;
	size_t placed = 0;

	vec_for_each(site, sites)
		work.bits =
			work.bits ?: profile__location(annotation->profile, site->location)->bits;
	work.code = finder__code(annotator->finder, function->object, function->start, &work.bits);
	if (!work.bits)
		work.code = NULL;
	if (!work.code && !text__same(function->symbol, RARE_CODE))
		explain_missing_code(annotation, annotator->finder);
	annotation->bits = work.bits;
	annotation->has_code = work.code != NULL;
	annotation->has_start |= annotation->has_code;
	if (work.code)
		address += arch__lead_in(work.code->bytes, work.code->size);
	while (is_in_code(&work, address)) {
		for (; placed < sites->len && sites->items[placed].address < address; placed++)
			place_site(&work, &sites->items[placed], sites->items);
		address += add_line(&work, bytes_at(&work, address)) ?: 1;
	}
	for (; placed < sites->len; placed++)
		place_site(&work, &sites->items[placed], sites->items);
}
