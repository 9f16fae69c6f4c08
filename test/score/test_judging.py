"""The verdicts on answers whose worth is known."""

from bench.score import report
from bench.score.judge_calibrate import judge_calibrate
from bench.score.judge_check import judge_check
from bench.score.trials import Trial, key_of
from bench.score.truth import Known, Seen, StreamTruth

SOUND = {"tilt": 0.5, "orientation": 0.8, "gyro": 0.1, "accel": 0.05, "time": 0.0}


def finding(code, level="WARN", advice=(), step=""):
    advice = [{"mistakes": [name], "settings": settings} for name, settings in advice]
    return {"code": code, "level": level, "message": "", "step": step, "numbers": {}, "advice": advice}


def trial(truth, *findings, settings=None, bounds=None, **others):
    checkup = {"findings": [], "topics": [{"topic": "/imu", "findings": findings, "frame_pairs": []}]}
    measured = {name: {"value": value, "uncertainty": bounds} for name, value in (settings or {}).items()}
    imu = {"topic": "/imu", "settings": settings or {}, "measurements": measured, "left_out": {}}
    return Trial("", "handheld", {"/imu": truth}, checkup, {"imus": [imu]}, **others)


def answers(judge, *arguments, **keywords):
    return {verdict.question: verdict.is_good for verdict in judge(trial(*arguments, **keywords))}


def test_an_observation_is_true_only_if_seen_and_false_only_if_checked():
    jumps = finding("jumps")
    assert answers(judge_check, StreamTruth(seen=[Seen("jumps", False)]), jumps)["observation"] is True
    assert answers(judge_check, StreamTruth(["quaternion"]), jumps)["observation"] is False
    assert answers(judge_check, StreamTruth(["timing"]), jumps)["observation"] is None
    assert answers(judge_check, StreamTruth(["quaternion"]), finding("a_new_code"))["observation"] is None


def test_a_true_observation_may_have_a_false_cause_and_need_no_action():
    drift = finding("drift", step="Calibrate the gyro's bias")
    for cause, is_true in (("gyro_bias", True), ("estimator", False), (None, None)):
        found = answers(judge_check, StreamTruth(seen=[Seen("heading_drifts", False, cause=cause)]), drift)
        assert [found[name] for name in ("observation", "cause", "whole", "action")] == [
            True,
            is_true,
            is_true,
            False,
        ]


def test_a_gross_fault_needs_an_error_that_sees_it():
    truth = StreamTruth(seen=[Seen("gravity_differs", True, gross=True)])
    assert answers(judge_check, truth, finding("disagreement", "ERROR"))["gross"]
    assert not answers(judge_check, truth, finding("disagreement"))["gross"]
    found = answers(judge_check, truth, finding("frame_id", "ERROR"))
    assert (found["gross"], found["fails"]) == (False, True)


def test_a_note_does_not_report_a_fault():
    found = answers(judge_check, StreamTruth(seen=[Seen("gaps", True)]), finding("gaps", "OK"))
    assert (found["reported"], found["mentioned"]) == (False, True)


def test_advice_is_judged_by_what_it_does_to_the_second_drive():
    truth = StreamTruth(seen=[Seen("rotation_differs", True, cause="gyro_axes")])
    settings = {"gyro_axes": "y,x,z"}
    said = finding("convention", "ERROR", [("gyro_axes", settings)])
    for gyro, expected in (
        (0.1, [True, True, True]),
        (20, [False, False, True]),
        (30, [False, False, False]),
    ):
        errors = {"sound": SOUND, "before": SOUND | {"gyro": 20}, key_of(settings): SOUND | {"gyro": gyro}}
        traits = {"role": "usual", "witness": "gyro", "has_setting": True, "topic": "/imu", "errors": errors}
        found = answers(judge_check, truth, said, **traits)
        assert [found[name] for name in ("cause", "setting", "harmless advice")] == expected


def test_a_file_does_harm_beyond_noise_unless_the_heading_was_chance():
    tilted = SOUND | {"tilt": 80, "orientation": 85}
    for before, after, is_harmless in (
        (SOUND, SOUND | {"tilt": 0.9}, True),
        (SOUND, SOUND | {"orientation": 92}, False),
        (SOUND, SOUND | {"time": 20}, False),
        (tilted, SOUND | {"orientation": 100}, True),
        (SOUND | {"tilt": 16, "orientation": 16}, SOUND | {"orientation": 180}, False),
        (SOUND | {"field": 0.1}, SOUND | {"field": 0.9}, True),
        (SOUND | {"field": 0.1}, SOUND | {"field": 4}, False),
    ):
        errors = {"before": before, "file": after}
        found = answers(judge_calibrate, StreamTruth(), role="open", topic="/imu", errors=errors)
        assert found["harmless file"] is is_harmless


def test_a_real_file_is_judged_by_the_known_quantities():
    truth = StreamTruth(["gravity"], truth={"gyro_scale": Known(1, 0.02), "heading_deg": Known(116, 4)})
    for settings, is_harmless in (
        ({"gyro_scale": 0.91}, False),
        ({"gyro_scale": 0.99}, True),
        ({"world_rpy_deg": [0, 0, 114]}, True),
        ({"world_rpy_deg": [0, 0, -66]}, False),
        ({"invert": True}, False),
        ({"time_offset": 3}, None),
        ({"time_offset": 3, "gyro_scale": 0.99}, None),
        ({"time_offset": 3, "gyro_scale": 0.91}, False),
    ):
        assert answers(judge_calibrate, truth, settings=settings)["harmless file"] is is_harmless


def test_a_mount_s_interval_is_about_the_robot_s_axes():
    truth = StreamTruth(truth={"mount_rpy_deg": Known([90, 0, -90], 0)})
    found = judge_calibrate(trial(truth, settings={"mount_rpy_deg": [90, 0, -87]}, bounds=[0.1, 0.1, 2]))
    assert [verdict.is_good for verdict in found if verdict.question == "interval"] == [True, True, False]


def test_the_unjudged_are_shown_and_are_in_no_share():
    truth = StreamTruth(["quaternion"], [Seen("jumps", True)])
    pairs = report.judged([trial(truth, finding("jumps"), finding("frozen"), finding("noise"))])
    assert f"| {report.QUESTIONS['observation']} | 1 of 2 (50%), 1 unjudged |" in report.summary({"": pairs})


def test_an_observation_with_a_wrong_size_or_time_is_false():
    truth = StreamTruth(["timing"], [Seen("gaps", True, when=[60, 64], amount=4)])
    for numbers, is_true in (
        ({"largest": 4.1, "at_s": 59.5}, True),
        ({"largest": 40, "at_s": 60}, False),
        ({"largest": 0.4, "at_s": 60}, False),
        ({"largest": 4, "at_s": 20}, False),
        ({"largest": 4, "at_s": 90}, False),
        ({"largest": 4, "at_s": 50, "end_s": 75}, True),
    ):
        found = answers(judge_check, truth, finding("gaps") | {"numbers": numbers})
        assert found["observation"] is found["whole"] is is_true


def test_a_crash_is_counted_and_is_no_pass():
    crash, silent = {"refused": "it crashed", "crashed": True}, {"findings": []}
    for checkup, calibration, expected in (
        (silent, {"refused": "there is nothing to measure"}, [True, True]),
        (silent, crash, [False, True]),
        (crash, {}, [False, False]),
    ):
        found = {each.question: each.is_good for each in judge_check(Trial("", "", {}, checkup, calibration))}
        assert [found["no crash"], found["passes"]] == expected
