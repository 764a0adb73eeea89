/*
 * Opens DWARF with libdw, in a worker that is never cleaned up but by its end. libdw maps its files
 * and would open whatever paths they name, so it gets only those that we have checked.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/debug_files.h"

/* Limits this process's memory, and keeps libdw from opening files. False if it cannot. */
bool dwarf_files__confine(u64 file_size);
/* `shared_fd` is the file from dwz, or -1. NULL if there is no readable DWARF. */
Dwarf *dwarf_files__open(int fd, int shared_fd);
/* The unit of a .dwo file that a skeleton unit stands for. False if it is not found. */
bool dwarf_files__split_unit(const struct binary *binary, Dwarf_Die *skeleton, Dwarf_Die *split);

/* An attribute, also from the entry's abstract origin or its declaration; or NULL. */
Dwarf_Attribute *die__attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *attribute);
/* The entry to which such an attribute refers. `target` may be `die`. */
bool die__follow(Dwarf_Die *die, unsigned name, Dwarf_Die *target);
/* The value of an attribute, also from the entry's abstract origin; or 0. "" is NULL. */
const char *die__string(Dwarf_Die *die, unsigned name);
u64 die__number(Dwarf_Die *die, unsigned name);
/* The name that its symbol has: the mangled one, or else the plain one; or NULL. */
const char *die__linkage_name(Dwarf_Die *die);
/* A struct, a class or a union. */
bool tag__is_record(int tag);

#define die_for_each_child(child, parent)                                                       \
	for (Dwarf_Die child, *more_ = dwarf_child(parent, &child) == 0 ? &child : NULL; more_; \
	     more_ = dwarf_siblingof(&child, &child) == 0 ? &child : NULL)
