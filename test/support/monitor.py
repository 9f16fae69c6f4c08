"""A scripted feed for the monitor: known angles in, through the real maths."""

import queue
import threading
from contextlib import contextmanager

import numpy as np
from scipy.spatial.transform import Rotation

import quat_gpu_node as qg
from quat_gpu_node.batch import Batch, Frames, Samples

EPOCH_NS = 1_700_000_000 * 10**9


def batch(seconds, degrees, topic="/imu/data", frame="imu_link", received=None):
    """Rows at these stamps, with these (roll, pitch, yaw). NaN angles make an invalid quaternion."""
    degrees = np.broadcast_to(np.asarray(degrees, float), (len(seconds), 3))
    quat = Rotation.from_euler("xyz", np.nan_to_num(degrees), degrees=True).as_quat()
    quat[np.isnan(degrees).any(axis=1)] = 0
    stamp_ns, log_time_ns = (
        EPOCH_NS + np.rint(np.asarray(times) * 1e9).astype(np.int64)
        for times in (seconds, seconds if received is None else received)
    )
    return Batch(topic, Samples(quat, stamp_ns, log_time_ns, (Frames(frame),)), qg.process(quat))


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
