/* The performance monitoring units that sysfs lists. */
#pragma once

#include "base/base.h"

/* The name of the hardware that samples memory accesses here, or NULL if there is none. */
const char *pmu__memory_sampler(void);
/* Whether this is a virtual machine, whose hypervisor decides what PMU it has. */
bool pmu__in_virtual_machine(void);
