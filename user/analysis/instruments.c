#include "analysis/instruments.h"

#include "analysis/python_files.h"

static gboolean is_instrument(const void *location, const void *unused)
{
	return python_file_of(&g_array_index((const GArray *)location, struct frame, 0)) == PYTHON_INSTRUMENT;
}

/* A stack is the package's if its innermost Python frame outside the standard library is. */
void instruments_find(struct capture *capture)
{
	g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL); /* by location */
	g_autoptr(GHashTable) theirs = g_hash_table_new(NULL, NULL);

	if (!g_ptr_array_find_with_equal_func(capture->locations, NULL, is_instrument, NULL))
		return;
	for (guint i = 0; i < capture->locations->len; i++) {
		GArray *location = g_ptr_array_index(capture->locations, i);

		g_hash_table_insert(files, location,
				    GINT_TO_POINTER(python_file_of(&g_array_index(location, struct frame, 0))));
	}
	for (guint i = 0; i < capture->stacks->len; i++) {
		struct stack *stack = g_ptr_array_index(capture->stacks, i);
		enum python_file file = GPOINTER_TO_INT(g_hash_table_lookup(files, stack->frames));
		bool goes_by_caller = file == PYTHON_NONE || file == PYTHON_STANDARD;

		if (file == PYTHON_INSTRUMENT || (goes_by_caller && g_hash_table_contains(theirs, stack->caller)))
			g_hash_table_add(theirs, stack);
	}
	for (guint i = 0; i < capture->processes->len; i++)
		array_for_each(struct change, change, ((struct process *)capture->processes->pdata[i])->changes)
			change->is_instruments = g_hash_table_contains(theirs, capture_stack(capture, change->stack));
}
