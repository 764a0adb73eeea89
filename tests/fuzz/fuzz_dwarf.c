/* An ELF file's DWARF, through the code that the worker runs, but in this process. */
#include "programs.h"
#include "symbols/typing/typing.h"

#define MAX_BLOCKS (1 << 16)

/* Only ASan has it. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
__attribute__((weak)) int
__sanitizer_install_malloc_and_free_hooks(void (*on_malloc)(const volatile void *, size_t),
					  void (*on_free)(const volatile void *));

/* The worker frees nothing but by its end. So this notes what it holds, and frees that. */
static __thread bool is_in_worker;
static const volatile void *blocks[MAX_BLOCKS];
static size_t block_count;

static void note_block(const volatile void *block, size_t size UNUSED)
{
	if (is_in_worker && block_count < MAX_BLOCKS)
		blocks[block_count++] = block;
}

static void forget_block(const volatile void *block)
{
	for (size_t i = is_in_worker ? block_count : 0; i--;) {
		if (blocks[i] == block) {
			blocks[i] = blocks[--block_count];
			return;
		}
	}
}

static void begin_worker(void)
{
	static bool has_hooks;

	if (!has_hooks && __sanitizer_install_malloc_and_free_hooks)
		has_hooks = __sanitizer_install_malloc_and_free_hooks(note_block, forget_block);
	is_in_worker = true;
}

static void end_worker(void)
{
	is_in_worker = false;
	while (block_count)
		free((void *)blocks[--block_count]);
}

/* It stands in for the worker's seccomp filter: libdw, which omits O_CLOEXEC, opens nothing. */
int open_if_ours(const char *path, int flags, mode_t mode) __asm__("open");

int open_if_ours(const char *path, int flags, mode_t mode)
{
	if (!is_in_worker || (flags & O_CLOEXEC))
		return openat(AT_FDCWD, path, flags, mode);
	errno = ENOENT;
	return -1;
}

static bool find_lines(struct units *units, const vec_u64 *code)
{
	struct source_place place = {};
	bool found = false;

	vec_for_each(address, code) {
		units__find(units, *address, true, &place);
		found |= place.file && *place.file && place.line;
		vec_for_each(call, &place.calls)
			CHECK(strlen(call->function ?: "") + strlen(call->file ?: "") < INT32_MAX);
	}
	return found;
}

/* Each type also goes the way from the worker to its parent. */
static void find_types(struct typing *typing, const vec_u64 *code, const vec_u64 *data)
{
	struct profile *parent = profile__new();
	vec_u32 types = {}, received = {};
	vec_u8 message = {};
	struct cursor answer;

	vec_for_each(address, code)
		vec_push(&types, typing__access(typing, *address).type);
	vec_for_each(address, data)
		vec_push(&types, typing__variable(typing, *address));
	vec_for_each(type, &types)
		type_message__put(&message, &typing->sent, typing->types.profile, *type);
	answer = cursor__over(message.items, message.len);
	vec_for_each(type, &types) {
		u32 taken = type_message__take(&answer, &received, parent);

		CHECK(!answer.failed && !taken == !*type);
		CHECK(!taken || profile__type(parent, taken)->key.size ==
					profile__type(typing->types.profile, *type)->key.size);
	}
	CHECK(!answer.left);
}

static void read_dwarf(const u8 *data, size_t size)
{
	CLEANUP(binaries__free) struct binaries binaries;
	struct binary *binary = open_program(&binaries, data, size);
	Dwarf *dwarf = binary->has_dwarf ? dwarf_files__open(binary->fd, -1) : NULL;
	Elf *elf = dwarf_getelf(dwarf);
	vec_u64 code = {}, variables = {};
	struct units units;

	if (!dwarf)
		return;
	add_sections(&code, binary, SHF_EXECINSTR, 256);
	add_sections(&variables, binary, SHF_WRITE, 8);
	units__init(&units, dwarf, binary);
	fuzz__accepted = find_lines(&units, &code);
	if (binary->bits)
		find_types(typing__new(&units, binary), &code, &variables);
	dwarf_end(dwarf);
	elf_end(elf);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	begin_worker();
	read_dwarf(data, size);
	end_worker();
	return 0;
}
