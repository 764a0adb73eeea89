/* What a binary calls its addresses, as programmers wrote it. The names are the profile's. */
#pragma once

#include "enrich/enrich.h"
#include "symbols/symbol_table.h"

#define PLT_SUFFIX "@plt"
#define GOT_SUFFIX "@got"

struct name {
	const char *readable; /* NULL if it has none */
	const char *module;   /* of the kernel, if any */
	const char *linkage;  /* NULL unless it is mangled */
};

/* An entry of enricher.names. */
struct known_name {
	struct name_key {
		u64 start;
		u32 name;
		u32 binary;
	} key;
	struct name name;
};

struct name names__of_symbol(struct enricher *enricher, struct binary *binary,
			     const struct symbol *symbol);
/* The function, PLT entry or unwind entry around an address. False if there is none. */
bool names__function(struct enricher *enricher, struct binary *binary, u64 address,
		     struct name *name, struct range *bounds);
/* For any address of code or data, or a slot of the GOT. */
struct label names__label(struct enricher *enricher, struct binary *binary, u64 address);
