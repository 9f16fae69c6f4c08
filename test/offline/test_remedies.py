"""A fault that loses nothing is named with its setting, and that setting gives the sound data back."""

import shlex
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.io import loadmat
from support import faults, messages, motion
from support.bags import Message, write_mcap
from support.health import IMU, TOPIC, Rig, alarms, checked, findings, samples_of
from support.recordings import shared_recording
from support.split_imu import field_of

import quat_gpu_node as qg
from quat_gpu_node.cli import main
from quat_gpu_node.pipeline.calibration import calibrated, corrections_of
from quat_gpu_node.settings import from_keywords

SOUND = motion.ideal(
    lambda t: (
        np.array((70 * np.sin(1.1 * t), 50 * np.sin(0.7 * t), 90 * np.sin(0.4 * t)))
        * np.clip((t - 5) / 2, 0, 1)
    ),
    30.0,
    50,
)
LOSSLESS = [
    *("accel in g", "accel times 1.3", "accel negated", "accel y, z swapped", "gyro bias 2", "gyro bias 5"),
    *("gyro half scale", "gyro in degrees", "gyro x negated", "gyro y, z negated", "gyro x, y swapped"),
]
TOGETHER = [
    ("gyro bias 5", "gyro in degrees", "gyro x, y swapped"),
    ("accel in g", "accel y, z swapped", "wxyz"),
]


def pasted(found):
    """The alarms' settings, as read from their lines. Of twins, the user has confirmed the vector's."""
    chosen = (
        next((each for each in item.advice if "convention" not in each.settings), item.advice[0])
        for item in found
        if item.level and item.advice
    )
    lines = [yaml.safe_load(each.parameter)["per_topic"][TOPIC] for each in chosen if each.settings]
    return {name: value for line in lines for name, value in line.items()}


def recovered(extras, settings):
    return calibrated(corrections_of(from_keywords(settings)), extras)


@pytest.mark.parametrize("planted", [*((name,) for name in LOSSLESS), *TOGETHER], ids=" and ".join)
def test_one_paste_clears_the_finding_and_recovers_the_vectors(planted):
    spoilt = faults.plant(SOUND, *planted)
    settings = pasted(checked(spoilt).findings)
    assert settings and not alarms(checked(spoilt, **settings))
    vectors = recovered(samples_of(spoilt).extras, settings)
    np.testing.assert_allclose(vectors["gyro"], SOUND.gyro, atol=0.03)
    np.testing.assert_allclose(vectors["accel"], SOUND.accel, atol=0.1)


@pytest.mark.parametrize("planted", ["accel in g", "gyro in degrees", "gyro bias 5", "gyro x negated"])
def test_so_it_does_for_a_raw_imu(planted):
    spoilt = replace(faults.plant(SOUND, planted), quat=SOUND.quat * 0)
    settings = pasted(checked(spoilt).findings)
    assert settings and not alarms(checked(spoilt, **settings))


def test_advice_builds_on_the_settings_in_force():
    spoilt = faults.plant(SOUND, "gyro x, y swapped", "gyro in degrees")
    wrong = {"gyro_axes": "z,-x,y", "gyro_scale": 0.03, "gyro_bias": [0.1, 0, 0]}
    for _ in range(2):
        wrong |= pasted(checked(spoilt, **wrong).findings)
    np.testing.assert_allclose(recovered(samples_of(spoilt).extras, wrong)["gyro"], SOUND.gyro, atol=0.03)


