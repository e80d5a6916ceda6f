"""A target controls its files, its objects and its labels, and root reads them all."""

import os
import random
import select
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from harness import FIXTURES, LIBC, TIMEOUT, Capture, assert_refused, functions, state_of, step, wait_until
from nobody import NOBODY, as_nobody
from pythons import DEBIAN, python_of

SHARED = "-shared", "-fPIC"
AS_NOBODY = "setpriv", f"--reuid={NOBODY.pw_uid}", f"--regid={NOBODY.pw_gid}", "--clear-groups"
# Maps each file as code, runs a line of Python on it, and loads a library, which makes the tracer look.
MAPPER = """
import ctypes, _ctypes, mmap, os, sys
def look():
    _ctypes.dlclose(ctypes.CDLL(sys.argv[2])._handle)
code = mmap.PROT_READ | mmap.PROT_EXEC
kept = [mmap.mmap(os.open(path, os.O_RDONLY), 0, mmap.MAP_PRIVATE, code) for path in sys.argv[3:]]
look()
exec(sys.argv[1])
look()
ctypes.CDLL(None).malloc(12345)
"""


@pytest.fixture
def plugin(build):
    return build("plugin.c", *SHARED)


def objcopy(*arguments):
    subprocess.run(["objcopy", *arguments], check=True)


def run_plugin(tracer, build, path):
    """The report, and the name of the plugin's static function."""
    report = tracer.run(build("plugin_host.c"), "from_thread", path).scenario()
    return report, functions(report.site_of(1000))[0]


def map_files(tracer, plugin, paths, then="", options=()):
    report = tracer.run(DEBIAN, "-S", "-c", MAPPER, then, plugin, *paths, options=options).report("--family", "heap")
    assert report.site_of(12345)
    return report


def damaged(contents, chance, spans):
    copy = bytearray(contents)
    for _ in range(chance.choice([1, 5, 50])):
        start, size = chance.choice(spans)
        at = start + chance.randrange(size - 8)
        copy[at : at + 4] = chance.choice([b"\xff\xff\xff\xff", b"\0\0\0\0", b"\xff\xff\xff\x7f", chance.randbytes(4)])
    return copy


def test_damaged_headers_and_tables(tracer, build, plugin, tmp_path):
    contents, chance = build("handle_library.cc", *SHARED).read_bytes(), random.Random(1)
    (sections,) = struct.unpack_from("Q", contents, 0x28)
    spans = [(16, 600), (600, 8192), (sections, len(contents) - sections)]
    for number in range(150):
        (tmp_path / f"{number}.so").write_bytes(damaged(contents, chance, spans))
    map_files(tracer, plugin, tmp_path.glob("*.so"), options=["--mark-after", "malloc_trim"])


def test_damaged_unwind_data_and_dwarf(tracer, build, plugin, tmp_path):
    table = subprocess.check_output(["objdump", "-h", plugin], text=True)
    rows = [row.split() for row in table.splitlines() if ".eh_frame" in row or ".debug_" in row]
    spans, chance = [(int(row[5], 16), int(row[2], 16)) for row in rows], random.Random(2)
    for number in range(100):
        (tmp_path / f"{number}.so").write_bytes(damaged(plugin.read_bytes(), chance, spans))
    script = "import ctypes, sys\nfor path in sys.argv[1:]: ctypes.CDLL(path).plugin_run()"
    report = tracer.run(DEBIAN, "-S", "-c", script, *tmp_path.glob("*.so")).report("--family", "heap")
    in_plugins = [site for site in report.window["sites"] if str(tmp_path) in str(site["frames"][0]["module"])]
    assert (report.complete, sum(site["delta_bytes"] for site in in_plugins)) == (True, 100 * 1000)


def test_file_that_is_cut_short_while_it_is_mapped(tracer, build, plugin, tmp_path):
    """A later library jumps to an import, for which the tracer reads every mapped file's symbols again."""
    victim = shutil.copy(LIBC, tmp_path / "victim.so")
    (tmp_path / "jumps.c").write_text(
        "int elsewhere(void) __attribute__((weak)); int step(void) { return elsewhere(); }"
    )
    then = f"os.truncate('{victim}', 0); ctypes.CDLL('{build(tmp_path / 'jumps.c', *SHARED)}')"
    assert map_files(tracer, plugin, [victim], then, ["--mark-after", "step"]).complete


