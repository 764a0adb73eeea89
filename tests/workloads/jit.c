/*
 * A JIT compiler that follows the steps in its arguments, and puts all its code at one address.
 *
 *   anonymous, shared, memfd, zero map the code in this way
 *   code D, moved D                write a loop that loads cells+D; `moved` has no-ops first
 *   swap D                         the same with an exchange for the load
 *   short                          write one store, unlike the loop in nearly every byte
 *   caller                         write a function that has a frame, and calls touch()
 *   line NAME, text TEXT           append to the map; in TEXT, @ is the code's address
 *   snapshot                       empty the map
 *   faults N, spin MS              run the code on N new pages, or on `cells` for so long
 *   ready                          print the address of the code
 *   wait, sleep MS, become UID, exec
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

#include "workload.h"

#define CODE_BYTES 64
#define NOPS 24
#define MOV 0x8b
#define XCHG 0x87

char cells[2 * PAGE] __attribute__((aligned(PAGE)));
static unsigned char *code, *writable;

static void map_code(int flags, int fd, size_t size)
{
	int protection = PROT_READ | PROT_EXEC | (fd < 0 || flags & MAP_PRIVATE ? PROT_WRITE : 0);

	code = writable = mmap(NULL, size, protection, flags, fd, 0);
	if (!(protection & PROT_WRITE))
		writable = mmap(NULL, size, PROT_WRITE, flags, fd, 0);
	if (code == MAP_FAILED || writable == MAP_FAILED)
		exit(1);
	/* The first call would fault on the code itself. */
	*writable = 0;
	(void)*(volatile unsigned char *)code;
}

static void write_code(int nops, unsigned char opcode, unsigned char d)
{
	const unsigned char loop[] = {
		0x0f, 0xae,   0x7f, d, /* clflush d(%rdi) */
		0x0f, 0xae,   0xf0,    /* mfence */
		0x0f, 0xae,   0xe8,    /* lfence */
		0x48, opcode, 0x47, d, /* mov or xchg d(%rdi),%rax */
		0x48, 0xff,   0xce,    /* dec %rsi */
		0x75, 0xed,	       /* jne to the start */
		0xc3,
	};

	memset(writable, 0xcc, CODE_BYTES);
	memset(writable, 0x90, nops);
	memcpy(writable + nops, loop, sizeof(loop));
}

static void write_short(void)
{
	static const unsigned char store[] = { 0x88, 0x07, 0xc3 }; /* mov %al,(%rdi); ret */

	memset(writable, 0x90, CODE_BYTES);
	memcpy(writable, store, sizeof(store));
}

KEEP static void touch(volatile char *page)
{
	*page = 1;
}

static void write_caller(void)
{
	/* push %rbp; mov %rsp,%rbp; movabs $touch,%rax; call *%rax; pop %rbp; ret */
	static const char function[] = "\x55\x48\x89\xe5\x48\xb8 address\xff\xd0\x5d\xc3";
	unsigned long callee = (unsigned long)touch;

	memcpy(writable, function, sizeof(function));
	memcpy(writable + strcspn(function, " "), &callee, sizeof(callee));
}

static void write_map(int flags, const char *text)
{
	char path[32], *bytes;
	size_t size;
	FILE *out = open_memstream(&bytes, &size);
	int fd;

	for (; *text; text++) {
		if (*text == '@')
			fprintf(out, "%lx", (unsigned long)code);
		else
			fputc(*text, out);
	}
	fclose(out);
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	fd = open(path, O_WRONLY | O_CREAT | flags, 0644);
	if (write(fd, bytes, size) != (ssize_t)size)
		exit(1);
	close(fd);
	free(bytes);
}

KEEP static void take_faults(long count)
{
	char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	madvise(pages, count * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		((void (*)(char *, long))code)(pages + i * PAGE, 1);
}

static long cpu_milliseconds(void)
{
	return clock() / (CLOCKS_PER_SEC / 1000);
}

KEEP static void spin(long milliseconds)
{
	for (long end = cpu_milliseconds() + milliseconds; cpu_milliseconds() < end;)
		((void (*)(char *, long))code)(cells, 5000);
}

static int memory_file(void)
{
	int fd = memfd_create("doublemapper", 0);

	return ftruncate(fd, PAGE) == 0 ? fd : -1;
}

static int take_plain_step(const char *step)
{
	if (!strcmp(step, "anonymous"))
		map_code(MAP_PRIVATE | MAP_ANONYMOUS, -1, PAGE);
	else if (!strcmp(step, "shared"))
		map_code(MAP_SHARED | MAP_ANONYMOUS, -1, PAGE);
	else if (!strcmp(step, "memfd"))
		map_code(MAP_SHARED, memory_file(), PAGE);
	else if (!strcmp(step, "zero"))
		map_code(MAP_PRIVATE, open("/dev/zero", O_RDONLY), PAGE);
	else if (!strcmp(step, "caller"))
		write_caller();
	else if (!strcmp(step, "short"))
		write_short();
	else if (!strcmp(step, "snapshot"))
		write_map(O_TRUNC, "");
	else if (!strcmp(step, "ready"))
		dprintf(STDOUT_FILENO, "%lx\n", (unsigned long)code);
	else if (!strcmp(step, "wait"))
		wait_for_go();
	else
		return 0;
	return 1;
}

static void take_step(const char *step, const char *text)
{
	long number = strtol(text, NULL, 0);
	char line[256];

	snprintf(line, sizeof(line), "@ %x %s\n", CODE_BYTES, text);
	if (!strcmp(step, "code") || !strcmp(step, "moved"))
		write_code(*step == 'm' ? NOPS : 0, MOV, number);
	else if (!strcmp(step, "swap"))
		write_code(0, XCHG, number);
	else if (!strcmp(step, "line") || !strcmp(step, "text"))
		write_map(O_APPEND, *step == 'l' ? line : text);
	else if (!strcmp(step, "faults"))
		take_faults(number);
	else if (!strcmp(step, "spin"))
		spin(number);
	else if (!strcmp(step, "sleep"))
		usleep(number * 1000);
	else if (strcmp(step, "become") != 0 || setuid(number))
		exit(2);
}

int main(int argc, char **argv)
{
	memset(cells, 1, sizeof(cells));
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "exec"))
			return execv(argv[0], (argv[i] = argv[0], argv + i));
		if (!take_plain_step(argv[i]) && i++)
			take_step(argv[i - 1], argv[i]);
	}
	return 0;
}
