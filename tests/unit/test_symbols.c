#include "unit.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "symbols/binaries.h"
#include "symbols/demangle.h"
#include "symbols/frames.h"
#include "symbols/kallsyms.h"
#include "symbols/relocations.h"
#include "symbols/symtab.h"

struct scratch_file {
	char path[PATH_MAX];
	int fd;
};

static struct scratch_file scratch_file__new(const void *bytes, size_t size)
{
	struct scratch_file file;

	snprintf(file.path, sizeof(file.path), "%s/memtrace-XXXXXX", getenv("TMPDIR") ?: "/tmp");
	file.fd = mkstemp(file.path);
	assert_int_equal(write(file.fd, bytes, size), size);
	return file;
}

static void scratch_file__remove(struct scratch_file *file)
{
	close(file->fd);
	unlink(file->path);
}

/* Opens a path as if this process had mapped it as code. */
static struct binary *open_binary(struct binaries *binaries, const char *path, u64 inode_error)
{
	struct mapping mapping = { .start = 1, .end = 2, .executable = true, .path = path };
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	mapping.device = status.st_dev;
	mapping.inode = status.st_ino + inode_error;
	return binaries__for_mapping(binaries, getpid(), &mapping);
}

static u8 *read_program(const char *path, size_t *size)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY);
	u8 *bytes = malloc(1 << 20);

	*size = file__read_at(fd, 0, bytes, 1 << 20);
	assert_in_range(*size, 1, (1 << 20) - 1);
	return bytes;
}

/* Asks for everything that a binary can be asked, and returns how many answers there were. */
static size_t explore(struct binary *binary)
{
	AUTO_VEC vec_u64 pointers = {};
	size_t answers = 0;

	for (u64 address = 0; address < 0x10000; address += 97) {
		struct range around = { 0, UINT64_MAX };
		const struct symbol *symbol = symtab__function(binary, address)
						      ?: symtab__variable(binary, address, &around);
		AUTO_FREE char *name = symbol ? symtab__name(binary, symbol) : NULL;
		u8 bytes[16];

		assert_true(around.start <= address && address < around.end);
		answers += !!name + frames__find(binary, address, &around) +
			   !!relocations__plt_entry(binary, address) +
			   !!binary__read(binary, address, bytes, sizeof(bytes));
	}
	relocations__pointers_into(binary, 0, UINT64_MAX, &pointers);
	return answers;
}

TEST(a_damaged_elf_file_costs_only_its_names)
{
	size_t size, still_readable = 0;
	AUTO_FREE u8 *original = read_program("/usr/bin/true", &size);
	u64 seed = 6;

	for (int round = 0; round < 300; round++) {
		AUTO_FREE u8 *bytes = memcpy(malloc(size), original, size);
		CLEANUP(scratch_file__remove) struct scratch_file file = {};
		CLEANUP(binaries__free) struct binaries binaries = {};

		/* The tables that say where things are lie at the two ends. */
		for (int i = 0; i < round / 4; i++) {
			size_t at = random_below(&seed, i % 3 ? 4096 : size);

			bytes[i % 2 ? at : size - 1 - at] = random_below(&seed, 256);
		}
		file = scratch_file__new(bytes, round % 10 == 9 ? random_below(&seed, size) : size);
		binaries__init(&binaries, 4);
		still_readable += explore(open_binary(&binaries, file.path, 0)) > 100;
	}
	assert_true(still_readable > 100);
}

#define SLOTS 40000

struct file_with_got {
	Elf64_Ehdr header;
	Elf64_Shdr sections[5];
	Elf64_Sym symbols[2];
	Elf64_Rela relocations[SLOTS];
	char names[4096];
};

#define SECTION_OF(member, ...)                                                     \
	(Elf64_Shdr)                                                                \
	{                                                                           \
		.sh_offset = offsetof(struct file_with_got, member),                \
		.sh_size = sizeof(((struct file_with_got *)0)->member), __VA_ARGS__ \
	}

TEST(a_long_name_in_every_relocation_takes_bounded_memory)
{
	AUTO_FREE struct file_with_got *elf = NEW(struct file_with_got);
	CLEANUP(scratch_file__remove) struct scratch_file file = {};
	CLEANUP(binaries__free) struct binaries binaries = {};
	struct binary *binary;
	size_t bytes = 0;

	elf->header = (Elf64_Ehdr){ .e_ident = ELFMAG "\2\1\1",
				    .e_version = EV_CURRENT,
				    .e_shoff = sizeof(Elf64_Ehdr),
				    .e_shentsize = sizeof(Elf64_Shdr),
				    .e_shnum = ARRAY_SIZE(elf->sections),
				    .e_shstrndx = 1 };
	elf->sections[1] = SECTION_OF(names, .sh_type = SHT_STRTAB);
	elf->sections[2] = SECTION_OF(symbols, .sh_type = SHT_DYNSYM, .sh_link = 1);
	elf->sections[3] =
		SECTION_OF(relocations, .sh_type = SHT_RELA, .sh_flags = SHF_ALLOC, .sh_link = 2);
	elf->sections[4] =
		(Elf64_Shdr){ .sh_name = 1, .sh_type = SHT_NOBITS, .sh_size = 8 * SLOTS };
	memset(elf->names, 'x', sizeof(elf->names) - 1);
	memcpy(elf->names, "\0.got", sizeof("\0.got"));
	elf->symbols[1].st_name = sizeof("\0.got");
	for (u64 i = 0; i < SLOTS; i++)
		elf->relocations[i] = (Elf64_Rela){ 8 * i, ELF64_R_INFO(1, R_X86_64_GLOB_DAT), 0 };
	file = scratch_file__new(elf, sizeof(*elf));
	binaries__init(&binaries, 4);
	binary = open_binary(&binaries, file.path, 0);
	assert_non_null(relocations__got_entry(binary, 8));
	vec_for_each(entry, &binary->got)
		bytes += strlen(entry->name);
	assert_in_range(bytes, 63 << 20, 65 << 20);
}

TEST(only_the_mapped_regular_file_is_opened)
{
	CLEANUP(scratch_file__remove) struct scratch_file fifo = scratch_file__new("", 0);
	CLEANUP(binaries__free) struct binaries binaries = {};

	binaries__init(&binaries, 4);
	assert_non_null(open_binary(&binaries, "/usr/bin/true", 0)->build_id);
	assert_false(open_binary(&binaries, "/usr/bin/true", 1)->opened);
	unlink(fifo.path);
	assert_int_equal(mkfifo(fifo.path, 0600), 0);
	assert_false(open_binary(&binaries, fifo.path, 0)->opened);
}

TEST(a_file_rewritten_in_place_is_another_binary)
{
	size_t size;
	AUTO_FREE u8 *bytes = read_program("/usr/bin/true", &size);
	CLEANUP(scratch_file__remove) struct scratch_file file = scratch_file__new(bytes, size);
	CLEANUP(binaries__free) struct binaries binaries = {};
	struct binary *old;

	binaries__init(&binaries, 4);
	old = open_binary(&binaries, file.path, 0);
	assert_ptr_equal(open_binary(&binaries, file.path, 0), old);
	assert_int_equal(futimens(file.fd, (struct timespec[]){ { 1, 0 }, { 1, 0 } }), 0);
	assert_true(explore(old) > 100);
	bytes[old->build_id_offset] ^= 1;
	assert_int_equal(pwrite(file.fd, bytes, size, 0), size);
	assert_int_equal(binaries__descriptor(old), -1);
	assert_true(explore(open_binary(&binaries, file.path, 0)) > 100);
}

TEST(files_are_reopened_when_descriptors_are_few)
{
	CLEANUP(binaries__free) struct binaries binaries = {};
	struct binary *first;

	binaries__init(&binaries, 1);
	first = open_binary(&binaries, "/usr/bin/true", 0);
	open_binary(&binaries, "/usr/bin/false", 0);
	assert_int_equal(first->fd, -1);
	assert_true(explore(first) > 100);
	assert_int_equal(binaries.open_count, 1);
}

static void assert_demangles(const char *name, const char *expected)
{
	AUTO_FREE char *readable = demangle(name, &(u32){ 0 });

	assert_string_equal(readable, expected);
}

TEST(demangling)
{
	char doubling[256] = "_Z1fI1AIiiE";

	assert_demangles("main", "main");
	assert_demangles("_ZN5graph4walkIiEEvPT_", "graph::walk<int>");
	assert_demangles("_ZN4demo5chase17h0123456789abcdefE", "demo::chase");
	assert_demangles("_RNvCs1234_4demo5chase", "demo::chase");
	/* Each template argument repeats the one before it twice. */
	for (int level = '1'; level <= '9'; level++)
		snprintf(doubling + strlen(doubling), 16, "S0_IS%c_S%c_E", level, level);
	snprintf(doubling + strlen(doubling), 16, "Evv");
	assert_demangles(doubling, doubling);
}

TEST(names_that_would_take_years_to_demangle_stay_as_they_are)
{
	const char *endless = "_RNvMIC1aFGzzzzzzzzzz_EuEu1f";
	u32 overruns = 0;

	for (u32 i = 1; i <= 7; i++) {
		AUTO_FREE char *name = demangle(endless, &overruns);

		assert_string_equal(name, endless);
		assert_int_equal(overruns, MIN(i, 5));
	}
	assert_demangles("_RNvCs1234_4demo5chase", "demo::chase");
}

TEST(kernel_symbols)
{
	static const char text[] = "ffffffff81000000 T first\n"
				   "ffffffff81000000 t alias\n"
				   "ffffffff81000100 D data\n"
				   "ffffffff81000200 T _etext\n"
				   "garbage\n"
				   "ffffffffc0000000 t in_module\t[ext4]\n";
	CLEANUP(scratch_file__remove)
	struct scratch_file file = scratch_file__new(text, strlen(text));
	CLEANUP(kallsyms__free) struct kallsyms kallsyms = {};
	struct kernel_function function;

	kallsyms__init(&kallsyms, file.path);
	kallsyms__prefetch(&kallsyms);
	assert_true(kallsyms__find(&kallsyms, 0xffffffff81000180, &function));
	assert_string_equal(function.name, "first");
	assert_false(kallsyms__find(&kallsyms, 0xffffffff81000280, &function));
	assert_true(kallsyms__find(&kallsyms, 0xffffffffc0000010, &function));
	assert_string_equal(function.module, "[ext4]");
	assert_false(kallsyms__find(&kallsyms, 0xffffffffc0100000, &function));
}
