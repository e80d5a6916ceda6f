#include "report/frame_text.h"

#include <inttypes.h>
#include <string.h>

#include "report/report.h"

#define LONGEST_NAME 64
#define CALLERS_WIDTH 76

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static void append_short_name(GString *out, const char *name)
{
	static const char *const kept_whole[] = { "(anonymous namespace)",
						  "operator()",
						  "operator<<",
						  "operator<",
						  "operator>>",
						  "operator->",
						  "operator>" };
	int depth = 0;

	for (const char *at = name; *at; at++) {
		size_t kept = 0;

		for (size_t i = 0; i < G_N_ELEMENTS(kept_whole) && !kept; i++)
			kept = g_str_has_prefix(at, kept_whole[i]) ? strlen(kept_whole[i]) : 0;
		if (kept) {
			g_string_append_len(out, at, depth ? 0 : (gssize)kept);
			at += kept - 1;
		} else if (*at == '(' || (*at == '<' && at != name)) { /* Rust's <T as Trait>::f begins with one */
			depth++;
		} else if (depth) {
			depth -= *at == ')' || *at == '>';
		} else if (*at == ' ' && *name != '<' && !strstr(out->str, "operator") &&
			   !g_str_has_prefix(at, " const")) {
			g_string_truncate(out, 0); /* a template's result type */
		} else {
			g_string_append_c(out, *at);
		}
	}
	if (g_str_has_suffix(out->str, " const"))
		g_string_truncate(out, out->len - strlen(" const"));
}

char *frame_name(const struct frame *frame)
{
	if (frame->cut)
		return g_strdup(CUT_MARK);
	if (frame->kind == FRAME_KIND_PYTHON && !frame->function)
		return g_strdup("[unknown Python]");
	if (!frame->function)
		return g_strdup_printf("%s%s0x%" PRIx64, frame->module ? base_name(frame->module) : "",
				       frame->module ? "+" : "", frame->offset);

	GString *name = g_string_new(NULL);

	if (frame->module)
		append_short_name(name, frame->function);
	else
		g_string_append(name, frame->function); /* a runtime's own spelling */
	if (name->len > LONGEST_NAME)
		g_string_prepend(g_string_erase(name, 0, (gssize)name->len - LONGEST_NAME), "...");
	return g_string_free(name, false);
}

char *frame_place(const struct frame *frame)
{
	if (frame->file && frame->line)
		return g_strdup_printf("%s:%d", base_name(frame->file), frame->line);
	return frame->module || frame->file ? g_strdup(base_name(frame->module ?: frame->file)) : NULL;
}

char *frame_text(const struct frame *frame)
{
	g_autofree char *name = frame_name(frame);
	g_autofree char *place = frame_place(frame);

	/* A nameless frame goes by its module already. */
	return place && (frame->function || frame->line) ? g_strdup_printf("%s (%s)", name, place) :
							   g_steal_pointer(&name);
}

char *callers_text(struct origins *origins, const struct stack *stack)
{
	const struct origin *origin = origin_of(origins, stack);
	bool only_own = origin->frame->kind == FRAME_KIND_PYTHON && origins_may_own(origins, origin->frame);
	g_autoptr(GPtrArray) frames = stack_frames(stack);
	GString *line = g_string_new(NULL);

	for (guint i = origin->position + 1; i < frames->len; i++) {
		const struct frame *callee = g_ptr_array_index(frames, i - 1), *frame = g_ptr_array_index(frames, i);

		if (only_own && !origins_may_own(origins, frame))
			continue;

		g_autofree char *caller = frame_text(frame);

		if ((callee->kind != FRAME_KIND_PYTHON && !g_strcmp0(callee->function, "main")) ||
		    (line->len && line->len + strlen(caller) > CALLERS_WIDTH))
			break;
		g_string_append_printf(line, "%s%s", line->len ? " < " : "", caller);
	}
	if (line->len && ((struct frame *)frames->pdata[frames->len - 1])->cut && !strstr(line->str, CUT_MARK))
		g_string_append(line, " ... " CUT_MARK);
	return g_string_free(line, !line->len);
}
