"""Parameters for robot_localization, which fuse only what the recording has shown to be sound."""

from __future__ import annotations

from collections.abc import Collection, Iterator

import numpy as np

from quat_gpu_node.calibration.files import as_yaml, comment
from quat_gpu_node.calibration.result import Calibration, ImuCalibration
from quat_gpu_node.errors import InputError
from quat_gpu_node.imu.drive import GROSS_TILT, WRONG_ANGLE, Drive
from quat_gpu_node.imu.estimate import lengths
from quat_gpu_node.imu.motion import interpolated
from quat_gpu_node.imu.settings import Evidence, Measured
from quat_gpu_node.imu.witnesses import SAME_CLOCK_S, SLOWEST, Wheels
from quat_gpu_node.outputs.topics import CORRECTED, output_prefix
from quat_gpu_node.text import duration

_STATE = ("x y z", "roll pitch yaw", "vx vy vz", "vroll vpitch vyaw", "ax ay az")
_FASTEST_HZ, _SPEED_SCALE, _SAME_TURN = 30.0, 1.3, 0.05
_OWN_OUTPUT = "/odometry/filtered"


def frame_for_the_filter(evidence: Evidence) -> Iterator[Measured]:
    """robot_localization silently drops an IMU whose frame TF does not join to the robot's."""
    stated, settings, tilts = evidence.drive.stated, evidence.settings, evidence.drive.tilts
    if settings.output_frame or settings.target_frame:
        return
    if stated.source == "TF" or (tilts and max(tilts) < GROSS_TILT):
        name = "target_frame" if stated.source == "TF" else "output_frame"
        remark = "so that the filter gets the IMU in the robot's frame"
        yield Measured(name, stated.base_frame, remark=remark, changes={name: stated.base_frame})


def ekf_file(calibration: Calibration, source: str) -> str:
    """Raises `InputError` unless there is one IMU, which is sound and has odometry beside it."""
    imu, *others = calibration.imus
    if others:
        raise InputError("--ekf is for one IMU: choose it with --topic")
    if not (drive := imu.drive):
        raise InputError(f"--ekf needs an IMU that can be trusted: {next(iter(imu.left_out.values()))}")
    base = drive.stated.base_frame
    wheels = _sound_wheels(drive)
    odometry = wheels.odometry
    if _outvotes_the_gyro(wheels):
        raise InputError(
            f"--ekf needs a true yaw rate, but the orientation and {odometry.topic} both turn by another "
            "angle than the gyro: turn the robot through one full circle, and set gyro_scale"
        )
    if base not in (imu.settings.get("output_frame"), imu.settings.get("target_frame")):
        raise InputError(
            f"--ekf needs the IMU in {base}, but {imu.left_out.get('mount_rpy_deg', 'it is not')}"
        )

    # Under a mount whose yaw is open, the sensor's roll may be the robot's pitch.
    error = drive.mount_error
    knows_front = not error[1].exceeds(WRONG_ANGLE) if error else bool(drive.stated.source)
    is_planar = bool(np.median(np.abs(odometry.up[:, :2])) == 0) or not knows_front
    corrected = output_prefix(imu.topic, node=calibration.node) + CORRECTED.name
    has_heading, why = _judge_heading(imu, drive)
    of_imu = ["vyaw"] if is_planar else ["vyaw", "roll", "pitch", "vroll", "vpitch"]
    if has_heading:
        of_imu.append("yaw")
    world = odometry.world_frame.lstrip("/")
    if world in ("", "map"):  # The filter refuses an odom_frame that is also its map_frame.
        world = "odom"
    parameters = {
        "frequency": min(float(round(imu.rate_hz)), _FASTEST_HZ),
        "two_d_mode": is_planar,
        "odom_frame": world,
        "base_link_frame": base.lstrip("/"),
        "world_frame": world,
    }
    lines = [
        *comment(
            f"Written by quat-gpu calibrate from {source}. Run quat_gpu_node with the parameter file of "
            f"the same run, which sets the IMU's covariances. The filter publishes {world} to {base} on /tf, "
            "so turn that off in the odometry's publisher."
        ),
        "/**/ekf_filter_node:",
        "  ros__parameters:",
        *(f"    {name}: {as_yaml(value)}" for name, value in parameters.items()),
        *_input(
            "odom0",
            odometry.topic,
            ("vx", "vy") if is_planar else ("vx", "vy", "vz"),
            "The speed only: the pose is its sum, and wheels slip in turns.",
        ),
        *_input("imu0", corrected, of_imu, f"The gyro gives the turns. {why}"),
    ]
    if drive.receivers:
        lines += _navsat(drive.receivers[0].track.topic, corrected, imu.heading)
    return "\n".join(lines) + "\n"


