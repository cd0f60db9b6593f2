/* The demo firmware on QEMU's mps2-an385. Code starts at address 0, as on many real parts. */
ENTRY(reset)

MEMORY
{
	flash (rx) : ORIGIN = 0x00000000, LENGTH = 256K
	ram (rw) : ORIGIN = 0x20000000, LENGTH = 320K
}

SECTIONS
{
	.text : { KEEP(*(.vectors)) *(.text*) } > flash
	.rodata : { *(.rodata*) } > flash
	.ARM.extab : { *(.ARM.extab*) } > flash
	.ARM.exidx : { exidx_start = .; *(.ARM.exidx*) exidx_end = .; } > flash

	.data : ALIGN(4) { data_start = .; *(.data*) . = ALIGN(4); data_end = .; } > ram AT > flash
	data_image = LOADADDR(.data);
	.bss (NOLOAD) : { bss_start = .; *(.bss*) bss_end = .; } > ram
	boot_stack_top = ORIGIN(ram) + LENGTH(ram);
}
