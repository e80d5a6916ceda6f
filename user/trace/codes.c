#include "trace/codes.h"

#include <string.h>

#include "model/stack.h"
#include "target/cpython_code.h"
#include "target/python_source.h"

#define LARGEST_SOURCE (16 << 20)

struct code {
	struct code_event header;
	GByteArray *parts;
};

struct codes {
	struct roots *roots;
	GHashTable *sources; /* the qualified names in each file */
	GMutex lock;
	GHashTable *by_id;
};

static void code_destroy(void *code)
{
	g_byte_array_unref(((struct code *)code)->parts);
	g_free(code);
}

struct codes *codes_create(struct roots *roots)
{
	struct codes *codes = g_new0(struct codes, 1);

	codes->roots = roots;
	codes->sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
	codes->by_id = g_hash_table_new_full(NULL, NULL, NULL, code_destroy);
	return codes;
}

void codes_destroy(struct codes *codes)
{
	g_hash_table_unref(codes->sources);
	g_hash_table_unref(codes->by_id);
	g_free(codes);
}

void codes_add(struct codes *codes, const struct code_event *event)
{
	LOCK_SCOPE(&codes->lock);
	struct code *code = g_new(struct code, 1);

	*code = (struct code){ *event, g_byte_array_new() };
	g_hash_table_insert(codes->by_id, GUINT_TO_POINTER(event->id), code);
}

static struct code *code_by_id(struct codes *codes, uint32_t id)
{
	LOCK_SCOPE(&codes->lock);

	return g_hash_table_lookup(codes->by_id, GUINT_TO_POINTER(id));
}

/* No stack refers to a code before its last piece. */
void codes_add_piece(struct codes *codes, const struct code_piece_event *event, size_t size)
{
	g_byte_array_append(code_by_id(codes, event->id)->parts, (const uint8_t *)event->words,
			    size - offsetof(struct code_piece_event, words));
}

/* As the process that ran the code could read it. */
static char *read_source(struct codes *codes, const struct code_event *code, const char *path)
{
	g_auto(viewpoint) process = { roots_on_mount(codes->roots, code->root_mount), code->uid, code->gid };
	auto_fd file = g_path_is_absolute(path) ? viewpoint_open(&process, path) : -1;
	off_t size = lseek(file, 0, SEEK_END);

	if (size <= 0 || size > LARGEST_SOURCE)
		return g_strdup("");

	char *text = g_malloc0(size + 1);

	if (pread(file, text, size, 0) != size)
		*text = '\0';
	return text;
}

/* The name stays plain unless the file, as it is now, defines it on that very line. */
static void qualify(struct codes *codes, struct frame *frame, const struct code_event *code)
{
	g_autofree char *key = g_strdup_printf("%u %u %s", code->root_mount, code->uid, frame->file);

	if (!g_hash_table_contains(codes->sources, key)) {
		g_autofree char *source = read_source(codes, code, frame->file);

		g_hash_table_insert(codes->sources, g_strdup(key), python_source_names(source));
	}

	const char *name =
		g_hash_table_lookup(g_hash_table_lookup(codes->sources, key), GINT_TO_POINTER(code->first_line));
	const char *dot = name ? strrchr(name, '.') : NULL;

	if (dot && !strcmp(dot + 1, frame->function)) {
		g_free(frame->function);
		frame->function = g_strdup(name);
	}
}

GArray *codes_frames_at(struct codes *codes, uint64_t place)
{
	const struct code *code = code_by_id(codes, (place ^ FRAME_PYTHON) >> CODE_ID_SHIFT);
	struct frame frame = { .kind = FRAME_KIND_PYTHON };

	if (code && code->parts->len) {
		const struct code_event *header = &code->header;
		const uint8_t *name = code->parts->data, *file = name + header->sizes[CODE_NAME];
		struct line_table lines = { file + header->sizes[CODE_FILE], header->sizes[CODE_LINES],
					    header->line_format, header->first_line };

		frame.function = cpython_string(name, header->sizes[CODE_NAME], header->widths[CODE_NAME]);
		frame.file = cpython_string(file, header->sizes[CODE_FILE], header->widths[CODE_FILE]);
		frame.line = lines.size < MAX_CODE_PART ? cpython_line(&lines, (int32_t)place) : 0;
		if (!header->is_qualified)
			qualify(codes, &frame, header);
	}
	return g_array_append_val(frames_new(), frame);
}
