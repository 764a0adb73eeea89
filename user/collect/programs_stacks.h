/* The BPF object whose programs can walk stacks. It is for programs.c. */
#pragma once

#include "collect/programs.h"

struct bpf_object;
struct bpf_object_skeleton;

/* Opens that object in place of the skeleton's own, and sizes the maps that only it has. */
bool programs__open_stacks(const struct programs *programs, struct bpf_object_skeleton *skeleton);
/* Once it is loaded: fills in control->vmap_lock. */
bool programs__find_vmap_lock(const struct bpf_object *object);
