// go:build cgo

void calledBack(void);

__attribute__((noinline)) void touch_in_c(volatile char *memory, int pages)
{
	for (long page = 0; page < pages; page++)
		memory[page << 12] = 1;
}

void call_back(void)
{
	calledBack();
}
