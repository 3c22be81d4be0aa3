"""Finding a robot description's files, and expanding xacro, with or without ROS."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

from avatar.core.errors import AvatarError, FileError

MAX_BYTES = 20_000_000

_NEARBY = 6  # folders, from a description's own upwards, under which a moved file is looked for


def urdf_source(path: Path, arguments: Mapping[str, str] | None = None) -> str | bytes:
    """The URDF that `path` holds or, if it is named as xacro, expands to with these `arguments`."""
    if not path.is_file():
        raise FileError(path, "is a folder" if path.is_dir() else "No such file or directory")
    if path.stat().st_size > MAX_BYTES:
        raise FileError(path, f"a robot description may have at most {MAX_BYTES:,} bytes")
    return _expand(path, arguments or {}) if path.suffix.lower() == ".xacro" else path.read_bytes()


def xacro_arguments(words: Iterable[str]) -> dict[str, str]:
    """From words of the form `name:=value`, as xacro's own command takes them."""
    arguments = {}
    for word in words:
        name, sign, value = word.partition(":=" if ":=" in word else "=")
        if not (name and sign):
            raise AvatarError(f"a xacro argument is name:=value, but got {word!r}")
        arguments[name] = value
    return arguments


def _expand(path: Path, arguments: Mapping[str, str]) -> str:
    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        folder = find_package(package, path.parent)
        if folder is None:
            raise FileError(path, f"needs the package {package}: put the folder above it on ROS_PACKAGE_PATH")
        return str(folder)

    # xacro's own search needs a sourced ROS install, and offers no hook. setup.py bounds its version.
    original, substitution_args._eval_find = substitution_args._eval_find, find
    try:
        document = xacro.process_file(str(path), mappings=dict(arguments))
        return document.documentElement.toxml()  # without xacro's banner, which shows the file's path
    except Exception as error:  # xacro evaluates expressions, so anything can come out of it.
        if isinstance(missing := getattr(error, "exc", None), FileError):
            raise missing from None
        raise FileError(path, f"xacro: {error}", getattr(error, "lineno", None)) from error
    finally:
        substitution_args._eval_find = original


def find_package(package: str, near: Path) -> Path | None:
    """The folder of a ROS package: at, above or beside `near`, on ROS's search paths, or installed by pip."""
    return next(_package_folders(package, near), None)


def _package_folders(package: str, near: Path) -> Iterator[Path]:
    above = [near.resolve(), *near.resolve().parents]
    yield from (folder for folder in above if package in (folder.name, _package_name(folder)))
    for variable, below in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        above += [Path(entry, below) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
    above += [Path(entry, below) for entry in sys.path if entry for below in ("", "cmeel.prefix/share")]
    yield from (folder / package for folder in above if (folder / package).is_dir())


def _package_name(folder: Path) -> str | None:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name")
    except (OSError, ElementTree.ParseError):
        return None


def find_file(address: str, near: Path) -> Path | None:
    """The file that a description in the folder `near` means by a path or a `package://` address."""
    return next(filter(os.path.isfile, _places(address, near)), None)


def _places(address: str, near: Path) -> Iterator[Path]:
    if address.startswith("package://"):
        package, _, rest = address.removeprefix("package://").partition("/")
        folder = find_package(package, near)
        if folder:
            yield folder / rest
        else:
            yield from (above / rest for above in _nearby(near))
        return
    path = Path(address.removeprefix("file://"))
    yield near / path
    if path.is_absolute():  # Makers publish files that were expanded on their own machines.
        for above in _nearby(near):
            if above.name in path.parts:
                yield above.joinpath(*path.parts[len(path.parts) - path.parts[::-1].index(above.name) :])


def _nearby(near: Path) -> list[Path]:
    return [near.resolve(), *near.resolve().parents][:_NEARBY]
