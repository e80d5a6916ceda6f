#include "target/seccomp.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "machine.h"

enum { PASSED, FILTERED };

static bool kernel_has_the_call(void)
{
	struct utsname kernel;
	char *rest;

	uname(&kernel);

	long major = strtol(kernel.release, &rest, 10), minor = strtol(rest + 1, NULL, 10);

	return major > 6 || (major == 6 && minor >= 11);
}

/* Outside a return probe, a call that gets past the filter is answered with SIGILL. */
static void got_past(int signal)
{
	_exit(PASSED);
}

static _Noreturn void try_the_call(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYSCALL_URETPROBE, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGILL, got_past);
	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		_exit(FILTERED);
	_exit(syscall(SYSCALL_URETPROBE) < 0 && errno == EDOM ? FILTERED : PASSED);
}

bool seccomp_sees_return_probes(void)
{
	static int answer = -1;

	if (answer < 0 && kernel_has_the_call()) {
		int child = fork(), status;

		if (!child)
			try_the_call();
		answer = child < 0 || waitpid(child, &status, 0) < 0 || status != PASSED;
	}
	return answer > 0;
}