def test_corrected_under_the_advised_options_is_a_sound_imu(tmp_path):
    spoilt = faults.plant(SOUND, "accel in g", "gyro in degrees", "gyro x negated", "ned_frd")
    rows = zip(samples_of(spoilt).stamp_ns.tolist(), spoilt.quat, spoilt.gyro, spoilt.accel, strict=True)
    sent = [(ns, messages.imu(tuple(q), ns, gyro=tuple(g), accel=tuple(a))) for ns, q, g, a in rows]
    write_mcap(bag := tmp_path / "in.mcap", [Message(TOPIC, messages.IMU, *each) for each in sent])
    advice = [item.advice[0] for item in checked(spoilt).findings if item.level and item.advice]
    options = [word for each in advice for word in shlex.split(each.option)]
    out = ["--outputs=corrected", "--output-frame=imu_flu", "-o", str(tmp_path / "out.mcap")]
    assert main(["convert", str(bag), *options, *out]) == 0
    corrected = f"/quat_gpu_node{TOPIC}/corrected"
    assert main(["check", str(bag)]) == 1
    assert main(["check", str(tmp_path / "out.mcap"), "--topic", corrected, "--strict"]) == 0
    read = qg.read(tmp_path / "out.mcap", topics=[corrected], vectors=True)
    np.testing.assert_allclose([read[f"gyro_{axis}"] for axis in "xyz"], SOUND.gyro.T, atol=1e-3)


def with_field(imu, field):
    samples = samples_of(imu)
    samples.extras["mag"] = field
    return samples


def of_field(samples, live=False, **settings):
    """As a table has it, with the field beside the gyro."""
    rig = Rig(replace(IMU, is_message=False), live=live, mag_topic=TOPIC, **settings)
    status = rig.reports(samples)[-1] if live else rig.feed(samples).status()
    return {code: found for code, found in findings(status).items() if code.startswith("mag_")}


FIELD = field_of(SOUND) + np.random.default_rng(0).normal(0, 3e-7, SOUND.gyro.shape)
SPOILT_FIELDS = {
    "mag_axes": FIELD[:, [1, 0, 2]] * [1, 1, -1] + 1e-6,
    "iron": FIELD @ [[1.1, 0.05, 0], [0.05, 0.9, 0], [0, 0, 1.01]] + [2e-5, -1e-5, 5e-6],
}


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("mistake", SPOILT_FIELDS)
def test_a_field_on_other_axes_or_with_iron_gets_its_setting(mistake, live):
    samples = with_field(SOUND, SPOILT_FIELDS[mistake])
    found = of_field(samples, live)
    assert found.keys() == {"mag_field"} and found["mag_field"].advice[0].mistakes == (mistake,)
    settings = pasted(found.values())
    assert not of_field(samples, live, **settings)
    np.testing.assert_allclose(recovered(samples.extras, settings)["mag"], FIELD, atol=2e-6)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(("code", "factor"), [("mag_field", 1.4), ("mag_silent", np.nan)])
def test_a_field_that_changes_or_stops_is_reported(code, factor, live):
    field = np.where(SOUND.seconds[:, None] > 22, FIELD * factor, FIELD)
    assert of_field(with_field(SOUND, field), live).keys() == {code}


def test_on_level_ground_mirrored_axes_are_noticed_but_not_guessed():
    level = motion.ideal(lambda t: (0, 0, 200 * np.sin(t / 4)), 30.0, 50)
    assert not of_field(with_field(level, field_of(level)))
    assert not of_field(with_field(level, field_of(level) * [1, -1, 1]))["mag_field"].advice


@pytest.mark.parametrize("trial", ["07_undisturbed_fast_rotation_B", "16_undisturbed_fast_translation_B"])
def test_a_real_field_is_sound_until_its_axes_are_swapped(trial):
    data = loadmat(shared_recording(f"broad_{trial}.mat"), squeeze_me=True)
    seconds, field = np.arange(len(data["imu_gyr"])) / data["sampling_rate"], data["imu_mag"] * 1e-6
    imu = motion.Imu(seconds, np.zeros((len(seconds), 4)), data["imu_gyr"], data["imu_acc"])
    assert not of_field(with_field(imu, field))
    swapped = of_field(with_field(imu, field[:, [1, 0, 2]] * [1, 1, -1]))
    assert pasted(swapped.values()) == {"mag_axes": "y,x,-z"}
