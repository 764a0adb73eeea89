/* The places that code can be read from, in the form that the decoder takes. */
#pragma once

#include "arch/arch.h"
#include "collect/programs.h"
#include "symbols/binary.h"

/* Each keeps the pointer that it is given. */
struct code_source code_source__of_file(struct binary *file);
struct code_source code_source__of_kernel(struct programs *programs);
struct code_source code_source__of_memory(int *fd, int bits);
struct code_source code_source__of_sample(const struct raw_sample *raw);
