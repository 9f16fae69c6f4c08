"""Whether a node is told that ROS would skip its parameters."""

import pytest

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings.parameter_file import check_sections


def outcome(folder, node, *files):
    paths = [folder / f"{number}.yaml" for number in range(len(files))]
    for path, keys in zip(paths, files, strict=True):
        path.write_text("".join(f"{key}: {{ros__parameters: {{unwrap: true}}}}\n" for key in keys.split()))
    try:
        return "warning" if check_sections(paths, node) else "fine"
    except SettingsError:
        return "error"


@pytest.mark.parametrize(
    ("node", "files", "expected"),
    [
        ("/r2/quat_gpu_node", ["quat_gpu_node"], "error"),
        ("/r2/quat_gpu_node", ["/** quat_gpu_node"], "error"),
        ("/r2/quat_gpu_node", ["/r1/quat_gpu_node"], "error"),
        ("/quat_gpu_node", ["/*/quat_gpu_node"], "error"),
        ("/attitude", ["quat_gpu_node"], "error"),
        ("/r2/attitude", ["attitude"], "error"),
        ("/quat_gpu_node", ["amcl"], "warning"),
        ("/quat_gpu_node", [], "fine"),
        ("/quat_gpu_node", ["quat_gpu_node"], "fine"),
        ("/r2/quat_gpu_node", ["/**/quat_gpu_node"], "fine"),
        ("/r2/quat_gpu_node", ["/** /r1/quat_gpu_node"], "fine"),
        ("/r2/quat_gpu_node", ["quat_gpu_node /r2/quat_gpu_node"], "fine"),
        ("/r2/quat_gpu_node", ["/r1/quat_gpu_node", "/r2/quat_gpu_node"], "fine"),
    ],
)
def test_a_skipped_section_is_named(tmp_path, node, files, expected):
    assert outcome(tmp_path, node, *files) == expected
