/* Compiles a file into the program. The Makefile must make the object depend on it. */
#pragma once

/* It has a NUL after it, at NAME_end. */
#define EMBED(name, path)                                                                                \
	__asm__(".section .rodata\n" #name ": .incbin \"" path "\"\n" #name "_end: .byte 0\n.previous"); \
	extern const char name[] __attribute__((visibility("hidden"))),                                  \
		name##_end[] __attribute__((visibility("hidden")))
