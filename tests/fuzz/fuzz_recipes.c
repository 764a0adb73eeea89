/* A function's machine code, through all that decodes it. A struct header comes before it. */
#include "analysis/dependence.h"
#include "analysis/origin.h"
#include "arch/frame.h"
#include "arch/operand.h"
#include "arch/probes.h"
#include "collect/rules.h"
#include "fuzz.h"

/* So many of its accesses are followed back. */
#define FOLLOWED_ACCESSES 4

enum mode {
	IS_32_BITS = 1,
	IS_INTEL = 2,
	IS_INTERRUPTED = 4,
	IS_GENERATED = 8,
	HAS_NO_BOUNDS = 16,
};

struct header {
	u8 mode;
	u8 place;      /* among `starts` */
	u8 ip;	       /* in the function */
	u8 data_bytes; /* at the end: jump tables, or other functions */
};

struct program {
	struct code_bytes function;
	size_t size; /* with its data */
};

static size_t read_program(void *context, u64 address, void *buffer, size_t size)
{
	const struct program *program = context;
	u64 offset = address - program->function.address;

	if (offset >= program->size)
		return 0;
	size = MIN(size, program->size - offset);
	memcpy(buffer, program->function.bytes + offset, size);
	return size;
}

static bool find_function(void *context, u64 address, u64 *start, u64 *end)
{
	const struct code_bytes *function = &((const struct program *)context)->function;

	if (address - function->address >= function->size)
		return false;
	*start = function->address;
	*end = function->address + function->size;
	return true;
}

/* Returns how many instructions there are. */
static size_t list(struct code_bytes code, enum syntax syntax)
{
	char text[MAX_INSTRUCTION_TEXT];
	size_t count = 0;
	u64 slot;

	CHECK(arch__lead_in(code.bytes, code.size) <= code.size);
	arch__plt_slot(code.bytes, code.size, code.bits, code.address, 0x1000, &slot);
	while (code.size) {
		size_t length = arch__instruction_length(code.bytes, code.size, code.bits);

		CHECK(length <= MIN(code.size, MAX_INSTRUCTION_BYTES));
		CHECK(arch__outline(code).length == length);
		CHECK(arch__format(code, syntax, text, sizeof(text)) == (length > 0));
		CHECK(!length || strnlen(text, sizeof(text)) - 1 < sizeof(text) - 1);
		arch__operand(code);
		count += length > 0;
		length = length ?: 1;
		code = (struct code_bytes){ code.bytes + length, code.size - length, code.bits,
					    code.address + length };
	}
	return count;
}

/* BPF compares a recipe's proof with the code that it has read around the sample. */
static void check_recipe(const struct flow *flow, const struct code_source *source, u64 ip)
{
	struct registers registers = { .general = { ip, -ip, 1ULL << 63, 8 }, .ip = ip };
	u8 bytes[RECIPE_PROOF_BYTES];
	struct sample sample = {};
	struct recipe recipe;

	if (!flow__recipe(flow, ip, 0, &recipe))
		return;
	CHECK(recipe.ip == ip && recipe.proof_back <= SAMPLED_CODE_BACK);
	CHECK(recipe.proof_length <= RECIPE_PROOF_BYTES &&
	      recipe.proof_length - recipe.proof_back <= SAMPLED_CODE_BYTES - SAMPLED_CODE_BACK);
	source->read(source->context, ip - recipe.proof_back, bytes, recipe.proof_length);
	CHECK(memcmp(bytes, recipe.proof, recipe.proof_length) == 0);
	CHECK(flow__agrees(flow, ip - recipe.proof_back, bytes, recipe.proof_length));
	registers.flags = ip * 0x41 & 0x8c5;
	recipe__apply(&recipe, &registers, &sample);
	CHECK(sample.key.verdict < VERDICT_COUNT);
	if (verdict__is_access(sample.key.verdict))
		CHECK(flow__instruction(flow, sample.key.iaddr, bytes));
	else
		CHECK(!sample.has_address);
}

static void make_recipes(const struct code_source *source, u64 start, u64 end, u64 ip)
{
	CLEANUP(flow__free) struct flow *whole = flow__of_function(source, start, end);
	CLEANUP(flow__free) struct flow *near = flow__around(source, start, end, ip, ip & 1);

	for (u64 at = start; whole && at < end; at++)
		check_recipe(whole, source, at);
	if (near)
		check_recipe(near, source, ip);
}

