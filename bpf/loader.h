/* The loader's probe: holds the thread until the new libraries are probed, or else reports them. */
#pragma once

#include <asm/signal.h>

#include "modules.h"

/* Offsets in the loader's public structures, from <link.h>. */
enum { R_DEBUG_MAP = 8, R_DEBUG_STATE = 24, LINK_MAP_DYNAMIC = 16, LINK_MAP_NEXT = 24 };

enum { RT_CONSISTENT, RT_ADD };

/* From a thread id, as the tracer sees it, to the signal that was raised to hold that thread. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, __u32);
	__type(value, struct hold_note);
} holds SEC(".maps");

/*
 * Stops the thread, under ptrace. The signal is one that is ignored by default, so it does no harm if the tracer
 * dies, and one that the thread has not blocked, so it is never left pending for the program to find.
 */
__noinline int hold_thread(void)
{
	struct task_struct *task = current_task();
	__u64 unblocked = ~BPF_CORE_READ(task, blocked.sig[0]) << 1;
	__u32 signal = unblocked >> SIGWINCH & 1 ? SIGWINCH : unblocked >> SIGURG & 1 ? SIGURG : 0;

	if (!signal || !BPF_CORE_READ(task, ptrace))
		return false;

	struct hold_note note = { signal, current_pid() };
	__u32 id = visible_id(task);

	if (!bpf_map_update_elem(&holds, &id, &note, BPF_ANY) && !bpf_send_signal_thread(signal))
		return true;
	bpf_map_delete_elem(&holds, &id);
	return false;
}

/* The one at walk.link_map. */
static __always_inline bool report_library(struct thread *t)
{
	struct walk *w = &t->walk;
	__u64 dynamic = user_word(w->link_map + LINK_MAP_DYNAMIC);

	if (!dynamic)
		return true;
	if (!find_vma(t, dynamic))
		return false;
	if (!w->vma.file) /* the vDSO */
		return true;
	know_module(t);

	struct loaded_event event = { EVENT_LOADED, bpf_ktime_get_ns(), current_pid(), t->image, w->identity };

	return known_module(w) && !bpf_ringbuf_output(&ring, &event, sizeof(event), BPF_RB_NO_WAKEUP);
}

struct list_walk {
	struct thread *thread;
	bool held;
};

static long visit_library(__u32 index, struct list_walk *list)
{
	struct thread *t = list->thread;
	struct image *image = image_by_id(t->image);

	if (!image || !t->walk.link_map)
		return 1;
	if (t->walk.libraries++ >= image->libraries && !list->held && !report_library(t))
		image->unreported = true;
	t->walk.link_map = user_word(t->walk.link_map + LINK_MAP_NEXT);
	return 0;
}

/* A library may be gone again before user space can look, so it is told of those that have joined the list's end. */
__noinline int libraries_changed(struct thread *t)
{
	struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image)
		return 0;

	__u64 r_debug = t->hit.pc + t->hit.probe.r_debug;
	__u32 earlier_state = image->loader_state;

	if (t->hit.probe.flags & PROBE_LIST_POINTER)
		r_debug = user_word(r_debug);
	image->loader_state = t->hit.probe.r_debug ? user_word(r_debug + R_DEBUG_STATE) : RT_CONSISTENT;
	/* dlopen is only beginning. The loader calls again before any new code runs, and one hold is enough. */
	if (image->held && image->loader_calls >= 2 && earlier_state == RT_CONSISTENT && image->loader_state == RT_ADD)
		return 0;
	__sync_fetch_and_add(&image->loads, 1);
	/* The program's first libraries go in before the loader, which is in the list already. */
	if (++image->loader_calls <= 2)
		image->libraries = 0;

	struct list_walk list = { t, image->held && hold_thread() };

	t->walk.libraries = 0;
	t->walk.link_map = t->hit.probe.r_debug ? user_word(r_debug + R_DEBUG_MAP) : 0;
	if (!t->walk.link_map && !list.held)
		image->unreported = true;
	bpf_loop(MAX_MODULES, visit_library, &list, 0);
	if (t->walk.libraries < image->libraries && image->unreported)
		count(t->image, COUNT_LIBRARY_LOST);
	image->libraries = t->walk.libraries;
	if (!list.held) {
		__sync_fetch_and_add(&image->unheld_loads, 1);
		notify_tracer();
	}
	return 0;
}
