import pytest
from support.messages import IMU, PX4_ATTITUDE, PX4_ODOMETRY, TF, new_typestore

from quat_gpu_node.batch import Kind
from quat_gpu_node.errors import InputError
from quat_gpu_node.messages import describe, motion_extras
from quat_gpu_node.readers.bags.definitions import definition_of

STORE = new_typestore(
    texts={
        "tf/msg/tfMessage": "geometry_msgs/TransformStamped[] transforms",
        "robot/msg/Status": "string note\nsensor_msgs/Imu imu",
        "robot/msg/State": "nav_msgs/Odometry odom",
        "robot/msg/Heading": "geometry_msgs/Quaternion facing\nfloat64[4] gains",
        "robot/msg/Arm": "geometry_msgs/Pose hand\ngeometry_msgs/Quaternion elbow",
        "robot/msg/Raw": "float32[4] q\nfloat64[] data\nfloat64[3] xyz\nint32[4] counts",
        "robot/msg/Quat": "float32 w\nfloat32 x\nfloat32 y\nfloat32 z",
        "robot/msg/Vector4": "float64 x\nfloat64 y\nfloat64 z\nfloat64 w",
        "robot/msg/Vendor": "Quat attitude\nVector4 plane",
        "robot/msg/Quats": "geometry_msgs/Quaternion[2] both",
        "nav2_msgs/msg/CostmapMetaData": "geometry_msgs/Pose origin",
        "px4_msgs/msg/VehicleAttitudeSetpoint": "uint64 timestamp\nfloat32[4] q_d",
        "px4_msgs/msg/GimbalDeviceAttitudeStatus": "uint64 timestamp\nfloat32[4] q",
        "px4_msgs/msg/GimbalManagerSetAttitude": "uint64 timestamp\nfloat32[4] q",
        "px4_msgs/msg/DistanceSensor": "uint64 timestamp\nfloat32[4] q",
    }
)


def source_of(type_name, field=""):
    return describe(definition_of(STORE, type_name), field)


@pytest.mark.parametrize(
    ("type_name", "kind", "field", "many", "by_default"),
    [
        (IMU, Kind.IMU, "orientation", False, True),
        ("geometry_msgs/msg/Quaternion", Kind.QUATERNION, "", False, True),
        ("geometry_msgs/msg/QuaternionStamped", Kind.QUATERNION, "quaternion", False, True),
        ("geometry_msgs/msg/Pose", Kind.POSE, "orientation", False, True),
        ("geometry_msgs/msg/PoseWithCovarianceStamped", Kind.POSE, "pose.pose.orientation", False, True),
        ("geometry_msgs/msg/TransformStamped", Kind.TRANSFORM, "transform.rotation", False, True),
        ("nav_msgs/msg/Odometry", Kind.ODOMETRY, "pose.pose.orientation", False, True),
        ("geometry_msgs/msg/PoseArray", Kind.POSE, "poses.orientation", True, False),
        ("nav_msgs/msg/Path", Kind.POSE, "poses.pose.orientation", True, False),
        (TF, Kind.TRANSFORM, "transforms.transform.rotation", True, False),
        ("tf/msg/tfMessage", Kind.TRANSFORM, "transforms.transform.rotation", True, False),
        ("visualization_msgs/msg/Marker", Kind.POSE, "pose.orientation", False, False),
        ("nav_msgs/msg/OccupancyGrid", Kind.POSE, "info.origin.orientation", False, False),
        ("nav2_msgs/msg/CostmapMetaData", Kind.POSE, "origin.orientation", False, False),
        ("robot/msg/Status", Kind.IMU, "imu.orientation", False, True),
        ("robot/msg/State", Kind.ODOMETRY, "odom.pose.pose.orientation", False, True),
        ("robot/msg/Heading", Kind.OTHER, "facing", False, True),
        ("robot/msg/Quats", Kind.OTHER, "both", True, False),
        (PX4_ATTITUDE, Kind.PX4_ATTITUDE, "q", False, True),
        (PX4_ODOMETRY, Kind.PX4_ODOMETRY, "q", False, True),
        ("px4_msgs/msg/GimbalDeviceAttitudeStatus", Kind.OTHER, "q", False, True),
        ("px4_msgs/msg/VehicleAttitudeSetpoint", Kind.OTHER, "q_d", False, False),
        ("px4_msgs/msg/GimbalManagerSetAttitude", Kind.OTHER, "q", False, False),
    ],
)
def test_what_each_type_means(type_name, kind, field, many, by_default):
    source = source_of(type_name)
    assert (source.kind, source.field, source.many, source.by_default) == (kind, field, many, by_default)
    expected = ("wxyz", "ned_frd") if type_name.startswith("px4") else ("xyzw", "enu_flu")
    assert (source.order, source.convention) == expected


def test_a_vendors_own_quaternion_is_ordered_by_its_field_names():
    assert source_of("robot/msg/Vendor").order == "wxyz"
    assert source_of("robot/msg/Vendor", "plane").order == "xyzw"


def test_field_chooses_among_several_but_makes_no_default():
    source = source_of("robot/msg/Arm", "hand.orientation")
    assert (source.kind, source.field, source.by_default) == (Kind.POSE, "hand.orientation", False)


@pytest.mark.parametrize("field", ["q", "data"])
def test_a_plain_array_is_one_quaternion(field):
    assert not source_of("robot/msg/Raw", field).many


@pytest.mark.parametrize(
    ("type_name", "field", "message"),
    [
        ("std_msgs/msg/String", "", "String holds no quaternion$"),
        ("robot/msg/Arm", "", "several quaternions; set field to one of hand.orientation, elbow$"),
        ("robot/msg/Raw", "", "no quaternion; if one is in a plain array, set field to one of q, data$"),
        ("robot/msg/Raw", "xyz", "at field 'xyz'; set field to one of q, data$"),
        ("robot/msg/Raw", "counts", "at field 'counts'"),
        (IMU, "pose", "at field 'pose'; set field to orientation$"),
        ("geometry_msgs/msg/Quaternion", "x", "leave field empty$"),
        ("px4_msgs/msg/DistanceSensor", "", "set field to q$"),
    ],
)
def test_refusals_say_what_would_work(type_name, field, message):
    with pytest.raises(InputError, match=message):
        source_of(type_name, field)


def test_only_an_imu_has_motion_extras():
    assert motion_extras(source_of("robot/msg/Status"))["gyro"] == "imu.angular_velocity"
    assert motion_extras(source_of("geometry_msgs/msg/Pose")) == {}
