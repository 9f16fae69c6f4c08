"""The labels, their split, and fetching their files."""

import subprocess
from dataclasses import replace

import pytest

from bench.score import labels
from bench.score.fetch import fetch
from bench.score.trials import try_recording


@pytest.fixture(scope="module")
def every():
    return labels.load()


def test_there_are_enough_recordings_and_about_a_third_of_the_sources_are_held_out(every):
    sources = {label.owner: label.is_held_out for label in every}
    assert len(every) >= 120 and len(sources) >= 50
    assert 0.2 < sum(sources.values()) / len(sources) < 0.45


def test_a_copy_is_on_the_side_of_its_source(every):
    held_out = next(label for label in every if label.is_held_out)
    assert all(replace(label, source=held_out.owner.upper()).is_held_out for label in every)


def test_a_word_outside_the_vocabulary_is_refused(tmp_path):
    streams = "{/imu: {seen: [{what: wobbles, action: true}]}}"
    entry = f"- {{repository: a/b, path: c.bag, blob: {'f' * 40}, platform: boat, streams: {streams}}}"
    (tmp_path / "labels.yaml").write_text(entry)
    with pytest.raises(ValueError, match=r"c\.bag: wobbles"):
        labels.load([tmp_path / "labels.yaml"])


def test_a_file_is_fetched_by_its_blob_even_from_an_old_commit(tmp_path):
    origin = tmp_path / "owner" / "name"
    origin.mkdir(parents=True)

    def git(*arguments):
        identity = "-c", "user.name=A", "-c", "user.email=a@example.org"
        return subprocess.check_output(["git", "-C", origin, *identity, *arguments], text=True).strip()

    git("init", "-q")
    for name in ("allowFilter", "allowAnySHA1InWant"):
        git("config", f"uploadpack.{name}", "true")
    for text in ("labelled", "changed later"):
        (origin / "imu.csv").write_text(text)
        git("add", ".")
        git("commit", "-qm", text)
    label = labels.Label("owner/name", "imu.csv", git("rev-parse", "HEAD~:imu.csv"), "handheld", {})
    path = label.file_in(tmp_path / "recordings")
    path.parent.mkdir(parents=True)
    path.write_text("cut sh")
    with pytest.raises(ValueError, match="not the file that was labelled"):
        try_recording(label, tmp_path / "recordings")
    fetch(label, tmp_path / "recordings", tmp_path.as_uri())
    assert path.read_text() == "labelled"
