/* Every execve pays for each mapping and each page that the starter touches. So it has two segments, and its small
 * variables lie together, before the tables that are marked LARGE. */
PHDRS {
    headers PT_PHDR PHDRS;
    code PT_LOAD FILEHDR PHDRS;
    data PT_LOAD;
    dynamic PT_DYNAMIC;
    stack PT_GNU_STACK FLAGS(6);
}
SECTIONS {
    . = SIZEOF_HEADERS;
    .rodata : { *(.rodata*) } :code
    .text : { *(.text*) }
    _etext = .;
    . = ALIGN(4096) + CONSTANT(MAXPAGESIZE);
    .dynamic : { *(.dynamic) } :data :dynamic
    .data : { *(.data*) } :data
    .bss : { *(.bss .bss.[!L]*) }
    .tables : { *(.bss.LARGE) }
}
