/* Copies of one function, for scripted branch records. It is never run, and has no libc. */

.macro	function name
	.globl	\name
	.type	\name, @function
\name:
	xor	%eax, %eax		/* 0 */
1:	mov	(%rdi), %rdx		/* 1 */
	add	%rdx, %rax		/* 2 */
3:	add	$8, %rdi		/* 3 */
	test	%rdx, %rdx		/* 4 */
	js	8f			/* 5 */
	lock incl 4096(%rdi)		/* 6 */
	call	callee			/* 7 */
8:	dec	%rsi			/* 8 */
	jne	1b			/* 9 */
	cmp	$1000, %rax		/* 10 */
	jb	3b			/* 11 */
	ret				/* 12 */
	.size	\name, . - \name
.endm

	.text
.irp	name, loop, lengths, overlap, zeros, newest_zero, outside, backwards, prefix, walk, callee
	function \name
.endr

	.section .note.GNU-stack, "", @progbits
