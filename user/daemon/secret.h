/* Tokens and passwords, which come from files so that no command line shows them. */
#pragma once

#include "base/error.h"

#define MAX_SECRET_BYTES 4096

/* The file's one line, trimmed; NULL if it cannot. No error quotes the file's text. */
char *secret__read(const char *path, const char *option, struct error *error);
/* The time that this takes tells nothing of the secret. */
bool secret__matches(const char *secret, const char *offered);
void secret__free(char **secret);
