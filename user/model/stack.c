#include "model/stack.h"

#include <string.h>

const char *const frame_kind_names[FRAME_KINDS] = { "native", "python", "interpreter" };

static void frame_clear(void *data)
{
	struct frame *frame = data;

	g_free(frame->function);
	g_free(frame->file);
	g_free(frame->module);
}

GArray *frames_new(void)
{
	return array_new(sizeof(struct frame), frame_clear);
}

GPtrArray *stack_frames(const struct stack *stack)
{
	GPtrArray *frames = g_ptr_array_new();

	for (; stack; stack = stack->caller)
		array_for_each(struct frame, frame, stack->frames)
			g_ptr_array_add(frames, frame);
	return frames;
}

char *frame_identity(const struct frame *frame)
{
	g_autofree char *name = g_path_get_basename(frame->file ?: frame->module ?: "?");
	char *version = frame->file ? NULL : strstr(name, ".so.");

	if (version)
		version[strlen(".so")] = '\0';
	return g_strdup_printf("%s (%s)", frame->function ?: "?", name);
}
