"""Mesa's real GPU drivers without the hardware. `scripts/test` unpacks them into .env/mesa."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import variants
from support.rotations import BOUND

ROOT = Path(__file__).parents[2]
MESA = ROOT / ".env" / "mesa"
PEAK_MB = 500
# The kernel driver that a shim imitates, and the variable that picks its GPU.
SHIMS = {
    "radeonsi": ("amdgpu", {"AMDGPU_GPU_ID": "renoir"}),
    "freedreno": ("freedreno", {"FD_GPU_ID": "660"}),
    "nouveau": ("nouveau", {"NOUVEAU_CHIPSET": "162"}),
}
pytestmark = pytest.mark.skipif(
    not (MESA / "stamp").exists(), reason="needs Mesa's GPU drivers in .env/mesa, which scripts/test sets up"
)


def run(function, driver=None):
    """The findings of a function of `support.on_driver`."""
    command, environment = [MESA / "run"], dict(os.environ, MESA_SHADER_CACHE_DISABLE="true")
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    if driver:
        kernel_driver, gpu = SHIMS[driver]
        shim = MESA / "lib" / f"lib{kernel_driver}_noop_drm_shim.so"
        if not shim.exists():
            pytest.skip(f"Debian does not build {driver} for this processor")
        command, environment = [*command, "--preload", shim], environment | gpu
    command += [sys.executable, "-m", "support.on_driver", function]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("driver", "name", "has_doubles"),
    [("radeonsi", "radeonsi", True), ("freedreno", "FD660", False), ("nouveau", "NV162", True)],
)
def test_every_variant_compiles_in_bounded_memory(driver, name, has_doubles):
    found = run("compile_variants", driver)
    # A dispatch that the driver accepts, and the shim then drops.
    accepted = ["a shader did not run (GL_NO_ERROR)"]
    assert name in found["name"] and found["peak_mb"] < PEAK_MB
    assert found["outcomes"]["float32"] == accepted * len(variants.ALL)
    assert found["outcomes"].get("float64") == (accepted * len(variants.COVERING) if has_doubles else None)


def test_float64_avoids_a_gpu_that_emulates_it():
    found = run("rotate_a_list", "freedreno")
    assert found["rotated"] == pytest.approx([0, 1, 0], abs=1e-14)
    assert found["kind"] == "software" and "no native float64" in found["notes"][0]
    assert found["peak_mb"] < PEAK_MB


def test_after_a_reset_the_next_device_repeats_the_batch():
    found = run("reset_in_a_batch", "radeonsi")
    assert found["kinds"] == ["gpu", "software"] and "reset" in found["notes"][-1]
    assert found["error"] < BOUND


def test_the_hardware_path_is_right_on_zink():
    found = run("arrays_on_zink")
    assert found["name"].startswith("zink")
    assert found["errors"]["float32"] < BOUND and found["errors"]["float64"] < 1e-14


def test_a_node_uses_a_gpu_with_small_buffers_and_no_new_thread():
    found = run("node_on_zink")
    assert found["kind"] == "gpu" and found["gpu_dispatches"] >= 50 and found["error"] < BOUND
    assert found["threads"] == 0 and found["stays_resident"]
    assert 0 < found["buffer_mb"] < 8


def test_zink_is_not_taken_for_llvmpipe():
    found = run("zink_as_software")
    assert found["name"].startswith("zink") and "llvmpipe" in found["name"] and found["error"] < BOUND
