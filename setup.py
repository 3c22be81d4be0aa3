"""Package metadata. It lives here because colcon cannot read a `[project]` table."""

from pathlib import Path

from setuptools import find_packages, setup

NODES = sorted(path.stem for path in Path("src/avatar/nodes").glob("[a-z]*.py"))
SHARED = [
    (f"share/avatar/{folder}", sorted(str(path) for path in Path(folder).glob("*.*")))
    for folder in ("launch", "config", "urdf")
]

setup(
    name="avatar",
    version="0.1.0",
    description="An upper body with natural elbows, posed from head and hand trackers",
    license="Apache-2.0",
    python_requires=">=3.10",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"": ["py.typed", "*.pyi", "*/*.safetensors", "*.html", "*.js", "*.css"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/avatar"]),
        ("share/avatar", ["package.xml"]),
        *SHARED,
    ],
    install_requires=[
        "c3d",
        "contourpy",
        "cryptography",
        "jinja2",
        "matplotlib",
        "mcap>=1.6",
        "mujoco",
        "numba>=0.60",
        "numpy>=1.26",
        "polars>=1.20",
        "pycollada",
        "pyserial",
        "pyyaml",
        "rich",
        "rosbags",
        "safetensors",
        "scipy",
        "transforms3d",
        "trimesh",
        "typer",
        "viser>=1.1,<1.2",
        "websockets>=13",
        "xacro",
        "zstandard",
    ],
    extras_require={
        "train": ["torch"],
        "steamvr": ["openvr"],
    },
    entry_points={
        "console_scripts": [
            "avatar = avatar.cli.main:main",
            *(f"{node} = avatar.nodes:main" for node in NODES),
        ]
    },
)
