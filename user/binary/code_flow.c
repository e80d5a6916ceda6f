#include "binary/code_flow.h"

#include <string.h>

#include "binary/instruction.h"
#include "binary/unwind_data.h"

#define MAX_PARTS 128
#define MAX_PART_SIZE (16 << 20)
#define MAX_BARE_SIZE (16 << 10)

struct search {
	const struct elf_file *file;
	struct code_flow *flow;
	GArray *parts; /* struct code_range */
	GArray *targets;
	GHashTable *starts; /* of instructions */
	char *cold_name;
};

/* A stub in the PLT is one jump through the GOT. */
static bool is_stub(const struct elf_file *file, uint64_t address, uint64_t *slot)
{
	struct instruction first;

	if (!instruction_at(file, address, &first) ||
	    (first.kind == INSTRUCTION_LANDING && !instruction_at(file, address + first.length, &first)))
		return false;
	*slot = first.target;
	return first.kind == INSTRUCTION_JUMP_VIA_SLOT;
}

static bool is_covered(const GArray *parts, uint64_t address)
{
	array_for_each(struct code_range, part, parts)
		if (address - part->address < part->size)
			return true;
	return false;
}

/* For code without unwind data, such as musl's: up to the first way out that no branch has passed. */
static bool measure_bare_code(const struct elf_file *file, uint64_t start, struct code_range *range)
{
	struct instruction instruction;
	uint64_t farthest = start;

	for (uint64_t at = start; at - start < MAX_BARE_SIZE && instruction_at(file, at, &instruction);) {
		enum instruction_kind kind = instruction.kind;

		if (kind == INSTRUCTION_BRANCH && instruction.target - start < MAX_BARE_SIZE)
			farthest = MAX(farthest, instruction.target);
		at += instruction.length;
		if (at > farthest && (kind == INSTRUCTION_RETURN || kind == INSTRUCTION_JUMP ||
				      kind == INSTRUCTION_JUMP_VIA_SLOT || kind == INSTRUCTION_JUMP_INDIRECT)) {
			*range = (struct code_range){ start, at - start };
			return true;
		}
	}
	return false;
}

/* Returns false if the jump cannot be followed, and then fills in the exit's import. */
static bool follow(struct search *search, uint64_t target, struct function_exit *exit)
{
	struct code_range part;
	uint64_t slot;

	if (!is_covered(search->parts, target)) {
		if (is_stub(search->file, target, &slot)) {
			exit->import = elf_file_import_at(search->file, slot);
			return false;
		}
		if (search->parts->len == MAX_PARTS)
			return false;
		if (!unwind_data_range(search->file, target, &part)) {
			const char *name = elf_file_function_at(search->file, target);

			/* Probes inside these would slow the whole program. */
			exit->import = !g_strcmp0(name, "memset") || !g_strcmp0(name, "memcpy") ? name : NULL;
			if (exit->import || !measure_bare_code(search->file, target, &part))
				return false;
		}
		search->flow->passes_on |= part.address == target;
		g_array_append_val(search->parts, part);
	}
	g_array_append_val(search->targets, target);
	if (target > search->flow->entry)
		search->flow->first_target = MIN(search->flow->first_target, target);
	return true;
}

static void note_instruction(struct search *search, uint64_t address, const struct instruction *instruction)
{
	struct function_exit exit = { .address = address };

	switch (instruction->kind) {
	case INSTRUCTION_RETURN:
		exit.returns = true;
		break;
	case INSTRUCTION_JUMP:
	case INSTRUCTION_BRANCH:
		if (follow(search, instruction->target, &exit))
			return;
		exit.always_leaves = exit.import && instruction->kind == INSTRUCTION_JUMP;
		break;
	case INSTRUCTION_JUMP_VIA_SLOT:
		exit.import = elf_file_import_at(search->file, instruction->target);
		exit.always_leaves = exit.import != NULL;
		break;
	case INSTRUCTION_JUMP_INDIRECT:
		search->flow->jumps_indirectly = true;
		break;
	case INSTRUCTION_SWITCH:
		search->flow->jumps_indirectly = true;
		return;
	default:
		return;
	}
	search->flow->whole &= instruction->probeable;
	search->flow->passes_on |= !exit.returns;
	g_array_append_val(search->flow->exits, exit);
}

