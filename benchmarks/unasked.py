"""How far a robot's tools move, at worst, while its operator does something other than ask them to."""

import argparse

from tests.robots import scenes
from tests.robots.bench import robot_named, travel

ROBOTS = (("g1", "body"), ("panda", "tool"))
FIRST_SEED = 100  # The tests, on which the constants were chosen, use those before it.


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    cases = [(name, mapping, chest) for name, mapping in ROBOTS for chest in (True, False)]
    names = [f"{name}, {mapping}, {'chest' if chest else 'no chest'}" for name, mapping, chest in cases]
    print("| Scene, mm | " + " | ".join(names) + " |\n" + "|---" * (1 + len(cases)) + "|")
    for scene in scenes.SCENES:
        worst = [
            max(travel(scenes.play(robot_named(name, mapping), scene, chest, seed)) for seed in seeds)
            for name, mapping, chest in cases
        ]
        cells = " | ".join(f"{1000 * each:.1f}" for each in worst)
        print(f"| {scene.__name__.replace('_', ' ')} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
