import pytest
from support.messages import new_typestore

from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import Decoder, Definition, Field
from quat_gpu_node.readers.bags.definitions import definition_of

QUATERNION = "geometry_msgs/Quaternion q"


def from_texts(**texts):
    store = new_typestore(texts={f"robot/msg/{name}": text for name, text in texts.items()})
    return definition_of(store, "robot/msg/Top")


def test_fields_from_a_typestore():
    top = from_texts(Top="byte a\nchar[2] b\nstring<=5[<=3] c\nstd_msgs/Empty[] d\nint32 CONSTANT=1")
    assert top.fields == (
        Field("a", "uint8"),
        Field("b", "uint8", length=2),
        Field("c", "string", sequence=True),
        Field("d", Definition("std_msgs/msg/Empty", ()), sequence=True),
    )


def test_a_missing_type_is_named():
    with pytest.raises(InputError, match="no definition of robot/msg/Absent, which robot/msg/Top needs"):
        from_texts(Top="Absent part")


def test_a_type_that_contains_itself_is_refused():
    with pytest.raises(InputError, match="contains itself"):
        from_texts(Top="Top[] children")


def test_nesting_works_up_to_its_limit():
    def nested(levels):
        texts = {f"Level{i}": f"Level{i + 1}[] inner" for i in range(1, levels)}
        return from_texts(Top="Level1 inner", **texts, **{f"Level{levels}": QUATERNION})

    assert Decoder(nested(31)).source.many
    with pytest.raises(InputError, match="limit of 32 levels"):
        nested(32)


def test_a_short_definition_that_expands_without_end_is_refused():
    texts = {f"Level{i}": "\n".join(f"Level{i + 1} {name}" for name in "abcdefgh") for i in range(25)}
    with pytest.raises(InputError, match="limit of 50,000 fields"):
        Decoder(from_texts(Top="Level0 all", **texts, Level25=QUATERNION))


@pytest.mark.parametrize(
    ("other", "message"),
    [(Field("q", "uint8"), "two fields named 'q'"), (Field("big", "float128"), "unsupported type float128")],
)
def test_a_definition_that_cannot_be_walked_is_refused(other, message):
    with pytest.raises(InputError, match=message):
        Decoder(Definition("robot/msg/Top", (Field("q", "float64", 4), other)), field="q")
