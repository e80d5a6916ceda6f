/* The report as a gzipped pprof profile, with the process, the test and the family as labels. */
#include <zlib.h>

#include "analysis/samples.h"
#include "base/text.h"
#include "pprof.pb-c.h"
#include "report/frame_text.h"
#include "report/report.h"

#define GZIP_WINDOW (MAX_WBITS + 16)

struct profile {
	GPtrArray *owned; /* every message and array */
	GPtrArray *strings, *samples, *locations, *functions;
	GHashTable *string_ids, *location_ids, *function_ids;
};

/* A copy that lasts as long as the profile. */
#define own(profile, ...) keep(profile, &(__VA_ARGS__), sizeof(__VA_ARGS__))

static void *keep(struct profile *profile, const void *value, size_t size)
{
	void *copy = g_memdup2(value, size);

	g_ptr_array_add(profile->owned, copy);
	return copy;
}

static int64_t string_id(struct profile *profile, const char *text)
{
	g_autofree char *safe = printable(text ?: "");
	void *id;

	if (g_hash_table_lookup_extended(profile->string_ids, safe, NULL, &id))
		return GPOINTER_TO_UINT(id);
	g_hash_table_insert(profile->string_ids, safe, GUINT_TO_POINTER(profile->strings->len));
	g_ptr_array_add(profile->strings, g_steal_pointer(&safe));
	return profile->strings->len - 1;
}

static uint64_t function_id(struct profile *profile, const struct frame *frame)
{
	g_autofree char *name = frame_name(frame);
	Pprof__Function function = PPROF__FUNCTION__INIT;

	function.name = string_id(profile, name);
	function.file = string_id(profile, frame->file ?: frame->module);

	void *key = GSIZE_TO_POINTER(function.file << 32 | function.name);

	if (!g_hash_table_contains(profile->function_ids, key)) {
		function.id = profile->functions->len + 1;
		g_ptr_array_add(profile->functions, own(profile, function));
		g_hash_table_insert(profile->function_ids, key, GSIZE_TO_POINTER(function.id));
	}
	return GPOINTER_TO_SIZE(g_hash_table_lookup(profile->function_ids, key));
}

static uint64_t location_id(struct profile *profile, const GArray *frames)
{
	Pprof__Location location = PPROF__LOCATION__INIT;

	location.id = GPOINTER_TO_SIZE(g_hash_table_lookup(profile->location_ids, frames));
	if (location.id)
		return location.id;
	location.id = profile->locations->len + 1;
	location.lines = g_new(Pprof__Line *, frames->len);
	g_ptr_array_add(profile->owned, location.lines);
	array_for_each(struct frame, frame, frames) {
		Pprof__Line line = PPROF__LINE__INIT;

		line.function = function_id(profile, frame);
		line.number = frame->line;
		location.lines[location.n_lines++] = own(profile, line);
	}
	g_ptr_array_add(profile->locations, own(profile, location));
	g_hash_table_insert(profile->location_ids, (void *)frames, GSIZE_TO_POINTER(location.id));
	return location.id;
}

static Pprof__Label *label(struct profile *profile, const char *key, const char *text)
{
	Pprof__Label made = PPROF__LABEL__INIT;

	made.key = string_id(profile, key);
	made.text = string_id(profile, text);
	return own(profile, made);
}

static void add_sample(struct profile *profile, const struct sample *each, Pprof__Label *program, Pprof__Label *pid)
{
	const struct figures *figures = &each->site.figures;
	int64_t values[] = { figures->kept_blocks, figures->kept_bytes, figures->delta_blocks, figures->delta_bytes };
	Pprof__Label *labels[] = { program, pid, label(profile, "family", family_name(each->site.family)),
				   each->test ? label(profile, "test", each->test->id) : NULL };
	g_autoptr(GArray) locations = array_new(sizeof(uint64_t), NULL);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	for (const struct stack *stack = each->site.stack; stack; stack = stack->caller)
		g_array_append_vals(locations, &(uint64_t){ location_id(profile, stack->frames) }, 1);
	sample.n_locations = locations->len;
	sample.locations = keep(profile, locations->data, locations->len * sizeof(uint64_t));
	sample.n_values = G_N_ELEMENTS(values);
	sample.values = own(profile, values);
	sample.n_labels = G_N_ELEMENTS(labels) - !each->test;
	sample.labels = own(profile, labels);
	g_ptr_array_add(profile->samples, own(profile, sample));
}

static void add_window(struct profile *profile, const struct window *window)
{
	g_autoptr(GArray) samples = samples_collect(window);
	g_autofree char *name = process_program(window->process);
	g_autofree char *number = g_strdup_printf("%d", window->process->pid);
	Pprof__Label *program = label(profile, "process", name), *pid = label(profile, "pid", number);

	array_for_each(struct sample, sample, samples)
		add_sample(profile, sample, program, pid);
}

static Pprof__Kind *kind(struct profile *profile, const char *name, const char *unit)
{
	Pprof__Kind made = PPROF__KIND__INIT;

	made.name = string_id(profile, name);
	made.unit = string_id(profile, unit);
	return own(profile, made);
}

static void write_gzipped(const Pprof__Profile *message, FILE *out)
{
	g_autofree uint8_t *packed = g_malloc(pprof__profile__get_packed_size(message));
	z_stream stream = { .next_in = packed, .avail_in = pprof__profile__pack(message, packed) };
	uint8_t piece[1 << 16];

	deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
	for (int result = Z_OK; result == Z_OK;) {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		result = deflate(&stream, Z_FINISH);
		fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
	}
	deflateEnd(&stream);
}

void report_pprof(const struct report *report, FILE *out)
{
	g_autoptr(GPtrArray) owned = g_ptr_array_new_with_free_func(g_free),
			     strings = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) samples = g_ptr_array_new(), locations = g_ptr_array_new(), functions = g_ptr_array_new();
	g_autoptr(GHashTable) string_ids = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) location_ids = g_hash_table_new(NULL, NULL), function_ids = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) comments = array_new(sizeof(int64_t), NULL);
	struct profile profile = {
		owned, strings, samples, locations, functions, string_ids, location_ids, function_ids
	};
	Pprof__Profile message = PPROF__PROFILE__INIT;

	string_id(&profile, ""); /* the format wants it first */

	/* The first two are what viewers know as a heap profile. */
	Pprof__Kind *kinds[] = { kind(&profile, "inuse_objects", "count"), kind(&profile, "inuse_space", "bytes"),
				 kind(&profile, "delta_objects", "count"), kind(&profile, "delta_space", "bytes") };

	for (guint i = 0; i < report->windows->len; i++)
		add_window(&profile, g_ptr_array_index(report->windows, i));
	array_for_each(struct warning, warning, report->capture->warnings) {
		g_autofree char *text = g_strconcat(warning->incomplete ? "INCOMPLETE: " : "", warning->message, NULL);

		g_array_append_vals(comments, &(int64_t){ string_id(&profile, text) }, 1);
	}
	message = (Pprof__Profile){ message.base,
				    G_N_ELEMENTS(kinds),
				    kinds,
				    samples->len,
				    (void *)samples->pdata,
				    locations->len,
				    (void *)locations->pdata,
				    functions->len,
				    (void *)functions->pdata,
				    strings->len,
				    (void *)strings->pdata,
				    comments->len,
				    (void *)comments->data,
				    kinds[1]->name };
	write_gzipped(&message, out);
}
