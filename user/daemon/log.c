#include "daemon/log.h"

#include <stdarg.h>

void log__say(const struct log *log, const char *format, ...)
{
	char sentence[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence, sizeof(sentence), format, arguments);
	va_end(arguments);
	log->write(sentence);
}
