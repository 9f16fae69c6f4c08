import io
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from rich.console import Console
from support.monitor import batch

from quat_gpu_node.cli import main
from quat_gpu_node.health.status import Finding, Level, Status
from quat_gpu_node.monitor import lines
from quat_gpu_node.monitor.board import MAX_STREAMS, Wanted
from quat_gpu_node.monitor.sparklines import sparkline
from quat_gpu_node.monitor.terminal import screen
from quat_gpu_node.monitor.wording import facts

SECONDS = np.arange(10_000) / 1000
HOSTILE = "\x1b]0;x\x07\x1b[2J[bold]\n\x9b"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(lines, "_SECONDS_BETWEEN_LINES", 0)


def add(board, angles=(10, 20, 30), seconds=SECONDS, **names):
    board.add("/node", None, batch(seconds, angles, **names))


def report(board, *findings, topic="/imu/data", **values):
    board.report(
        "/node", [Status("device", [], {"device": "llvmpipe"}), Status(topic, list(findings), values)]
    )


def whole(board):
    return board.scene(Wanted(dict.fromkeys(range(100), 0)))


def shown(board, width=80, height=24):
    console = Console(width=width, height=height, file=io.StringIO())
    for line in screen(whole(board), console):
        console.print(line)
    return console.file.getvalue()


def printed(board, capsys):
    lines.watch(board, SimpleNamespace(is_set=iter([False, True]).__next__))
    return capsys.readouterr().out


def test_both_views_give_angles_rate_settings_and_findings(board, capsys):
    add(board)
    report(
        board,
        Finding(Level.ERROR, "c", "set order: wxyz"),
        lost=3,
        lost_is_lower_bound=True,
        settings="unwrap",
    )
    for text in (shown(board), printed(board, capsys)):
        for part in (
            "roll 10.00°",
            "pitch 20.00°",
            "yaw 30.00°",
            "1000.0 Hz",
            "lost: at least 3",
            "settings: unwrap",
        ):
            assert part in " ".join(text.split())
        assert "ERROR /imu/data: set order: wxyz" in text and "llvmpipe" in text


@pytest.mark.parametrize("streams", [0, 1, 2, 3, 40])
@pytest.mark.parametrize(("width", "height"), [(80, 24), (40, 10), (200, 60)])
def test_the_table_fits_the_screen_and_still_shows_the_worst_finding(board, streams, width, height):
    for number in range(streams):
        add(board, (-170, 90, -170), SECONDS[::100], topic=f"/{'長い' * 30}{number}")
    notes = [Finding(Level.WARN, str(n), "word " * 40) for n in range(9)]
    report(board, *notes, Finding(Level.ERROR, "worst", "the worst"), settings="s" * 200)
    text = shown(board, width, height)
    assert len(text.splitlines()) <= height and "the worst" in text
    assert ("GIMBAL LOCK" in text) == (streams > 0) or width < 80


def test_of_several_streams_the_first_is_in_full_and_no_state_is_cut_short(board):
    add(board)
    add(board, topic="/localization/ekf/odometry")
    add(board, (np.nan,) * 3, topic="/imu/data_raw")
    text = shown(board)
    assert text.count("to lock") == 1 and "odometry" in text and "NO ORIENTATION" in text


def test_an_imu_leads_and_a_sporadic_stream_follows_the_steady_ones(board):
    add(board, seconds=[0, 3], topic="/amcl_pose")
    add(board, topic="/ekf")
    add(board)
    report(board, convention="undecided")
    assert [view.name for view in board.scene().streams] == ["/imu/data", "/ekf", "/amcl_pose"]


def test_settings_are_not_called_defaults_before_they_are_known(board):
    add(board)
    assert "settings" not in shown(board)
    report(board, settings="")
    assert "settings: defaults" in shown(board)


