/* User space's side of the kernel's images: their slots, the processes that they belong to, and their code. */
#pragma once

#include "trace/programs.h"

struct image *image_at(struct programs *programs, uint32_t id);

/*
 * An image for a process that exists already. It is not counted yet. A template's owner of 0 stays so, and any other
 * becomes the image's id. NULL, with errno: EEXIST if the process has an image, or ENOSPC.
 */
struct image *image_create(struct programs *programs, int pid, const struct image *template);

/* The process's forks and execs are no longer seen. */
void image_forget_process(struct programs *programs, int pid);

/* Publishes where its code is, unless that has changed since its `loads` was read, before the look. */
void image_set_code(struct programs *programs, struct image *image, uint64_t loads, const GArray *mappings);

/* Once nothing refers to it. */
void image_free(struct programs *programs, struct image *image);
