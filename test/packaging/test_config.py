from pathlib import Path

import yaml

from quat_gpu_node.settings import DECLARATIONS, Settings, from_keywords

CONFIG = Path(__file__).parents[2] / "config" / "quat_gpu_node.yaml"


def parameters(text):
    return yaml.safe_load(text)["/**"]["ros__parameters"]


def test_the_parameter_file_holds_every_node_setting_at_its_default():
    shipped = parameters(CONFIG.read_text())
    assert set(shipped) == {name for name, declaration in DECLARATIONS.items() if declaration.node}
    assert from_keywords(shipped) == Settings()


def test_its_per_topic_example_works_once_uncommented():
    head, start, example = CONFIG.read_text().partition("# per_topic:")
    settings = from_keywords(parameters(head + (start + example).replace("# ", "")))
    assert settings.for_topic("/imu/data").order == "wxyz"


def test_it_holds_no_empty_string_which_humbles_ros2_param_load_crashes_on():
    assert "" not in parameters(CONFIG.read_text()).values()
