/* How a continuous run finds names in little memory and time. */
#include "scratch_store.h"

#include "base/file.h"
#include "base/units.h"
#include "pipeline/scribe_source.h"
#include "symbols/frames.h"
#include "symbols/held.h"
#include "symbols/kernel_names.h"
#include "symbols/symtab.h"
#include "symbols/upkeep.h"

#include <sys/mman.h>

enum {
	FUNCTIONS = 100000,
	SPACING = 32,
	CODE = 16 << 20,
};

/* It has the headers of its code, but not the bytes. */
struct large_program {
	Elf64_Ehdr header;
	Elf64_Phdr segments[2];
	Elf64_Shdr sections[4];
	u8 index_encodings[8];
	u32 index_count;
	struct frame_index_entry index[FUNCTIONS];
	s32 frames[FUNCTIONS][4];
	Elf64_Sym symbols[FUNCTIONS];
	char names[8];
};

#define AT(member) offsetof(struct large_program, member)

static void add_headers(struct large_program *program)
{
	program->header = (Elf64_Ehdr){ .e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, 1, 1 },
					.e_type = ET_EXEC,
					.e_machine = EM_X86_64,
					.e_version = EV_CURRENT,
					.e_phoff = AT(segments),
					.e_shoff = AT(sections),
					.e_phentsize = sizeof(Elf64_Phdr),
					.e_phnum = ARRAY_SIZE(program->segments),
					.e_shentsize = sizeof(Elf64_Shdr),
					.e_shnum = ARRAY_SIZE(program->sections) };
	program->segments[0] = (Elf64_Phdr){ .p_type = PT_LOAD,
					     .p_filesz = sizeof(*program),
					     .p_memsz = sizeof(*program) };
	program->segments[1] =
		(Elf64_Phdr){ .p_type = PT_GNU_EH_FRAME, .p_vaddr = AT(index_encodings) };
	program->sections[1] = (Elf64_Shdr){ .sh_type = SHT_NOBITS,
					     .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
					     .sh_addr = CODE,
					     .sh_size = (u64)FUNCTIONS * SPACING };
	program->sections[2] = (Elf64_Shdr){ .sh_type = SHT_SYMTAB,
					     .sh_offset = AT(symbols),
					     .sh_size = sizeof(program->symbols),
					     .sh_link = 3,
					     .sh_entsize = sizeof(Elf64_Sym) };
	program->sections[3] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					     .sh_offset = AT(names),
					     .sh_size = sizeof(program->names) };
	memcpy(program->index_encodings, (u8[]){ 1, 0x1b, 0x03, 0x3b }, 4);
	program->index_count = FUNCTIONS;
}

/* Its symbols come in no order, and have gaps, overlaps and labels between them. */
static int large_program(void)
{
	AUTO_FREE struct large_program *program = NEW(struct large_program);
	int fd = memfd_create("large", MFD_CLOEXEC);
	u64 seed = 1;

	add_headers(program);
	for (s32 i = 0; i < FUNCTIONS; i++) {
		s32 start = CODE + i * SPACING, frame = (s32)(AT(frames) + i * sizeof(s32[4]));

		program->index[i] = (struct frame_index_entry){ start - (s32)AT(index_encodings),
								frame - (s32)AT(index_encodings) };
		program->frames[i][2] = start - (frame + 8);
		program->frames[i][3] = 1 + (s32)random_below(&seed, SPACING);
		program->symbols[(u64)i * 7919 % FUNCTIONS] = (Elf64_Sym){
			.st_name = 1,
			.st_info = STT_FUNC,
			.st_shndx = 1,
			.st_value = start,
			.st_size = random_below(&seed, 16) ? random_below(&seed, SPACING)
							   : random_below(&seed, 3ULL * SPACING),
		};
	}
	assert_true(file__write_all(fd, (const u8 *)program, sizeof(*program)));
	return fd;
}

static struct binary *adopt(struct binaries *binaries, int fd, bool continuous)
{
	struct binary *binary;

	binaries__init(binaries, 8);
	binaries->continuous = continuous;
	binary = binaries__add(binaries, &(struct inode_entry){}, "/large");
	held__adopt(binary, fd);
	return binary;
}

