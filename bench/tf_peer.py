"""A pair of frames from tf2's buffer, driven from Python: `python tf_peer.py BAG TARGET SOURCE FASTEST OUT`.

It looks up each stamp of the frame FASTEST, and saves stamps, quaternions, translations and angles as .npz.
Its buffer holds 10 s, where evo's holds the whole bag, which makes each lookup slower.
"""

import sys
from collections import deque
from pathlib import Path

import numpy as np
import tf2_py
from rclpy.serialization import deserialize_message
from rclpy.time import Time
from rosbags.rosbag2 import Reader
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

WAITING = 100
"""So many stamps are held back, for the slower links to cover them."""


def main(bag, target, source, fastest, out):
    buffer, waiting, stamps, poses = tf2_py.BufferCore(), deque(), [], []

    def look_up(stamp):
        time = Time.from_msg(stamp)
        try:
            found = buffer.lookup_transform_core(target, source, time).transform
        except tf2_py.TransformException:
            return
        q, p = found.rotation, found.translation
        stamps.append(time.nanoseconds)
        poses.append((q.x, q.y, q.z, q.w, p.x, p.y, p.z))

    with Reader(Path(bag)) as reader:
        for topic, add in (("/tf_static", buffer.set_transform_static), ("/tf", buffer.set_transform)):
            connections = [connection for connection in reader.connections if connection.topic == topic]
            for *_, data in reader.messages(connections) if connections else ():
                for transform in deserialize_message(bytes(data), TFMessage).transforms:
                    add(transform, "")
                    if transform.child_frame_id == fastest:
                        waiting.append(transform.header.stamp)
                if len(waiting) > WAITING:
                    look_up(waiting.popleft())
    for stamp in waiting:
        look_up(stamp)
    quat, translation = np.hsplit(np.array(poses), [4])
    np.savez(
        out, stamp_ns=stamps, quat=quat, translation=translation, rpy=Rotation.from_quat(quat).as_euler("xyz")
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
