#if defined(__arm__) || defined(__aarch64__)
#define CALL bl
#elif defined(__XTENSA__)
#define CALL call0
#else
#define CALL call
#endif

#ifdef __thumb__
	.syntax unified
	.thumb
#endif

#ifdef VECTORS_IN_TEXT
	.text
#else
	.section .vectors, "a"
#endif
	.type vectors, %object
vectors:
	.fill 16, 4, 0
	.size vectors, . - vectors

	.text
	.balign 4
	.globl assembled
#ifndef BARE_LABEL
	.type assembled, %function
#endif
assembled: // function: assembled
	nop
	CALL site_17
	nop
	CALL site_18
	nop
#ifndef BARE_LABEL
	.size assembled, . - assembled
#endif
