/* Constants for x86-64. */
#pragma once

#include <elf.h>

#define ELF_MACHINE EM_X86_64
#define NOP_OPCODE 0x90
#define SYSCALL_URETPROBE 335
#define SYSCALL_NUMBER_OFFSET (15 * 8) /* of orig_rax, for PTRACE_PEEKUSER */
#define RELOCATION_RELATIVE R_X86_64_RELATIVE
#define RELOCATION_RESOLVED R_X86_64_IRELATIVE
#define RELOCATION_IS_IMPORT(type) ((type) == R_X86_64_JUMP_SLOT || (type) == R_X86_64_GLOB_DAT)
