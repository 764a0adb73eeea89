/*
 * Builds with another FRAME have the same addresses. The frame is filled with an address after a
 * call, so that the other build's rule would find a caller in it.
 */
	.text
	.globl relay
	.type relay, @function
relay:
	.cfi_startproc
	sub $FRAME, %rsp
	.cfi_adjust_cfa_offset FRAME
	lea 2f(%rip), %rax
	mov $FRAME / 8, %ecx
1:	mov %rax, -8(%rsp, %rcx, 8)
	loop 1b
	call *%rdi
	add $FRAME, %rsp
	.cfi_adjust_cfa_offset -FRAME
	ret
	.cfi_endproc
	.size relay, . - relay

	.type decoy, @function
decoy:
	.cfi_startproc
	call *%rdi
2:	ret
	.cfi_endproc
	.size decoy, . - decoy
	.section .note.GNU-stack, "", @progbits
