/* QEMU's mps2-an385, of which 64 KiB of RAM are used: data, then the heap, then the stack. */
ENTRY(reset)

MEMORY
{
	flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
	ram (rw) : ORIGIN = 0x20000000, LENGTH = 64K
}

SECTIONS
{
	.text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
	.ARM.exidx : { *(.ARM.exidx*) } > flash

	/* QEMU loads these where they run. picolibc's errno is thread-local. */
	.data : { *(.data*) } > ram
	.tbss : ALIGN(8) { thread_data = .; *(.tbss*) } > ram
	.bss : { . += 64; *(.bss*) *(COMMON) } > ram

	__heap_start = ALIGN(8);
	stack_top = ORIGIN(ram) + LENGTH(ram);
	__heap_end = stack_top - 4K;
}
