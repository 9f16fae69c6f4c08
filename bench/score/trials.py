"""Running the product on one robot or one recording."""

import json
import pickle
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from bench.score import product
from bench.score.outputs import imu_errors, odometry_error
from bench.score.simulation.bag import TOPICS, write_bag
from bench.score.simulation.scenarios import scenario, shows_its_setting, truth_of_drive
from bench.score.truth import StreamTruth

FULL_DRIVE_S, SHORT_DRIVE_S, SECOND_DRIVE_S = 300, 150, 90


@dataclass
class Trial:
    """What is true of one recording, and what the product said."""

    title: str
    platform: str
    streams: dict[str, StreamTruth]
    checkup: dict
    calibration: dict
    role: str = "real"
    witness: str = ""
    """The part of a simulated robot that has the fault."""
    starts_late: bool = False
    has_setting: bool = False
    """A setting undoes the fault, and the motion shows which."""
    topic: str = ""
    """The simulated IMU that `errors` are of."""
    errors: dict[str, dict[str, float]] = field(default_factory=dict)
    """On the second drive: `before`, of the `sound` robot, under the `file`, and by `key_of` some advice."""
    cpu_seconds: float = 0.0


def key_of(settings):
    return json.dumps(settings, sort_keys=True)


def try_recording(label, folder):
    start, path = time.process_time(), label.file_in(folder)
    if not label.is_blob(path.read_bytes()):
        raise ValueError(f"{path} is not the file that was labelled")
    checkup, calibration = (product.command(name, path, *label.options) for name in ("check", "calibrate"))
    title = f"{label.repository} {label.path} ({label.blob[:10]})"
    return Trial(
        title, label.platform, label.streams, checkup, calibration, cpu_seconds=time.process_time() - start
    )


def try_robot(number, seed):
    start, plan = time.process_time(), scenario(number, seed)
    fault, topic = plan.fault, plan.namespace + TOPICS["imu"]
    seconds = SHORT_DRIVE_S if fault else FULL_DRIVE_S
    drive, sound = plan.drive(1, seconds)
    drives = {plan.namespace: drive}
    streams = truth_of_drive(plan.namespace, drive, sound, fault, plan.start * seconds)
    if plan.follower_s:
        drives["/robot2"] = follower = plan.follower(1, seconds)
        streams |= truth_of_drive("/robot2", follower, follower)

    with tempfile.TemporaryDirectory() as folder:
        bag, file = Path(folder, "drive.mcap"), Path(folder, "robot.yaml")
        write_bag(bag, drives)
        checkup, calibration = product.command("check", bag), product.command("calibrate", bag, "-o", file)
        trial = Trial(plan.title, plan.robot.kind, streams, checkup, calibration, plan.role, topic=topic)
        if fault:
            trial.witness, trial.starts_late = fault.witness, bool(plan.start)
            trial.has_setting = fault.has_setting and not plan.start and shows_its_setting(drive, fault)
        trial.errors = _second_drive(plan, trial, bag, file)
    trial.cpu_seconds = time.process_time() - start
    return trial


def _second_drive(plan, trial, bag, file):
    def errors_of(drive, settings):
        topics = product.output(bag, topics=[trial.topic], **settings)
        return imu_errors(drive, topics.get(trial.topic), settings)

    drive, sound = plan.drive(2, SECOND_DRIVE_S)
    errors = {}
    if plan.role != "sound":
        write_bag(bag, {plan.namespace: sound})
        errors["sound"] = errors_of(sound, plan.true_settings)
    write_bag(bag, {plan.namespace: drive})
    errors["before"] = errors_of(drive, {}) | {"odometry": 0.0}
    for stream, finding in product.findings_of(trial.checkup):
        for advice in finding["advice"]:
            if stream == trial.topic and advice["settings"]:
                errors[key_of(advice["settings"])] = errors_of(drive, advice["settings"])

    if file.exists():
        if plan.follower_s:  # The file may name both robots' topics.
            write_bag(bag, {plan.namespace: drive, "/robot2": plan.follower(2, SECOND_DRIVE_S)})
        topics = product.output(bag, params_file=file)
        written = {imu["topic"]: imu["settings"] for imu in trial.calibration["imus"]}
        errors["file"] = imu_errors(drive, topics.get(trial.topic), written.get(trial.topic, {}))
        if odometry := topics.get(plan.namespace + TOPICS["odom"]):
            errors["file"]["odometry"] = odometry_error(drive, odometry)
    return errors


def kept(folder, name, function, *arguments):
    """The function's trial, from the folder if it is there."""
    if folder is None:
        return function(*arguments)
    path = folder / f"{name}.pickle"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(function(*arguments)))
    return pickle.loads(path.read_bytes())
