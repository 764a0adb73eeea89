/* Instruction decoding. The rest of memtrace knows no instruction set; x86_*.c has the one. */
#pragma once

#include "base/vec.h"
#include "recipe.h"

#define MAX_INSTRUCTION_TEXT 256

/* A program, as far as the decoder needs one. Addresses are the program's own. */
struct code_source {
	void *context;
	int bits;
	/* Copies code or constants, and returns how many bytes there were. */
	size_t (*read)(void *context, u64 address, void *buffer, size_t size);
	/* Optional: the bounds of the function around an address. */
	bool (*function)(void *context, u64 address, u64 *start, u64 *end);
	/* Optional: adds the addresses in [start, end) that the program's data point to. */
	void (*pointers_into)(void *context, u64 start, u64 end, vec_u64 *addresses);
};

enum syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL,
};

/* Where an instruction can lead, other than to the next one. */
enum transfer {
	TRANSFER_NONE,
	TRANSFER_JUMP, /* conditional or not */
	TRANSFER_CALL,
	TRANSFER_RETURN,
};

/* What address an instruction has in it. */
enum reference {
	REFERS_TO_NOTHING,
	REFERS_TO_TARGET, /* of a direct branch: the last word of its text */
	REFERS_TO_DATA,
};

/* Code that begins with an instruction. */
struct code_bytes {
	const u8 *bytes;
	size_t size;
	int bits;
	u64 address;
};

struct outline {
	u32 length; /* 0 if it is no instruction */
	enum transfer transfer;
	enum reference refers_to;
	u64 reference;
};

/* A stretch of code, with its instruction boundaries and the branches into it. */
struct flow;

/* Decodes the function [start, end). NULL if it cannot be read. */
struct flow *flow__of_function(const struct code_source *source, u64 start, u64 end);
/*
 * Decodes [start, end), of which only `ip` is known to begin an instruction, or also `start` if
 * `starts_code`. NULL unless the instruction before `ip` is beyond doubt.
 */
struct flow *flow__around(const struct code_source *source, u64 start, u64 end, u64 ip,
			  bool starts_code);
void flow__free(struct flow **flow);

/* The memory that a flow holds. */
size_t flow__footprint(const struct flow *flow);
/* Whether `bytes` equal the flow's wherever the two overlap. */
bool flow__agrees(const struct flow *flow, u64 address, const u8 *bytes, size_t size);
/* Copies the instruction at an address, and returns its length, or 0. */
size_t flow__instruction(const struct flow *flow, u64 address, u8 *bytes);

/*
 * The recipe for a sample at `ip`, where the code runs `bias` above its own addresses. Fills in
 * all but the pid and the code version. False if no instruction starts at `ip`.
 */
bool flow__recipe(const struct flow *flow, u64 ip, u64 bias, struct recipe *recipe);

/* The length of the first instruction in `bytes`, or 0 if there is none. */
size_t arch__instruction_length(const u8 *bytes, size_t size, int bits);
/* How many bytes at the start of an unwind entry belong to the instruction before it. */
size_t arch__lead_in(const u8 *bytes, size_t size);
struct outline arch__outline(struct code_bytes code);
/* Writes the first instruction. False if there is none. */
bool arch__format(struct code_bytes code, enum syntax syntax, char *text, size_t text_size);
/* The GOT slot through which the PLT entry in `bytes` jumps; `got` is the table's address. */
bool arch__plt_slot(const u8 *bytes, size_t size, int bits, u64 address, u64 got, u64 *slot);
/* The instruction set's word size for an ELF machine number, or 0 if it cannot be decoded. */
int arch__bits_of_machine(unsigned machine);
