/*
 * Builds with another FRAME have the same addresses. The frame is filled with an address after a
 * call, so that the other build's rule would find a caller in it.
 *
 * With DAMAGE, that directive spoils its unwind entry, and the filler is code that follows no call.
 * With OBSCURE, its instructions do not tell the size of its frame either.
 */
	.text
	.globl relay
	.type relay, @function
relay:
	.cfi_startproc
	sub $FRAME, %rsp
	.cfi_adjust_cfa_offset FRAME
#ifdef DAMAGE
	DAMAGE
	lea 3f(%rip), %rax
#else
	lea 2f(%rip), %rax
#endif
	mov $FRAME / 8, %ecx
1:	mov %rax, -8(%rsp, %rcx, 8)
	loop 1b
	call *%rdi
#ifdef OBSCURE
	mov $FRAME, %ecx
	add %rcx, %rsp
#else
	add $FRAME, %rsp
#endif
	.cfi_adjust_cfa_offset -FRAME
	ret
	.cfi_endproc
	.size relay, . - relay

	.type decoy, @function
decoy:
	.cfi_startproc
	call *%rdi
2:	.fill 8, 1, 0x90
3:	ret
	.cfi_endproc
	.size decoy, . - decoy
	.section .note.GNU-stack, "", @progbits
