/* Has the kernel name one of its addresses. It is run by hand, and attached to nothing. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

#include "kernel_names.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

char answer[KERNEL_NAME_BYTES] = {};

SEC("raw_tp")
int mt_name_kernel(struct bpf_raw_tracepoint_args *ctx)
{
	static const char format[] = "%pS";
	__u64 address = ctx->args[0];

	return bpf_snprintf(answer, sizeof(answer), format, &address, sizeof(address)) > 0;
}
