#include "binary/probe_site.h"

#include "binary/instruction.h"
#include "machine.h"

bool probe_site_choose(const struct elf_file *file, const struct code_flow *flow, bool at_entry_depth,
		       struct probe_site *site)
{
	struct probe_site here = { flow->entry, 0 };
	struct instruction instruction;
	bool found = false;

	while (here.address < flow->first_target && !(at_entry_depth && here.stack_growth) &&
	       instruction_at(file, here.address, &instruction)) {
		/* A table of jumps could lead back here, though never to the saving of a register. */
		bool reached_once = instruction.kind == INSTRUCTION_PUSH || (flow->whole && !flow->jumps_indirectly);

		if (instruction.probeable && (!found || (instruction.emulated && reached_once))) {
			*site = here;
			found = true;
		}
		if (instruction.clobbers ||
		    (instruction.kind != INSTRUCTION_PLAIN && instruction.kind != INSTRUCTION_LANDING))
			break;
		here.address += instruction.length;
		here.stack_growth += instruction.stack_growth;
	}
	return found;
}

bool probe_site_is_mark(const struct elf_file *file, uint64_t address)
{
	struct module_layout layout = elf_file_layout(file);
	size_t available;
	const uint8_t *code = elf_file_bytes(file, address, &available);

	for (int i = 0; i < MAX_CODE_SEGMENTS; i++)
		if (address - layout.segments[i].address < layout.segments[i].size)
			return code && *code == NOP_OPCODE;
	return false;
}
