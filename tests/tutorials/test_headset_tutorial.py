from avatar.core.roles import HEAD
from avatar.formats.user import read_user, write_user
from avatar.trackers.mounting import GRIPS
from avatar.trackers.simulated import rest_frame
from tests.cli.wearers import errors
from tests.commands import run, started, tutorial
from tests.trackers.headset import headset, move
from tests.tutorials.wearer import FOLLOW, SIZED, controllers
from tests.viewer.browser import UNDRAWN, explains_itself

PORTS = "--port 0 --tracker-port 0"


def test_from_a_headset_to_your_own_avatar(tmp_path):
    """The minute of calibration is left to tests/cli/test_personalise.py, which has a faster clock."""
    demo, personalise, own_demo, listen, solve = tutorial("headset")
    write_user(tmp_path / "calibrated.yaml", GRIPS.applied_to(SIZED))
    with headset("about:blank", (64, 48)) as page:
        computer, wearing = page.context.browser.new_page(), controllers(page)
        computer.errors = []
        computer.add_init_script(UNDRAWN)

        def enter(command):
            page.goto(command.headset_page)
            move(page, rest_frame(SIZED)[HEAD])
            page.evaluate(FOLLOW, wearing)
            page.click("#enter")

        with started(tmp_path, demo, PORTS) as command:
            computer.goto(command.page)
            computer.get_by_text(command.headset_page).wait_for()
            enter(command)
            computer.locator("#hud-directions").wait_for(state="hidden")
            page.goto("about:blank")

        with started(tmp_path, personalise, f"{PORTS} --user calibrated.yaml --seconds 20") as command:
            computer.goto(command.page)
            explains_itself(computer, "your own elbows", "The ball to reach for", "go on")
            computer.close()
            enter(command)
            while "You can rest" not in command.printed and command.poll() is None:
                page.wait_for_timeout(200)
            assert not page.errors
            page.goto("about:blank")
            assert command.wait(300) == 0, command.printed
            assert "cm before" in command.printed
        before, after = errors(read_user(tmp_path / "me.yaml"), GRIPS.applied_to(SIZED))
        assert after < 0.6 * before

        with started(tmp_path, own_demo, PORTS) as command:
            assert command.page

        with started(tmp_path, listen, "--port 0 --frames 30") as command:
            enter(command)
            assert command.wait(120) == 0, command.printed
    assert "30 frames to take.glb" in run(tmp_path, solve)
    assert (tmp_path / "take.glb").read_bytes().startswith(b"glTF")
