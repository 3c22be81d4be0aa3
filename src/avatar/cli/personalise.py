"""`avatar personalise`: from nothing to a user file that names the person's own model."""

import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
import typer

from avatar.body.calibration.fit import calibrate
from avatar.body.calibration.guide import steps_for
from avatar.cli.support.groups import with_groups
from avatar.cli.support.mirror import REACHED, SOUGHT, UNTRACKED, Mirror
from avatar.cli.support.options import new_app
from avatar.cli.support.serving import ServerOptions
from avatar.cli.support.tracking import DRIVER_HELP, Params, Settings
from avatar.core.errors import AvatarError, require
from avatar.core.files.output import check_output, writing
from avatar.core.recording import Recording
from avatar.core.roles import ELBOW, HAND, ROLES, SIDES
from avatar.core.user import User
from avatar.data.elbow_trackers import FARTHEST, mend_elbows
from avatar.data.tour import LEG, NEAR, Tour
from avatar.elbow.model import Model, load_model
from avatar.formats.table.tracker_csv import write_tracker_csv
from avatar.formats.user import read_user, write_user
from avatar.geometry.poses import transform
from avatar.learning.plan import make_plan
from avatar.pipeline import user_for
from avatar.pipeline.guard import without_jumps
from avatar.trackers.driver import POLL, Sample, recording_of
from avatar.trackers.overlay import Ball
from avatar.trackers.rig import open_rig

if TYPE_CHECKING:
    from avatar.learning.descent import Point

app = new_app()

_LOOK = 2.0  # seconds in which a worn tracker is sure to be seen
_FEWEST_STOPS = 1 / 3  # share of them that must be reached, or the model would know too little of the reach
_FAREWELL = 3.0  # seconds for which the result stays in the headset and on the page