/* Decodes from end to end, which also reaches the cases of a switch and the handlers of exceptions. */
static void sweep(struct search *search, struct code_range part)
{
	uint64_t address = part.address, end = part.address + MIN(part.size, MAX_PART_SIZE);
	struct instruction instruction;

	for (; address < end && instruction_at(search->file, address, &instruction); address += instruction.length) {
		g_hash_table_add(search->starts, GSIZE_TO_POINTER(address));
		note_instruction(search, address, &instruction);
	}
	search->flow->whole &= part.size && address == part.address + part.size;
}

static void add_cold_part(const char *name, const GElf_Sym *symbol, void *data)
{
	struct search *search = data;
	struct code_range part = { symbol->st_value, symbol->st_size };

	if (symbol_is_function(symbol) && !strcmp(name, search->cold_name) && !is_covered(search->parts, part.address))
		g_array_append_val(search->parts, part);
}

struct code_flow *code_flow_create(const struct elf_file *file, struct code_range function, const char *name)
{
	struct code_flow *flow = g_new0(struct code_flow, 1);
	g_autoptr(GArray) parts = array_new(sizeof(struct code_range), NULL);
	g_autoptr(GArray) targets = array_new(sizeof(uint64_t), NULL);
	g_autoptr(GHashTable) starts = g_hash_table_new(NULL, NULL);
	g_autofree char *cold_name = g_strconcat(name ? name : "", ".cold", NULL);
	struct search search = { file, flow, parts, targets, starts, cold_name };

	flow->entry = function.address;
	flow->whole = true;
	flow->exits = array_new(sizeof(struct function_exit), NULL);
	flow->first_target = UINT64_MAX;
	if (!function.size)
		unwind_data_range(file, function.address, &function);
	g_array_append_val(parts, function);
	for (guint i = 0; i < parts->len; i++) {
		sweep(&search, g_array_index(parts, struct code_range, i));
		if (i == 0 && flow->jumps_indirectly && name)
			elf_file_visit_symbols(file, SHT_SYMTAB, add_cold_part, &search);
	}
	/*
	 * Data among the code would put the sweep out of step, and a probe in mid-instruction crashes the target.
	 * One byte in is no such sign: libc jumps over lock prefixes.
	 */
	array_for_each(uint64_t, target, targets)
		flow->whole &= g_hash_table_contains(starts, GSIZE_TO_POINTER(*target)) ||
			       g_hash_table_contains(starts, GSIZE_TO_POINTER(*target - 1));
	return flow;
}

void code_flow_destroy(struct code_flow *flow)
{
	g_array_unref(flow->exits);
	g_free(flow);
}

GArray *code_flow_parts(const struct elf_file *file, struct code_range function)
{
	GArray *parts = g_array_append_val(array_new(sizeof(struct code_range), NULL), function);
	uint64_t end = function.address + MIN(function.size, MAX_PART_SIZE);
	struct instruction instruction;
	struct code_range part;

	for (uint64_t at = function.address;
	     at < end && parts->len < MAX_PARTS && instruction_at(file, at, &instruction); at += instruction.length)
		if ((instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH) &&
		    !is_covered(parts, instruction.target) && unwind_data_range(file, instruction.target, &part) &&
		    part.address != instruction.target)
			g_array_append_val(parts, part);
	return parts;
}

uint64_t code_flow_skip_wrapper(const struct elf_file *file, uint64_t function)
{
	struct instruction instruction;
	struct code_range part;

	for (uint64_t at = function; instruction_at(file, at, &instruction); at += instruction.length) {
		if (instruction.kind == INSTRUCTION_JUMP && unwind_data_range(file, instruction.target, &part) &&
		    part.address == instruction.target && !is_stub(file, part.address, &part.size))
			return instruction.target;
		if (instruction.kind != INSTRUCTION_PLAIN && instruction.kind != INSTRUCTION_LANDING)
			break;
	}
	return function;
}
