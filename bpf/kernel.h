/* What the programs read from the kernel's own structures, across the kernels that heapdelta supports. */
#pragma once

#include <linux/bpf.h>
#include <linux/errno.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "arch.h"
#include "vmlinux.h"

#define VM_EXEC 0x4
#define VM_ACCESS_FLAGS 0x7
#define SIGNAL_GROUP_EXIT 0x4
#define MAX_PENDING_RETURNS 64

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct timespec64 {
	long long tv_sec;
	long tv_nsec;
};

struct inode___before_6_7 {
	struct timespec64 i_mtime;
};

struct inode___before_6_11 {
	struct timespec64 __i_mtime;
};

struct mm_rss_stat {
	struct {
		long long counter;
	} count[4];
};

struct mm_struct___before_6_2 {
	struct mm_rss_stat rss_stat;
};

#pragma clang attribute pop

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* The tracer's pid namespace, by inode. */
const volatile __u32 pid_namespace __weak = 0;

/* A task's id as the tracer sees it, or 0 where the tracer cannot see the task. */
static __always_inline __u32 visible_id(struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 deepest = BPF_CORE_READ(pid, level);

	for (__u32 level = 0; level <= 32 && level <= deepest; level++) {
		struct upid *upid = (void *)pid->numbers + (__u64)level * bpf_core_type_size(struct upid);

		if (BPF_CORE_READ(upid, ns, ns.inum) == pid_namespace)
			return BPF_CORE_READ(upid, nr);
	}
	return 0;
}

static __always_inline struct mount *mount_of(struct vfsmount *inner)
{
	return (void *)inner - bpf_core_field_offset(struct mount, mnt);
}

static __always_inline __u32 root_mount_id(void)
{
	struct task_struct *task = current_task();
	struct mount *root = mount_of(BPF_CORE_READ(task, fs, root.mnt));

	return BPF_CORE_READ(root, mnt_id);
}

enum page_kind { PAGES_OF_FILES, PAGES_ANONYMOUS, PAGES_SHARED = 3 };

/* The kernel's running count. CO-RE wants a constant index. */
#define resident_pages(mm, kind)                                                                      \
	(bpf_core_type_exists(struct mm_rss_stat) ?                                                   \
		 BPF_CORE_READ((struct mm_struct___before_6_2 *)(mm), rss_stat.count[kind].counter) : \
		 BPF_CORE_READ(mm, rss_stat[kind].count))

/* Both are -1 without an address space. */
static __always_inline void read_resident(struct mm_struct *mm, struct marker_details *details)
{
	__s64 shared = resident_pages(mm, PAGES_OF_FILES) + resident_pages(mm, PAGES_SHARED);
	__s64 all = shared + resident_pages(mm, PAGES_ANONYMOUS);

	details->rss_bytes = !mm ? -1 : all < 0 ? 0 : all << PAGE_SHIFT;
	details->file_bytes = !mm ? -1 : shared < 0 ? 0 : shared << PAGE_SHIFT;
}

static __always_inline void identify_file(struct file *file, struct file_identity *identity)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	struct inode___before_6_11 *older = (void *)inode;
	struct inode___before_6_7 *oldest = (void *)inode;

	identity->size = BPF_CORE_READ(inode, i_size);
	identity->inode = BPF_CORE_READ(inode, i_ino);
	if (bpf_core_field_exists(inode->i_mtime_sec)) {
		identity->mtime_s = BPF_CORE_READ(inode, i_mtime_sec);
		identity->mtime_ns = BPF_CORE_READ(inode, i_mtime_nsec);
	} else if (bpf_core_field_exists(older->__i_mtime)) {
		identity->mtime_s = BPF_CORE_READ(older, __i_mtime.tv_sec);
		identity->mtime_ns = BPF_CORE_READ(older, __i_mtime.tv_nsec);
	} else {
		identity->mtime_s = BPF_CORE_READ(oldest, i_mtime.tv_sec);
		identity->mtime_ns = BPF_CORE_READ(oldest, i_mtime.tv_nsec);
	}
}

/* A pending return probe, anyone's, has put a trampoline's address in the slot. The kernel kept the true one. */
__weak __u64 true_return_address(__u64 slot, __u64 stored)
{
	struct task_struct *task = current_task();

	if (stored != BPF_CORE_READ(task, mm, uprobes_state.xol_area, vaddr))
		return stored;

	struct return_instance *pending = BPF_CORE_READ(task, utask, return_instances);

	for (int i = 0; i < MAX_PENDING_RETURNS && pending; i++) {
		if (BPF_CORE_READ(pending, stack) == slot)
			return BPF_CORE_READ(pending, orig_ret_vaddr);
		pending = BPF_CORE_READ(pending, next);
	}
	return stored;
}

/* Yields 0 where the address is not mapped. Only a sleepable program may call it. */
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;

	bpf_copy_from_user(&word, sizeof(word), (void *)address);
	return word;
}