TEST(large_tables_give_the_same_answers_without_being_held)
{
	CLEANUP(binaries__free) struct binaries all = {}, few = {};
	int fd = large_program();
	struct binary *whole = adopt(&all, dup(fd), false), *focused = adopt(&few, fd, true);
	AUTO_VEC vec_u64 addresses = {};
	u32 symbols = 0, frames = 0;
	u64 seed = 2;

	vec_push(&addresses, CODE - 1);
	vec_push(&addresses, CODE + (u64)(FUNCTIONS - 1) * SPACING);
	while (addresses.len < 3000)
		vec_push(&addresses, CODE + random_below(&seed, (u64)FUNCTIONS * SPACING));
	symtab__focus(focused, &addresses);
	vec_for_each(address, &addresses) {
		const struct symbol *expected = symtab__function(whole, *address);
		const struct symbol *found = symtab__function(focused, *address);
		struct range bounds[2] = {};

		assert_int_equal(found ? found->start : 0, expected ? expected->start : 0);
		assert_int_equal(found ? found->size : 0, expected ? expected->size : 0);
		frames += frames__find(whole, *address, &bounds[0]);
		frames__find(focused, *address, &bounds[1]);
		assert_memory_equal(&bounds[0], &bounds[1], sizeof(*bounds));
		symbols += found != NULL;
	}
	assert_in_range(symbols, 1000, 2500);
	assert_in_range(frames, 1000, 2500);
	assert_true(binaries__table_bytes(&few) * 8 < binaries__table_bytes(&all));
}

TEST(what_the_kernel_prints_for_an_address_is_parsed)
{
	const struct {
		const char *text, *name, *module;
	} cases[] = {
		{ "memset+0x10/0x40", "memset", NULL },
		{ "ext4_find.isra.0+0x10/0x40 [ext4]", "ext4_find.isra.0", "[ext4]" },
		{ "bpf_prog_0123456789abcdef_a+0x10/0x40", "bpf_prog_0123456789abcdef_a", "[bpf]" },
		{ "bpf_prog_add+0x10/0x40", "bpf_prog_add", NULL },
		{ "0xffffffffc0001010", NULL, NULL },
		{ "short+0x10/0x10", NULL, NULL },
		{ "", NULL, NULL },
	};

	array_for_each(it, cases) {
		AUTO_FREE char *text = alloc__string(it->text);
		struct kernel_function function = {};

		assert_int_equal(kernel_names__parse(text, 0x1010, &function), it->name != NULL);
		assert_true(text__same(function.name, it->name));
		assert_true(text__same(function.module, it->module));
		assert_int_equal(function.start + function.size, it->name ? 0x1040 : 0);
	}
}

TEST(the_kernel_gives_the_names_that_it_lists)
{
	CLEANUP(kallsyms__free) struct kallsyms listed = {}, live = {};
	struct kernel_function expected, found;
	u32 compared = 0;

	kallsyms__init(&listed, RUNNING_KALLSYMS);
	kallsyms__init_live(&live);
	assert_non_null(live.live);
	assert_true(kallsyms__available(&listed));
	for (size_t i = 0; i < listed.symbols.len; i += 37) {
		u64 address = listed.symbols.items[i].start;

		/* Modules may come and go meanwhile, and the code that ran at boot is gone. */
		if (!kallsyms__find(&listed, address, &expected) || expected.module ||
		    !kallsyms__find(&live, address, &found) ||
		    text__starts_with(found.name, "__pfx_"))
			continue;
		assert_string_equal(found.name, expected.name);
		assert_int_equal(found.start, expected.start);
		compared++;
	}
	assert_true(compared > listed.symbols.len / 37 / 2);
	assert_false(kallsyms__find(&live, PAGE_BYTES, &found));
}

TEST(savings_are_bounded_and_debts_are_repaid)
{
	const u64 allowance = 10 * NS_PER_MS, minute = 60 * NS_PER_SECOND;
	struct savings savings = {};
	u64 most = 0;

	for (int i = 0; i < 1000; i++)
		most = savings__add(&savings, allowance, minute);
	assert_int_equal(savings.time, most);
	assert_in_range(most, allowance, 100 * allowance);

	savings.time = -(s64)most;
	savings.code_bytes = 0;
	for (u64 repaid = 0; repaid < most; repaid += allowance) {
		assert_true(savings.time < 0);
		savings__add(&savings, allowance, minute);
	}
	assert_int_equal(savings.time, 0);
	assert_in_range(savings.code_bytes * 1440 / (s64)(most / allowance), 1 << 20, 5 << 20);
}

TEST(a_few_cold_samples_are_worth_ever_fewer_readings)
{
	const u64 cost = 100 * NS_PER_MS;
	struct build build = {};

	for (int window = 0; window < 1440; window++) {
		build.waiting_samples += 20;
		if (build__is_worth_reading(&build, cost)) {
			build.waiting_samples = 0;
			build.readings++;
		}
	}
	assert_in_range(build.readings, 5, 15);
}
