"""Every variant of the shaders against Khronos's reference compiler, which is stricter than Mesa."""

import shutil
import subprocess
from importlib.resources import files

import numpy as np
import pytest
from support import variants


def test_every_shader_has_its_variants_found():
    shaders = {file.name for file in files("quat_gpu_node_shaders").iterdir() if file.name.endswith(".comp")}
    assert {each.entry for each in variants.ALL} == {each.entry for each in variants.COVERING} == shaders


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="needs the system package glslang-tools")
@pytest.mark.parametrize(("dtype", "software"), [(np.float32, True), (np.float32, False), (np.float64, True)])
def test_every_variant_is_valid_glsl(tmp_path, dtype, software):
    paths = [tmp_path / f"{number}_{kernel.entry}" for number, kernel in enumerate(variants.ALL)]
    for path, kernel in zip(paths, variants.ALL, strict=True):
        path.write_text(kernel.source(64, dtype, software=software, resident=software))
    done = subprocess.run(["glslangValidator", *paths], capture_output=True, text=True)
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout
