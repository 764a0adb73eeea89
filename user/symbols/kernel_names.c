#include "symbols/kernel_names.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "base/file.h"
#include "base/text.h"
#include "kernel_names.skel.h"

#define BPF_TAG_DIGITS 16

struct kernel_names {
	struct kernel_names_bpf *skeleton;
};

bool kernel_names__are_public(void)
{
	AUTO_FCLOSE FILE *file = file__open(RUNNING_KALLSYMS);
	char line[BUFSIZ], *type;

	/* Symbols that are no code come first, and some of those are at 0. */
	while (file && fgets(line, sizeof(line), file)) {
		u64 address = strtoull(line, &type, 16);

		if (address || text__starts_with(type, " T "))
			return address != 0;
	}
	return false;
}

struct kernel_names *kernel_names__open(void)
{
	struct kernel_names *names = NEW(struct kernel_names);

	names->skeleton = kernel_names_bpf__open_and_load();
	if (!names->skeleton)
		kernel_names__close(&names);
	return names;
}

void kernel_names__close(struct kernel_names **names)
{
	if (*names)
		kernel_names_bpf__destroy((*names)->skeleton);
	free(*names);
	*names = NULL;
}

static bool is_numbered(const char *name, const char *prefix, const char *digits, size_t least)
{
	return text__starts_with(name, prefix) && strspn(name + strlen(prefix), digits) >= least;
}

/* /proc/kallsyms gives these a module, and %pS does not. */
static bool is_bpf_code(const char *name)
{
	return is_numbered(name, "bpf_prog_", "0123456789abcdef", BPF_TAG_DIGITS) ||
	       is_numbered(name, "bpf_trampoline_", DECIMAL_DIGITS, 1);
}

/* It is "NAME+0xOFFSET/0xSIZE", and " [MODULE]" if there is one; or else a bare address. */
bool kernel_names__parse(char *text, u64 address, struct kernel_function *function)
{
	char *plus = strchr(text, '+'), *at;
	u64 offset, size;

	if (!plus || plus == text)
		return false;
	*plus = '\0';
	offset = strtoull(plus + 1, &at, 16);
	size = *at == '/' ? strtoull(at + 1, &at, 16) : 0;
	if (offset >= size || size > UINT32_MAX)
		return false;
	*function = (struct kernel_function){ address - offset, size, text, NULL };
	if (text__starts_with(at, " ["))
		function->module = at + 1;
	else if (is_bpf_code(text))
		function->module = BPF_MODULE;
	return true;
}

bool kernel_names__find(struct kernel_names *names, u64 address, struct kernel_function *function)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
	int program = bpf_program__fd(names->skeleton->progs.mt_name_kernel);

	return bpf_prog_test_run_opts(program, &run) == 0 && run.retval &&
	       kernel_names__parse(names->skeleton->bss->answer, address, function);
}
