#include "target/cpython_layouts.h"

/* clang-format off */
const struct python_layout cpython_layouts[] = {
	[9 - OLDEST_PYTHON] = {
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_code = 32, .frame_previous = 24, .frame_instruction = 104, .frame_size = 108,
		.code_size = 176, .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40,
		.instruction_unit = 1, .ascii_size = 48, .compact_size = 72,
		.run = RUN_ONE_FRAME, .line_format = LINES_BY_START,
	},
	[10 - OLDEST_PYTHON] = {
		.runtime_interpreters = 32, .interpreter_next = 0, .interpreter_threads = 8,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 176, .thread_frame = 24,
		.frame_code = 32, .frame_previous = 24, .frame_instruction = 96, .frame_size = 100,
		.code_size = 176, .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40,
		.instruction_unit = 2, .ascii_size = 48, .compact_size = 72,
		.run = RUN_ONE_FRAME, .line_format = LINES_BY_LENGTH,
	},
	[11 - OLDEST_PYTHON] = {
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 16,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 56,
		.has_cframe = 1, .cframe_frame = 8,
		.frame_code = 32, .frame_previous = 48, .frame_instruction = 56, .frame_mark = 68, .frame_size = 69,
		.code_size = 184, .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 72,
		.code_bytecode = 184, .code_first_traceable = 168, .ascii_size = 48, .compact_size = 72,
		.run = RUN_TO_FLAG, .line_format = LINES_WITH_COLUMNS, .has_qualified_names = 1,
	},
	[12 - OLDEST_PYTHON] = {
		.runtime_interpreters = 40, .interpreter_next = 0, .interpreter_threads = 72,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 136, .thread_frame = 56,
		.has_cframe = 1, .cframe_frame = 0,
		.frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_mark = 70, .frame_size = 71,
		.code_size = 192, .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 68,
		.code_bytecode = 192, .code_first_traceable = 176, .ascii_size = 40, .compact_size = 56,
		.run = RUN_TO_ENTRY, .line_format = LINES_WITH_COLUMNS, .has_qualified_names = 1,
	},
	[13 - OLDEST_PYTHON] = {
		.runtime_interpreters = 632, .interpreter_next = 7264, .interpreter_threads = 7344,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_mark = 70, .frame_size = 71,
		.code_size = 200, .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 68,
		.code_bytecode = 200, .code_first_traceable = 184, .ascii_size = 40, .compact_size = 56,
		.run = RUN_TO_ENTRY, .line_format = LINES_WITH_COLUMNS, .has_qualified_names = 1,
	},
	[14 - OLDEST_PYTHON] = {
		.runtime_interpreters = 808, .interpreter_next = 7272, .interpreter_threads = 7344,
		.thread_next = 8, .thread_interpreter = 16, .thread_id = 152, .thread_frame = 72,
		.frame_code = 0, .frame_previous = 8, .frame_instruction = 56, .frame_mark = 74, .frame_size = 75,
		.code_size = 208, .code_name = 128, .code_file = 112, .code_lines = 136, .code_first_line = 68,
		.code_bytecode = 208, .code_first_traceable = 192, .ascii_size = 40, .compact_size = 56,
		.run = RUN_TO_ENTRY, .line_format = LINES_WITH_COLUMNS, .has_qualified_names = 1,
	},
};
/* clang-format on */