def _sound_wheels(drive: Drive) -> Wheels:
    """The best whose speed the filter can use. Raises `InputError` if there is none."""
    doubts = []
    for wheels in drive.wheels:
        if not (doubt := _doubt(wheels, drive)):
            return wheels
        doubts.append(f"{wheels.odometry.topic} {doubt}")
    raise InputError(f"--ekf needs the wheels' Odometry, but {'; '.join(doubts) or 'the recording has none'}")


def _doubt(wheels: Wheels, drive: Drive) -> str:
    odometry, speed = wheels.odometry, wheels.speed
    if odometry.topic.endswith(_OWN_OUTPUT):
        return "is the filter's own output"
    if not wheels.is_witness:
        return "does not move as the IMU does"
    if odometry.base_frame != drive.stated.base_frame:
        return f"does not have {drive.stated.base_frame} as its child_frame_id"
    if drive.is_half_turned:
        return "accelerates the other way from the IMU: check the sign of its speed"
    if not odometry.is_stamped:
        return "has no stamps"
    # The times of `speed` are on the IMU's clock.
    if (apart_s := abs(odometry.time[0] - speed.time[0])) > SAME_CLOCK_S:
        return f"is stamped {duration(apart_s)} from the IMU"
    for gps in drive.receivers:
        by_gps = gps.ground_speed.velocity[:, 0]
        by_wheels = interpolated(speed.time, lengths(speed.velocity), gps.ground_speed.time)
        moves = np.minimum(by_gps, by_wheels) > SLOWEST
        # Only a receiver whose course follows the turns shows the speed, and not its own noise.
        ratio = np.median(by_wheels[moves] / by_gps[moves]) if gps.speed and moves.any() else 1.0
        if not 1 / _SPEED_SCALE < ratio < _SPEED_SCALE:
            return f"has {ratio:.2g} times the speed of {gps.track.topic}"
    return ""


def _outvotes_the_gyro(wheels: Wheels) -> bool:
    """Whether the odometry turns as far as the orientation, and the gyro does not."""
    if wheels.is_derived or not (wheels.by_gyro and wheels.by_orientation):
        return False
    gain = wheels.by_orientation.gain
    agree = abs(gain.value - 1) < _SAME_TURN
    return bool(agree and wheels.by_gyro.gain.exceeds(_SAME_TURN + gain.bound, gain.value))


def _judge_heading(imu: ImuCalibration, drive: Drive) -> tuple[bool, str]:
    course = drive.course
    if not (course and imu.heading in ("consistent", "wrong")):
        return False, "The yaw is not fused: no GPS course has shown that it counts from east."
    worst = abs(course.offset.value) + course.bend.value
    if imu.heading == "wrong" or worst > WRONG_ANGLE:
        return False, f"The yaw is not fused: it is up to {np.degrees(worst):.0f}° from the GPS course."
    if course.offset.bound > WRONG_ANGLE:
        return False, "The yaw is not fused: the drive had too few directions to show that it is true."
    return True, "The yaw is fused: it agrees with the GPS course in all directions that were driven."


def _input(name: str, topic: str, fused: Collection[str], why: str) -> Iterator[str]:
    yield from ("", *comment(why, 4), f"    {name}: {as_yaml(topic)}", f"    {name}_config: [")
    for row in _STATE:
        flags = ", ".join(as_yaml(each in fused) for each in row.split())
        yield f"      {flags}{']' if row == _STATE[-1] else ','}  # {row}"
    yield f"    {name}_queue_size: 20"


def _navsat(fix_topic: str, corrected: str, heading: str) -> Iterator[str]:
    text = f"Remap gps/fix to {fix_topic}, and imu to {corrected}. "
    if heading == "consistent":
        text += "That yaw already counts from true east."
    else:
        text += f"It takes the first yaw as true, and check finds this heading {heading}: mend that first."
    yield from ("", *comment(text), "/**/navsat_transform_node:", "  ros__parameters:")
    parameters = {"yaw_offset": 0.0, "magnetic_declination_radians": 0.0, "use_odometry_yaw": False}
    yield from (f"    {name}: {as_yaml(value)}" for name, value in parameters.items())
