#include "binary/instruction.h"

#include <Zydis/Zydis.h>

static bool is_precious(ZydisRegister part)
{
	switch (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part)) {
	case ZYDIS_REGISTER_RDI:
	case ZYDIS_REGISTER_RSI:
	case ZYDIS_REGISTER_RDX:
	case ZYDIS_REGISTER_RCX:
	case ZYDIS_REGISTER_R8:
	case ZYDIS_REGISTER_R9:
	case ZYDIS_REGISTER_RBX:
	case ZYDIS_REGISTER_RBP:
	case ZYDIS_REGISTER_RSP:
		return true;
	default:
		return false;
	}
}

/*
 * The kernel refuses lock and segment prefixes. It also looks at the opcode byte alone to choose what to emulate,
 * and some kernels therefore take vzeroupper, and other VEX and EVEX instructions, for jumps.
 */
static bool is_probeable(const ZydisDecodedInstruction *decoded)
{
	for (unsigned i = 0; i < decoded->raw.prefix_count; i++) {
		uint8_t prefix = decoded->raw.prefixes[i].value;

		if (prefix == 0x26 || prefix == 0x2e || prefix == 0x36 || prefix == 0x3e || prefix == 0xf0)
			return false;
	}
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       decoded->meta.category != ZYDIS_CATEGORY_INTERRUPT;
}

static enum instruction_kind jump_kind(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *target)
{
	if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return INSTRUCTION_JUMP;
	if (target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP)
		return INSTRUCTION_JUMP_VIA_SLOT;
	return decoded->attributes & ZYDIS_ATTRIB_HAS_NOTRACK ? INSTRUCTION_SWITCH : INSTRUCTION_JUMP_INDIRECT;
}

static enum instruction_kind kind_of(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *first)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_RET:
		return INSTRUCTION_RETURN;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return jump_kind(decoded, first);
	case ZYDIS_CATEGORY_COND_BR:
		return first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? INSTRUCTION_BRANCH : INSTRUCTION_CALL;
	case ZYDIS_CATEGORY_CALL:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		return INSTRUCTION_CALL;
	case ZYDIS_CATEGORY_PUSH:
		return INSTRUCTION_PUSH;
	default:
		if (decoded->mnemonic == ZYDIS_MNEMONIC_UD2 || decoded->mnemonic == ZYDIS_MNEMONIC_HLT)
			return INSTRUCTION_CALL;
		return decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64 ? INSTRUCTION_LANDING : INSTRUCTION_PLAIN;
	}
}

/* push of a register, and the relative jmp, jcc and call. */
static bool is_emulated(const ZydisDecodedInstruction *decoded)
{
	uint8_t opcode = decoded->opcode;

	if (decoded->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return (opcode & 0xf0) == 0x80;
	if (decoded->opcode_map != ZYDIS_OPCODE_MAP_DEFAULT)
		return false;
	if ((opcode & 0xf8) == 0x50)
		return decoded->length == 1 || (decoded->length == 2 && decoded->raw.prefixes[0].value == 0x41);
	return (opcode & 0xf0) == 0x70 || opcode == 0xe8 || opcode == 0xe9 || opcode == 0xeb;
}

bool instruction_at(const struct elf_file *file, uint64_t address, struct instruction *instruction)
{
	size_t available;
	const uint8_t *code = elf_file_bytes(file, address, &available);
	ZydisDecoder decoder;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT] = { 0 };
	ZyanU64 target = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!code || ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, available, &decoded, operands)))
		return false;
	ZydisCalcAbsoluteAddress(&decoded, &operands[0], address, &target);
	*instruction = (struct instruction){
		.kind = kind_of(&decoded, &operands[0]),
		.length = decoded.length,
		.target = target,
		.probeable = is_probeable(&decoded),
		.emulated = is_emulated(&decoded),
	};
	if (decoded.mnemonic == ZYDIS_MNEMONIC_SUB && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    operands[0].reg.value == ZYDIS_REGISTER_RSP && operands[1].type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
	    operands[1].imm.value.s > 0) {
		instruction->stack_growth = operands[1].imm.value.s;
		return true;
	}
	for (unsigned i = 0; i < decoded.operand_count; i++)
		if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE && is_precious(operands[i].reg.value))
			instruction->clobbers = true;
	return true;
}
