from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import motion
from support.health import IMU, TOPIC, Rig, samples_of

SPOILERS = {
    "sound": lambda values: values,
    "zero": np.zeros_like,
    "NaN": lambda values: values * np.nan,
    "infinite": lambda values: values + np.inf,
    "huge": lambda values: values * 1e200,
    "tiny": lambda values: values * 1e-200,
    "constant": lambda values: 0 * values + values[0],
    "random": lambda values: np.random.default_rng(0).normal(size=values.shape),
    "rounded": np.round,
}
spoilers = st.sampled_from(list(SPOILERS))


@pytest.mark.filterwarnings("error")
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.tuples(spoilers, spoilers, spoilers, spoilers),
    st.sampled_from([(3, 50), (9, 2), (30, 4), (30, 25)]),
    st.sampled_from([0, 0.5, 0.9]),
    st.booleans(),
)
def test_whatever_the_readings_are_every_number_is_finite(hows, length, start, live):
    imu = motion.tumbling(*length)
    columns = [each.copy() for each in (imu.quat, imu.gyro, imu.accel, 4e-6 * imu.accel)]
    for column, how in zip(columns, hows, strict=True):
        late = column[int(start * len(column)) :]
        late[:] = SPOILERS[how](late)
    samples = samples_of(motion.Imu(imu.seconds, *columns[:3]))
    samples.extras["mag"] = columns[3]
    rig = Rig(replace(IMU, is_message=False), live=live, mag_topic=TOPIC)
    for status in rig.reports(samples) if live else [rig.feed(samples).status()]:
        numbers = [
            *status.values.items(),
            *(item for each in status.findings for item in each.numbers.items()),
        ]
        assert not [name for name, value in numbers if isinstance(value, float) and not np.isfinite(value)]
