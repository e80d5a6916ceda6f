/*
 * Markers for heapdelta, from C and C++. There is nothing to link.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef HEAPDELTA_H
#define HEAPDELTA_H

/*
 * Places a marker with this label. It is safe in any thread and in a signal handler, and allocates nothing.
 * While nothing traces the program it is one nop instruction.
 *
 * The nop's address goes into an ELF note, which survives strip. The note's layout is fixed: the owner
 * "heapdelta", the type 1, and one 64-bit address, at which the label is in rdi.
 */
static __inline__ __attribute__((__always_inline__)) void heapdelta_mark(const char *label)
{
#if defined(__linux__) && defined(__x86_64__) && defined(__LP64__)
	__asm__ __volatile__("731: nop\n"
			     ".pushsection .note.heapdelta, \"?\", @note\n"
			     ".balign 4\n"
			     ".4byte 10, 8, 1\n"
			     ".asciz \"heapdelta\"\n"
			     ".balign 4\n"
			     ".8byte 731b\n"
			     ".popsection"
			     :
			     : "D"(label)
			     : "memory");
#else
	(void)label;
#endif
}

#endif
