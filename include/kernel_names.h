/* What bpf/kernel_names.bpf.c and its user share. */
#pragma once

/* The kernel's longest name has 512 bytes. An offset, a size and a module follow it. */
#define KERNEL_NAME_BYTES 640
