/* Reset and context switching of the demo firmware on RV32. */

/* A context is a stack pointer, with ra and s0-s11 stored on it. */
#define CONTEXT_BYTES 64
#define MIE_TIMER 0x80

.macro function name
	.section .text.\name, "ax", @progbits
	.global \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

.macro context operation
	\operation ra, 48(sp)
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
	\operation s\n, 4 * \n(sp)
	.endr
.endm

function reset
	/* The timer may end a wfi, but never traps: mstatus keeps interrupts off. */
	.option push
	.option arch, +zicsr
	li t0, MIE_TIMER
	csrw mie, t0
	.option pop
	la sp, boot_stack_top
	la a0, bss_start
	li a1, 0
	la a2, bss_end
	sub a2, a2, a0
	call memset
	call main
	j .
end reset

/* A null frame pointer is where backtraces end. */
function task_entry
	li s0, 0
	call task_start
	j .
end task_entry

function cpu_context_init
	addi a0, a0, -CONTEXT_BYTES
	la t0, task_entry
	sw t0, 48(a0)
	ret
end cpu_context_init

function cpu_context_switch
	addi sp, sp, -CONTEXT_BYTES
	context sw
	sw sp, 0(a0)
	mv sp, a1
	context lw
	addi sp, sp, CONTEXT_BYTES
	ret
end cpu_context_switch
