/*
 * What each group of probes offers to probes.bpf.c. They are global functions, so the verifier checks each once,
 * without knowing the caller: each must test its pointers for NULL and return a number.
 *
 * An *_enter function fills in thread->next, and an *_return function reads it.
 */
#pragma once

#include "thread.h"

/* allocators.bpf.c */
__u64 text_size(struct thread *t, __u64 address, __u64 limit);
int heap_enter(struct thread *t);
int heap_return(struct thread *t, __u64 result);
int heap_abandon(struct thread *t);
int heap_free(struct thread *t);
int sample_moving(struct thread *t);
int sample_taken(struct thread *t, __u64 stack, __u32 muted);

/* mappings.bpf.c */
int mapping_enter(struct thread *t, __u32 old_is_anonymous /* an answer */);
int mapping_return(struct thread *t, __u64 result);

/* packs.bpf.c. pack_enter() returns whether to await the call, which pack_return() then needs in thread->pack. */
int pack_needs_stack(struct thread *t, __u32 circles);
int pack_enter(struct thread *t, __u64 stack, __u32 circles);
int pack_return(struct thread *t, __u64 result, __u32 seen);
int pack_send(struct thread *t, __u64 text);

/* pools.bpf.c and handles.bpf.c, for the current role */
int pool_enter(struct thread *t);
int pool_return(struct thread *t);
int handle_needs_stack(struct thread *t);
int handle_enter(struct thread *t);
int handle_return(struct thread *t);
int thread_changed(__u32 image_id, __u32 kind, __u32 id, __u64 stack);

/* markers.bpf.c */
int variable_source(struct thread *t);
int marker_plain(__u32 image_id, __u32 source, __u32 has_memory);
int marker_with_label(struct thread *t, __u32 source, __u64 label_address);
int markers_for_symbols(__u32 image_id, __u32 marks);
int marker_end(__u32 image_id, __u32 has_memory);