static void check_routine(const struct code_source *source, u64 start, u64 end)
{
	CLEANUP(routine__free)
	struct routine *routine = routine__decode(source, &(struct code_part){ start, end }, 1);

	for (u32 id = 0; routine && id < routine->blocks.len; id++) {
		const struct step_block *block = &routine->blocks.items[id];

		CHECK(block->first + block->count <= routine->steps.len);
		for (u32 i = block->first; i < block->first + block->count; i++) {
			const struct step *step = &routine->steps.items[i];

			CHECK(step->block == id &&
			      routine__step_at(routine, step->address) == step);
			CHECK(step->target < STEP_REGISTERS || step->target == STEP_NO_REGISTER);
		}
		vec_for_each(next, &block->successors)
			CHECK(vec_contains(&routine->blocks.items[*next].predecessors, id));
	}
}

static void follow_accesses(struct code_bytes function, u64 ip)
{
	const struct function_code code = { .key.start = function.address,
					    .bytes = (u8 *)function.bytes,
					    .size = function.size };
	struct origin_finder finder = {};
	int left = FOLLOWED_ACCESSES;
	char text[256];

	if (!origin_finder__open(&finder, &code, function.bits))
		return;
	finder.has_arguments = true;
	vec_for_each(step, &finder.dataflow.routine->steps) {
		struct writer out = writer__over(text, sizeof(text));

		if (step->address < ip || !step->access.size || left-- <= 0)
			continue;
		origin_finder__describe(&finder, step->address, &out);
		dependence__at(&finder.dataflow, step->address, false);
	}
	origin_finder__close(&finder);
}

static int read_stack(void *stack UNUSED, __u64 address, __u64 *word)
{
	*word = address + 64;
	return 1;
}

static void unwind(const struct rule_site *site)
{
	struct rule_choices choices = rules__make(NULL, site);
	struct unwind_rule rules[] = { choices.sure, choices.traced, choices.likely,
				       choices.by_bp };

	array_for_each(rule, rules) {
		struct unwind_state state = { .ip = site->ip, .known = ALL_REGISTERS };

		CHECK(rule->kind <= RULE_OUTERMOST);
		CHECK(rule->kind != RULE_CALL || rule->frame_register < GENERAL_REGISTERS);
		CHECK(unwind__step(&state, rule, read_stack, NULL) < CUT_COUNT);
	}
}

static u64 same_target(void *context UNUSED, u64 target)
{
	return target;
}

static void place_probes(const struct code_source *source, u64 function)
{
	AUTO_VEC vec_u64 returns = {};
	struct entry_point point;

	arch__entry_point(source, function, 2, &point);
	arch__find_returns(source, function, same_target, NULL, &returns);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	static const u64 starts[] = { 0x1000, 0, INT32_MAX - 63, UINT32_MAX - 63, -0x1000ULL };
	struct program program;
	struct code_source source = { &program, .read = read_program };
	struct header header;
	u64 start, end, ip;

	if (size <= sizeof(header) || size > PAGE_BYTES)
		return 0;
	memcpy(&header, data, sizeof(header));
	program.size = size - sizeof(header);
	start = starts[header.place % ARRAY_SIZE(starts)];
	end = start + program.size - header.data_bytes % program.size;
	ip = start + header.ip % (end - start);
	source.bits = header.mode & IS_32_BITS ? 32 : 64;
	source.function = header.mode & HAS_NO_BOUNDS ? NULL : find_function;
	program.function =
		(struct code_bytes){ data + sizeof(header), end - start, source.bits, start };

	fuzz__accepted = list(program.function, header.mode & IS_INTEL ? SYNTAX_INTEL : SYNTAX_ATT);
	make_recipes(&source, start, end, ip);
	check_routine(&source, start, end);
	follow_accesses(program.function, ip);
	unwind(&(struct rule_site){ NULL, source, start, ip, header.mode & IS_INTERRUPTED,
				    header.mode & IS_GENERATED });
	arch__follows_call(&source, ip);
	arch__ends_context(&source, ip);
	arch__is_in_entry(&source, start, header.mode & IS_GENERATED, ip);
	if (source.bits == 64)
		place_probes(&source, start);
	return 0;
}