@app.command()
@with_groups
def personalise(
    tracker: Annotated[str, typer.Option(help=DRIVER_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The user file. The model goes beside it.")],
    server: ServerOptions,
    user: Annotated[
        Path | None, typer.Option(help="An earlier user file. If it has a calibration, none is asked for.")
    ] = None,
    arm: Annotated[
        Literal["left", "right"] | None,
        typer.Option(help="The arm to record. By default the right, unless only the left has a tracker."),
    ] = None,
    strap: Annotated[
        bool, typer.Option("--strap", help="Use the other controller, even if the device gives an elbow.")
    ] = False,
    seconds: Annotated[
        float, typer.Option(min=4 * LEG, max=600, help="How long to follow the target.")
    ] = 60.0,
    save: Annotated[Path | None, typer.Option(help="Also write that motion, as a tracker CSV.")] = None,
    tracker_port: Annotated[str | None, typer.Option(help="The device's serial or network port.")] = None,
    settings: Settings = None,
    params: Params = None,
) -> None:
    """Calibrate a person, record one arm as it follows a target, and train their own elbows."""
    require("torch", "Training")
    start = read_user(user) if user else User.from_height()
    model_file, interim = output.with_suffix(".model"), output.with_suffix(".calibration.yaml")
    inputs = (user, params, start.model)
    for path, suffixes in (
        (output, (".yaml", ".yml", ".user")),
        (model_file, (".model",)),
        (save, (".csv",)),
    ):
        check_output(path, suffixes, *inputs)
    if (base := load_model(start.model)).is_classic:
        raise AvatarError(f"{user} names a 2002 model; adapt that with `avatar train`")
    ask_for_body = ["webxr.body=true"] * ("webxr" in tracker.lower() and not strap)
    rig = open_rig(tracker, tracker_port, [*ask_for_body, *(settings or ())], params)

    with server.stage("avatar personalise") as stage:
        mirror = Mirror(rig, stage, start)
        with mirror, stage.running(server.browser):
            try:
                mirror.wait()
                side, strap = _choose_arm(mirror, arm, strap)
                if not start.is_calibrated:
                    _calibrate(mirror)
                model, verdict = _train(mirror, base, _checked(_record(mirror, side, strap, seconds), save))
            except AvatarError as error:
                _say_last(mirror, f"No model was made: {error}")
                if mirror.user is start:
                    raise
                write_user(interim, mirror.user)
                raise AvatarError(
                    f"{error}. To skip the calibration next time, give --user {interim}"
                ) from None
            with writing(model_file) as temporary:
                temporary.write_bytes(model.to_bytes())
            write_user(output, replace(mirror.user, model=model_file.resolve()))
            _say_last(mirror, verdict)
    print(f"Wrote {output} and {model_file}. Use them with --user {output}, or user:={output}")


def _listen(mirror: Mirror, seconds: float) -> list[Sample]:
    samples: list[Sample] = []
    for sample in mirror.samples(lambda: bool(samples) and samples[-1].time - samples[0].time >= seconds):
        samples.append(sample)
    return samples


def _choose_arm(mirror: Mirror, arm: str | None, strap: bool) -> tuple[int, bool]:
    """The side to record, and whether its elbow must come from the other hand's controller."""
    mirror.say("Hold your hands in front of you.")
    seen = np.isfinite(recording_of(_listen(mirror, _LOOK)).frames[..., 0]).sum(axis=0) > 0
    whole = seen[HAND : HAND + 2] & seen[ELBOW : ELBOW + 2]
    side = SIDES.index(arm) if arm else int(whole[1] or not whole[0])
    if whole[side] and not strap:
        return side, False
    if not seen[HAND : HAND + 2].all() or ROLES[HAND + 1 - side] in mirror.rig.mounting.exact:
        raise AvatarError(
            f"nothing can measure the {SIDES[side]} elbow. It takes a tracker on that upper arm, "
            "a headset with body tracking, or two controllers"
        )
    return side, True


def _calibrate(mirror: Mirror) -> None:
    recording = without_jumps(mirror.follow(steps_for(mirror.rig.mounting.exact)))
    fit = calibrate(recording, mirror.worn, mirror.rig.mounting.exact)
    print(fit.summary())
    mirror.user = fit.user


def _record(mirror: Mirror, side: int, strap: bool, seconds: float) -> Recording:
    """The tour's raw poses, with a strapped controller's in the elbow's row."""
    if strap:
        _strap_on(mirror, side)
    tour, samples = Tour(mirror.user, side, seconds), []
    instruction = (
        f"Follow the ball with your {SIDES[side]} hand. Move naturally, and turn your wrist as you go."
    )
    for sample in mirror.samples(lambda: tour.done):
        assert mirror.poses is not None
        frame = sample.frame
        if strap:
            frame[ELBOW + side] = frame[HAND + 1 - side]
            frame[[HAND + 1 - side, ELBOW + 1 - side]] = np.nan
        samples.append(sample)
        seen = np.isfinite(frame[:, 0])
        tour.step(sample.time, mirror.poses.frame, seen)
        if not (seen[HAND + side] and seen[ELBOW + side]):
            colour, detail = UNTRACKED, f"The {'elbow' if seen[HAND + side] else 'hand'} is not tracked."
        else:
            colour = REACHED if np.linalg.norm(mirror.poses.wrists[side] - tour.target) < NEAR else SOUGHT
            detail = "Once more, for the places that were missed." * tour.again
        mirror.say(instruction, detail)
        mirror.show([Ball(tour.target, colour=colour)], tour.progress)
    mirror.show()
    if tour.reached < _FEWEST_STOPS * tour.stops:
        raise AvatarError(
            f"the hand reached only {tour.reached} of {tour.stops} targets with it and its elbow tracked"
        )
    worn = mirror.worn
    offsets = {
        role: offset for role, offset in worn.offsets.items() if not strap or role != ROLES[ELBOW + side]
    }
    return without_jumps(replace(recording_of(samples), user=replace(worn, offsets=offsets), buttons=None))


def _strap_on(mirror: Mirror, side: int) -> None:
    """Wait until the other controller is on this side's upper arm, and the person says so."""
    own, other = SIDES[side], SIDES[1 - side]
    instruction = (
        f"Strap the {other} controller firmly to the front of your {own} upper arm, and let your {other} arm "
        f"hang. Then press a {own} button, or Enter on the page."
    )
    mirror.strapped, mirror.entered = HAND + 1 - side, False
    while True:
        for sample in mirror.read(POLL):  # however long it takes, and even with the headset off
            assert mirror.poses is not None
            controller = transform(mirror.user.world, sample.frame[mirror.strapped, :3])
            near = np.linalg.norm(controller - mirror.poses.elbows[side]) < FARTHEST
            if near and (mirror.entered or max(np.reshape(sample.buttons, (2, -1))[side]) > 0.5):
                return
            mirror.say(instruction, "" if near else "It is not seen there yet.")


def _checked(recording: Recording, save: Path | None) -> Recording:
    mended = mend_elbows(recording)
    if save:
        write_tracker_csv(save, replace(mended.recording, user=User(*user_for(recording).size)))
    if mended.faults:
        raise AvatarError(mended.faults[0])
    for repair in mended.repairs:
        print(f"{repair.capitalize()}.")
    return mended.recording


def _train(mirror: Mirror, base: Model, recording: Recording) -> tuple[Model, str]:
    mirror.say("You can rest now. Training takes about 15 seconds.")
    from avatar.learning.adaptation import adapt
    from avatar.learning.training import Trainer

    def report(point: "Point") -> None:
        mirror.read(0.0)
        mirror.show(progress=point.epoch / plan.epochs)

    plan = make_plan()
    adapted = adapt(Trainer(plan, base, report), [recording])
    return adapted.model, str(adapted)


def _say_last(mirror: Mirror, text: str) -> None:
    mirror.show()
    mirror.say(text)
    time.sleep(_FAREWELL)
