/* DWARF's numbers for the x86-64 registers that unwinding needs. */
#pragma once

#define DWARF_BX 3 /* the loader's lazy-binding and TLS trampolines keep their frame in it */
#define DWARF_BP 6
#define DWARF_SP 7
#define DWARF_RA 16
