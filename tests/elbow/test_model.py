from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from avatar.core.errors import FileError
from avatar.elbow import classic
from avatar.elbow.model import SHIPPED, load_model


def test_a_model_survives_its_file(tmp_path):
    model = load_model()
    (tmp_path / "model").write_bytes(model.to_bytes())
    assert load_model(tmp_path / "model").to_bytes() == SHIPPED["default"].read_bytes()
    assert len(model.to_bytes()) < 2_000_000
    assert load_model("2002").is_classic
    assert not model.is_classic


def damaged():
    model = load_model()
    (weight, bias), *rest = model.arm
    yield b"\x80\x04 a pickle", "not an avatar model"
    yield model.to_bytes()[:-100], "not an avatar model"
    yield safetensors.numpy.save({"x": np.zeros(1)}), "not an avatar model"
    yield safetensors.numpy.save({}, {"avatar-elbow-model": "7"}), "version 7"
    yield replace(model, arm=[(weight[:, 1:], bias), *rest]).to_bytes(), "layer 0 of the arm network"
    yield replace(model, arm=[(weight * np.nan, bias), *rest]).to_bytes(), "layer 0 of the arm network"
    yield replace(model, arm=[(weight * 1e9, bias), *rest]).to_bytes(), "layer 0 of the arm network"
    yield model.to_bytes().replace(b'"F32"', b'"I32"', 1), "32-bit floats"
    yield replace(model, torso=model.torso[:-1]).to_bytes(), "torso network is incomplete"
    yield replace(model, calibration=[]).to_bytes(), "calibration network is incomplete"


def test_a_damaged_file_is_explained(tmp_path):
    for contents, words in damaged():
        (tmp_path / "model").write_bytes(contents)
        with pytest.raises(FileError, match=words):
            load_model(tmp_path / "model")


def test_a_missing_file_names_the_shipped_models():
    with pytest.raises(FileError, match="default and 2002"):
        load_model("nowhere")


def test_the_2002_angles_give_the_elbow_back():
    size = (0.19, 0.30, 0.26)
    for direction in np.random.default_rng(0).normal(size=(50, 3)):
        elbow = (0, -0.19, 0) + 0.30 * direction / np.linalg.norm(direction)
        np.testing.assert_allclose(classic.elbow_from_back(*classic.pitch_and_yaw(tuple(elbow)), size), elbow)
