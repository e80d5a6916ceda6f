/* What the JSON formats have in common. Each function returns a new reference. */
#pragma once

#include <jansson.h>

#include "analysis/span.h"
#include "report/report.h"

#define JSON_FORMAT 1
#define JSON_TOP 20

struct builder {
	const struct window *window;
	GHashTable *frames; /* one object for each, however many stacks share it */
};

static inline GHashTable *builder_frames_new(void)
{
	return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)json_decref);
}

json_t *text_json(const char *string);
json_t *integer_if(bool known, int64_t number);
json_t *frame_json(struct builder *builder, const struct frame *frame);
json_t *site_json(struct builder *builder, const struct span_site *site, const char *family);
json_t *warnings_json(const GArray *warnings);
json_t *suppressions_json(const struct report *report);

/* These add fields to the object, and return it. */
json_t *with_stack(struct builder *builder, json_t *object, const struct stack *stack);
json_t *with_figures(json_t *object, const struct figures *figures);
json_t *with_errors(const struct window *window, json_t *object, const struct figures *figures, bool of_span);

/* Takes over the reference. */
void print_json(json_t *root, FILE *out);
