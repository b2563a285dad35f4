"""A watched command keeps its signals, its terminal, its output and its end."""

import os
import pty
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import FEEDBENCH, feedbench, strict_json

# It names each signal that it takes. A second one of a kind would come while it waits for the last.
COUNTER = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("ready", flush=True)
while (number := signal.sigwait(signal.valid_signals())) != signal.SIGRTMAX:
    print(int(number), flush=True)"""
SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2]


def start(*words, **options):
    scratch = Path("scratch").resolve()
    scratch.mkdir(exist_ok=True)
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True} | options
    command = [FEEDBENCH, "watch", "--json", "a.json", *map(str, words)]
    return subprocess.Popen(command, text=True, env=os.environ | {"TMPDIR": str(scratch)}, **options)


def send_to_each_in_the_session(leader, number):
    for entry in sorted(filter(str.isdigit, os.listdir("/proc")), key=int):
        try:
            if os.getsid(int(entry)) == leader:
                os.kill(int(entry), number)
        except ProcessLookupError:
            pass


@pytest.mark.parametrize("send", [os.kill, os.killpg, send_to_each_in_the_session])
def test_each_signal_arrives_once(send):
    with start("--", sys.executable, "-c", COUNTER) as watch:
        assert watch.stdout.readline() == "ready\n"
        for number in SIGNALS:
            send(watch.pid, number)
            assert watch.stdout.readline() == f"{number}\n"
        os.kill(watch.pid, signal.SIGRTMAX)  # It is passed on after all others.
        assert watch.communicate()[0] == "" and watch.returncode == 0
    assert os.listdir("scratch") == []


def test_in_a_terminal_ctrl_c_and_kill_arrive_once_and_nothing_else_is_written():
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(FEEDBENCH, ["feedbench", "watch", "--", sys.executable, "-c", COUNTER])

    def read_line():
        line = b""
        while not line.endswith(b"\n"):
            line += os.read(terminal, 1)
        return line.replace(b"^C", b"")

    assert read_line() == b"ready\r\n"
    time.sleep(0.7)  # A live line would have come by now.
    os.write(terminal, b"\x03")
    assert read_line() == b"2\r\n"
    os.kill(pid, signal.SIGUSR1)
    assert read_line() == b"10\r\n"
    os.kill(pid, signal.SIGINT)
    assert read_line() == b"2\r\n"
    os.kill(pid, signal.SIGRTMAX)
    assert read_line() == b"\r\n" and b"While it ran" in read_line()
    assert os.waitpid(pid, 0)[1] == 0
    os.close(terminal)


def test_its_input_output_and_status_are_its_own():
    done = feedbench("watch", "--json", "a.json", "--", "sh", "-c", "cat; exit 7", input="a,b\n", status=7)
    assert done.stdout == "a,b\n" and "Verdict" in done.stderr
    done = feedbench("watch", "--json", "a.json", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert strict_json(Path("a.json").read_text())["watched"]["exit_signal"] == signal.SIGTERM


def test_it_inherits_the_signals_that_were_ignored_and_none_blocked():
    look = ["grep", "-E", "SigIgn|SigBlk", "/proc/self/status"]
    under = ["sh", "-c", 'trap "" INT HUP PIPE; exec "$@"', "sh"]
    assert feedbench("watch", "--", *look, under=under).stdout == subprocess.check_output(
        under + look, text=True
    )


def test_after_its_seconds_it_reports_and_the_command_runs_on():
    with start(
        "--seconds", 0.3, "--", "sh", "-c", "read -r line; echo $line; exit 5", stdin=subprocess.PIPE
    ) as watch:
        while watch.stderr.readline() != "Verdict\n":
            assert watch.poll() is None
        assert strict_json(Path("a.json").read_text())["watched"]["exit_status"] is None
        assert os.listdir("scratch") == []
        assert watch.communicate("still here\n")[0] == "still here\n" and watch.returncode == 5


def test_stop_ends_the_command_and_its_children():
    with start("--seconds", 0.3, "--stop", "--", "sh", "-c", "sleep 600 & echo $!; wait") as watch:
        child = watch.communicate()[0].strip()
    assert watch.returncode == 0 and strict_json(Path("a.json").read_text())["watched"]["was_stopped"]
    status = Path(f"/proc/{child}/stat")
    assert not status.exists() or status.read_text().split()[2] == "Z"
    assert "--stop goes with --seconds" in feedbench("watch", "--stop", "--", "true", status=2).stderr
