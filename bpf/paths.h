/* Tells user space where a file is, for when its process is gone before /proc can be asked. */
#pragma once

#include "kernel.h"

#define MAX_PATH_DEPTH 128

struct path_walk {
	struct file_record *record;
	struct dentry *dentry;
	struct mount *mount;
};

static long append_name(__u32 index, struct path_walk *path)
{
	struct file_record *record = path->record;
	struct dentry *dentry = path->dentry;
	struct mount *mount = path->mount;
	struct task_struct *task = current_task();

	if (dentry == BPF_CORE_READ(task, fs, root.dentry) && &mount->mnt == BPF_CORE_READ(task, fs, root.mnt))
		return 1;
	if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		path->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
		path->mount = BPF_CORE_READ(mount, mnt_parent);
		return path->mount == mount;
	}

	long size = bpf_probe_read_kernel_str(&record->names[record->names_size % MAX_PATH], MAX_NAME,
					      BPF_CORE_READ(dentry, d_name.name));

	if (size <= 0 || record->names_size + size >= MAX_PATH)
		return 1;
	record->names_size += size;
	path->dentry = BPF_CORE_READ(dentry, d_parent);
	return path->dentry == dentry;
}

static __always_inline void record_file(struct file *file, struct file_record *record)
{
	struct path_walk path = {
		.record = record,
		.dentry = BPF_CORE_READ(file, f_path.dentry),
		.mount = mount_of(BPF_CORE_READ(file, f_path.mnt)),
	};

	identify_file(file, &record->identity);
	record->names_size = 0;
	bpf_loop(MAX_PATH_DEPTH, append_name, &path, 0);
}
