/* The demo firmware on QEMU's virt board, which loads the whole image afresh at each reset. */
ENTRY(reset)

MEMORY
{
	rom (rx) : ORIGIN = 0x80000000, LENGTH = 256K
	ram (rw) : ORIGIN = 0x80040000, LENGTH = 320K
}

SECTIONS
{
	.text : { KEEP(*(.text.reset)) *(.text*) } > rom
	.rodata : { *(.rodata* .srodata*) } > rom

	.data : { *(.data* .sdata*) } > ram
	.bss (NOLOAD) : { bss_start = .; *(.sbss* .bss*) bss_end = .; } > ram
	boot_stack_top = ORIGIN(ram) + LENGTH(ram);
}
