/* The x86-64 calling convention, as a probe sees it. */
#pragma once

#include <asm/ptrace.h>

#include "shared.h"

#define PAGE_SHIFT 12
#define PAGE_SIZE (1ull << PAGE_SHIFT)
#define RETURN_ADDRESS_SIZE 8

static __always_inline void arch_arguments(const struct pt_regs *regs, __u64 *arguments)
{
	arguments[0] = regs->rdi;
	arguments[1] = regs->rsi;
	arguments[2] = regs->rdx;
	arguments[3] = regs->rcx;
	arguments[4] = regs->r8;
	arguments[5] = regs->r9;
}

#define arch_result(regs) ((regs)->rax)
#define arch_pc(regs) ((regs)->rip)
#define arch_sp(regs) ((regs)->rsp)
#define arch_bp(regs) ((regs)->rbp)
#define arch_bx(regs) ((regs)->rbx)

/* What pthread_self() returns, in glibc and musl. */
#define arch_thread_pointer(task) BPF_CORE_READ(task, thread.fsbase)
