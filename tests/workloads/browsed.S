/* Code for the browser to show. It is never run. Its lines are in SOURCE, which a test writes. */

.macro	begin name
	.type	"\name", @function
"\name":
.endm

.macro	end name
	.size	"\name", . - "\name"
.endm

	.file	1 SOURCE
	.text
	.globl	main

begin	main
	.loc	1 1
	push	%rbx
	test	%rdi, %rdi
	jz	.Lfar
	.loc	1 2
.Lloop:
	mov	(%rdi), %rax
	add	8(%rdi), %rax
	imul	%rax, %rbx
	dec	%rsi
	jnz	.Lloop
	.loc	1 3
	call	busy
	call	idle
	call	*%rdx
	.loc	1 4
.rept	100
	nop
.endr
	.loc	1 5
.Lfar:
	xor	%eax, %eax
	add	16(%rdi), %rcx
	js	.Lloop
	pop	%rbx
	ret
end	main

begin	busy
	.loc	1 6
	sub	%rcx, %rdx
	bswap	%rdx
	jmp	idle
end	busy

begin	idle
	.loc	1 7
	cpuid
	ret
end	idle

begin	huge
	.loc	1 8
.rept	100000
	inc	%eax
.endr
	rdtsc
	ret
end	huge

	.section .note.GNU-stack, "", @progbits
