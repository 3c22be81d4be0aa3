// Sends the headset's poses to the server, and draws what comes back.
import { Painter } from "./draw.js";
import { Input } from "./input.js";
import { paragraphs } from "./text.js";

const REPLACED = 4002, FORBIDDEN = 403;
const MOST_UNANSWERED = 30; // messages: on a stalled network, frames are dropped rather than queued
const RETRY = 1000; // ms

const { status, ways, enter, passthrough, directions } = Object.fromEntries(
  [...document.querySelectorAll("[id]")].map((element) => [element.id, element]),
);
const [hasVr, hasAr] = await Promise.all(
  ["immersive-vr", "immersive-ar"].map((mode) => navigator.xr?.isSessionSupported(mode).catch(() => false)),
);
[ways.hidden, passthrough.hidden, directions.hidden] = [!hasVr, !hasAr, Boolean(hasVr)];

// `shown` is what screen.py has sent, and the arms.
let socket = null, unanswered = 0, shown = {}, session = null, replaced = false;

function connect() {
  const attempt = new WebSocket(`${location.origin.replace("http", "ws")}/poses`);
  attempt.binaryType = "arraybuffer";
  attempt.onmessage = ({ data }) => {
    if (typeof data !== "string") return void ([shown.arms, unanswered] = [new Float32Array(data), unanswered - 1]);
    if (socket !== attempt) welcome(attempt);
    const news = JSON.parse(data);
    Object.assign(shown, news);
    if (news.directions) directions.replaceChildren(...paragraphs(news.directions));
  };
  attempt.onclose = async ({ code }) => {
    [socket, enter.disabled, passthrough.disabled] = [null, true, true];
    shown = { prompt: (status.textContent = "Waiting for the computer…") };
    if (code === REPLACED) {
      replaced = true;
      await session?.end();
    }
    setTimeout(reconnect, RETRY);
  };
}

// A server that was started again has a new pairing code, which its front page asks for.
async function reconnect() {
  const answer = await fetch("page.js").catch(() => null);
  if (answer?.status === FORBIDDEN) location.reload();
  else connect();
}

function welcome(connection) {
  [socket, unanswered, enter.disabled, passthrough.disabled] = [connection, 0, false, false];
  if (!hasVr) status.textContent = "This page is for a headset's own browser. To open it there:";
  else if (replaced) status.textContent = "Another headset has taken over. Enter again to take it back.";
  else status.textContent = "Connected. Use controllers or bare hands.";
}

function send(message) {
  if (!socket || unanswered >= MOST_UNANSWERED) return;
  socket.send(message);
  unanswered += 1;
}

async function run(mode) {
  const optionalFeatures = ["hand-tracking", ...(shown.body ? ["body-tracking"] : [])];
  const own = (session = await navigator.xr.requestSession(mode, { requiredFeatures: ["local-floor"], optionalFeatures }));
  const painter = new Painter(own, mode === "immersive-ar");
  const space = await own.requestReferenceSpace("local-floor");
  const input = new Input(own, space);
  replaced = false;
  // A hidden session gets no more frames, so the server is told at once.
  const leave = () => send(input.nothing(performance.now()));
  own.addEventListener("visibilitychange", () => own.visibilityState === "visible" || leave());
  own.addEventListener("end", () => ((session = null), leave()));
  own.requestAnimationFrame(function onFrame(milliseconds, frame) {
    own.requestAnimationFrame(onFrame);
    const viewer = frame.getViewerPose(space);
    const [message, hands] = input.read(milliseconds, frame, viewer);
    send(message);
    if (viewer) painter.draw(viewer, input.origin, hands, shown);
  });
}

for (const [button, mode] of [[enter, "immersive-vr"], [passthrough, "immersive-ar"]]) {
  button.onclick = () => run(mode).catch((error) => (status.textContent = `The headset refused: ${error.message}`));
}
connect();
