/* Runs statics.c, linked into the program or as a library. */
void fault_on_statics(void);

int main(void)
{
	fault_on_statics();
}
