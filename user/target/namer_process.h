/* The namer's own process, which is this program started with NAMER_OPTION, and its messages. */
#pragma once

#define NAMER_OPTION "--name-frames"

enum namer_task { NAMER_LOAD, NAMER_FRAMES, NAMER_FIND, NAMER_LINES };

/* Names are arrays of bytes, since they need not be UTF-8. A load has no reply. */
#define NAMER_REQUEST "(uttaay)"       /* the task, the key, an address, functions */
#define NAMER_FRAMES_REPLY "a(ayayib)" /* the function, the file, the line, whether it is inlined */
#define NAMER_FIND_REPLY "a(uaytt)"    /* as in struct found_function */
#define NAMER_LINES_REPLY "b"

/* Serves its standard input. */
_Noreturn void namer_process_main(void);
