/* Function names for a line that has to hold several. */
#pragma once

/* A longer name loses its template arguments. */
#define BRIEF_NAME_WIDTH 56

/* In place: "map<int, T<U> >::at" becomes "map<>::at". Other angle brackets stay. */
void name__drop_template_arguments(char *name);
/* The same, if it is long. Returns `name`. */
char *name__abridge(char *name);
