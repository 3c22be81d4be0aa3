import asyncio
from types import SimpleNamespace

import numpy as np
import pytest

from avatar.viewer.camera import Orbit

STARTING, OURS, ORBITED = np.array([(3.0, 3.0, 3.0), (2.0, -1.0, 0.5), (1.0, -2.0, 0.5)])
LAG = 5  # frames from sending a place to hearing it back


def test_a_late_page_follows_a_walker_from_our_place_and_then_from_where_the_mouse_puts_it():
    listeners, sent = [], []
    camera = SimpleNamespace(position=STARTING, look_at=np.zeros(3), on_update=listeners.append)
    orbit, reports = Orbit(camera), [(STARTING, np.zeros(3))] * LAG
    orbit.begin(OURS)
    for frame in range(60):
        target = np.array((0.0, 0.02 * frame, 1.3))
        orbit.aim(target, moved=True)
        sent.append(camera.position - target)
        reports.append((target + ORBITED if frame == 25 else camera.position, camera.look_at))
        camera.position, camera.look_at = reports.pop(0)
        asyncio.run(listeners[0](camera))
    assert np.array(sent) == pytest.approx(np.array([OURS] * (26 + LAG) + [ORBITED] * (34 - LAG)))


def test_a_pan_lasts_while_the_person_stays_put():
    camera = SimpleNamespace(position=OURS, look_at=np.zeros(3), on_update=lambda _: None)
    orbit = Orbit(camera)
    orbit.begin(OURS)
    orbit.aim(np.ones(3), moved=False)
    assert not camera.look_at.any()
