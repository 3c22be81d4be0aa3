"""Package metadata. It lives here because colcon cannot read a `[project]` table."""

from pathlib import Path
from runpy import run_path

from setuptools import find_packages, setup

NODES = run_path("src/avatar/nodes/__init__.py")["EXECUTABLES"]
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
    # Lower bounds matter: under ROS, pip keeps any system package that meets them.
    install_requires=[
        "av>=14.2",
        "contourpy>=1.0.7",
        "coverage>=7.6.1",  # Numba cannot be imported beside the older one that colcon brings on Ubuntu 24.04
        "cryptography>=41",
        "filelock>=3.13",
        "lz4>=4.0",
        "matplotlib>=3.6",
        "mcap>=1.6",
        "mujoco>=3.3",
        "numba>=0.62,<0.69",  # core/compiler.py and jit.py use private parts, which tests/core checks
        "numpy>=1.26",
        "pillow>=10",
        "polars>=1.30",
        "psutil>=5.9",
        "pycollada>=0.8",
        "pydantic-core>=2.18",
        "pyserial>=3.5",
        "python-osc>=1.9",
        "pyyaml>=6.0.1",
        "rich>=13.7",
        "rosbags>=0.11",
        "safetensors>=0.5",
        "scipy>=1.11.4",
        "threadpoolctl>=3.5",
        "transforms3d>=0.4.2",
        "trimesh>=4.6",
        "typer>=0.19",
        "viser>=1.1,<1.2",  # viewer/server.py leans on how it starts its server
        "websockets>=15",
        "xacro>=2.1,<2.3",
        "zstandard>=0.22",
    ],
    extras_require={
        "train": ["torch>=2.4"],
        "steamvr": ["openvr"],
    },
    entry_points={
        "console_scripts": [
            "avatar = avatar.cli.main:main",
            *(f"{node} = avatar.nodes:main" for node in NODES),
        ]
    },
)
