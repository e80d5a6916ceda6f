/*
 * Reads a thread's Python frames. The native walk asks for them each time it passes the interpreter's loop, so both
 * kinds come in their true order, and a thread that runs no Python pays nothing.
 */
#pragma once

#include "python_code.h"
#include "stack_window.h"

#define THREAD_STATE_COPY 192
#define FRAME_COPY 112
#define REFERENCE_TAGS 7
#define SEARCH_TRIES 3

/* Whether `state` is this thread's, and is running something. It need not hold the GIL. */
__noinline int read_thread_state(struct thread *t, struct python_thread *p)
{
	if (!t || !p)
		return false;

	const struct python_layout *layout = &p->build.layout;

	if (!copy_object(p, p->state, THREAD_STATE_COPY) || object_word(p, layout->thread_id) != p->self ||
	    object_word(p, layout->thread_interpreter) != p->interpreter)
		return false;
	p->frame = object_word(p, layout->thread_frame);
	if (layout->has_cframe) {
		__u64 slot = p->frame + layout->cframe_frame, offset = slot - t->walk.window_start;

		p->frame = offset < t->walk.window_size ? window_word(t, offset) : user_word(slot);
	}
	p->is_idle |= !p->frame;
	return p->frame != 0;
}

/* A failed copy leaves zeros, which end the list. */
static long visit_thread_state(__u32 index, struct python_ref *ref)
{
	struct python_thread *p = ref->python;

	if (p->state) {
		if (read_thread_state(ref->thread, p))
			return 1;
		p->state = object_word(p, p->build.layout.thread_next);
		return 0;
	}
	p->interpreter = p->next_interpreter;
	if (!p->interpreter)
		return 1;
	p->next_interpreter = user_word(p->interpreter + p->build.layout.interpreter_next);
	p->state = user_word(p->interpreter + p->build.layout.interpreter_threads);
	return 0;
}

/* Searches this interpreter and the older ones, and sets the frame. */
__noinline int find_thread_state(struct thread *t, struct python_thread *p, __u64 interpreter)
{
	struct python_ref ref = { t, p };

	if (!t || !p)
		return false;
	p->frame = p->state = 0;
	p->next_interpreter = interpreter;
	bpf_loop(MAX_THREADS, visit_thread_state, &ref, 0);
	return p->frame != 0;
}

/* Sets the frame to the innermost. With subinterpreters a thread may have several states, so none is remembered. */
__noinline int python_begin(struct thread *t, struct python_thread *p)
{
	const struct image *image = t ? image_by_id(t->image) : NULL;

	if (!image || !p)
		return false;

	__u64 list = p->bias + p->build.runtime + p->build.layout.runtime_interpreters, newest = user_word(list);

	t->walk.python = PYTHON_UNDER_WAY;
	p->salt = image->code_salt;
	p->window_size = p->is_idle = 0;
	if (p->is_remembered && newest == p->interpreter && read_thread_state(t, p))
		return true;
	/* Other threads change the lists meanwhile. */
	for (int i = 0; i < SEARCH_TRIES && !find_thread_state(t, p, newest); i++)
		newest = user_word(list);
	p->is_remembered = p->frame && newest == p->interpreter && !p->next_interpreter;
	return p->frame != 0;
}

/* From 3.11 on, callers lie just below their callee, so what is below comes along. */
__noinline int move_python_window(struct python_thread *p)
{
	if (!p)
		return false;

	__u64 below = p->build.layout.code_bytecode ? p->frame & (PAGE_SIZE - 1) : 0;

	if (below > PYTHON_WINDOW - FRAME_COPY)
		below = PYTHON_WINDOW - FRAME_COPY;

	__u64 size = below + p->build.layout.frame_size;

	barrier_var(size);
	p->window_size = 0;
	if (size > PYTHON_WINDOW || bpf_copy_from_user(p->window, size, (void *)p->frame - below))
		return false;
	p->window_start = p->frame - below;
	p->window_size = below + 1;
	return true;
}

static __always_inline __u64 frame_word(const struct python_thread *p, __u64 frame, __u64 offset)
{
	return copied_word(p->window, PYTHON_WINDOW, frame - p->window_start + offset);
}

static __always_inline bool add_frame(struct thread *t, __u64 frame)
{
	__u64 depth = t->walk.depth;

	barrier_var(depth);
	if (depth >= MAX_FRAMES)
		return false;
	t->trace.frames[depth] = frame;
	t->walk.depth = depth + 1;
	return true;
}

/* One frame without a name stands for all the rest. */
static __always_inline long give_up(struct thread *t, struct python_thread *p)
{
	count(t->image, COUNT_PYTHON_UNREAD);
	add_frame(t, FRAME_PYTHON);
	p->frame = p->is_remembered = p->next_interpreter = 0;
	return 1;
}

/* An entry frame that is not in this native frame. Returns whether the run ends. */
static __always_inline long pass_other_entry(struct thread *t, struct python_thread *p, __u64 entry)
{
	if (p->takes_all || entry < p->sp)
		return 0;
	/* This call of the loop has not begun its frames yet, or has ended them. Those were an outer call's. */
	p->frame = p->first_frame;
	t->walk.depth = p->first_depth;
	return 1;
}

