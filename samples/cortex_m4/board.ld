/* Flash and RAM of a small microcontroller, where qemu's mps2-an386 has memory. It has no heap, so a program
   that needs one does not link. The weights would not fit into its RAM. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = 64K
  ram (rw) : ORIGIN = 0x20000000, LENGTH = 8K
}

SECTIONS {
  .text : {
    LONG(ORIGIN(ram) + LENGTH(ram)) /* the stack */
    KEEP(*(.vectors)) *(.text*) *(.rodata*)
  } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  data_in_flash = LOADADDR(.data);
  .bss : { bss_start = .; *(.bss*) bss_end = .; } > ram
}
