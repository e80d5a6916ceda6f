/*
 * operator new and delete, which in jemalloc, tcmalloc and mimalloc bypass malloc. Those of a C++ runtime call malloc,
 * and are sampled there. A runtime that dlopen brings in for one library is out of the loader's sight from here, and
 * binds to these all the same, so they can also stand in for it.
 */
#include "filter.h"

void *malloc(size_t size);
void *aligned_alloc(size_t alignment, size_t size);
void free(void *block);
void abort(void);

/* The arguments that a form does not have are passed on unread. */
typedef void *new_function(size_t size, size_t second, size_t third);
typedef void delete_function(void *block, size_t second, size_t third);

/* clang-format off */
#define NEW_FORMS(X) \
	X(_Znwm, _ZdlPv, 0) X(_ZnwmRKSt9nothrow_t, _ZdlPv, NOTHROW) \
	X(_Znam, _ZdaPv, 0) X(_ZnamRKSt9nothrow_t, _ZdaPv, NOTHROW) \
	X(_ZnwmSt11align_val_t, _ZdlPvSt11align_val_t, ALIGNED) \
	X(_ZnamSt11align_val_t, _ZdaPvSt11align_val_t, ALIGNED) \
	X(_ZnwmSt11align_val_tRKSt9nothrow_t, _ZdlPvSt11align_val_t, ALIGNED | NOTHROW) \
	X(_ZnamSt11align_val_tRKSt9nothrow_t, _ZdaPvSt11align_val_t, ALIGNED | NOTHROW)

#define DELETE_FORMS(X) \
	X(_ZdlPv) X(_ZdlPvm) X(_ZdlPvRKSt9nothrow_t) X(_ZdlPvSt11align_val_t) X(_ZdlPvmSt11align_val_t) \
	X(_ZdaPv) X(_ZdaPvm) X(_ZdaPvRKSt9nothrow_t) X(_ZdaPvSt11align_val_t) X(_ZdaPvmSt11align_val_t) \
	X(_ZdlPvSt11align_val_tRKSt9nothrow_t) X(_ZdaPvSt11align_val_tRKSt9nothrow_t)

#define DELETE_NUMBER(symbol) FORM##symbol,
#define NEW_NUMBER(symbol, ender, traits) FORM##symbol,
enum { DELETE_FORMS(DELETE_NUMBER) FIRST_NEW, BEFORE_NEW = FIRST_NEW - 1, NEW_FORMS(NEW_NUMBER) FORMS };
enum { ALIGNED = 1, NOTHROW = 2 };

#define DELETE_ROW(symbol) { #symbol },
#define NEW_ROW(symbol, ender, traits) { #symbol, FORM##ender, traits },
static struct form {
	const char *name;
	int ender, traits;
	void *next; /* NULL if this one must stand in, or nothing has been looked up yet */
	bool bypasses_malloc;
	bool is_direct; /* it would do nothing but call malloc or free, so the filter does that at once */
} forms[FORMS] = { DELETE_FORMS(DELETE_ROW) NEW_FORMS(NEW_ROW) };
/* clang-format on */

/* Some of an allocator's forms go through its exported functions, and so through the filter. Only trying tells. */
static bool reaches_filter(const struct form *form, new_function *next)
{
	enum { ALIGNMENT = 64 };
	struct sampler before = sampler;

	sampler = (struct sampler){ .inside = true };

	void *block = next(ALIGNMENT, ALIGNMENT, ALIGNMENT);
	bool reached = sampler.was_reached;

	if (forms[form->ender].next)
		((delete_function *)forms[form->ender].next)(block, ALIGNMENT, ALIGNMENT);
	sampler = before;
	return reached;
}

/*
 * All at once, and before the program runs: a later look-up would take the loader's lock, and wipe what dlerror() has
 * to say. The answers hold for good, so that new and delete always come from one place.
 */
__attribute__((constructor)) static void find_forms(void)
{
	static bool found;

	if (found)
		return;
	found = true;

	bool has_next = next_function("_Znwm"), all_plain = true;

	for (int i = 0; i < FORMS && has_next; i++) {
		void *next = next_function(forms[i].name);

		forms[i].bypasses_malloc =
			next_is_allocators(next) && (i < FIRST_NEW || !reaches_filter(&forms[i], next));
		forms[i].next = next;
		all_plain = all_plain && next_is_plain_runtimes(forms[i].name);
	}
	for (int i = 0; i < FORMS; i++)
		forms[i].is_direct = all_plain && !(forms[i].traits & ALIGNED);
}

static void *stand_in_for_new(const struct form *form, size_t size, size_t second, size_t third)
{
	size_t rounded = form->traits & ALIGNED ? ((size ?: 1) + second - 1) & -second : size ?: 1;
	void *block = rounded < size ? NULL : form->traits & ALIGNED ? aligned_alloc(second, rounded) : malloc(rounded);

	if (block)
		return block;

	/* Only the runtime can call the handler, and throw. */
	new_function *own = next_private_function(form->name);

	if (!own && !(form->traits & NOTHROW))
		abort();
	return own ? own(size, second, third) : NULL;
}

static __attribute__((noinline)) void *rare_new(size_t size, size_t second, size_t third, const struct form *form)
{
	find_forms();

	new_function *next = form->next;

	if (!next)
		return stand_in_for_new(form, size, second, third);
	return form->bypasses_malloc ? sampler_offer(next(size, second, third), size, NULL) : next(size, second, third);
}

static __attribute__((noinline)) void rare_delete(void *block, size_t second, size_t third, const struct form *form)
{
	find_forms();
	if (form->bypasses_malloc)
		sampler_release(block);
	if (form->next)
		((delete_function *)form->next)(block, second, third);
	else
		free(block);
}

static inline void *any_new(size_t size, size_t second, size_t third, const struct form *form)
{
	if (form->is_direct)
		return malloc(size ?: 1) ?: rare_new(size, second, third, form);
	if (form->next && (!form->bypasses_malloc || passes_unsampled(size)))
		return ((new_function *)form->next)(size, second, third);
	return rare_new(size, second, third, form);
}

static inline void any_delete(void *block, size_t second, size_t third, const struct form *form)
{
	if (form->is_direct)
		free(block);
	else if (form->next && (!form->bypasses_malloc || !taken_maybe(block)))
		((delete_function *)form->next)(block, second, third);
	else
		rare_delete(block, second, third, form);
}

#define DEFINE_NEW(symbol, ender, traits)                                  \
	EXPORT void *symbol(size_t size, size_t second, size_t third)      \
	{                                                                  \
		return any_new(size, second, third, &forms[FORM##symbol]); \
	}

#define DEFINE_DELETE(symbol)                                           \
	EXPORT void symbol(void *block, size_t second, size_t third)    \
	{                                                               \
		any_delete(block, second, third, &forms[FORM##symbol]); \
	}

NEW_FORMS(DEFINE_NEW)
DELETE_FORMS(DEFINE_DELETE)
