/*
 * Linked, with --wrap=mmap, into workloads that a timer samples under emulation. QEMU interrupts
 * only between translated blocks, so a sample would never follow a load or a store. But on a page
 * that holds a breakpoint, each instruction is a block, and samples fall after all of them.
 */
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define DEBUG_REGISTERS 4
#define HIDDEN __attribute__((visibility("hidden")))

/* The linker puts these around the code of this program or library. */
HIDDEN extern const char code_start[] __asm__("_init");
HIDDEN extern const char code_end[] __asm__("_fini");
typeof(mmap) real_mmap __asm__("__real_mmap");
HIDDEN typeof(mmap) stepping_mmap __asm__("__wrap_mmap");

static int breakpoints[DEBUG_REGISTERS];
static int count;

static void step_through_page(uintptr_t address)
{
	/* It only counts, so it does no harm if an instruction starts at the page's last byte. */
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = sizeof(attr),
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address | (PAGE - 1),
		.bp_len = HW_BREAKPOINT_LEN_8, /* The kernel's long, also in a 32-bit program. */
		.inherit = 1,
		.exclude_kernel = 1,
	};
	int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);

	if (event < 0 || count == DEBUG_REGISTERS) {
		perror("suite_stepping.c: no breakpoint");
		abort();
	}
	breakpoints[count++] = event;
}

void *stepping_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	void *memory = real_mmap(address, size, protection, flags, fd, offset);

	if (memory != MAP_FAILED && (protection & PROT_EXEC))
		step_through_page((uintptr_t)memory);
	return memory;
}

__attribute__((constructor)) static void set_breakpoints(void)
{
	uintptr_t first = (uintptr_t)code_start / PAGE, last = (uintptr_t)code_end / PAGE;

	for (uintptr_t page = first; page <= last; page++)
		step_through_page(page * PAGE);
	/* This one is in the vDSO. */
	step_through_page((uintptr_t)time);
}

__attribute__((destructor)) static void clear_breakpoints(void)
{
	while (count)
		close(breakpoints[--count]);
}
