#include "pipeline/scribe_code.h"

#include "base/text.h"
#include "enrich/code.h"
#include "enrich/names.h"

#define MAX_KEPT_FUNCTION_BYTES (128 << 10)

/* A location that the store knows has not been named here. */
static bool find_function(struct worksheet *sheet, const struct object_part *part, u32 id,
			  struct range *bounds)
{
	const struct location *location = worksheet__location(sheet, id);
	struct name name;
	u64 address;

	if (part->binary)
		return binary__code_address(part->binary, location->key.offset, &address) &&
		       names__function(&sheet->enricher, part->binary, address, &name, bounds);
	*bounds = (struct range){ location->function, location->function };
	return location->has_function && !text__same(location->module, BPF_MODULE);
}

static int compare_heats(const void *a, const void *b)
{
	return COMPARE(((const struct hot_function *)b)->heat.share,
		       ((const struct hot_function *)a)->heat.share);
}

vec_hot reading__hot_functions(const struct reading *reading, const struct object_part *part)
{
	CLEANUP(table__free) struct table functions = TABLE_OF(struct hot_function);
	const struct recall *recall = &reading->sheet->recall;
	struct range bounds;
	vec_hot hot = {};

	vec_for_each(id, &part->locations) {
		struct hot_function *function;

		if (worksheet__location(reading->sheet, *id)->key.version == RETURN_ADDRESS ||
		    !find_function(reading->sheet, part, *id, &bounds))
			continue;
		function = table__intern(&functions, &bounds.start);
		function->end = bounds.end;
		function->heat.samples += reading->heats[*id].samples;
		function->heat.share += reading->heats[*id].share;
		function->is_stored |= recall->has_code.items[*id] && !recall->fleeting.items[*id];
	}
	table_for_each(struct hot_function, function, &functions) {
		if (heat__is_hot(&function->heat) && !function->is_stored &&
		    function->end - function->key <= MAX_KEPT_FUNCTION_BYTES)
			vec_push(&hot, *function);
	}
	vec_sort(&hot, compare_heats);
	return hot;
}

bool reading__may_lack_code(const struct reading *reading, const struct object_part *part)
{
	struct heat sum = {};

	vec_for_each(id, &part->locations) {
		if (!reading->sheet->recall.has_code.items[*id]) {
			sum.samples += reading->heats[*id].samples;
			sum.share += reading->heats[*id].share;
		}
	}
	return reading->savings->code_bytes > 0 && heat__is_hot(&sum);
}

static void pay_for_code(struct savings *savings, const struct function_code *code)
{
	const size_t usual_line = 16, usual_label = 48;

	if (code)
		savings->code_bytes -= (s64)(code->size + code->lines.len * usual_line +
					     code->labels.len * usual_label);
}

void reading__keep_kernel_code(const struct reading *reading, const struct object_part *part)
{
	struct savings *savings = reading->savings;
	AUTO_VEC vec_hot hot = {};

	if (!kcore__available(&savings->kernel.memory) || !reading__may_lack_code(reading, part))
		return;
	if (!savings->kernel.symbols)
		kallsyms__init_live(savings->kernel.symbols = &savings->kallsyms);
	hot = reading__hot_functions(reading, part);
	for (size_t i = 0; i < hot.len && savings->code_bytes > 0; i++)
		pay_for_code(savings,
			     kernel_code__keep(&savings->kernel, reading->sheet->enricher.profile,
					       part->object, hot.items[i].key));
}

/* The store keeps a function's first copy, so one goes there only with all its lines. */
void reading__keep_code(const struct reading *reading, const struct object_part *part,
			const vec_hot *hot)
{
	struct enricher *enricher = &reading->sheet->enricher;
	struct build *build = part->binary->build;

	for (size_t i = 0; i < hot->len && reading->savings->code_bytes > 0; i++) {
		struct range bounds = { hot->items[i].key, hot->items[i].end };
		struct function_code *code;

		if (build__is_unfinished(build))
			return;
		code = code__keep(enricher->profile, part->binary, part->object, bounds);
		if (code)
			code__describe(enricher, part->binary, code, part->binary->bits);
		pay_for_code(reading->savings, code);
	}
}