def test_a_pipe_gets_a_finding_once_however_its_figures_move(board, capsys):
    messages = ["none in 999 samples", "none in 1,200 samples", "no publisher"]

    def is_set():
        if not messages:
            return True
        report(board, Finding(Level.OK, "c", messages.pop(0)))
        return False

    lines.watch(board, SimpleNamespace(is_set=is_set))
    said = [line.partition(" ")[2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert said == ["note /imu/data: none in 999 samples", "note /imu/data: no publisher"]


def test_a_sparkline_keeps_a_spike_and_leaves_a_gap(board):
    angles = np.zeros((len(SECONDS), 3))
    angles[2500, 0] = 30
    present = (SECONDS < 6) | (SECONDS >= 8)
    add(board, angles[present], SECONDS[present])
    assert sparkline(whole(board).streams[0], 0, 10)[0] == ["▁▁█▁▁▁  ▁▁"]


def test_names_cannot_drive_the_terminal(board, capsys):
    add(board, topic=HOSTILE, frame=HOSTILE)
    report(board, Finding(Level.WARN, "c", HOSTILE), topic=HOSTILE, settings=HOSTILE)
    for text in (shown(board, 200), printed(board, capsys)):
        assert text.replace("\n", "").isprintable()
        assert text.count(r"\x1b[2J[bold]\n\x9b") >= 4


def test_old_data_is_called_stale_and_a_silent_node_is_named(board, clock, capsys):
    add(board)
    report(board, Finding(Level.WARN, "c", "old news"))
    clock.now += 4
    table, text = shown(board), printed(board, capsys)
    assert "STALE 4 s" in table and "STALE 4 s" in text and "roll" not in text
    assert "/node: no status for 4 s" in table and "old news" not in table


def test_a_brief_warning_stays_for_a_while(board, clock):
    report(board, Finding(Level.WARN, "c", "brief"))
    for seconds, ages in ((3, [3]), (3, [6]), (3, [9]), (3, [])):
        clock.now += seconds
        report(board)
        assert [note.age for note in board.scene().notes] == ages


def test_a_dead_node_is_forgotten_only_beside_a_living_one(board, clock):
    add(board)
    report(board)
    for seconds, source, names in ((5, "/node, /other", ["/imu/data (/node)"]), (100, "/other", [])):
        clock.now += seconds
        assert board.scene().streams
        board.report("/other", [])
        assert (board.scene().source, [view.name for view in board.scene().streams]) == (source, names)


def test_streams_are_limited_and_dead_ones_make_way(board, clock):
    for number in range(MAX_STREAMS + 1):
        add(board, seconds=[0], topic=f"/{number}")
    assert len(board.scene().streams) == MAX_STREAMS and "only the first" in board.scene().notes[0].message
    clock.now += 60
    add(board, seconds=[60], topic="/new")
    names = [view.name for view in board.scene().streams]
    assert len(names) == MAX_STREAMS and "/new" in names


@pytest.mark.parametrize(
    ("arguments", "missing", "said"),
    [
        (["watch"], "rclpy", "source its setup.bash"),
        (["monitor"], "aiohttp", 'pip install ".[monitor]"'),
        (["watch", "--node", "a", "--topic", "/imu"], "rclpy", "takes no topics or settings"),
        (["watch", "--order", "zyxw"], "rclpy", "order must be"),
    ],
)
def test_what_cannot_run_says_why_in_one_line(arguments, missing, said, monkeypatch, capfd):
    monkeypatch.setitem(sys.modules, missing, None)
    assert main(arguments) == 2
    [line] = capfd.readouterr().err.splitlines()
    assert said in line


def test_the_terminal_gives_the_measurements_where_they_fit(board):
    add(board)
    report(board, gravity_m_s2="9.806", stamp_latency_s="1.7e+09")
    assert "Gravity: 9.81 m/s²   Stamp latency: unknown (another clock)" in shown(board, height=30)
    assert "Gravity" not in shown(board, height=6)


@pytest.mark.parametrize(("is_lower_bound", "said"), [(True, "lost: none seen"), (False, "lost: 0")])
def test_a_lower_bound_of_zero_is_put_in_words(board, is_lower_bound, said):
    board.add("/node", None, batch([0], (0, 0, 0)))
    board.report("/node", [Status("/imu/data", [], {"lost": 0, "lost_is_lower_bound": is_lower_bound})])
    assert facts(board.scene().streams[0]) == said
