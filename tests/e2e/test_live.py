"""--live, in a real terminal."""

import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from harness import HEAPDELTA, Capture, line_of, wait_until

GROW = f"grow (growing.c:{line_of('growing.c', 'grow')})"


class Terminal:
    """A tmux server of the test's own, whose shell notes the terminal's modes before and after a command."""

    def __init__(self, tracer, command, width):
        self.folder = tracer.directory
        script = f"trap : INT; echo before; stty -g >modes; {command}; echo $? >status; cat"
        self.tmux("new-session", "-d", "-x", width, "-y", 20, "-c", self.folder, "sh", "-c", script)
        tracer.callback(self.tmux, "kill-server")

    def tmux(self, *words):
        return subprocess.check_output(
            ["tmux", "-f", "/dev/null", "-S", self.folder / "tmux", *map(str, words)], text=True
        )

    def ask(self, form):
        return self.tmux("display-message", "-p", form).strip()

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def wait_for(self, text):
        wait_until(lambda: text in " ".join(self.screen().split()))

    def tracer_pid(self):
        shell = self.ask("#{pane_pid}")
        return int(Path(f"/proc/{shell}/task/{shell}/children").read_text().split()[0])

    def assert_restored(self):
        def is_restored():
            modes = subprocess.check_output(["stty", "-g", "-F", self.ask("#{pane_tty}")], text=True)
            return (modes, self.ask("#{alternate_on} #{cursor_flag}")) == ((self.folder / "modes").read_text(), "0 1")

        wait_until(is_restored)


@pytest.fixture
def food(tracer):
    """A pipe, for each byte of which the target keeps 5,000."""
    os.mkfifo(tracer.directory / "food")
    with open(tracer.directory / "food", "r+b", buffering=0) as pipe:
        yield pipe


@pytest.fixture
def start(tracer, build, food):
    def start(*prefix, width=100):
        command = "env", *prefix, HEAPDELTA, "run", "--live", "-o", tracer.capture, build("growing.c"), "food"
        terminal = Terminal(tracer, shlex.join(map(str, command)), width)
        food.write(b"..")
        terminal.wait_for("+10,000 grow")
        return terminal

    return start


def test_view_shows_growth_since_the_marker_that_a_key_places(start, food, tracer):
    terminal = start()
    terminal.wait_for(f"since start +10,000 {GROW}")
    assert "\x1b[31m" in terminal.screen("-e")
    terminal.tmux("send-keys", "Down", "Enter")
    terminal.wait_for(f"{GROW} main (growing.c:")
    terminal.tmux("send-keys", "Enter", "m")
    terminal.wait_for("since key")
    food.write(b".")
    terminal.wait_for(f"+5,000 {GROW}")
    food.close()
    terminal.wait_for("heapdelta: done")
    terminal.assert_restored()
    assert Capture(tracer.capture).report().deltas == [10_000, 5000]


def test_view_keeps_to_the_width_and_to_no_color(start):
    terminal = start("NO_COLOR=1", width=30)
    assert "\x1b[3" not in terminal.screen("-e").replace("\x1b[39m", "")
    assert [line[:18] for line in terminal.screen().splitlines()[2:5]] == [
        "       +10,000  gr",
        "       +10,000    ",
        "",
    ]


@pytest.mark.parametrize("way", ["q", "C-c", signal.SIGTERM, signal.SIGKILL])
def test_terminal_is_restored_on_every_way_out(start, way):
    terminal = start()
    assert terminal.ask("#{alternate_on}") == "1"
    if isinstance(way, str):
        terminal.tmux("send-keys", way)
    else:
        os.kill(terminal.tracer_pid(), way)
    terminal.assert_restored()


def test_without_a_terminal_it_prints_plain_lines(tracer, build, food):
    running = tracer.spawn(HEAPDELTA, "run", "--live", "-o", tracer.capture, build("growing.c"), food.name)
    food.write(b".")
    assert [running.stderr.readline().split()[:3] for _ in range(2)] == [
        ["heapdelta:", "+5,000", "growing"],
        ["heapdelta:", "+5,000", "grow"],
    ]
    food.close()
    assert "\x1b" not in tracer.finish(running).stderr
