#include "enrich/kernel_code.h"

#include "arch/arch.h"

void kernel_code__free(struct kernel_code *kernel)
{
	kcore__free(&kernel->memory);
	kallsyms__free(&kernel->own_symbols);
}

bool kernel_code__find(struct kernel_code *kernel, u64 address, struct kernel_function *function)
{
	if (!kcore__available(&kernel->memory))
		return false;
	if (!kernel->symbols) {
		kallsyms__init(&kernel->own_symbols, RUNNING_KALLSYMS);
		kernel->symbols = &kernel->own_symbols;
	}
	return kallsyms__find(kernel->symbols, address, function);
}

/* Only the kernel's functions are loaded, so its data get no names. */
static void add_labels(struct kernel_code *kernel, struct profile *profile,
		       struct function_code *code)
{
	AUTO_VEC vec_u64 targets = {};
	struct kernel_function callee;

	for (u32 at = 0; at < code->size;) {
		struct outline outline = arch__outline((struct code_bytes){
			code->bytes + at, code->size - at, KERNEL_BITS, code->key.start + at });

		if (outline.refers_to == REFERS_TO_TARGET &&
		    outline.reference - code->key.start >= code->size)
			vec_push(&targets, outline.reference);
		at += outline.length ?: 1;
	}
	vec_sort(&targets, compare_u64);
	vec_for_each(target, &targets) {
		if ((target == targets.items || target[-1] != *target) &&
		    kernel_code__find(kernel, *target, &callee))
			vec_push(&code->labels,
				 (struct label){ *target, *target - callee.start,
						 profile__string(profile, callee.name) });
	}
}

struct function_code *kernel_code__keep(struct kernel_code *kernel, struct profile *profile,
					u32 object, u64 start)
{
	struct kernel_function function;
	struct function_code *code;
	AUTO_FREE u8 *bytes = NULL;

	if (!kernel_code__find(kernel, start, &function) || function.start != start)
		return NULL;
	bytes = alloc__zeroed(function.size, 1);
	if (!kcore__read(&kernel->memory, start, bytes, function.size))
		return NULL;
	code = profile__add_function(profile, object, start, bytes, function.size);
	add_labels(kernel, profile, code);
	return code;
}
