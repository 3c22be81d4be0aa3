"""What the launch files make of their arguments. This needs `launch_ros`, but starts no process."""

import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from avatar.core.errors import AvatarError
from tests.ros.harness import ROOT

launch, launch_ros = pytest.importorskip("launch"), pytest.importorskip("launch_ros")


def expand(name, *words, parent=None):
    """The context and the nodes by executable, as from the command line or from a `parent` with its own."""
    file, given = ROOT / "launch" / f"{name}.launch.py", [word.split(":=") for word in words]
    context, nodes = (
        launch.LaunchContext(argv=[*words, *(f"{k}:={v}" for k, v in (parent or {}).items())]),
        {},
    )
    context.launch_configurations.update(parent or {})

    def visit(entity):
        if isinstance(entity, launch_ros.actions.Node):
            entity._perform_substitutions(context)
            nodes[entity.node_executable] = entity
        else:
            for child in entity.visit(context) or ():
                visit(child)

    source = launch.launch_description_sources.PythonLaunchDescriptionSource(str(file))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["ros2", "launch", "avatar" if parent is None else "theirs", file.name])
        visit(launch.actions.IncludeLaunchDescription(source, launch_arguments=given))
    return context, nodes


def words_of(context, node):
    return [
        launch.utilities.perform_substitutions(context, word)
        for word in node.cmd[1:]
        if "Local" not in str(word)
    ]


@pytest.mark.parametrize("name", ["normal", "training", "testing", "robot", "markers"])
def test_an_unknown_argument_stops_only_a_launch_that_was_given_it_directly(name):
    with pytest.raises(AvatarError, match="has no argument colour"):
        expand(name, "colour:=red")
    assert expand(name, "launch-prefix:=nice")[1].keys() == expand(name, parent={"colour": "red"})[1].keys()


def test_true_and_false_may_have_capitals():
    nodes = expand("normal", "rviz:=False", "limits:=True", "hri:=True")[1]
    assert {"limit_markers", "hri_body"} <= nodes.keys()
    assert "rviz2" not in nodes


def test_a_parents_empty_namespace_and_its_port_do_no_harm_and_nothing_leaks_back():
    parent = {"namespace": "", "port": "/dev/ttyACM0"}
    context, nodes = expand("normal", parent=parent)
    assert {node.expanded_node_namespace for node in nodes.values()} == {"/avatar"}
    assert "simulated_tracker" in nodes
    assert context.launch_configurations == parent


def test_rviz_config_and_log_level_reach_the_nodes(tmp_path):
    (tmp_path / "mine.rviz").touch()
    context, nodes = expand("normal", "rviz:=true", f"rviz_config:={tmp_path}/mine.rviz", "log_level:=warn")
    assert str(tmp_path / "mine.rviz") in words_of(context, nodes["rviz2"])
    assert all("--log-level warn" in " ".join(words_of(context, node)) for node in nodes.values())


@pytest.mark.parametrize("task", ["", "pick"])
def test_our_rviz_config_is_read_only_and_has_a_camera_panel_only_for_a_task(task):
    context, nodes = expand("robot", "rviz:=true", f"task:={task}")
    config = Path(words_of(context, nodes["rviz2"])[1])
    assert ("image_raw" in config.read_text()) == bool(task)
    assert not config.stat().st_mode & 0o222


def test_closing_rviz_ends_the_launch_and_a_crash_fails_it():
    from avatar.nodes.support.launch import _stop_with_rviz

    (action,) = _stop_with_rviz(SimpleNamespace(returncode=0), launch.LaunchContext())
    assert isinstance(action, launch.actions.Shutdown)
    with pytest.raises(AvatarError, match="RViz crashed"):
        _stop_with_rviz(SimpleNamespace(returncode=-11), launch.LaunchContext())
