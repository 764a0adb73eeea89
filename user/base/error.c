#include "base/error.h"

#include <stdarg.h>

void error__set(struct error *error, bool usage, const char *format, ...)
{
	/* The old message may be among the arguments. */
	char message[sizeof(error->message)];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	memcpy(error->message, message, strlen(message) + 1);
	error->usage = usage;
}
