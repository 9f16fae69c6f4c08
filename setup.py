"""The package, for colcon and for pip. Its name, version and maintainer come from package.xml."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")
NAME = MANIFEST.findtext("name")

# pip upgrades NumPy to suit the newest SciPy, and the newest pyarrow needs NumPy 2 without saying so. ROS
# breaks if its NumPy 1 is replaced, so the Pythons that can have one get releases that suit NumPy 1 and 2.
# No SciPy suits both Humble's NumPy 1.21 and NumPy 2, so on Humble's very Python it is left to rosdep.
HUMBLE_PYTHON = "sys_platform == 'linux' and python_full_version <= '3.10.12'"
OTHER_PYTHON = "(sys_platform != 'linux' or python_full_version > '3.10.12')"
REQUIREMENTS = [
    "apsw>=3.42",
    "lz4>=4",
    "mcap>=1.1",
    "moderngl>=5.8",
    "numpy>=1.21",
    "pebble>=5.0.3",
    "pyarrow>=18,<26; python_version < '3.13'",
    "pyarrow>=18; python_version >= '3.13'",
    # It asks for NumPy 1.25, but works with Humble's 1.21 when it is installed with --no-deps.
    f"pyulog>=1.2.1; {OTHER_PYTHON}",
    "PyYAML>=5.4.1",
    "rich>=11.2",
    "rosbags>=0.11,<0.12",  # Its converter and QoS functions are not public.
    f"scipy>=1.8,<1.18; python_version < '3.13' and {OTHER_PYTHON}",
    "scipy>=1.8; python_version >= '3.13'",
    "tqdm>=4.57",
    "webencodings>=0.5.1",
    "zlib-ng>=0.1",
    "zstandard>=0.22",
]
MONITOR = ["aiohttp>=3.8.1"]
CLUSTER = ["distributed>=2023.12.1"]
ARDUPILOT = ["pymavlink>=2.4.41"]
FUSE = ["vqf>=2.1"]
EXTRAS = {
    "ardupilot": ARDUPILOT,
    "cluster": CLUSTER,
    "fuse": FUSE,
    "monitor": MONITOR,
    "all": [*ARDUPILOT, *CLUSTER, *FUSE, *MONITOR, f"scipy>=1.8,<1.11; {HUMBLE_PYTHON}"],
    "test": [
        *ARDUPILOT,
        *CLUSTER,
        *FUSE,
        *MONITOR,
        "build",
        "duckdb",
        "hypothesis",
        "mypy~=2.5.0",
        "pandas",
        "polars",
        "pytest",
        "pytest-timeout",
        "pyulog>=1.2.1",
        "ruff~=0.17.8",
        "scipy",
        "selenium",
        "setuptools>=70.1",
        "transforms3d>=0.4.2",
        "types-PyYAML",
        "types-webencodings",
    ],
    "bench": [
        *ARDUPILOT,
        *FUSE,
        "pandas",
        "allantools",
        "evo",
        "numba",
        "numpy-quaternion",
        "roboto-mcap-codec",
        "scipy",
        "transforms3d>=0.4.2",
    ],
}


def shared(folder, pattern):
    return f"share/{NAME}/{folder}", sorted(map(str, Path(folder).glob(pattern)))


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    # As a subpackage, shaders/ would not survive `colcon build --symlink-install`.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}_shaders"],
    package_dir={f"{NAME}_shaders": "shaders"},
    package_data={NAME: ["py.typed", "monitor/page/*"], f"{NAME}_shaders": ["*.comp", "*.glsl"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        shared("config", "*.yaml"),
        shared("config", "*.rviz"),
        shared("launch", "*.launch.py"),
    ],
    install_requires=REQUIREMENTS,
    extras_require=EXTRAS,
    entry_points={
        "console_scripts": [
            "quat-gpu = quat_gpu_node.cli:main",
            "quat_gpu_node = quat_gpu_node.ros.node.main:main",
            "simulated_imu = quat_gpu_node.ros.simulator:main",
        ]
    },
    zip_safe=False,
)
