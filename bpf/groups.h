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

/* handles.bpf.c */
int handle_made(__u32 image_id, __u32 function, __u64 address, __u64 stack, __u32 began);
int handle_ended(struct thread *t);
int thread_changed(__u32 image_id, __u32 kind, __u32 id, __u64 stack);

/* markers.bpf.c */
int variable_source(struct thread *t);
int marker_plain(__u32 image_id, __u32 source, __u32 has_memory);
int marker_with_label(struct thread *t, __u32 source, __u64 label_address);
int markers_for_symbols(__u32 image_id, __u32 marks);
int marker_end(__u32 image_id, __u32 has_memory);
