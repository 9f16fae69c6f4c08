"""Every variant of the shaders against Khronos's reference compiler, which is stricter than Mesa."""

import shutil
import subprocess
from itertools import product

import numpy as np
import pytest

from quat_gpu_node.batch import Want
from quat_gpu_node.compute.gl import kernels

BOTH = (False, True)
VARIANTS = [
    *(kernels.process(*choice, sum(choice) % 2 == 0) for choice in product(range(8), *[BOTH] * 5)),
    kernels.process(Want.RPY | Want.NO_FLAGS, True, False, False, False, False),
    *map(kernels.rotate, BOTH),
    *map(kernels.blend, BOTH),
    *map(kernels.from_angles, ("ZYX", "zxz")),
    kernels.ANGLE,
]


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs the system package glslang-tools")
@pytest.mark.parametrize(("dtype", "software"), [(np.float32, True), (np.float32, False), (np.float64, True)])
def test_every_variant_is_valid_glsl(tmp_path, dtype, software):
    files = [tmp_path / f"{number}_{kernel.entry}" for number, kernel in enumerate(VARIANTS)]
    for file, kernel in zip(files, VARIANTS, strict=True):
        file.write_text(kernel.source(64, dtype, software=software, resident=software))
    done = subprocess.run(["glslangValidator", *files], capture_output=True, text=True)
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout
