// Sends the headset's poses to the server, and draws the arms that come back.
import { Painter } from "./draw.js";

const WRONG_CODE = 4001, REPLACED = 4002;
// Places in a message, as in driver.py.
const HEAD = 1, HANDS = { left: 8, right: 15 }, BUTTONS = { left: 22, right: 25 }, BARE = { left: 28, right: 29 };
const FROM_WRIST = new Set([0, 1, 5, 10, 15, 20]); // the wrist itself, and each finger's first joint
const MOST_UNANSWERED = 30;

const [status, pairing, code, enter] = ["status", "pairing", "code", "enter"].map((id) => document.getElementById(id));
const supported = await navigator.xr?.isSessionSupported("immersive-vr");
const message = new Float64Array(30);
let socket = null, unanswered = 0, arms = [], prompt = "";

function connect() {
  const attempt = new WebSocket(`${location.origin.replace("http", "ws")}/poses`);
  attempt.binaryType = "arraybuffer";
  attempt.onopen = () => attempt.send(code.value);
  attempt.onmessage = ({ data }) => {
    if (socket !== attempt) welcome(attempt);
    if (typeof data === "string") prompt = data;
    else [arms, unanswered] = [new Float32Array(data), unanswered - 1];
  };
  attempt.onclose = (event) => {
    [socket, arms, enter.disabled] = [null, [], true];
    if (event.code === WRONG_CODE) askForCode("That is not the code. Type the one shown on the computer.");
    else if (event.code === REPLACED) say("Another page has taken over. Reload this one to take it back.");
    else {
      say("Waiting for the computer…");
      setTimeout(connect, 1000);
    }
  };
}

function welcome(connection) {
  [socket, unanswered, enter.disabled] = [connection, 0, !supported];
  say(supported ? "Connected. Use controllers or bare hands." : "Connected, but this browser has no headset.");
}

function say(text) {
  status.textContent = prompt = text;
}

function askForCode(text) {
  say(text);
  pairing.hidden = false;
}

// An estimated position, such as a controller's behind the back, counts as lost. Emulators call every
// controller's position estimated, so the flag is believed once it has been seen to clear.
const measured = new Set();
function put(at, pose, kind) {
  if (pose && !pose.emulatedPosition) measured.add(kind);
  if (!pose || (pose.emulatedPosition && measured.has(kind))) return;
  const { position: p, orientation: q } = pose.transform;
  message.set([p.x, p.y, p.z, q.x, q.y, q.z, q.w], at);
}

// Fills in one hand's part of the message, and returns the capsules to draw for it.
function readHand(frame, space, { handedness: side, hand, gripSpace, gamepad }) {
  const down = (index) => Number(gamepad?.buttons[index]?.pressed ?? false);
  const joints = hand ? [...hand.values()].map((joint) => frame.getJointPose(joint, space)) : [];
  const pose = hand ? joints[0] : gripSpace && frame.getPose(gripSpace, space);
  put(HANDS[side], pose, hand ? "hand" : "controller");
  // A bare hand has only its pinch, which grasps.
  message.set(hand ? [0, 0, down(0)] : [down(0), down(1), down(4) || down(2)], BUTTONS[side]);
  message[BARE[side]] = Number(Boolean(hand));
  if (!pose || joints.includes(null)) return [];
  if (!hand) return [{ from: place(pose), to: place(pose), radius: 0.036, side }];
  return joints.map((joint, n) => ({ from: place(joints[FROM_WRIST.has(n) ? 0 : n - 1]), to: place(joint), radius: 0.011 }));
}

function place({ transform: { position } }) {
  return [position.x, position.y, position.z];
}

async function run() {
  const features = { requiredFeatures: ["local-floor"], optionalFeatures: ["hand-tracking"] };
  const session = await navigator.xr.requestSession("immersive-vr", features);
  const painter = new Painter(session);
  const space = await session.requestReferenceSpace("local-floor");
  session.requestAnimationFrame(function onFrame(milliseconds, frame) {
    session.requestAnimationFrame(onFrame);
    const viewer = frame.getViewerPose(space);
    message.fill(NaN, HEAD, BUTTONS.left).fill(0, BUTTONS.left, BARE.left)[0] = milliseconds / 1000;
    put(HEAD, viewer, "head");
    const sources = [...session.inputSources].filter((source) => source.handedness in HANDS);
    const hands = sources.flatMap((source) => readHand(frame, space, source));
    // On a stalled network, drop frames rather than queue them.
    if (socket && unanswered < MOST_UNANSWERED) {
      socket.send(message);
      unanswered += 1;
    }
    if (viewer) painter.draw(viewer, arms, hands, prompt);
  });
}

enter.onclick = () => run().catch((error) => say(`The headset refused: ${error.message}`));
pairing.onsubmit = (event) => {
  event.preventDefault();
  pairing.hidden = true;
  connect();
};
if (location.protocol === "https:") askForCode("Type the pairing code shown on the computer.");
else connect();
