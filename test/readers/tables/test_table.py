import pytest
from support.tables import XYZW, table_text

import quat_gpu_node as qg
from quat_gpu_node.errors import InputError
from quat_gpu_node.readers.tables import text

OURS = "topic,frame_id,child_frame_id,index,stamp_ns,log_time_ns,qx,qy,qz,qw,flags"
IMU = table_text(OURS, '"/imu","\'=imu","",0,1{i},2{i},{x},{y},{z},{w},0')
TF = table_text("", "/tf,map,link{i},0,3{i},4{i},{x},{y},{z},{w},0")


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "BLOCK_BYTES", 301)


def test_our_own_output_keeps_its_topic_frames_and_times(read):
    got = read(IMU)
    assert (got.topic, got.blocks[0].frames) == ("/imu", (("=imu", ""),))
    assert (got.stamps, got.log_times, got.table.start_ns) == ([10, 11, 12], [20, 21, 22], 20)


@pytest.mark.parametrize("repeats", [1, 50])
def test_several_topics_are_not_merged(read, small_blocks, repeats):
    both = IMU + IMU.partition("\n")[2] * (repeats - 1) + TF
    with pytest.raises(InputError, match="several topics; choose one with --topic '/imu' or --topic '/tf'"):
        read(both)
    with pytest.raises(InputError, match=r"no topic '/gps'.*'/tf'"):
        read(both, topic="/gps")
    imu = read(both, topic="/imu")
    assert imu.stamps == [10, 11, 12] * repeats
    assert not imu.source.stream_per_frame_pair
    assert read(both, topic="/tf").stamps == [30, 31, 32]


def test_frame_pairs_are_streams_of_their_own(read):
    got = read(f"{OURS}\n{TF}")
    (block,) = got.blocks
    assert got.source.stream_per_frame_pair
    assert [block.frames[code] for code in block.frame_code] == [("map", f"link{i}") for i in range(3)]


@pytest.mark.parametrize(("name", "topic"), [("My run-2.csv", "/My_run_2"), ("00.txt", "/table_00")])
def test_the_topic_is_a_valid_name_made_from_the_files(read, name, topic):
    assert read("qx,qy,qz,qw\n0,0,0,1\n", name=name).topic == topic


def test_a_header_alone_gives_no_rows(read):
    got = read(OURS + "\n")
    assert (got.blocks, got.table.start_ns, got.table.damage) == ([], None, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_blocks_are_bounded_in_order_and_can_be_read_again(read, small_blocks, encoding):
    content = table_text("time_ns,frame_id,qx,qy,qz,qw", "{i},é,{x},{y},{z},{w}", XYZW * 200)
    got = read(content.replace("\n", "\r\n").encode(encoding))
    assert (got.xyzw.tolist(), got.stamps) == (XYZW * 200, list(range(600)))
    assert max(map(len, got.blocks)) < 10
    assert {block.frames for block in got.blocks} == {(("é", ""),)}
    progress = [got.table.progress for _ in got.table.read({got.topic: got.source})]
    assert progress == sorted(progress)
    assert progress[0] < 0.1
    assert got.table.progress == 1


def test_a_quote_left_open_far_above_the_end_is_named(read):
    with pytest.raises(InputError, match="line 1002 has a quote that is never closed"):
        read("qx,qy,qz,qw,note\n" + "0,0,0,1,\n" * 1000 + '0,0,0,1,"5 in\n' + "0,0,0,1,\n" * 20_000)


def test_a_fault_far_down_has_its_line(read, small_blocks):
    with pytest.raises(InputError, match="line 602, column qy"):
        read(table_text("qx,qy,qz,qw", "{x},{y},{z},{w}", XYZW * 200) + "0,?,0,1\n")


@pytest.mark.parametrize("note", ['"one\ntwo"', '"one\n\n# two"', '"a ""b""\n0,c,0,0,0,1\n"', '5" long'])
@pytest.mark.parametrize("row", ["{i},NOTE,{x},{y},{z},{w}", "{i},{x},{y},{z},{w},NOTE"])
def test_a_quoted_line_break_may_lie_anywhere_among_the_blocks(read, small_blocks, note, row):
    header = row.format(i="time_ns", x="qx", y="qy", z="qz", w="qw")
    got = read(table_text(header, row.replace("NOTE", note), XYZW * 100).removesuffix("\n"))
    assert (got.xyzw.tolist(), got.stamps, got.table.damage) == (XYZW * 100, list(range(300)), [])


@pytest.mark.parametrize("quote", ["", '"'])
def test_a_frame_pair_that_first_appears_far_down_has_its_own_zero(tmp_path, small_blocks, quote):
    rows = [f"{i},map,{quote}a{quote},0,0,0,1" for i in range(200)] + [f"200,map,{quote}b{quote},0,0,1,1"]
    path = tmp_path / "bodies.csv"
    path.write_text("\n".join(["time_ms,frame_id,child_frame_id,qx,qy,qz,qw", *rows, ""]))
    assert qg.read(path, zero="heading", degrees=True)["yaw_deg"][-1].as_py() == pytest.approx(0, abs=1e-3)
