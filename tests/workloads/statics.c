/*
 * Touches a variable in each of .data, .bss and .rodata, each from its own function. Part of a
 * program or a library; -DPREFIX=name tells two libraries of one layout apart.
 */
#include "refault.h"

#ifndef PREFIX
#define PREFIX own
#endif
#define PASTE(prefix, name) prefix##_##name
#define JOIN(prefix, name) PASTE(prefix, name)
#define NAME(name) JOIN(PREFIX, name)

char NAME(data)[PAGE] __attribute__((aligned(PAGE))) = { 1 };
static char NAME(bss)[PAGE] __attribute__((aligned(PAGE)));
const char NAME(rodata)[PAGE] __attribute__((aligned(PAGE))) = { 1 };

KEEP void NAME(touch_data)(void)
{
	REFAULT_BY_WRITING(NAME(data));
}

KEEP static void NAME(touch_bss)(void)
{
	REFAULT_BY_WRITING(NAME(bss));
}

KEEP void NAME(touch_rodata)(void)
{
	REFAULT_BY_READING(NAME(rodata));
}

KEEP static void NAME(count)(void)
{
	for (int i = 0; i < 2000000; i++)
		__atomic_fetch_add(&NAME(bss)[OFFSET], 1, __ATOMIC_SEQ_CST);
}

void fault_on_statics(void)
{
	NAME(touch_data)();
	NAME(touch_bss)();
	NAME(touch_rodata)();
}

void stall_on_statics(void)
{
	NAME(count)();
}
