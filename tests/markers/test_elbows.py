import numpy as np

from avatar.core.roles import CHEST, ELBOW, HAND, SHOULDER
from avatar.markers.fit import fit_capture
from avatar.markers.tracking.elbows import ElbowGuides, tracker_frames
from avatar.pipeline import Predictor
from tests.markers.measures import hidden
from tests.markers.performer import clean_fit, perform


def test_an_elbow_without_markers_goes_where_the_network_says():
    fit = clean_fit()
    capture = hidden(perform().capture, ["RUPA", "RELB", "RFRM", "RWRB"], slice(60, None))
    guided = tracker_frames(fit.calibration.body, fit_capture(capture, fit.calibration).postures)
    guides = ElbowGuides(fit.calibration).predict(fit.time, fit.postures, capture.points)
    assert np.isnan(guides[:, 0]).all()
    assert np.isfinite(guides[:, 1, 0]).tolist() == [False] * 60 + [True] * 540
    frames = guided.copy()
    frames[:, ELBOW:] = np.nan
    predicted = Predictor(fit.calibration.user).step(fit.time, frames).frame
    assert np.linalg.norm((guided - predicted)[150:, ELBOW + 1, :3], axis=1).mean() < 0.04


def test_a_fit_becomes_a_take_to_train_on():
    recording = clean_fit().recording()
    points = recording.frames[..., :3]
    for first, second, length in ((SHOULDER, ELBOW, "upper_arm"), (ELBOW, HAND, "forearm")):
        apart = np.linalg.norm(points[:, first : first + 2] - points[:, second : second + 2], axis=2)
        np.testing.assert_allclose(apart, getattr(recording.user, length), atol=1e-6)
    off_centre = np.linalg.norm(points[:, SHOULDER:].mean(axis=1) - points[:, CHEST], axis=1)
    assert 0.005 < off_centre.mean() < 0.04
