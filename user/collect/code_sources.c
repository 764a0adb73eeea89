#include "collect/code_sources.h"

#include "base/file.h"
#include "symbols/frames.h"
#include "symbols/go_table.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

static size_t read_file(void *file, u64 address, void *buffer, size_t size)
{
	return binary__read(file, address, buffer, size);
}

/* Unwind entries come first: stripped binaries have them, and they are quicker to load. */
static bool function_in_file(void *file, u64 address, u64 *start, u64 *end)
{
	const struct segment *segment = binary__segment_at(file, address);
	const struct symbol *symbol;
	struct go_function function;
	struct range bounds;

	if (!segment || !segment->executable)
		return false;
	if (go_table__function(file, address, &function)) {
		bounds = function.range;
	} else if (!frames__find(file, address, &bounds)) {
		symbol = symtab__is_too_large(file) ? NULL : symtab__function(file, address);
		if (!symbol)
			return false;
		bounds = (struct range){ symbol->start, symbol->start + symbol->size };
	}
	*start = bounds.start;
	*end = bounds.end;
	return true;
}

static void pointers_in_file(void *file, u64 start, u64 end, vec_u64 *addresses)
{
	relocations__pointers_into(file, start, end, addresses);
}

struct code_source code_source__of_file(struct binary *file)
{
	return (struct code_source){ file, file->bits, read_file, function_in_file,
				     pointers_in_file };
}

static size_t read_kernel(void *programs, u64 address, void *buffer, size_t size)
{
	return programs__read_kernel(programs, address, buffer, size);
}

struct code_source code_source__of_kernel(struct programs *programs)
{
	return (struct code_source){ .context = programs, .bits = 64, .read = read_kernel };
}

static size_t read_memory(void *fd, u64 address, void *buffer, size_t size)
{
	return file__read_at(*(int *)fd, address, buffer, size);
}

struct code_source code_source__of_memory(int *fd, int bits)
{
	return (struct code_source){ .context = fd, .bits = bits, .read = read_memory };
}

static size_t read_sample(void *context, u64 address, void *buffer, size_t size)
{
	const struct raw_sample *raw = context;
	u64 offset = address - (raw->registers.ip - raw->code_back);

	if (offset >= sizeof(raw->code))
		return 0;
	size = MIN(size, sizeof(raw->code) - offset);
	memcpy(buffer, raw->code + offset, size);
	return size;
}

struct code_source code_source__of_sample(const struct raw_sample *raw)
{
	return (struct code_source){ .context = (void *)raw,
				     .bits = raw->bits,
				     .read = read_sample };
}
