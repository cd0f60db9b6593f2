/* Reset and context switching of the demo firmware on Cortex-M. */
	.syntax unified
	.thumb

/* Backtraces end before any function that is declared with this. */
.macro function name
	.section .text.\name, "ax", %progbits
	.global \name
	.type \name, %function
\name:
	.fnstart
	.cantunwind
.endm

.macro end name
	.fnend
	.size \name, . - \name
.endm

	.section .vectors, "a", %progbits
	.word boot_stack_top
	.word reset
	.rept 14
	.word halt
	.endr

function reset
	cpsid i
	ldr r0, =data_start
	ldr r1, =data_image
	ldr r2, =data_end
	subs r2, r2, r0
	bl memcpy
	ldr r0, =bss_start
	movs r1, #0
	ldr r2, =bss_end
	subs r2, r2, r0
	bl memset
	bl main
	b halt
end reset

function halt
	wfi
	b halt
end halt

function task_entry
	bl task_start
	b halt
end task_entry

/* A context is a stack pointer, with r4-r11 and the address to continue at pushed on it. */
function cpu_context_init
	ldr r1, =task_entry
	str r1, [r0, #-4]
	subs r0, #36
	bx lr
end cpu_context_init

function cpu_context_switch
	push {r4-r11, lr}
	str sp, [r0]
	mov sp, r1
	pop {r4-r11, pc}
end cpu_context_switch

/* Hands unwind() the caller's r0-r15, of which it needs r4-r11, sp and pc. */
function cpu_backtrace
	mov r12, sp
	push {r4, lr}
	push {lr}
	push {r12, lr}
	push {r0-r12}
	mov r3, sp
	bl unwind
	add sp, #64
	pop {r4, pc}
end cpu_backtrace

/* The unwind tables name the routines that C++ exceptions would need. Nothing calls them. */
	.global __aeabi_unwind_cpp_pr0, __aeabi_unwind_cpp_pr1
	.set __aeabi_unwind_cpp_pr0, 0
	.set __aeabi_unwind_cpp_pr1, 0
