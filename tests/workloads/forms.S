/*
 * One endless loop for each form of access. Each starts with %rdi at a line of the heap and %rsi
 * at `cells`. A load waits because its line was just flushed; a store does not wait, so it is
 * repeated until the loop is little else.
 */

.macro	begin name
	.pushsection .rodata
.Lname\@:
	.asciz	"\name"
	.popsection
	.pushsection loops, "aw"
	.quad	.Lname\@, \name
	.popsection
	.balign	64
	.type	\name, @function
\name:
#ifndef NO_UNWIND_TABLES
	.cfi_startproc
#endif
.endm

.macro	end name
	jmp	1b
#ifndef NO_UNWIND_TABLES
	.cfi_endproc
#endif
	.size	\name, . - \name
.endm

.macro	evict address:vararg
	clflush	\address
	mfence
	lfence
.endm

/* A loop in which one instruction misses, on the second line of `cells`. */
.macro	missing name, instruction:vararg
begin	\name
	mov	$20, %ecx
1:	evict	cells+64(%rip)
	\instruction
end	\name
.endm

.macro	repeated name, instruction:vararg
begin	\name
1:	.rept	32
	\instruction
	.endr
end	\name
.endm

	.text

missing	rip_relative, mov cells+72(%rip), %rax
missing	rip_relative_with_immediate, imul $1000, cells+72(%rip), %rax
missing	scaled_index, movzbl -7(%rsi,%rcx,4), %eax
missing	read_modify_write, addq $1, 72(%rsi)
missing	lock_add, lock addq $1, 72(%rsi)
missing	lock_cmpxchg, lock cmpxchg %rdx, 72(%rsi)
missing	exchange, xchg %rax, 72(%rsi)
missing	sse_load, movups 72(%rsi), %xmm0
missing	avx_load, vaddps 72(%rsi), %ymm1, %ymm0
repeated plain_store, movl $1, cells+72(%rip)
repeated sse_store, movups %xmm0, 72(%rsi)
repeated avx_store, vmovdqu %ymm0, 72(%rsi)

begin	fused_falling_through
1:	evict	72(%rsi)
	cmp	%rdi, 72(%rsi)
	je	2f
	inc	%rax
	jmp	1b
2:	ud2
end	fused_falling_through

/* Its samples land on the loop's head, so neither a call nor the closing jump may lead there. */
begin	fused_closing_the_loop
	nop
2:	evict	72(%rsi)
	cmp	%rdi, 72(%rsi)
	jne	2b
1:	ud2
end	fused_closing_the_loop

begin	base_copied
	lea	64(%rsi), %rdx
1:	evict	72(%rsi)
	mov	%rdx, %rax
	mov	8(%rax), %rax
end	base_copied

begin	thread_local
	mov	%fs:0, %rdx
1:	evict	per_thread@tpoff(%rdx)
	mov	%fs:per_thread@tpoff, %rax
end	thread_local

/* These two move the stack into `cells`, so that its slots have names. */
begin	pushes
1:	lea	2048(%rsi), %rsp
	.rept	32
	push	%rax
	.endr
end	pushes

begin	pop_register
1:	lea	72(%rsi), %rsp
	evict	(%rsp)
	pop	%rax
end	pop_register

begin	copy_string
1:	lea	source(%rip), %rsi
	lea	destination(%rip), %rdi
	mov	$1 << 20, %ecx
	rep movsb
end	copy_string

begin	no_access
1:	.rept	16
	lea	8(%rsi,%rax,2), %rax
	nopw	8(%rsi,%rax,1)
	.endr
end	no_access

/* The cell points to itself. */
begin	base_overwritten
	lea	72(%rsi), %rax
	mov	%rax, (%rax)
1:	evict	(%rax)
	mov	(%rax), %rax
end	base_overwritten

/* p->next->val: p is static, next is on the heap, and val looks like a static address. */
begin	next_value
	mov	%rdi, (%rsi)
	lea	source(%rip), %rax
	mov	%rax, (%rdi)
1:	evict	(%rdi)
	mov	(%rsi), %rax
	mov	(%rax), %rax
end	next_value

