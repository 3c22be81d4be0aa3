// Reads the headset, its controllers, bare hands and body into messages for driver.py.
import { IDENTITY, compose, poseOf } from "./poses.js";

// Places in a message.
const TIME = 0, HEAD = 1, ORIGIN = 30, FIXED_PART = 39, HAND_SIZE = 25 * 3;
const PLACES = {
  left: { hand: 8, buttons: 22, bare: 28, choice: 32, elbow: 33, joints: FIXED_PART },
  right: { hand: 15, buttons: 25, bare: 29, choice: 31, elbow: 36, joints: FIXED_PART + HAND_SIZE },
};
const TRIGGER = 0, GRIP = 1, TOUCHPAD = 2, LOWER = 4, UPPER = 5; // the `xr-standard` gamepad's buttons
const FROM_WRIST = new Set([0, 1, 5, 10, 15, 20]); // the wrist itself, and each finger's first joint
const FIST = 0.03, FINGER = 0.009; // radii in metres

export class Input {
  constructor(session, space) {
    Object.assign(this, { session, space, bare: { left: 0, right: 0 }, measured: new Set() });
    this.emulator = !`${navigator.xr.requestSession}`.includes("[native code]");
    // Poses are sent from the session's first origin. `origin` is the present one, seen from there.
    this.origin = IDENTITY;
    this.epoch = Math.random();
    space.addEventListener("reset", ({ transform }) => {
      if (transform) this.origin = compose(this.origin, poseOf(transform));
      else this.epoch = Math.random();
    });
  }

  // The message that says that nothing is tracked.
  nothing(milliseconds) {
    const bare = this.bare.left || this.bare.right;
    const message = new Float64Array(FIXED_PART + 2 * HAND_SIZE * bare).fill(NaN);
    [message[TIME], message[ORIGIN]] = [milliseconds / 1000, this.epoch];
    for (const side in PLACES) message[PLACES[side].bare] = this.bare[side];
    return message;
  }

  // The frame's message, and the capsules to draw for the hands.
  read(milliseconds, frame, viewer) {
    const sources = [...this.session.inputSources].filter((source) => source.handedness in PLACES);
    for (const { handedness, hand } of sources) this.bare[handedness] = Number(Boolean(hand));
    const message = this.nothing(milliseconds);
    // The headset is off the head or behind a menu, or it has lost the room and so cannot place the hands.
    if (this.session.visibilityState !== "visible" || !viewer || viewer.emulatedPosition) return [message, []];
    message.set(this.placed(viewer), HEAD);
    for (const side in PLACES) {
      const joint = frame.body?.get(`${side}-arm-lower`); // a bone's origin is its near end
      const elbow = joint && frame.getPose(joint, this.space);
      if (this.isMeasured(elbow, "body")) message.set(this.placed(elbow).slice(0, 3), PLACES[side].elbow);
    }
    const read = (source) => (source.hand ? this.readHand : this.readController).call(this, message, frame, source);
    return [message, sources.flatMap(read)];
  }

  readController(message, frame, { handedness: side, gripSpace, gamepad }) {
    const at = PLACES[side], buttons = gamepad?.buttons ?? [];
    const down = (index) => Number(buttons[index]?.pressed ?? false);
    message.set([buttons[TRIGGER]?.value ?? 0, down(GRIP), down(LOWER) || down(TOUCHPAD)], at.buttons);
    message[at.choice] = down(UPPER);
    const pose = gripSpace && frame.getPose(gripSpace, this.space);
    if (!this.isMeasured(pose, "controller")) return [];
    const grip = this.placed(pose);
    message.set(grip, at.hand);
    return [{ from: grip, to: grip, radius: FIST, side }];
  }

  readHand(message, frame, { handedness: side, hand, gamepad }) {
    const at = PLACES[side];
    message.set([0, 0, Number(gamepad?.buttons[TRIGGER]?.pressed ?? false)], at.buttons); // the pinch
    const poses = [...hand.values()].map((joint) => frame.getJointPose(joint, this.space));
    if (!poses.every((pose) => this.isMeasured(pose, "hand"))) return [];
    const joints = poses.map((pose) => this.placed(pose));
    message.set(joints[0], at.hand);
    message.set(joints.flatMap((joint) => joint.slice(0, 3)), at.joints);
    return joints.map((to, n) => ({ from: joints[FROM_WRIST.has(n) ? 0 : n - 1], to, radius: FINGER }));
  }

  // An estimated position, such as a controller's behind the back, counts as lost. An emulator calls every
  // controller's position estimated, so there the flag is believed only once it has been seen to clear.
  isMeasured(pose, kind) {
    if (pose && !pose.emulatedPosition) this.measured.add(kind);
    return pose && (!pose.emulatedPosition || (this.emulator && !this.measured.has(kind)));
  }

  placed(pose) {
    return compose(this.origin, poseOf(pose.transform));
  }
}
