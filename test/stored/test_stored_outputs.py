"""What users have stored opens whole. The files in `0.1.0/` were written by that release, from `write_logs`:

quat-gpu convert logs/r1/drive.mcap --topic /imu/data --topic /tf --degrees --matrix -o table.csv
quat-gpu convert logs/r1/drive.mcap --topic /imu/data --topic /tf --degrees --matrix -o table.parquet
quat-gpu convert logs/r1/drive.mcap --keep --compress -o bag/
quat-gpu convert logs --degrees -o dataset
quat-gpu check logs -o summary.json

`parameters.yaml` names every parameter of that release, in the form of `ros2 param dump`.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from scipy.spatial.transform import Rotation
from support import messages
from support.bags import START_NS, STEP_NS, Message, imu_messages, write_mcap
from support.fleet import contents, rows_by_recording
from support.offline import by_python, deserialized

from quat_gpu_node.cli import main
from quat_gpu_node.settings.parameter_file import from_parameter_file

STORED = Path(__file__).parent / "0.1.0"
ANGLES = np.array([[10.0 + row, -20.0, 30.0 + 2 * row] for row in range(6)])
STAMPS = [START_NS + row * STEP_NS for row in range(6)]
PAIRS = {("map", "odom"): [0, 0, 30], ("odom", "base_link"): [5, 0, -15]}


def quats(angles):
    return Rotation.from_euler("xyz", angles, degrees=True).as_quat()


def write_logs(folder):
    transforms = [(*pair, tuple(quats(angles))) for pair, angles in PAIRS.items()]
    tf = [Message("/tf", messages.TF, time, messages.tf(transforms, time)) for time in STAMPS[-2:]]
    for robot, recorded in ("r1", imu_messages(quats(ANGLES)) + tf), ("r2", imu_messages(quats(ANGLES[:4]))):
        (folder / robot).mkdir(parents=True)
        write_mcap(folder / robot / "drive.mcap", recorded)
    return folder


@pytest.mark.parametrize("name", ["table.csv", "table.parquet"])
def test_a_table(name):
    imu, tf = (by_python(STORED / name, topics=[topic], degrees=True) for topic in ("/imu/data", "/tf"))
    assert (imu.status, tf.status, imu.columns["stamp_ns"]) == (0, 0, STAMPS)
    np.testing.assert_allclose(imu.degrees, ANGLES, atol=1e-3)
    assert list(zip(tf.columns["frame_id"], tf.columns["child_frame_id"], strict=True)) == [*PAIRS] * 2
    np.testing.assert_allclose(tf.degrees, [*PAIRS.values()] * 2, atol=1e-3)


@pytest.mark.parametrize("topic", ["/imu/data", "/quat_gpu_node/imu/data/quaternion"])
def test_a_bag_gives_its_angles(topic):
    read = by_python(STORED / "bag", topics=[topic], degrees=True)
    assert (read.status, read.said, read.columns["stamp_ns"]) == (0, "", STAMPS)
    np.testing.assert_allclose(read.degrees, ANGLES, atol=1e-3)


def test_a_bag_is_copied_with_all_its_topics(tmp_path):
    assert main(["convert", str(STORED / "bag"), "--topic=/tf", "--keep", "-o", f"{tmp_path}/copy/"]) == 0
    old, new = deserialized(STORED / "bag"), deserialized(tmp_path / "copy")
    assert len(old) == 8
    assert {topic: repr(new[topic]) for topic in old} == {topic: repr(old[topic]) for topic in old}


def test_a_data_set_s_parts_are_inputs():
    for part, rows in zip(sorted(STORED.glob("dataset/r*")), (6, 4), strict=True):
        np.testing.assert_allclose(by_python(part, degrees=True).degrees, ANGLES[:rows], atol=1e-3)


def test_a_data_set_is_brought_up_to_date_and_loses_no_part(tmp_path):
    out = shutil.copytree(STORED / "dataset", tmp_path / "angles")
    old = {name: data for name, data in contents(out).items() if name != "_recordings.parquet"}
    assert main(["convert", str(write_logs(tmp_path / "logs")), "--degrees", "-j1", "-o", str(out)]) == 0
    assert rows_by_recording(out) == {"r1/drive.mcap": 6, "r2/drive.mcap": 4}
    assert contents(tmp_path / "angles.set-aside") == old  # The logs have new modification times.


def test_a_summary_is_brought_up_to_date_and_keeps_its_fields(tmp_path):
    out = Path(shutil.copy(STORED / "summary.json", tmp_path))
    old = json.loads(out.read_text())
    assert main(["check", str(write_logs(tmp_path / "logs")), "-j1", "-o", str(out)]) in (0, 1)
    new = json.loads(out.read_text())
    assert new.keys() >= old.keys() and new["recordings"][0].keys() >= old["recordings"][0].keys()
    before, after = ({row["recording"]: row for row in each["recordings"]} for each in (old, new))
    for name, row in before.items():
        assert after[name]["samples"] == row["samples"] and after[name]["key"] != row["key"]


def test_a_parameter_file_gives_every_value():
    path = STORED / "parameters.yaml"
    stored = yaml.safe_load(path.read_text())["/robot/quat_gpu_node"]["ros__parameters"]
    settings, namespace = from_parameter_file(path, None, {})
    assert (namespace, settings.per_topic) == ("/robot", stored.pop("per_topic"))
    for name in stored.keys() - {"reliability", "batch_window", "use_sim_time"}:  # These are for the node.
        value = stored[name]
        assert getattr(settings, name) == (tuple(value) if isinstance(value, list) else value)
