/* wide: 1,500 instructions of touch() take one fault each. */
#include <stddef.h>
#include <sys/mman.h>

#define INSTRUCTIONS 1500
#define TEXT(number) #number
#define REPEAT(count) ".rept " TEXT(count) "\n"

__attribute__((noinline)) static void touch(char *page)
{
	__asm__ volatile(REPEAT(INSTRUCTIONS) "movb $1, (%0)\n add $4096, %0\n .endr"
			 : "+r"(page)
			 :
			 : "memory");
}

int main(void)
{
	size_t size = INSTRUCTIONS * 4096UL;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return 1;
	madvise(pages, size, MADV_NOHUGEPAGE);
	touch(pages);
	return 0;
}
