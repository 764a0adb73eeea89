/* Stands in for a recorded program that is not at hand: every byte is an instruction. */

.macro	function
	.type	nops\@, @function
nops\@:
	.fill	1024, 1, 0x90
	.size	nops\@, . - nops\@
.endm

	.text
.rept	128
	function
.endr

	.section .note.GNU-stack, "", @progbits
