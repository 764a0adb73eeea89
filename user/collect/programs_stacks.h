/* The BPF object whose programs can walk stacks. It is for programs.c. */
#pragma once

#include <sys/utsname.h>

#include "collect/programs.h"

struct bpf_object;
struct bpf_object_skeleton;

/* Opens that object in place of the skeleton's own, and sizes the maps that only it has. */
bool programs__open_stacks(const struct programs *programs, struct bpf_object_skeleton *skeleton);
/* Once it is loaded: fills in control->vmap_lock. */
bool programs__find_vmap_lock(const struct bpf_object *object, struct control *control);
/* Whether a kernel is too new to take vmap_area_lock when BPF reads user memory. */
bool programs__has_vmap_fix(const struct utsname *system);
