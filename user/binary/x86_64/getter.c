#include "binary/getter.h"

#include <Zydis/Zydis.h>

#define MOST_INSTRUCTIONS 32
#define REGISTERS 16

/* What a register holds, in terms of the first argument. */
struct value {
	struct getter_path path;
	bool is_known;
};

/* NULL for all but the general registers. */
static struct value *value_of(struct value *registers, ZydisRegister part)
{
	unsigned index = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) - ZYDIS_REGISTER_RAX;

	return index < REGISTERS ? &registers[index] : NULL;
}

static struct value address_of(struct value *registers, const ZydisDecodedOperand *memory)
{
	const struct value *base = value_of(registers, memory->mem.base);
	struct value address = base ? *base : (struct value){ 0 };

	address.is_known &= memory->mem.index == ZYDIS_REGISTER_NONE && memory->mem.segment != ZYDIS_REGISTER_FS &&
			    memory->mem.segment != ZYDIS_REGISTER_GS;
	address.path.offset += (int32_t)memory->mem.disp.value;
	return address;
}

static struct value loaded_from(struct value address)
{
	struct getter_path *path = &address.path;

	if (path->length == MAX_PATH_STEPS)
		return (struct value){ 0 };
	path->steps[path->length].offset = path->offset;
	path->steps[path->length++].mask = -1;
	path->offset = 0;
	return address;
}

/* Of the first operand, which is a register of 64 bits. */
static struct value result_of(struct value *registers, ZydisMnemonic mnemonic, const ZydisDecodedOperand *operands)
{
	struct value value = *value_of(registers, operands[0].reg.value);
	const ZydisDecodedOperand *source = &operands[1];
	bool is_immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;

	if (mnemonic == ZYDIS_MNEMONIC_LEA)
		return address_of(registers, source);
	if (mnemonic == ZYDIS_MNEMONIC_MOV && source->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return loaded_from(address_of(registers, source));
	if (mnemonic == ZYDIS_MNEMONIC_MOV && !is_immediate && value_of(registers, source->reg.value))
		return *value_of(registers, source->reg.value);
	if (mnemonic == ZYDIS_MNEMONIC_ADD && is_immediate)
		value.path.offset += (int32_t)source->imm.value.s;
	else if (mnemonic == ZYDIS_MNEMONIC_AND && is_immediate && value.path.length && !value.path.offset)
		value.path.steps[value.path.length - 1].mask &= (int32_t)source->imm.value.s;
	else
		value.is_known = false;
	return value;
}

/* Returns false if the instruction may lead elsewhere. */
static bool execute(struct value *registers, const ZydisDecodedInstruction *decoded,
		    const ZydisDecodedOperand *operands)
{
	for (unsigned i = 0; i < decoded->operand_count; i++) {
		if (operands[i].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		    !(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;

		struct value *target = value_of(registers, operands[i].reg.value);

		if (operands[i].reg.value == ZYDIS_REGISTER_RIP)
			return false;
		if (target)
			*target = i || operands[i].size != 64 ? (struct value){ 0 } :
								result_of(registers, decoded->mnemonic, operands);
	}
	return true;
}

bool getter_read(const struct elf_file *file, uint64_t function, struct getter_path *path)
{
	struct value registers[REGISTERS] = { [ZYDIS_REGISTER_RDI - ZYDIS_REGISTER_RAX].is_known = true };
	const struct value *result = value_of(registers, ZYDIS_REGISTER_RAX);
	size_t available;
	const uint8_t *code = elf_file_bytes(file, function, &available);
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (int i = 0; code && i < MOST_INSTRUCTIONS; i++) {
		ZydisDecodedInstruction decoded;
		ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };

		if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, available, &decoded, operands)))
			break;
		*path = result->path;
		if (!execute(registers, &decoded, operands))
			return decoded.meta.category == ZYDIS_CATEGORY_RET && result->is_known;
		code += decoded.length;
		available -= decoded.length;
	}
	return false;
}
