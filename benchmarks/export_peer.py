"""LeRobot's side of `benchmarks.export`. It runs in LeRobot's own environment, without avatar.

Its input is a folder with `episode_N.npz` for each episode: the arrays and JPEG frames that we exported.
"""

import io
import json
import os
import sys
import time
from pathlib import Path

import numpy as np
import torch
from lerobot.configs.video import RGBEncoderConfig
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from PIL import Image

WRITERS = {
    "its defaults": {"image_writer_threads": 8},
    "streaming AV1": {"streaming_encoding": True, "encoder_drop_on_full": False},
    "streaming H.264": {
        "streaming_encoding": True,
        "encoder_drop_on_full": False,
        "rgb_encoder": {"vcodec": "h264"},
    },
    "streaming H.264, as ours": {
        "streaming_encoding": True,
        "encoder_drop_on_full": False,
        "rgb_encoder": {"vcodec": "h264", "preset": "ultrafast", "crf": 25},
    },
}


def episodes(folder):
    for path in sorted(folder.glob("episode_*.npz")):
        yield dict(np.load(path))


def decode(jpeg):
    return np.array(Image.open(io.BytesIO(jpeg)))


def write(folder, name):
    """Its time includes decoding the JPEG frames, as ours does, but not reading them from a bag."""
    info, options = json.loads((folder / "ours/meta/info.json").read_text()), dict(WRITERS[name])
    features = {
        key: {"dtype": own["dtype"], "shape": tuple(own["shape"]), "names": own["names"]}
        for key, own in info["features"].items()
        if own["names"]
    }
    if "rgb_encoder" in options:
        options["rgb_encoder"] = RGBEncoderConfig(**options["rgb_encoder"])
    loaded, began, used = list(episodes(folder)), time.perf_counter(), sum(os.times()[:4])
    dataset = LeRobotDataset.create("local/peer", info["fps"], features, root=folder / name, **options)
    for arrays in loaded:
        for row in range(len(arrays["action"])):
            frame = {key: decode(own[row]) if "images" in key else own[row] for key, own in arrays.items()}
            dataset.add_frame(frame | {"task": "Pick."})
        dataset.save_episode()
    dataset.finalize()
    print(json.dumps([time.perf_counter() - began, sum(os.times()[:4]) - used]))


def check(folder):
    dataset = LeRobotDataset("local/ours", root=folder / "ours")
    index, errors, nearest = 0, [], []
    for number, arrays in enumerate(episodes(folder)):
        length = len(arrays["action"])
        for row in range(length):
            item, index = dataset[index], index + 1
            assert (item["episode_index"], item["frame_index"]) == (number, row)
            assert [item["task"]] == list(dataset.meta.episodes[number]["tasks"])
            for key, own in arrays.items():
                if "images" not in key:
                    assert np.array_equal(item[key], own[row])
                    continue
                pixels = 255 * item[key].permute(1, 2, 0).numpy()
                near = [near for near in (row, row - 1, row + 1) if 0 <= near < length]
                gaps = [np.square(pixels - decode(own[other])).mean() for other in near]
                errors.append(gaps[0])
                nearest.append(gaps[0] / min(gaps))
    assert index == len(dataset)
    quality = 10 * np.log10(255**2 / np.array([np.mean(errors), max(errors)]))
    print(f"{index} frames of {item['task']!r}: states and actions are equal")
    print(f"images: PSNR {quality[0]:.1f} dB, at worst {quality[1]:.1f}; the nearest frame is their own in")
    print(
        f"{np.mean(np.equal(nearest, 1)):.1%}, and another is never nearer by over {max(nearest):.2f} times"
    )
    train(folder / "ours", dataset.meta)


def train(root, meta, steps=12):
    from lerobot.policies.act.configuration_act import ACTConfig
    from lerobot.policies.factory import make_policy, make_pre_post_processors

    config = ACTConfig(device="cpu", pretrained_backbone_weights=None, chunk_size=20, n_action_steps=20)
    policy = make_policy(config, ds_meta=meta)
    prepare, _ = make_pre_post_processors(config, dataset_stats=meta.stats)
    ahead = {"action": [step / meta.fps for step in config.action_delta_indices]}
    batches = torch.utils.data.DataLoader(LeRobotDataset("local/ours", root, delta_timestamps=ahead), 2, True)
    optimiser, losses = config.get_optimizer_preset().build(policy.get_optim_params()), []
    for batch, _ in zip(batches, range(steps), strict=False):
        loss, _ = policy.forward(prepare(batch))
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        losses.append(round(loss.item(), 1))
    print(f"ACT's loss: {losses}")


if __name__ == "__main__":
    folder, *name = sys.argv[1:]
    write(Path(folder), *name) if name else check(Path(folder))
