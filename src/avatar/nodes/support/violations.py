"""A marker fit in RViz: each measured marker, coloured by its residual, with a line to the model's."""

import numpy as np
from visualization_msgs.msg import Marker

from avatar.geometry.poses import invert, transform
from avatar.markers.calibration.subject import Calibration
from avatar.markers.results.summary import marker_colours
from avatar.markers.tracking.fitter import Fitted
from avatar.nodes.support.messages import marker, to_colour

_RED, _WHITE = (0.8, 0.1, 0.1), (1.0, 1.0, 1.0)


def violation_markers(fitted: Fitted, calibration: Calibration, prefix: str) -> list[Marker]:
    """Spheres and lines for each link, in that link's frame.

    RViz draws the body from its newest TF. In the world's frame they would trail a fast limb by decimetres.
    """
    body, links = calibration.body, calibration.links
    model, measured = fitted.markers[0], fitted.believed[0]
    colours = marker_colours(np.linalg.norm(measured - model, axis=1))
    ends = np.stack([np.where(np.isnan(measured), model, measured), model], axis=1)
    ends = transform(invert(body.poses(fitted.postures[0])[links, None]), ends)
    drawn = []
    for link in np.unique(links).tolist():
        frame, own = prefix + body.tree.links[link], links == link
        spheres = marker(frame, "markers", link, Marker.SPHERE_LIST, 0.022, _WHITE, points=ends[own, 0])
        spheres.colors = [to_colour(colour) for colour in colours[own].tolist()]
        drawn += [spheres, marker(frame, "violations", link, Marker.LINE_LIST, 0.005, _RED, points=ends[own])]
    return drawn
