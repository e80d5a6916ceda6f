/* Compiles a file into the program, as a string. The Makefile must make the object depend on it. */
#pragma once

#define EMBED(name, path)                                                                 \
	__asm__(".section .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.previous"); \
	extern const char name[] __attribute__((visibility("hidden")))
