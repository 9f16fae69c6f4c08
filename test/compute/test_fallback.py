"""Choosing devices and handing over, with faults injected round the real drivers."""

import time

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.rotations import random_quats, rebuilt_error

from quat_gpu_node.batch import Want
from quat_gpu_node.compute import Recipe, known_answers, list_devices, open_device
from quat_gpu_node.compute.candidates import Candidate, Tiers, candidates
from quat_gpu_node.compute.fallback import FallbackDevice
from quat_gpu_node.compute.gl import egl, kernels
from quat_gpu_node.compute.gl.device import GlDevice
from quat_gpu_node.compute.gl.runner import Runner
from quat_gpu_node.errors import DeviceError

KINDS = ["gpu", "software", "cpu"]
IDENTITIES = np.tile([0.0, 0.0, 0.0, 1.0], (8, 1))


@pytest.fixture
def runner():
    return Runner(egl.Context(egl.devices()[-1]), max_rows=100)


def as_gpu(runner):
    """A real GL device in the place of a GPU."""

    def open_checked():
        device = GlDevice(runner)
        known_answers.check(device)
        return Tiers("first", "gpu", device, 0, lambda: device)

    return Candidate("9", "gpu", open_checked)


def assert_works(device, count=5):
    quats = random_quats(count, count)
    assert rebuilt_error(device.process(quats, (Recipe(),), Want.RPY).rpy, Rotation.from_quat(quats)) < 2e-6


def test_auto_is_the_first_usable_listing_and_is_cached():
    listings = list_devices()
    assert [each.kind for each in listings] == sorted((each.kind for each in listings), key=KINDS.index)
    assert all(bool(each.name) != bool(each.problem) for each in listings)
    assert open_device("auto") is open_device("auto")
    assert open_device("auto").name == next(each.name for each in listings if each.name)
    for each in listings:
        if each.name:
            assert (open_device(each.choice).name, open_device(each.kind).kind) == (each.name, each.kind)
        else:
            with pytest.raises(DeviceError, match="no usable device"):
                open_device(each.choice)


def test_an_unknown_index_lists_the_choices():
    with pytest.raises(DeviceError, match=r"no device 99; the choices here are .*0.*cpu"):
        open_device("99")


@pytest.mark.parametrize(
    ("right", "wrong", "reason"),
    [
        ("0.199627039", "0.199", "wrong answers"),
        ("void main", "vacant main", "process.comp cannot be prepared"),
    ],
)
def test_a_device_that_fails_its_check_is_passed_over(runner, monkeypatch, right, wrong, reason):
    source = kernels.Kernel.source
    monkeypatch.setattr(
        kernels.Kernel, "source", lambda *given, **more: source(*given, **more).replace(right, wrong)
    )
    device = FallbackDevice([as_gpu(runner), *candidates("cpu")])
    assert device.kind == "cpu" and reason in device.notes[0] and "\n" not in device.notes[0]


@pytest.mark.parametrize(
    ("right", "wrong", "use"),
    [
        ("pack(c), pack(d)", "pack(c), pack(c)", {"want": Want.QUAT}),
        ("(b[1], b[2], c[0], c[1])", "(b[1], b[2], c[1], c[0])", {"want": Want.MATRIX}),
        ("texelFetch(in_pre, row)", "texelFetch(in_pre, 2)", {"pre": IDENTITIES}),
        ("texelFetch(in_post, row)", "texelFetch(in_post, 2)", {"post": IDENTITIES}),
        ("? 3 * row : 0", "? 0 : 0", {"recipes": (Recipe(), Recipe()), "recipe_index": np.arange(8) % 2}),
        ("? conjugate(q) : q", "? q : q", {"recipes": (Recipe(wxyz=True),)}),
    ],
)
def test_a_fault_in_one_kind_of_buffer_never_reaches_a_result(runner, monkeypatch, right, wrong, use):
    source = kernels.Kernel.source
    monkeypatch.setattr(
        kernels.Kernel, "source", lambda *given, **more: source(*given, **more).replace(right, wrong)
    )
    device = FallbackDevice([as_gpu(runner), *candidates("cpu")])
    assert device.kind == "gpu"
    device.process(random_quats(8), **{"recipes": (Recipe(),), "want": Want.RPY} | use)
    assert device.kind == "cpu"
    assert device.notes == ["first failed: process.comp gives wrong answers to known rotations"]


def test_a_float64_device_with_only_float32_accuracy_is_passed_over(monkeypatch):
    source = kernels.Kernel.source
    monkeypatch.setattr(
        kernels.Kernel, "source", lambda *given, **more: source(*given, **more).replace("793lf", "793")
    )
    runner = Runner(egl.Context(egl.devices()[-1]), dtype=np.float64)
    device = FallbackDevice([as_gpu(runner), *candidates("cpu", dtype=np.float64)])
    assert device.kind == "cpu" and "wrong answers" in device.notes[0]


@pytest.mark.parametrize("count", [5, 1000])
def test_the_next_device_redoes_a_failed_batch(runner, count):
    device = FallbackDevice([as_gpu(runner), *candidates("cpu")])
    assert_works(device, count + 1)
    assert (device.name, device.notes) == ("first", [])
    launch = runner._launch
    runner._launch = lambda groups, y, z: launch(groups, 1 << 30, z)
    assert_works(device, count)
    assert device.kind == "cpu" and device.name.startswith("SciPy")
    assert device.notes == ["first failed: a shader did not run (GL_INVALID_VALUE)"]


def test_the_last_device_fails_with_its_reason(runner):
    device = FallbackDevice([as_gpu(runner)])
    runner._launch = lambda *groups: None
    for _ in range(2):
        with pytest.raises(DeviceError, match="no usable device: first failed: a shader did not run"):
            device.rotate(random_quats(2), np.ones((2, 3)))


def test_small_batches_avoid_a_slow_round_trip(runner):
    launches, launch = [], runner._launch
    runner._launch = lambda *groups: (launches.append(groups), time.sleep(0.001), launch(*groups))
    device = FallbackDevice([as_gpu(runner), *candidates("software")])
    assert device.kind == "gpu" and "run on llvmpipe" in device.notes[0]
    launches.clear()
    assert_works(device, 1)
    assert not launches
    assert_works(device, 5000)
    assert len(launches) == 50
