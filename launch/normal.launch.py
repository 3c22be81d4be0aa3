"""The avatar in a scene: the right hand's triggers walk, the left's turn, and the thumb buttons grasp."""

from launch import Action, LaunchContext, LaunchDescription

from avatar.nodes.support.launch import argument, avatar_arguments, avatar_graph, describe, node, rviz, value


def generate_launch_description() -> LaunchDescription:
    """See `ros2 launch avatar normal.launch.py --show-args`."""
    return describe(
        _actions,
        *avatar_arguments(),
        argument("scene", "", "A scene file, in place of the default one."),
        argument("output", "", "Record everything to this bag."),
    )


def _actions(context: LaunchContext) -> list[Action]:
    actions = [*avatar_graph(context, scene=value(context, "scene")), *rviz(context)]
    if output := value(context, "output"):
        actions.append(node(context, "recorder", output=output, recording=True))
    return actions
