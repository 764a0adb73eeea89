/*
 * forms LOOP: runs a loop of forms.S, after printing the address of its thread-local variable.
 * forms copied, forms rewritten: run code in anonymous memory, after printing its address.
 */
#include <sys/mman.h>

#include "workload.h"

#define TEMPLATES 3
#define TEMPLATE_BYTES 64

struct loop {
	const char *name;
	void (*run)(void *heap_line, void *static_lines);
};

/* The linker marks the ends of the section that forms.S fills. */
extern const struct loop first_loop[] __asm__("__start_loops");
extern const struct loop end_of_loops[] __asm__("__stop_loops");
extern const char templates[TEMPLATES][TEMPLATE_BYTES];

char cells[PAGE] __attribute__((aligned(PAGE)));
char source[MIB], destination[MIB], wide[64 * MIB];
__thread long per_thread __attribute__((aligned(64)));

static void say_address(const void *address)
{
	printf("%p\n", address);
	fflush(stdout);
}

static int run_copies(int versions)
{
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		return 1;
	say_address(code);
	for (int version = 0;; version = (version + 1) % versions) {
		memcpy(code, templates[version], TEMPLATE_BYTES);
		((void (*)(void *, int))code)(cells, 50000);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	if (strcmp(argv[1], "copied") == 0)
		return run_copies(1);
	if (strcmp(argv[1], "rewritten") == 0)
		return run_copies(TEMPLATES);
	for (const struct loop *loop = first_loop; loop != end_of_loops; loop++) {
		if (strcmp(argv[1], loop->name) == 0) {
			if (strstr(loop->name, "stores"))
				memset(wide, 1, sizeof(wide));
			say_address(&per_thread);
			loop->run(aligned_alloc(64, 64), cells);
		}
	}
	return 2;
}