static long take_python_frame(__u32 index, struct python_ref *ref)
{
	struct thread *t = ref->thread;
	struct python_thread *p = ref->python;
	const struct python_layout *layout = &p->build.layout;
	__u64 frame = p->frame;

	if (!frame)
		return 1;
	if (frame - p->sp < p->cfa - p->sp) { /* the entry frame */
		p->frame = stack_word(t, frame + layout->frame_previous);
		return 1;
	}
	if (frame - p->window_start >= p->window_size && !move_python_window(p))
		return give_up(t, p);

	__u8 mark = frame_word(p, frame, layout->frame_mark);

	p->frame = frame_word(p, frame, layout->frame_previous);
	if (layout->run == RUN_TO_ENTRY && mark >= PY_OWNER_ENTRY)
		return pass_other_entry(t, p, frame);

	__u64 code = frame_word(p, frame, layout->frame_code) & ~REFERENCE_TAGS;
	__u64 known = code_find(p, t->image, code);
	__u64 instruction = frame_word(p, frame, layout->frame_instruction);
	__s32 offset = layout->code_bytecode ? instruction - code - layout->code_bytecode :
					       instruction * layout->instruction_unit;
	__u64 id = (known & ~CODE_KNOWN) >> CODE_ID_SHIFT;

	if (!known)
		return give_up(t, p);
	if (!id)
		count(t->image, COUNT_PYTHON_UNREAD);
	/* Like CPython, pass over a frame that has not reached its body. Its own helper frames never do. */
	if ((!layout->code_bytecode || offset >= (__s32)known) &&
	    !add_frame(t, FRAME_PYTHON | id << CODE_ID_SHIFT | (__u32)offset))
		return 1;
	return !p->takes_all && (layout->run == RUN_ONE_FRAME || (layout->run == RUN_TO_FLAG && mark));
}

static __always_inline struct python_thread *current_python(void)
{
	__u32 id = bpf_get_current_pid_tgid();

	return bpf_map_lookup_elem(&python_threads, &id);
}

/* Points the thread's scratch at the interpreter of the walk's frame, which is at this address. */
__noinline int python_meet(struct thread *t, __u64 address)
{
	const struct python_build *build = t ? python_build_of(t->walk.frame) : NULL;
	const struct thread *blank = array_at(&blank_thread, 0);
	__u32 id = bpf_get_current_pid_tgid();

	if (!build || !blank)
		return 0;
	bpf_map_update_elem(&python_threads, &id, blank, BPF_ANY);

	struct python_thread *p = current_python();

	if (p) {
		p->build = *build;
		p->module = t->walk.frame >> FRAME_ADDRESS_BITS;
		p->bias = address - frame_address(t->walk.frame);
		p->self = arch_thread_pointer(current_task());
	}
	return 0;
}

/* Adds the frames that the native frame at this address is running, innermost first. */
__noinline int python_take_run(struct thread *t, __u64 address, __u64 cfa)
{
	if (!t || t->walk.python == PYTHON_DONE)
		return 0;

	struct walk *w = &t->walk;
	struct python_thread *p = current_python();

	if (!p || p->module != w->frame >> FRAME_ADDRESS_BITS || p->bias != address - frame_address(w->frame)) {
		if (w->python == PYTHON_UNDER_WAY) /* a second copy of CPython */
			return 0;
		python_meet(t, address);
		p = current_python();
	}
	if (!p) {
		count(t->image, COUNT_PYTHON_UNREAD);
		w->python = PYTHON_DONE;
		return 0;
	}
	if (w->python == PYTHON_UNMET && !python_begin(t, p) && !p->is_idle)
		give_up(t, p);

	struct python_ref ref = { t, p };

	p->sp = w->sp;
	p->cfa = cfa ?: w->sp;
	p->takes_all = false;
	p->first_frame = p->frame;
	p->first_depth = w->depth;
	bpf_loop(MAX_FRAMES, take_python_frame, &ref, 0);
	if (!p->frame && (!p->next_interpreter || !find_thread_state(t, p, p->next_interpreter)))
		w->python = PYTHON_DONE;
	return 0;
}

/* Once the native walk has ended short of them, the Python frames still lead to the user's line. */
__noinline int python_take_rest(struct thread *t)
{
	struct python_thread *p = current_python();

	if (!t || !p || t->walk.python == PYTHON_DONE || (t->walk.python == PYTHON_UNMET && !python_begin(t, p)))
		return 0;

	struct python_ref ref = { t, p };

	if (t->walk.end == WALK_CUT && t->walk.depth < MAX_FRAMES - 1)
		add_frame(t, FRAME_CUT);
	p->sp = p->cfa = 0;
	p->takes_all = true;
	bpf_loop(MAX_FRAMES, take_python_frame, &ref, 0);
	if (p->frame)
		t->walk.end = WALK_CUT;
	return 0;
}
