"""The CPU time of each setting in the node's pipeline, in `convert` and in `read`, as a Markdown table.

The node's pipeline gets one message at a time, and its report once a second, without ROS. Inputs are kept in
the scratch folder.
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from live_path import STORE, Angles
from recording_inputs import IMU, STEP_NS, TF, TF_STATIC, cached_input, robot_messages
from recordings import SMALL_BAG, best_run, prepare, print_headings, print_row

import quat_gpu_node as qg
from quat_gpu_node.health.lookback import Lookback
from quat_gpu_node.messages import describe
from quat_gpu_node.pipeline import Pipeline
from quat_gpu_node.pipeline.tf_input import transform_decoder
from quat_gpu_node.readers.bags.definitions import definition_of
from quat_gpu_node.settings import from_keywords

PAIR = "map:base_link"
FEATURES = {
    "none": {},
    "mount": {"mount_rpy_deg": [0, 90, 0], "convention": "ned_frd", "unwrap": True},
    "euler": {"euler": "ZXZ", "output_convention": "ned_frd"},
    "zero": {"zero": "level"},
    "tilt": {"max_tilt_deg": 30},
    "time_offset": {"time_offset": 0.02},
    "fuse": {"fuse": True},
    "static_mount": {"target_frame": "gimbal"},
    "moving_mount": {"target_frame": "base_link"},
    "relative_to": {"relative_to": "/reference"},
    "pair": {"tf_pairs": [PAIR]},
}
PER_SECOND = 10**9 // STEP_NS


def options_of(keywords):
    words = []
    for name, value in keywords.items():
        values = [] if value is True else value if isinstance(value, list) else [value]
        words += [f"--{name.removesuffix('s').replace('_', '-')}", *map(str, values)]
    return words


def node_microseconds(keywords, messages):
    """For each result, in a typical second."""
    settings, imu, tf = from_keywords(keywords), *(definition_of(STORE, name) for _, name in (IMU, TF))
    pipeline = Pipeline(settings, qg.open_device(resident=True), Lookback.RECENT)
    transforms, angles = transform_decoder(tf), Angles()
    names = [*settings.topics, *settings.reference_topics()]
    for name in names:
        pipeline.add_pair(name, angles) if name == PAIR else pipeline.add(name, describe(imu), angles, imu)
    seconds, start, due_ns, reads_tf = [], time.process_time(), 0, True
    for (topic, _), time_ns, data in messages:
        if topic in names:
            pipeline.receive(topic, [data], [time_ns])
        elif topic == TF_STATIC[0]:
            pipeline.tf.receive_static(transforms, [data], [time_ns])
        elif topic == TF[0] and reads_tf:
            pipeline.tf.receive_moving(transforms, [data], [time_ns])
        if time_ns >= due_ns:
            pipeline.expire(time_ns)
            reads_tf = pipeline.tf.needs_moving_transforms
            for name in names:
                pipeline.report(name, named=True)
            seconds.append(time.process_time() - start)
            start, due_ns = time.process_time(), time_ns + 10**9
    assert angles.sent
    return np.median(seconds) * 1e6 / (PER_SECOND / 4 if PAIR in names else PER_SECOND)


def read_seconds(bag, keywords, repeat):
    times = []
    for _ in range(repeat):
        start = time.process_time()
        qg.read(bag, **keywords)
        times.append(time.process_time() - start)
    return min(times)


def main():
    warnings.simplefilter("ignore")  # Notes on the recording, from `read`.
    options = prepare(argparse.ArgumentParser(description=__doc__), FEATURES, 1_000_000)
    sizes = SMALL_BAG, options.messages
    bags = [cached_input(options.scratch, "robot.mcap", count) for count in sizes]
    messages = list(robot_messages(20 * PER_SECOND))
    columns = [f"{name}, {count:,}" for name in ("`convert`", "`read`") for count in sizes]
    print_headings(["Settings", "Node, per result", *columns])
    with tempfile.TemporaryDirectory(dir=options.scratch) as folder:
        out = Path(folder, "out.parquet")
        for name in options.cases:
            keywords = FEATURES[name] | ({} if name == "pair" else {"topics": [IMU[0]]})
            convert = ["-m", "quat_gpu_node", "convert", *options_of(keywords), "-o", out]
            print_row(
                [
                    f"`{' '.join(options_of(FEATURES[name]))}`" if FEATURES[name] else "None",
                    f"{node_microseconds(keywords, messages):.0f} µs",
                    *(f"{best_run([*convert, bag], out, options.repeat).cpu_seconds:.2f} s" for bag in bags),
                    *(f"{read_seconds(bag, keywords, options.repeat) * 1e3:,.0f} ms" for bag in bags),
                ]
            )


if __name__ == "__main__":
    main()
