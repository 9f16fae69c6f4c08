"""A scripted feed for the monitor: known angles in, through the real maths."""

import json
import queue
import re
import struct
import threading
from contextlib import contextmanager
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation
from support import messages

import quat_gpu_node as qg
from quat_gpu_node.batch import Batch, Frames, Samples
from quat_gpu_node.cli import main

EPOCH_NS = 1_700_000_000 * 10**9


def batch(seconds, degrees, topic="/imu/data", frame="imu_link", received=None):
    """Rows at these stamps, with these (roll, pitch, yaw). NaN angles make an invalid quaternion."""
    quat = np.broadcast_to(_quat(np.array(degrees, float, ndmin=2)), (len(seconds), 4)).copy()
    stamp_ns, log_time_ns = (
        EPOCH_NS + np.rint(np.asarray(times) * 1e9).astype(np.int64)
        for times in (seconds, seconds if received is None else received)
    )
    return Batch(topic, Samples(quat, stamp_ns, log_time_ns, (Frames(frame),)), qg.process(quat))


def table(path, seconds, degrees):
    """A CSV file with these (roll, pitch, yaw). NaN angles make a quaternion of zeros."""
    rows = np.c_[seconds, _quat(np.array(degrees, float))]
    np.savetxt(path, rows, fmt="%.9f", delimiter=",", header="time_s,qx,qy,qz,qw", comments="")
    return path


def write_report(source, *options):
    path = source.with_suffix(".html")
    assert main(["report", str(source), *options, "-o", str(path)]) == 0
    return path


def scene_of(path):
    return json.loads(re.search(r'id="report">(.*?)</script>', path.read_text("utf-8"))[1])


class Clock:
    """A board's time, which stands still until a test moves it."""

    now = 1000.0

    def __call__(self):
        return self.now


@contextmanager
def served(board, port=0, **options):
    """The URL of the board's page, on loopback."""
    from quat_gpu_node.monitor.server import serve

    stop, urls = threading.Event(), queue.Queue()
    keywords = {"host": "127.0.0.1", "port": port, "announce": urls.put, **options}
    thread = threading.Thread(target=serve, args=(board, stop), kwargs=keywords)
    thread.start()
    try:
        yield urls.get(timeout=30)
    finally:
        stop.set()
        thread.join()


def imu_message(topic, log_time_ns, stamp_ns, degrees=(0, 0, 0)):
    """For a bag. Only the stamp is encoded anew, since thousands of messages would take seconds."""
    from support.bags import Message  # It needs mcap, which the tests with ROS do without.

    data = _serialized_imu(tuple(degrees))
    stamp = struct.pack("<iI", *divmod(stamp_ns, 10**9))
    return Message(topic, messages.IMU, log_time_ns, data[:4] + stamp + data[12:])


@cache
def _serialized_imu(degrees):
    return bytes(messages.imu(_quat(np.array([degrees], float))[0]))


def _quat(degrees):
    quat = Rotation.from_euler("xyz", np.nan_to_num(degrees), degrees=True).as_quat()
    quat[np.isnan(degrees).any(axis=1)] = 0
    return quat
