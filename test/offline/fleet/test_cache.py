import os

from quat_gpu_node.offline.fleet.cache import input_key, settings_key
from quat_gpu_node.offline.fleet.discovery import Recording
from quat_gpu_node.offline.request import make_request


def test_every_file_that_is_read_counts(tmp_path):
    (tmp_path / "bag").mkdir()
    files = [tmp_path / name for name in ("bag/metadata.yaml", "bag/a_0.db3", "bag/a_0.db3-wal", "truth.csv")]
    for file in files:
        file.write_text("1")
    recording = Recording((tmp_path / "bag",), "bag")
    request = make_request(recording.paths, {}, relative_input=files[-1])
    keys = [input_key(recording, request)]
    for file in files:
        os.utime(file, (1, 1))
        keys.append(input_key(recording, request))
    assert len(set(keys)) == len(keys)
    (tmp_path / "bag/angles.csv").touch()
    assert input_key(recording, request) == keys[-1]


def test_settings_and_the_text_of_definitions_count(tmp_path):
    def key(keywords=(), **options):
        return settings_key(make_request("bag", dict(keywords), **{"msg_path": tmp_path, **options}), None)

    message = tmp_path / "msg" / "Attitude.msg"
    message.parent.mkdir()
    message.write_text("float32[4] q")
    keys = [
        key(),
        key({"unwrap": True}),
        key({"per_topic": {"/a": {"invert": True}}}),
        key(start=1),
        key(end=1),
    ]
    os.utime(message, (1, 1))
    assert key() == keys[0]
    message.write_text("float64[4] q")
    assert len({*keys, key(), key(columns="w=1,x=2,y=3,z=4")}) == len(keys) + 2


def test_the_installed_version_counts(tmp_path, monkeypatch):
    def key_with(version):
        installed = tmp_path / version / f"quat_gpu_node-{version}.dist-info"
        installed.mkdir(parents=True, exist_ok=True)
        (installed / "METADATA").write_text(f"Name: quat_gpu_node\nVersion: {version}\n")
        monkeypatch.syspath_prepend(installed.parent)
        return settings_key(make_request("bag", {}), None)

    assert key_with("7.0") != key_with("7.1") != key_with("7.0") == key_with("7.0")
