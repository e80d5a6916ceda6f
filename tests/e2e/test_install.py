"""make install, the Debian package, the man page and the completions."""

import os
import re
import shutil
import subprocess

import pytest
from harness import HEAPDELTA, ROOT, Capture, heapdelta, wait_until

COMMANDS = re.findall(r"^  heapdelta (\w+)", heapdelta("--help").stdout, re.MULTILINE)


def output(*command, **options):
    return subprocess.check_output([str(word) for word in command], text=True, **options)


def make(source, *words):
    output("make", "-s", "-C", source, *words, env={"PATH": os.environ["PATH"], "HOME": os.environ["HOME"]})


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """What git would have, were all committed. It is built without optimisation, to be quick."""
    origin, clone = tmp_path_factory.mktemp("origin"), tmp_path_factory.mktemp("clone")
    git = "git", f"--git-dir={origin}", "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    output(*git, "init", "-q")
    for words in ["add", "."], ["commit", "-qm", "test"]:
        output(*git, f"--work-tree={ROOT}", *words, cwd=ROOT)
    output("git", "clone", "-q", f"file://{origin}", clone)
    make(clone, "-j2", "CFLAGS=-O0")
    return clone


def assert_finds_the_leak(program, build, folder):
    for options in [], ["--sample", "1"]:
        output(program, "run", "-o", "c.db", *options, build(ROOT / "examples" / "leaky.c", "-O0"), cwd=folder)
        report = Capture(folder / "c.db").report()
        assert (report.complete, report.window["delta_bytes"], report.delta_under("render")) == (
            True,
            1_082_128,
            82_060,
        )
    assert "uPlot" in output(program, "report", "--format", "html", folder / "c.db")


def test_installed_from_a_clone(tracer, build, clone, tmp_path):
    places = f"DESTDIR={tmp_path}/with space", "PREFIX=/opt/tools"
    make(clone, "install", *places)
    assert_finds_the_leak(tmp_path / "with space/opt/tools/bin/heapdelta", build, tmp_path)
    make(clone, "uninstall", *places)
    assert [path for path in (tmp_path / "with space").rglob("*") if path.is_file() or path.name == "heapdelta"] == []


def test_package(tracer, build, clone, tmp_path):
    make(clone, "deb")
    (package,) = clone.glob("build/*.deb")
    output("dpkg-deb", "--extract", package, tmp_path)
    depends = output("dpkg-deb", "--field", package, "Depends")
    for library in re.findall(r"NEEDED +(lib\S+)", output("objdump", "-p", tmp_path / "usr/bin/heapdelta")):
        assert output("dpkg", "--search", f"*-linux-gnu/{library}").partition(":")[0] in depends
    assert output(tmp_path / "usr/bin/heapdelta", "--version").split()[1] == package.name.split("_")[1]
    assert (tmp_path / "usr/share/zsh/vendor-completions/_heapdelta").exists()
    assert_finds_the_leak(tmp_path / "usr/bin/heapdelta", build, tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_man_page_and_manual_have_every_option(command):
    page = subprocess.run(["man", "--warnings", "-l", HEAPDELTA.with_suffix(".1")], capture_output=True, text=True)
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    options = re.findall(r"^  (?:-., )?(--(?!help)[\w-]+)", heapdelta(command, "--help").stdout, re.MULTILINE)
    assert (page.stderr, f"heapdelta {command}" in page.stdout, bool(options)) == ("", True, True)
    assert [option for option in options if option not in page.stdout or option not in manual] == []


SHELLS = {
    "bash": ("bash --norc", f". /usr/share/bash-completion/bash_completion; . {ROOT}/packaging/completion.bash"),
    "zsh": ("zsh -f", "fpath+=($PWD); autoload compinit; compinit -uD"),
}
COMPLETED = {
    "hist": "history",
    "run --python-o": "run --python-objects",
    "check --format ju": "check --format junit",
    "report --format=pp": "report --format=pprof",
    "report --top 3 one-": "report --top 3 one-capture.db",
    "attach -o one-": "attach -o one-capture.db",
    "run --sudo -- dpkg-shli": "run --sudo -- dpkg-shlibdeps",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_completion(tmp_path, request, shell):
    def tmux(*words):
        return output("tmux", "-S", tmp_path / "socket", *words, cwd=tmp_path)

    command, set_up = SHELLS[shell]
    shutil.copy(ROOT / "packaging" / "completion.zsh", tmp_path / "_heapdelta")
    (tmp_path / "one-capture.db").touch()
    tmux("new-session", "-d", "-x", 200, f"PATH={HEAPDELTA.parent}:/usr/bin {command}")
    request.addfinalizer(lambda: tmux("kill-server"))
    tmux("send-keys", set_up, "Enter")
    for typed, expected in COMPLETED.items():
        tmux("send-keys", f"heapdelta {typed}", "Tab")
        wait_until(lambda expected=expected: f"heapdelta {expected}" in tmux("capture-pane", "-p"))
        tmux("send-keys", "C-u")
