/* Prints a small Go program for each layout of the table. They have one size. */
#include "../unit/go_image.h"

int main(void)
{
	for (enum go_layout layout = GO_1_2; layout <= GO_1_20; layout++) {
		struct go_image image = image_of(layout);

		fwrite(image.bytes, sizeof(image.bytes), 1, stdout);
	}
	return 0;
}
