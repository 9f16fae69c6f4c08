from pathlib import Path

import pytest

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings import Settings, from_keywords
from quat_gpu_node.settings.parameter_file import from_parameter_file


@pytest.fixture
def load(tmp_path):
    def run(text, node=None, **overrides):
        (tmp_path / "node.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return from_parameter_file(tmp_path / "node.yaml", node, overrides)

    return run


def section(node, body="invert: true"):
    return f"{node}:\n  ros__parameters:\n    {body}\n"


def test_the_shipped_file_gives_the_defaults():
    shipped = Path(__file__).parents[2] / "config" / "quat_gpu_node.yaml"
    assert from_parameter_file(shipped, None, {}) == (Settings(), "")


@pytest.mark.parametrize(
    ("node", "namespace"),
    [
        *((node, "") for node in ("/**", "/*", "quat_gpu_node", "/quat_gpu_node", "/**/quat_gpu_node")),
        *((node, "/a/b") for node in ("/a/b/quat_gpu_node", "/a/b/**", "a/b/*")),
    ],
)
def test_sections_for_our_node_count_and_others_do_not(load, node, namespace):
    assert load(section(node) + section("ekf", "order: 3")) == (Settings(invert=True), namespace)


def test_nested_namespaces_and_nested_or_dotted_keys(load):
    body = "{per_topic: {/a: {order: wxyz}}, per_topic./b.invert: true, use_sim_time: true, reliability: odd}"
    expected = from_keywords({"per_topic": {"/a": {"order": "wxyz"}, "/b": {"invert": True}}})
    assert load(f"robot:\n  quat_gpu_node:\n    ros__parameters: {body}") == (expected, "/robot")


def test_the_later_section_wins_as_in_ros(load):
    assert load(section("quat_gpu_node", "order: xyzw") + section("/**", "order: wxyz"))[0].order == "wxyz"


def test_values_are_typed_as_ros_types_them(load):
    body = "{near_lock_deg: 1e-3, mount_rpy_deg: [0, -9E1, .5], invert: y, field: '12', device: 0}"
    expected = Settings(near_lock_deg=0.001, mount_rpy_deg=(0, -90, 0.5), invert=True, field="12", device="0")
    assert load(section("/**", body))[0] == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    assert load(section("/**").replace("\n", "\r\n").encode(encoding))[0].invert


def test_one_of_several_nodes_is_chosen_by_name(load):
    text = section("/r1/quat_gpu_node") + section("/r2/quat_gpu_node", "order: wxyz") + section("angles")
    with pytest.raises(SettingsError, match="/r1/quat_gpu_node, /r2/quat_gpu_node; choose"):
        load(text)
    assert load(text, "/r2/quat_gpu_node") == (Settings(order="wxyz"), "/r2")
    assert load(text, "angles") == (Settings(invert=True), "")


def test_overrides_beat_the_file_even_for_one_topic(load):
    text = section("/**", "{order: wxyz, per_topic: {/a: {order: wxyz, invert: true}}}")
    own = load(text, order="xyzw", per_topic={"/a": {"snap_at_lock": True}})[0].for_topic("/a")
    assert own == Settings(order="xyzw", invert=True, snap_at_lock=True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no ros__parameters"),
        ("order: wxyz", "line 1 is not under a node's name"),
        ("ros__parameters: {order: wxyz}", "needs a node's name"),
        ("/**:\n  ros_parameters:\n    order: wxyz", "line 3 is not under"),
        (section("ekf"), "only for /ekf"),
        (section("/*/quat_gpu_node"), "needs a namespace"),
        (section("/**", "oder: wxyz"), "did you mean order"),
        (section("/**", "invert: maybe"), "true or false"),
        (section("/**", "{a: &x {b: 1}, c: *x}"), "alias"),
        ("/**:\n\tros__parameters: {}", "line 2 is not valid YAML"),
        (b"\xff\x00\x80", "UTF-8"),
    ],
)
def test_a_bad_file_is_refused_in_one_line_that_names_it(load, text, cause):
    with pytest.raises(SettingsError, match=r"node\.yaml: [^\n]*$") as error:
        load(text)
    assert cause in str(error.value)


def test_the_summary_is_written_as_in_a_parameter_file():
    settings = Settings(topics=("/imu",), fuse=True, mount_rpy_deg=(0.0, 0.0, 90.0))
    assert settings.summary() == "fuse: true, mount_rpy_deg: [0.0, 0.0, 90.0]"