def test_table_of_a_billion_symbols_is_given_up(tracer, plugin, tmp_path):
    contents = bytearray(plugin.read_bytes())
    (sections,) = struct.unpack_from("Q", contents, 0x28)
    (dynamic,) = (at for at in range(sections, len(contents), 64) if contents[at + 4 : at + 8] == b"\x0b\0\0\0")
    struct.pack_into("Q", contents, dynamic + 32, 1 << 36)
    (tmp_path / "sparse.so").write_bytes(contents)
    os.truncate(tmp_path / "sparse.so", 1 << 37)
    report = map_files(tracer, plugin, [tmp_path / "sparse.so"])
    assert (report.complete, "sparse.so" in report.warnings["probe-failed"]["message"]) == (False, True)


def test_symbol_that_demangles_without_end_costs_only_its_files_names(tracer, build, plugin, tmp_path):
    doublings = "".join(f"S_IS{number}_S{number}_E" for number in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY")
    objcopy(f"--redefine-sym=first=_Z1f1AIiE{doublings}", plugin, tmp_path / "bomb.so")
    report, name = run_plugin(tracer, build, tmp_path / "bomb.so")
    assert (name, functions(report.site_of(1000))[2]) == (None, "use")
    assert "bomb.so" in report.warnings["names-lost"]["message"]


def test_addresses_that_would_pass_for_other_frames(tracer, build):
    far = build("plugin.c", *SHARED, "-Wl,-Ttext-segment=0x2000000000000000")
    report = tracer.run(DEBIAN, "-S", "-c", f"import ctypes; ctypes.CDLL('{far}').plugin_run()").report()
    assert str(far) in [site["frames"][0]["module"] for site in report.window["sites"] if site["delta_bytes"] == 1000]


@pytest.mark.parametrize("section", [".gnu_debuglink", ".gnu_debugaltlink"])
def test_link_to_a_pipe(tracer, build, plugin, tmp_path, section):
    os.mkfifo(tmp_path / "pipe")
    is_main = section == ".gnu_debuglink"
    (tmp_path / "link").write_bytes((b"pipe" if is_main else bytes(tmp_path / "pipe")) + bytes(4) + b"1234")
    objcopy(
        *(["--strip-all"] if is_main else []), f"--add-section={section}={tmp_path}/link", plugin, tmp_path / "p.so"
    )
    assert run_plugin(tracer, build, tmp_path / "p.so")[1] == (None if is_main else "first")


@pytest.mark.parametrize(("mode", "name"), [(0o644, "first"), (0o600, None)])
def test_debug_file_is_read_with_the_rights_of_the_librarys_owner(tracer, build, plugin, home, mode, name):
    objcopy("--only-keep-debug", plugin, home / "roots.debug")
    objcopy("--strip-all", f"--add-gnu-debuglink={home}/roots.debug", plugin, home / "p.so")
    (home / "roots.debug").chmod(mode)
    shutil.chown(home / "p.so", NOBODY.pw_uid)
    assert run_plugin(tracer, build, home / "p.so")[1] == name


def test_file_with_anothers_identity_gets_none_of_its_probes(tracer, build, tmp_path):
    other = bytearray(Path(LIBC).read_bytes())
    malloc = int(subprocess.check_output(f"nm -D {LIBC} | grep ' malloc@'", shell=True).split()[0], 16)
    other[malloc : malloc + 2] = b"\x90\x90"
    (tmp_path / "other").write_bytes(other)
    plugin, heap = build("plugin.c", *SHARED), build("heap.c")
    script = f"""for n in 1 2; do mkdir $n && mount -t tmpfs none $n; done
    cp other 1/libc.so.6; cp -L {LIBC} 2; touch -r {LIBC} ?/libc.so.6
    {DEBIAN} -S -c "$0" '' {plugin} 1/libc.so.6 && LD_LIBRARY_PATH=2 {heap} freed_later"""
    capture = tracer.run("unshare", "--mount", "sh", "-c", script, MAPPER, cwd=tmp_path)
    assert "a file with other code" in capture.check("--max-growth", "1T").doubts


@pytest.mark.parametrize("version", ["3.9", "3.10", "3.14"])
def test_forged_code_objects(tracer, tmp_path, version):
    os.mkfifo(tmp_path / "pipe")
    report = tracer.run(python_of(version), "-S", FIXTURES / "forger.py", tmp_path / "pipe").report("--family", "heap")
    sizes = [site["delta_bytes"] for site in report.window["sites"]]
    assert (report.complete, {10001, 10002, 10003} <= set(sizes)) == (True, True)
    assert sum(size for size in sizes if size and not size % 10004) == 100 * 10004


@pytest.mark.parametrize(("mode", "name"), [(0o644, "Secret.leak"), (0o600, "leak")])
def test_source_is_read_with_the_rights_of_the_process(tracer, home, mode, name):
    (home / "roots.py").write_text("class Secret:\n    def leak(): pass\n")
    (home / "roots.py").chmod(mode)
    # It becomes nobody only once it runs, since the interpreter may lie where that user cannot look.
    forger = (FIXTURES / "forger.py").read_text()
    script = f"import ctypes, os, random; os.setuid({NOBODY.pw_uid}); exec({forger!r})"
    report = tracer.run(python_of("3.9"), "-S", "-c", script, home / "roots.py").report()
    assert name in functions(report.site_of(10001))


def test_namer_can_open_nothing_and_ends_with_a_killed_tracer(tracer, build):
    running = tracer.run_paused(build("markers.c"), "serving", options=["--mark-on", "leak"])
    children = " ".join(path.read_text() for path in Path(f"/proc/{running.pid}/task").glob("*/children")).split()
    namer = next(Path("/proc") / pid for pid in children if Path(f"/proc/{pid}/comm").read_text() == "frame-namer\n")
    assert "Seccomp:\t2" in (namer / "status").read_text()
    assert not any("bpf" in os.readlink(link) or "capture" in os.readlink(link) for link in (namer / "fd").iterdir())
    process = os.pidfd_open(int(namer.name))
    running.kill()
    assert select.select([process], [], [], TIMEOUT)[0]


def test_target_cannot_lead_the_tracer_to_another_file_by_the_captures_name(tracer, build, tmp_path):
    tracer.capture = tmp_path / "secret.db"
    tracer.run("echo", "a-secret-word")
    (tmp_path / "victim").mkdir()
    (tmp_path / "victim" / "c.db-journal").write_text("precious")
    (tmp_path / "out").mkdir()
    shutil.copy(tracer.capture, tmp_path / "victim" / "c.db")
    tracer.capture = tmp_path / "out" / "c.db"
    running = tracer.run_paused(build("markers.c"), "serving")
    (tmp_path / "out").rename(tmp_path / "moved")
    (tmp_path / "out").symlink_to("victim")
    step(running, "..")
    assert "a-secret-word" not in tracer.finish(running).stderr
    assert (tmp_path / "victim" / "c.db-journal").read_text() == "precious"
    assert Capture(tmp_path / "moved" / "c.db").report().delta_under("leak") == 128


def test_capture_that_the_target_deletes_is_still_reported_and_fails_the_run(tracer, build):
    script = f'rm {tracer.capture}*; exec "$0" freed_later'
    capture = tracer.run("sh", "-c", script, build("heap.c"), status=125)
    assert ("freed_later (pid" in capture.stderr, "moved or deleted" in capture.stderr.splitlines()[-1]) == (
        True,
        True,
    )


def test_capture_and_journal_are_private_whatever_the_mask(tracer, build):
    tracer.run_paused(build("markers.c"), "serving", umask=0)
    assert [path.stat().st_mode & 0o777 for path in tracer.directory.iterdir()] == [0o600, 0o600]


def test_traced_user_marks_no_process_of_another(tracer, home):
    mark = " ".join([*AS_NOBODY, "sh -c './heapdelta mark all; ./heapdelta mark one --pid $0; echo $?' $$; exit"])
    capture = tracer.run("sh", "-c", mark, cwd=home)
    processes = capture.report().processes
    labels = [[marker["label"] for marker in process["markers"]] for process in processes]
    assert (capture.stdout, labels[0], ["start", "all", "end"] in labels) == ("125\n", ["start", "end"], True)


def test_descriptor_that_takes_an_hour_to_close_holds_up_no_tracing(tracer, build):
    running = tracer.run_paused(build("markers.c"), "serving")
    running.send_signal(signal.SIGSTOP)
    wait_until(lambda: state_of(running.pid) == "T")
    inodes = {os.readlink(link) for link in Path(f"/proc/{running.pid}/fd").iterdir()}
    rows = [row.split() for row in Path("/proc/net/unix").read_text().splitlines() if "@heapdelta/mark/" in row]
    (name,) = (row[7] for row in rows if f"socket:[{row[6]}]" in inodes)
    with socket.create_server(("127.0.0.1", 0)) as deaf, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
        with socket.create_connection(deaf.getsockname()) as lingering:
            lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
            lingering.send(bytes(50 << 20), socket.MSG_DONTWAIT)
            client.connect(name.replace("@", "\0"))
            socket.send_fds(client, [b"x\0"], [lingering.fileno()])
        running.send_signal(signal.SIGCONT)
        step(running, "..")
        assert tracer.finish(running).report().delta_under("leak") == 128


def test_another_user_cannot_read_the_capture(tracer, home):
    tracer.capture = home / "c.db"
    tracer.run("true")
    assert_refused(as_nobody(home, "./heapdelta report c.db"), "Permission denied")
