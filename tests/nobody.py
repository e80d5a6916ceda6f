"""Runs commands as `nobody`, who is given the right to sudo in a mount namespace of the test's own."""

import pwd
import subprocess

from harness import TIMEOUT

NOBODY = pwd.getpwnam("nobody")


def as_nobody(home, line, **options):
    script = 'mount --bind sudoers.d /etc/sudoers.d && exec setpriv --reuid=$1 --regid=$2 --clear-groups sh -c "$3"'
    return subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", str(NOBODY.pw_uid), str(NOBODY.pw_gid), line],
        cwd=home,
        env={"PATH": f"{home}/bin:/usr/bin:/bin", "VIRTUAL_ENV": "mine"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
        **options,
    )