/* p = p->child->parent: the value does come round, but through another load. */
begin	child_and_parent
	mov	%rdi, 8(%rsi)
	mov	%rsi, 16(%rdi)
	mov	%rsi, %rax
1:	evict	(%rsi)
	evict	(%rdi)
	mov	8(%rax), %rax
	mov	16(%rax), %rax
end	child_and_parent

begin	two_loads
1:	evict	72(%rsi)
	mov	72(%rsi), %rax
	evict	200(%rsi)
	mov	200(%rsi), %rdx
end	two_loads

begin	load_add_store
1:	evict	72(%rsi)
	mov	72(%rsi), %rax
	add	$3, %rax
	mov	%rax, 72(%rsi)
end	load_add_store

/* The second address depends on the first load, whose value is 0. */
begin	members_of_one_line
1:	evict	72(%rsi)
	mov	72(%rsi), %rax
	mov	96(%rsi,%rax), %rdx
end	members_of_one_line

begin	cache_hits
	xor	%eax, %eax
1:	.rept	8
	mov	72(%rsi,%rax), %rdx
	mov	72(%rsi,%rdx), %rax
	.endr
end	cache_hits

begin	missing_and_hot_stores
	lea	wide(%rip), %rdi
1:	imul	$1664525, %edx, %edx
	add	$1013904223, %edx
	mov	%edx, %eax
	shr	$6, %eax
	mov	%dl, (%rdi,%rax)
	mov	%dl, 72(%rsi)
end	missing_and_hot_stores

/* Leaves 0 or 1 in %rax, at random. */
.macro	toss
	imul	$1664525, %edx, %edx
	add	$1013904223, %edx
	mov	%edx, %eax
	shr	$31, %eax
.endm

/* The load never runs, but it stands just before the branch's target. */
begin	mispredicted
1:	toss
	test	%eax, %eax
	jz	2f
	jmp	1b
	mov	(%rsi), %r8
2:	inc	%r9
end	mispredicted

/* A switch whose even cases never run. Each is a load that falls through to the next case. */
.macro	cases name
.L\name\()0:
	mov	(%rsi), %r8
.L\name\()1:
	inc	%r9
	jmp	1b
.L\name\()2:
	mov	8(%rsi), %r8
.L\name\()3:
	dec	%r9
.endm

/*
 * On Zen 5 a jump through a register leaves no sample at its target, unless it retires with a
 * slow instruction that the target waits for. Half of the turns have one.
 */
begin	relative_table
	lea	.Loffsets(%rip), %rdi
1:	toss
	test	$1 << 20, %edx
	jz	2f
	.rept	16
	imul	%r9, %r9
	.endr
2:	movslq	4(%rdi,%rax,8), %rax
	add	%rdi, %rax
	jmp	*%rax
	cases	relative
end	relative_table

begin	computed_goto
	lea	.Llabels(%rip), %rdi
1:	toss
	lea	1(%rax,%rax), %eax
	jmp	*(%rdi,%rax,8)
	cases	computed
end	computed_goto

#ifndef __PIE__
begin	absolute_table
1:	toss
	lea	1(%rax,%rax), %eax
	jmp	*.Laddresses(,%rax,8)
	cases	absolute
end	absolute_table

	.section .rodata
	.balign	8
.Laddresses:
	.quad	.Labsolute0, .Labsolute1, .Labsolute2, .Labsolute3
#endif

	.section .rodata
	.balign	4
.Loffsets:
	.long	.Lrelative0 - .Loffsets, .Lrelative1 - .Loffsets
	.long	.Lrelative2 - .Loffsets, .Lrelative3 - .Loffsets

	.section .data.rel.ro, "aw"
	.balign	8
.Llabels:
	.quad	.Lcomputed0, .Lcomputed1, .Lcomputed2, .Lcomputed3

/* Functions to copy, (cells, turns), 64 bytes each. They differ in one instruction. */
.macro	template instruction:vararg
	.balign	64
1:	evict	64(%rdi)
	\instruction
	dec	%esi
	jnz	1b
	ret
.endm

	.section .rodata
	.balign	64
	.globl	templates
templates:
	template mov 72(%rdi), %rax
	template add %rax, 80(%rdi)
	template lea 88(%rdi), %rax
	.balign	64

	.section .note.GNU-stack, "", @progbits
