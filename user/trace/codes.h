/* The Python code objects that the BPF programs have sent. They outlive their processes. Any thread may call these. */
#pragma once

#include "target/roots.h"

struct codes;

struct codes *codes_create(struct roots *roots);
void codes_destroy(struct codes *codes);

void codes_add(struct codes *codes, const struct code_event *event);
void codes_add_piece(struct codes *codes, const struct code_piece_event *event, size_t size);

/* As in struct stack, for a Python frame. For one thread alone. */
GArray *codes_frames_at(struct codes *codes, uint64_t frame);
