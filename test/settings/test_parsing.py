import array

import numpy as np
import pytest

from quat_gpu_node.errors import SettingsError
from quat_gpu_node.settings import Settings, from_keywords, from_parameters


@pytest.mark.parametrize(
    "angles", [[0, 0, 90], (0.0, 0, 90.0), np.array([0, 0, 90]), array.array("q", [0, 0, 90])]
)
def test_angles_may_be_any_numbers(angles):
    assert from_keywords({"mount_rpy_deg": angles}).mount_rpy_deg == (0.0, 0.0, 90.0)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"mount_rpy_deg": [0, 0, float("nan")]}, "mount_rpy_deg must be three angles"),
        ({"mount_rpy_deg": "090"}, "three angles"),
        ({"invert": "false"}, "invert must be true or false, not 'false'"),
        ({"batch_window": True}, "a number from 0 to 1"),
        ({"topics": [1]}, "a list of names"),
        ({"device": -1}, "EGL device index"),
        ({"Unwarp": True}, "did you mean unwrap"),
        ({"per_topic": {"/a": {"oder": "wxyz"}}}, "'per_topic./a.oder'; did you mean order"),
        ({"per_topic": {"/a": "wxyz"}}, "per_topic must look like"),
        ({"per_topic": {"/a": {"degrees": True}}}, "applies to all topics"),
        (
            {"target_frame": "base", "per_topic": {"/a": {"mount_rpy_deg": [0, 0, 1]}}},
            "both specify the mount for /a",
        ),
        ({"topics": ["/a"], "relative_to": "/a"}, "relative_to itself"),
    ],
)
def test_a_bad_setting_is_named(keywords, message):
    with pytest.raises(SettingsError, match=message):
        from_keywords(keywords).with_full_names(str)


def test_parameters_of_ros_and_of_other_nodes_are_left_alone():
    others = {"use_sim_time": True, "qos_overrides./tf.publisher.depth": 5, "frame_id": "x", "rate": 5}
    assert from_parameters({**others, "topics": [""]}) == Settings()
    with pytest.raises(SettingsError, match="did you mean topics"):
        from_parameters({"topic": "/imu"})


def test_a_sensor_s_description_reaches_only_named_topics():
    with pytest.raises(SettingsError, match="needs topics"):
        from_keywords({"invert": True}).require_named_sensors()
    settings = from_parameters(
        {
            "topics": ["a"],
            "invert": True,
            "world_rpy_deg": [0, 0, 9],
            "relative_to": "b",
            "per_topic.b.order": "wxyz",
        }
    ).with_full_names(lambda name: "/" + name)
    assert (settings.for_topic("/a").invert, settings.for_topic("/a").relative_to) == (True, "/b")
    assert settings.for_topic("/b") == Settings(order="wxyz")
